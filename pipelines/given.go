package pipelines

import (
	"context"
	"slices"

	"reask/internal/datasets"
	"reask/schemas"
	"reask/transforms"
)

// givenRewrites is rewrites that were made elsewhere: a data set's, or a file's.
type givenRewrites struct {
	name     string // of the rewriter that names them
	pinned   string
	files    []DataFile
	rewrites datasets.Rewrites
	matched  map[string]schemas.Turn // by id, of the rewrites that do not say which question they are for
}

// findRewrites reads what the "rewrites" of a rewriter names, and pins that.
func (b *builder) findRewrites(ctx context.Context, name string, source *string) (*givenRewrites, error) {
	if given := b.givenBy[name]; given != nil {
		*source = given.pinned
		return given, nil
	}
	path, given := "rewriters."+name+".rewrites", &givenRewrites{name: name, matched: map[string]schemas.Turn{}}
	if set := b.parent("data", "", *source); set != "" {
		given.files, given.rewrites = b.data[set].files(), b.data[set].rewrites()
	} else {
		file, err := b.findData(ctx, path, *source)
		if err != nil {
			return nil, b.errorf(path, "%q is not among the data, and %w", *source, err)
		}
		given.rewrites = datasets.Rewrites{}
		file.Findings, err = given.rewrites.AddFile(file.file())
		if err != nil {
			return nil, b.errorf(path, "%w", err)
		}
		b.noteFindings(path, file.Findings)
		given.files, *source = []DataFile{file}, file.pinned(*source)
	}
	if given.rewrites.FirstID() == "" {
		return nil, b.errorf(path, "%s holds no rewrites: name data that has some", *source)
	}
	given.pinned, b.givenBy[name] = *source, given
	return given, nil
}

// join adds the stage that finds a part's rewrites, and counts aloud the turns that have none.
func (b *builder) join(u use) (schemas.Input, error) {
	given, turns, found := u.rewriter.given, slices.Concat(u.data.parts[u.part]...), 0
	if err := given.rewrites.CheckNumbering(u.data.planOf(u.part).dialogues()); err != nil {
		return schemas.Input{}, b.errorf("rewriters."+given.name+".rewrites", "%w", err)
	}
	for _, turn := range turns {
		rewrite, has := given.rewrites.Of(turn)
		if !has {
			continue
		}
		if found++; rewrite.Question != "" {
			continue
		}
		if other, seen := given.matched[turn.ID]; seen && other.Question != turn.Question {
			return schemas.Input{}, b.errorf(u.path, "two questions have the id %q, and the rewrites of %s do not say which is meant: "+
				`add "question" to each line`, turn.ID, given.name)
		}
		given.matched[turn.ID] = turn
	}
	switch {
	case found == len(turns):
	case u.rewriter.hasModel():
		b.note("rewriters.%s: %d of %d %s questions of %s have no given rewrite, and go to the model", given.name, len(turns)-found, len(turns), u.part, u.data.name)
	case found > 0:
		b.note("rewriters.%s: %d of %d %s questions of %s have no rewrite, and stay as they are", given.name, len(turns)-found, len(turns), u.part, u.data.name)
	default:
		return schemas.Input{}, b.errorf(u.path, "%s has no rewrite for any %s question of %s: "+
			"a rewrite needs its turn's id, such as %q, and the same question, and these have ids such as %.80q",
			given.name, u.part, u.data.name, turns[0].ID, given.rewrites.FirstID())
	}

	task, in := transforms.Join{Part: u.part}, inputs{transforms.DataInput: b.split(u.data, u.part)}
	for i, file := range given.files {
		task.Files = append(task.Files, transforms.JoinFile{
			Member: file.Member, Split: file.Split, Columns: file.Columns, Revision: file.Findings.Revision,
		})
		in[transforms.Numbered(transforms.RewritesInput, i)] = file.Input
	}
	return b.add("join/"+given.name+"/"+u.data.name+"/"+u.part, task, in), nil
}
