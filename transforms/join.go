package transforms

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"reask/internal/joins"
	"reask/internal/source"
	"reask/internal/store"
	"reask/models"
	"reask/models/rewriter/given"
	"reask/schemas"
	"reask/transforms/stage"
)

// Given is rewrites that were made elsewhere.
type Given struct {
	Name   string
	Pinned string // what it was read from
	// Rest, if any, takes the turns that have no rewrite. Otherwise they keep their questions.
	Rest *Network

	scope    Scope // of the place that names them
	files    []dataFile
	rewrites *joins.Rewrites
	matched  map[string]string // questions by id, where the rewrites do not say which question they are for
}

// RewritesOf is a data set's own rewrites, from all of its files.
func RewritesOf(s Scope, data *Data) Given {
	return s.given(data.Name, data.files.list(), data.files.rewrites())
}

// ReadRewrites returns the rewrites in a file.
func ReadRewrites(s Scope, location string) Given {
	found, err := s.lookUpFile("rewrites", location, source.FindFile)
	if err != nil {
		s.Failf("rewrites", "%q is not among the data, and %w", location, err)
	}
	if s.Failed() {
		return Given{}
	}
	file := dataFile{File: found, ReadAs: ReadAs{Member: found.Member}}
	rewrites := new(joins.Rewrites)
	findings, err := rewrites.AddFile(file.file(file.Input))
	s.Refuse("rewrites", err)
	s.noteAll("rewrites", findings.Notes)
	file.IDPrefix = findings.IDPrefix
	return s.given(file.Pinned, []dataFile{file}, rewrites)
}

func (s Scope) given(pinned string, files []dataFile, rewrites *joins.Rewrites) Given {
	if rewrites.FirstID() == "" {
		s.Failf("rewrites", "%s holds no rewrites: name data that has some", pinned)
	}
	name := cmp.Or(s.name, "given")
	return Given{
		Name: name, Pinned: pinned,
		scope: s.Named(name), files: files, rewrites: rewrites, matched: map[string]string{},
	}
}

// on adds the stage that finds the part's rewrites.
func (g Given) on(s Scope, part Part) rewriting {
	g.check(s, part)
	r := rewriting{origin: Origin{From: g.Pinned}}
	if g.Rest != nil {
		r = g.Rest.on(s, part)
	}
	task := JoinTask{Part: part.Name}
	inputs := stage.Inputs{schemas.DataInput: part.Ref()}
	for i, file := range g.files {
		task.Files = append(task.Files, file.ReadAs)
		inputs[schemas.Numbered(schemas.RewritesInput, i)] = stage.Ref{Input: file.Input}
	}
	r.name = g.Name
	joined := s.Named(path.Join(g.scope.name, part.Data.Name, part.Name)).Add(task, inputs)
	r.spec = given.Rewrites{Rows: models.FileOf(joined.Input, ""), Rest: models.Store(r.spec)}
	return r
}

// Deployed implements Rewriter.
func (Given) Deployed() models.RewriterSpec { return nil }

// check reports the turns that have no rewrite, and refuses rewrites that match none, or two.
func (g Given) check(s Scope, part Part) {
	if g.scope.Refuse("rewrites", g.rewrites.CheckNumbering(part.division().all().Each())) {
		return
	}
	dialogues := part.dialogues()
	missing := 0
	for turn := range dialogues.EachTurn() {
		_, found := g.rewrites.Of(turn)
		if !found {
			missing++
		} else if g.rewrites.GoesByID(turn) {
			if other, seen := g.matched[turn.ID]; seen && other != turn.Question {
				s.Failf("rewriter", "two questions have the id %q, and the rewrites of %s do not say which is meant: "+
					`add "question" to each line`, turn.ID, g.scope.name)
			}
			g.matched[strings.Clone(turn.ID)] = strings.Clone(turn.Question)
		}
	}
	count := fmt.Sprintf("%d of %d %s questions of %s", missing, part.turns(), part.Name, part.Data.Name)
	switch {
	case missing == 0:
	case g.Rest != nil:
		g.scope.notef("", "%s have no given rewrite, and go to the model", count)
	case missing < part.turns():
		g.scope.notef("", "%s have no rewrite, and stay as they are", count)
	default:
		s.Failf("rewriter", "%s has no rewrite for any %s question of %s: "+
			"a rewrite needs its turn's id, such as %q, and the same question, and these have ids such as %.80q",
			g.scope.name, part.Name, part.Data.Name, dialogues[0].Read()[0].ID, g.rewrites.FirstID())
	}
}

// JoinTask finds, in files of rewrites, those of one part of the data. Its blocks have a row for each
// turn that has one. It runs once, so that the files are read once and not for every block.
type JoinTask struct {
	Part  string   `json:"part"`
	Files []ReadAs `json:"files"` // each is a numbered input
}

func init() { stage.Register(JoinTask{}) }

// Kind implements stage.Task.
func (JoinTask) Kind() (string, int) { return "join", 2 }

// Run implements stage.Task.
func (t JoinTask) Run(_ context.Context, w *stage.Work) error {
	rewrites := new(joins.Rewrites)
	for i, read := range t.Files {
		input := w.Stage.Inputs[schemas.Numbered(schemas.RewritesInput, i)]
		if _, err := rewrites.AddFile(read.file(input)); err != nil {
			return err
		}
	}
	blocks, err := w.Files(schemas.DataInput, t.Part)
	if err != nil {
		return err
	}
	byModel := rewrites.MarksFallbacks()
	for _, block := range blocks {
		turns, err := store.ReadTable[schemas.Turn](w.In(schemas.DataInput, block))
		if err != nil {
			return err
		}
		var rows []schemas.Prediction
		for _, turn := range turns {
			if known, found := rewrites.Of(turn); found {
				row := turn.Rewritten(known.Rewrite)
				row.ByModel = byModel
				row.Fallback = known.Fallback
				rows = append(rows, row)
			}
		}
		if err := stage.Write(w, block, rows); err != nil {
			return err
		}
	}
	return nil
}
