package transforms

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"reask/internal/datasets"
	"reask/internal/records"
	"reask/internal/splits"
	"reask/internal/spool"
	"reask/schemas"
)

// Parts says how to divide a data set's files.
type Parts struct {
	Validation float64 // the share of the train file to hold out, where no file has that part
	Test       float64 // likewise
	Reward     float64 // the share that readers never see, and on which alone rewriters earn rewards
	Sample     schemas.Sample
	// KeepOverlap trains on dialogues that share a passage with test data.
	KeepOverlap bool
	// Within keeps only the dialogues that these files have rewrites for.
	Within *Files
	Labels map[string]string // new names for those of labelled texts
	// Authors says who wrote the answers: schemas.PeopleAnswers or schemas.AssistantAnswers.
	// If it is empty, people wrote those of a published set, and an assistant any others.
	Authors string
}

// Data is a data set in its parts. Its two stages, one for the test and one for all else, enter
// the graph when something uses them. The test split is its own stage, so changing it retrains nothing.
type Data struct {
	Name string

	scope          Scope
	settings       Parts
	files          Files
	judge          Judge
	training, test *division
	parts          map[string]spool.Dialogues // nil until divide
	adaptations    []adaptation
}

// division is a split stage with the files that it reads.
type division struct {
	task  SplitTask
	files map[string]dataFile // by role
}

// Split divides a data set. Training and validation dialogues that overlap with the test data of any set
// in the scope are left out, so every set must be split before any is used.
func Split(s Scope, parts Parts, files Files) *Data {
	d := &Data{Name: cmp.Or(s.name, "data"), scope: s, settings: parts, files: files}
	d.training, d.test = parts.divisions(files, s.Settings.Seed)
	if s.Failed() {
		return d
	}
	_, hasTrain := files.bySplit[records.Train]
	_, hasTest := files.bySplit[records.Test]
	tests := d.test.source(schemas.DataInput)
	switch {
	case parts.Test > 0 && (hasTest || !hasTrain):
		s.Failf("test", "a share of the train file needs such a file, and no test file")
	case parts.Sample.Reward > 0 && parts.Reward == 0:
		s.Failf("sample.reward", "no dialogues are set aside for rewards: give their share as %s",
			s.place.Path("reward"))
	case parts.Labels != nil && !isLabelled(tests):
		s.Failf("labels", "only a test file of labelled texts has labels: remove it")
	case len(tests) > 0 && s.divided:
		s.Failf("test", "another data set is in use already, and may overlap with it: split every set first")
	case !isLabelled(tests):
		s.tests = append(s.tests, tests...)
	}
	return d
}

func (p Parts) divisions(files Files, seed uint64) (training, test *division) {
	training = &division{task: SplitTask{Held: p.Test, Validation: p.Validation, Reward: p.Reward, Seed: seed}}
	training.task.Sample = p.Sample
	training.task.Sample.Test = 0
	training.use(schemas.DataInput, files, records.Train)
	training.use(schemas.ValidationInput, files, records.Validation)
	if _, given := training.files[schemas.ValidationInput]; given {
		training.task.Validation = 0
	} else if p.Validation == 0 {
		training.task.Validation = schemas.DefaultValidation
	}

	test = &division{task: SplitTask{Test: true, Held: p.Test, Sample: schemas.Sample{Test: p.Sample.Test}}}
	if p.Sample.Test > 0 || p.Test > 0 { // otherwise every seed shares the split, and what ready models make of it
		test.task.Seed = seed
	}
	test.task.Labels = map[string]string{}
	for own, name := range p.Labels {
		test.task.Labels[strings.TrimPrefix(strings.ToLower(own), "__label__")] = strings.ToLower(name)
	}
	if p.Test > 0 {
		test.use(schemas.DataInput, files, records.Train)
	} else {
		test.use(schemas.DataInput, files, records.Test)
	}
	return training, test
}

func (v *division) use(role string, files Files, split records.Split) {
	file, found := files.bySplit[split]
	if !found {
		return
	}
	if v.files == nil {
		v.files = map[string]dataFile{}
		v.task.Members = map[string]string{}
		v.task.IDPrefixes = map[string]string{}
	}
	v.files[role] = file
	v.task.Columns = file.Columns
	v.task.IDPrefixes[role] = file.IDPrefix
	v.task.Members[role] = file.File.Member
}

func (v *division) source(role string) spool.Dialogues {
	return v.task.source(role, v.files[role].dialogues)
}

