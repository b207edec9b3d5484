package pipelines

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"reask/internal/datasets"
	"reask/schemas"
	"reask/transforms"
)

const defaultValidation = 0.05

// dataSet is an entry of data, with its dialogues as the split stages will divide them.
type dataSet struct {
	name           string
	training, test splitPlan
	parts          map[string][]schemas.Dialogue
}

// splitPlan is a split stage, which enters the graph only if something uses it.
type splitPlan struct {
	task  transforms.Split
	files map[string]DataFile // by role
}

func (b *builder) loadData(ctx context.Context) error {
	var tests []schemas.Dialogue
	for _, name := range b.names("data") {
		d, err := b.readDataSet(ctx, name)
		if err != nil {
			return err
		}
		b.data[name] = d
		if test := d.test.source(transforms.DataInput); len(test) > 0 && test[0][0].Format != schemas.Labelled {
			tests = append(tests, test...)
		}
	}
	for _, name := range b.names("data") {
		d := b.data[name]
		if err := firstError(b.dropOverlaps(d, tests), b.keepRewritten(d)); err != nil {
			return err
		}
		d.parts = d.training.scaled(b.Experiment.Scale, b.Experiment.Seed)
		maps.Copy(d.parts, d.test.scaled(b.Experiment.Scale, b.Experiment.Seed))
	}
	return nil
}

// dataSettings lays an entry over the one that it comes from, which has been read.
func (b *builder) dataSettings(name string) (settings schemas.Data, err error) {
	path := "data." + name
	if from := b.Experiment.Data[name].From; from != "" {
		if from, err = b.defined(path+".from", "data", from); err != nil {
			return settings, err
		}
		if b.data[from] == nil {
			return settings, b.errorf(path+".from", "%s must come before %s in the file", from, name)
		}
		settings = b.Experiment.Data[from]
		settings.Labels, settings.Columns = maps.Clone(settings.Labels), maps.Clone(settings.Columns)
	}
	err = b.decode(path, &settings)
	settings.From = "" // the resolved file spells everything out
	return settings, err
}

// share reads a setting that is either a file or a share of the training file. It is 0 for a file.
func (b *builder) share(path, value, train string) (float64, error) {
	share, err := strconv.ParseFloat(value, 64)
	switch {
	case err != nil:
		return 0, nil //nolint:nilerr // a file
	case !(0 < share && share < 1):
		return 0, b.errorf(path, "it is %s, and must be a file or a share between 0 and 1", value)
	case train == "":
		return 0, b.errorf(path, "it is a share of the train file, and there is none: add one")
	}
	return share, nil
}

