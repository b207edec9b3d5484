package pipelines

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"reask/internal/artifact"
	"reask/internal/datasets"
	"reask/internal/hub"
	"reask/schemas"
	"reask/transforms"
)

const defaultValidation = 0.05

// DataFile is a file of dialogues that has been read.
type DataFile struct {
	Dialogues []schemas.Dialogue
	Member    string // of an archive, if the location named one
	Input     schemas.Input
}

// ReadData reads the dialogues at a web address, or at a path from the folder.
func ReadData(ctx context.Context, folder, location string, split datasets.Split, download hub.Progress) (d DataFile, err error) {
	path, member := datasets.SplitMember(location)
	switch scheme, _, remote := strings.Cut(path, "://"); {
	case !remote:
		path = within(folder, path)
	case scheme == "https" || scheme == "http":
		if path, err = hub.Download(ctx, path, download); err != nil {
			return d, err
		}
	default:
		return d, fmt.Errorf("cannot read %s:// addresses: copy the file here, and give its path", scheme)
	}

	if d.Input, err = artifact.Outside(path); errors.Is(err, fs.ErrNotExist) {
		return d, fmt.Errorf("there is no file %s", path)
	} else if err != nil {
		return d, err
	}
	if d.Member = member; member != "" {
		path += "#" + member
	}
	d.Dialogues, err = datasets.Read(path, split)
	return d, err
}

func within(folder, path string) string {
	if rest, found := strings.CutPrefix(path, "~/"); found {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}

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
		tests = append(tests, d.test.files[transforms.DataInput].Dialogues...)
	}

	for _, name := range b.names("data") {
		d := b.data[name]
		for _, role := range slices.Sorted(maps.Keys(d.training.files)) {
			dialogues := d.training.files[role].Dialogues
			leaked := datasets.Overlap(dialogues, tests)
			if len(leaked) == 0 || b.Experiment.Data[name].Overlap == schemas.KeepOverlap {
				continue
			}
			path := "data." + name + "." + map[string]string{transforms.DataInput: "train", transforms.ValidationInput: "validation"}[role]
			if len(leaked) == len(dialogues) {
				return b.errorf(path, "all its dialogues share their passages with test data, which must not train or select a model: "+
					"give other dialogues, or set overlap: keep if only the passages are the same")
			}
			d.training.task.Drop[role] = leaked
			b.Notes = append(b.Notes, fmt.Sprintf("%s: %d of %d dialogues overlap with test data, and are left out", path, len(leaked), len(dialogues)))
		}
		d.parts = d.training.parts()
		maps.Copy(d.parts, d.test.parts())
	}
	return nil
}

func (b *builder) readDataSet(ctx context.Context, name string) (*dataSet, error) {
	path, settings, seed := "data."+name, b.Experiment.Data[name], b.Experiment.Seed
	if settings.Train != "" && settings.Validation == "" {
		settings.Validation = fmt.Sprint(defaultValidation)
	}
	share, err := strconv.ParseFloat(settings.Validation, 64)
	held := err == nil
	switch {
	case settings.Train == "" && settings.Test == "":
		return nil, b.errorf(path, "it needs a train file, a test file, or both")
	case held && !(0 < share && share < 1):
		return nil, b.errorf(path+".validation", "it is %s, and must be a file or a share between 0 and 1", settings.Validation)
	case settings.Sample.Reward > 0 && settings.Reward == 0:
		return nil, b.errorf(path+".sample.reward", "no dialogues are set aside for rewards: give their share as %s.reward", path)
	}

	d := &dataSet{name: name}
	sample := settings.Sample
	d.test.task = transforms.Split{Test: true, Sample: schemas.Sample{Test: sample.Test}}
	if sample.Test > 0 { // otherwise every seed shares the split, and what ready models make of it
		d.test.task.Seed = seed
	}
	sample.Test = 0
	d.training.task = transforms.Split{Drop: map[string][]string{}, Validation: share, Reward: settings.Reward, Sample: sample, Seed: seed}

	for _, source := range []struct {
		split    datasets.Split
		location *string
		plan     *splitPlan
		role     string
	}{
		{datasets.Train, &settings.Train, &d.training, transforms.DataInput},
		{datasets.Validation, &settings.Validation, &d.training, transforms.ValidationInput},
		{datasets.Test, &settings.Test, &d.test, transforms.DataInput},
	} {
		if *source.location == "" || source.split == datasets.Validation && held {
			continue
		}
		key := path + "." + string(source.split)
		file, err := ReadData(ctx, b.folder(key), *source.location, source.split, b.download)
		if err != nil {
			return nil, b.errorf(key, "%w", err)
		}
		source.plan.use(source.role, file)
		if !strings.Contains(*source.location, "://") { // the resolved file is kept in another folder
			*source.location = strings.TrimSuffix(file.Input.Path+"#"+file.Member, "#")
		}
	}
	b.Experiment.Data[name] = settings
	return d, nil
}

func (p *splitPlan) use(role string, file DataFile) {
	if p.files == nil {
		p.files, p.task.Members = map[string]DataFile{}, map[string]string{}
	}
	if p.files[role] = file; file.Member != "" {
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
	plan, name := d.training, "split/"+d.name+"/train"
	if part == transforms.TestPart {
		plan, name = d.test, "split/"+d.name+"/test"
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