// all gives what its files hold, whatever the parts leave out.
func (v *division) all() spool.Dialogues {
	return slices.Concat(v.files[schemas.DataInput].dialogues, v.files[schemas.ValidationInput].dialogues)
}

// Divide settles which dialogues each part has. The first use of the data does that by itself.
func (d *Data) Divide() {
	if d.parts != nil || d.scope.Failed() {
		return
	}
	d.scope.divided = true
	d.training.task.Drop = map[string][]string{}
	if !d.settings.KeepOverlap {
		d.dropOverlaps()
		d.dropCopiesOfValidation()
	}
	d.parts = map[string]spool.Dialogues{}
	for _, v := range []*division{d.training, d.test} {
		inputs := map[string]spool.Dialogues{}
		for role, file := range v.files {
			inputs[role] = file.dialogues
		}
		parts := v.task.draw(inputs)
		if d.settings.Within != nil {
			v.task.Only = d.rewritten(parts, v.all())
		}
		parts = v.task.narrow(parts)
		if d.scope.Settings.Scale < 1 {
			parts = v.scale(d.scope, parts, inputs)
		}
		maps.Copy(d.parts, parts)
	}
}

// scale limits each part to the scope's share of its dialogues.
func (v *division) scale(s Scope, parts, inputs map[string]spool.Dialogues) map[string]spool.Dialogues {
	v.task.Seed = s.Settings.Seed
	for part, dialogues := range parts {
		*v.task.size(part) = s.scaled(len(dialogues))
	}
	return v.task.narrow(v.task.draw(inputs))
}

// dropOverlaps leaves out the training and validation dialogues that come from test data.
func (d *Data) dropOverlaps() {
	for _, role := range slices.Sorted(maps.Keys(d.training.files)) {
		dialogues := d.training.source(role)
		leaked := splits.Overlap(dialogues, d.scope.tests)
		if len(leaked) == 0 {
			continue
		}
		key := string(d.training.files[role].Split)
		if len(leaked) == len(dialogues) {
			d.scope.Failf(key, "all its dialogues share their passages with test data, which must not train or "+
				"select a model: give other dialogues, or set overlap: keep if only the passages are the same")
		}
		d.training.task.Drop[role] = leaked
		d.scope.notef(key, "%d of %d dialogues overlap with test data, and are left out", len(leaked), len(dialogues))
	}
}

// dropCopiesOfValidation leaves out the training dialogues that the validation file has too,
// since a checkpoint that has learnt them by heart would win.
func (d *Data) dropCopiesOfValidation() {
	train := d.training.source(schemas.DataInput)
	copies := datasets.Copies(train, d.training.source(schemas.ValidationInput))
	if len(copies) == 0 {
		return
	}
	dropped := slices.Concat(d.training.task.Drop[schemas.DataInput], copies)
	slices.Sort(dropped)
	dropped = slices.Compact(dropped)
	if len(dropped) == len(train) {
		d.scope.Failf("validation", "it has every training dialogue too, so none would be left to train on: "+
			"give other dialogues, or remove it to hold out a share of train")
	}
	d.training.task.Drop[schemas.DataInput] = dropped
	d.scope.notef("train", "%d of %d dialogues are copies of validation dialogues, and are left out",
		len(copies), len(train))
}

// rewritten lists, by part, the dialogues that the files of Within have rewrites for.
func (d *Data) rewritten(parts map[string]spool.Dialogues, all spool.Dialogues) map[string][]string {
	rewrites := d.settings.Within.rewrites()
	other := cmp.Or(d.settings.Within.name, "it")
	if err := rewrites.CheckNumbering(all.Each()); err != nil {
		d.scope.Failf("within", "%s: %w", other, err)
	}
	hasRewrite := func(turn schemas.Turn) bool {
		_, found := rewrites.Of(turn)
		return found
	}
	ids := map[string][]string{}
	for _, part := range slices.Sorted(maps.Keys(parts)) {
		for _, dialogue := range parts[part] {
			if slices.ContainsFunc(dialogue.Read(), hasRewrite) {
				ids[part] = append(ids[part], dialogue.ID)
			}
		}
		slices.Sort(ids[part])
		if len(parts[part]) > 0 && len(ids[part]) == 0 {
			d.scope.Failf("within", "%s has no rewrites for any %s dialogue of %s: "+
				"add the file that has them, or hold out a share of train for it", other, part, d.Name)
		}
	}
	return ids
}