func (b *builder) readDataSet(ctx context.Context, name string) (*dataSet, error) {
	path, seed := "data."+name, b.Experiment.Seed
	settings, err := b.dataSettings(name)
	switch {
	case err != nil:
		return nil, err
	case settings.Train == "" && settings.Test == "":
		return nil, b.errorf(path, "it needs a train file, a test file, or both")
	case settings.Sample.Reward > 0 && settings.Reward == 0:
		return nil, b.errorf(path+".sample.reward", "no dialogues are set aside for rewards: give their share as %s.reward", path)
	}
	columns := datasets.Columns(settings.Columns)
	if err := columns.Check(); err != nil {
		return nil, b.errorf(path+".columns", "%w", err)
	}
	if settings.Train != "" && settings.Validation == "" {
		settings.Validation = fmt.Sprint(defaultValidation)
	}
	validation, err := b.share(path+".validation", settings.Validation, "any") // a set that is only tested may keep the key
	if err != nil {
		return nil, err
	}
	held, err := b.share(path+".test", settings.Test, settings.Train)
	if err != nil {
		return nil, err
	}

	d := &dataSet{name: name}
	sample := settings.Sample
	d.test.task = transforms.Split{Test: true, Held: held, Sample: schemas.Sample{Test: sample.Test}}
	if sample.Test > 0 || held > 0 { // otherwise every seed shares the split, and what ready models make of it
		d.test.task.Seed = seed
	}
	sample.Test = 0
	d.training.task = transforms.Split{
		Drop: map[string][]string{}, Held: held, Validation: validation, Reward: settings.Reward, Sample: sample, Seed: seed,
	}

	var findings []datasets.Findings
	for _, source := range []struct {
		split    datasets.Split
		location *string
		share    float64
		plan     *splitPlan
		role     string
	}{
		{datasets.Train, &settings.Train, 0, &d.training, transforms.DataInput},
		{datasets.Validation, &settings.Validation, validation, &d.training, transforms.ValidationInput},
		{datasets.Test, &settings.Test, held, &d.test, transforms.DataInput},
	} {
		if *source.location == "" || source.share > 0 {
			continue
		}
		file, err := b.readDataFile(ctx, path+"."+string(source.split), *source.location, source.split, columns)
		if err != nil {
			return nil, err
		}
		findings = append(findings, file.Findings)
		source.plan.use(source.role, file)
		*source.location = file.pinned(*source.location)
	}
	if err := columns.CheckFound(findings...); err != nil {
		return nil, b.errorf(path+".columns", "%w", err)
	}
	if held > 0 {
		d.test.use(transforms.DataInput, d.training.files[transforms.DataInput])
	}
	if test := d.test.files[transforms.DataInput].Dialogues; settings.Labels != nil && (test == nil || test[0][0].Format != schemas.Labelled) {
		return nil, b.errorf(path+".labels", "only a test file of labelled texts has labels: remove it")
	}
	d.test.task.Labels = map[string]string{}
	for own, name := range settings.Labels {
		d.test.task.Labels[strings.TrimPrefix(strings.ToLower(own), "__label__")] = strings.ToLower(name)
	}
	b.Experiment.Data[name] = settings
	return d, nil
}

// readDataFile reads the file at a key, and notes what that brings up.
func (b *builder) readDataFile(
	ctx context.Context, key, location string, split datasets.Split, columns datasets.Columns,
) (DataFile, error) {
	file, err := b.findData(ctx, key, location)
	if err == nil {
		file.Split, file.Columns = split, columns
		file.Dialogues, file.Findings, err = file.file().Dialogues()
	}
	if err != nil {
		return file, b.errorf(key, "%w", err)
	}
	if file.Dialogues[0][0].Format == schemas.Labelled && split != datasets.Test {
		return file, b.errorf(key, "these are labelled texts, and classifiers are only tested: name the file as test")
	}
	b.noteFindings(key, file.Findings)
	if count := datasets.Unquoted(file.Dialogues); count > 0 {
		b.note("%s: %d answers are not in their passages word for word; "+
			"training takes the closest span, and scores use them as they are", key, count)
	}
	return file, nil
}

func (b *builder) noteFindings(key string, findings datasets.Findings) {
	for _, note := range findings.Notes {
		b.note("%s: %s", key, note)
	}
}

// dropOverlaps leaves out the training and validation dialogues that come from test data.
func (b *builder) dropOverlaps(d *dataSet, tests []schemas.Dialogue) error {
	for _, role := range slices.Sorted(maps.Keys(d.training.files)) {
		dialogues := d.training.source(role)
		leaked := datasets.Overlap(dialogues, tests)
		if len(leaked) == 0 || b.Experiment.Data[d.name].Overlap == schemas.KeepOverlap {
			continue
		}
		path := "data." + d.name + "." + map[string]string{transforms.DataInput: "train", transforms.ValidationInput: "validation"}[role]
		if len(leaked) == len(dialogues) {
			return b.errorf(path, "all its dialogues share their passages with test data, which must not train or select a model: "+
				"give other dialogues, or set overlap: keep if only the passages are the same")
		}
		d.training.task.Drop[role] = leaked
		b.note("%s: %d of %d dialogues overlap with test data, and are left out", path, len(leaked), len(dialogues))
	}
	return nil
}

// keepRewritten applies the setting "within".
func (b *builder) keepRewritten(d *dataSet) error {
	path, other := "data."+d.name+".within", b.Experiment.Data[d.name].Within
	if other == "" {
		return nil
	}
	other, err := b.defined(path, "data", other)
	if err != nil {
		return err
	}
	rewrites := b.data[other].rewrites()
	for _, plan := range []*splitPlan{&d.training, &d.test} {
		whole := *plan
		whole.task.Sample = schemas.Sample{}
		parts, only := whole.parts(), map[string][]string{}
		if err := rewrites.CheckNumbering(plan.dialogues()); err != nil {
			return b.errorf(path, "%s: %w", other, err)
		}
		for _, part := range slices.Sorted(maps.Keys(parts)) {
			for _, dialogue := range parts[part] {
				if slices.ContainsFunc(dialogue, func(turn schemas.Turn) bool { _, found := rewrites.Of(turn); return found }) {
					only[part] = append(only[part], dialogue[0].DialogueID)
				}
			}
			if slices.Sort(only[part]); len(parts[part]) > 0 && len(only[part]) == 0 {
				return b.errorf(path, "%s has no rewrites for any %s dialogue of %s: add the file that has them, or hold out a share of train for it",
					other, part, d.name)
			}
		}
		plan.task.Only = only
	}
	return nil
}

// files lists the data set's files: train, validation and test, as far as it has them.
func (d *dataSet) files() []DataFile {
	files := []DataFile{d.training.files[transforms.DataInput], d.training.files[transforms.ValidationInput]}
	if d.test.task.Held == 0 {
		files = append(files, d.test.files[transforms.DataInput])
	}
	return slices.DeleteFunc(files, func(file DataFile) bool { return file.Dialogues == nil })
}

// rewrites gathers those of all its files, whatever the splits leave out.
func (d *dataSet) rewrites() datasets.Rewrites {
	rewrites := datasets.Rewrites{}
	for _, file := range d.files() {
		rewrites.Add(file.Dialogues)
	}
	return rewrites
}

// dialogues gives all that its files hold, whatever the parts leave out.
func (p *splitPlan) dialogues() []schemas.Dialogue {
	return slices.Concat(p.files[transforms.DataInput].Dialogues, p.files[transforms.ValidationInput].Dialogues)
}

// planOf is the plan of the stage that holds a part.
func (d *dataSet) planOf(part string) *splitPlan {
	if part == transforms.TestPart {
		return &d.test
	}
	return &d.training
}

func (p *splitPlan) source(role string) []schemas.Dialogue {
	return p.task.Source(role, p.files[role].Dialogues)
}

// scaled is parts, after limiting each to this share of its dialogues.
func (p *splitPlan) scaled(scale float64, seed uint64) map[string][]schemas.Dialogue {
	if scale < 1 {
		p.task.Seed = seed
		for part, dialogues := range p.parts() {
			*p.task.Size(part) = scaled(len(dialogues), scale)
		}
	}
	return p.parts()
}

// scaled is a share of a count. Only zero becomes zero.
func scaled(count int, scale float64) int {
	return min(count, max(1, int(math.Round(scale*float64(count)))))
}

func (p *splitPlan) use(role string, file DataFile) {
	if p.files == nil {
		p.files, p.task.Members = map[string]DataFile{}, map[string]string{}
	}
	p.files[role] = file
	p.task.Columns, p.task.Revision = file.Columns, max(p.task.Revision, file.Findings.Revision)
	if file.Member != "" {
		p.task.Members[role] = file.Member
	}
}

func (p *splitPlan) parts() map[string][]schemas.Dialogue {
	dialogues := map[string][]schemas.Dialogue{}
	for role, file := range p.files {
		dialogues[role] = file.Dialogues
	}
	return p.task.Parts(dialogues)
}

// split adds the stage that holds a part of the data set.
func (b *builder) split(d *dataSet, part string) schemas.Input {
	plan, name := d.planOf(part), "split/"+d.name+"/train"
	if part == transforms.TestPart {
		name = "split/" + d.name + "/test"
	}
	in := inputs{}
	for role, file := range plan.files {
		in[role] = file.Input
	}
	return b.add(name, plan.task, in)
}

// rewardPart is the part on which rewriters earn rewards.
func (d *dataSet) rewardPart() string {
	if d.training.task.Reward > 0 {
		return transforms.RewardPart
	}
	return transforms.TrainPart
}
