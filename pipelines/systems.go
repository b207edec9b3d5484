package pipelines

import (
	"context"

	"reask/schemas"
	"reask/transforms"
)

// systemPlan is a system with the key of the stage that scores it.
type systemPlan struct {
	name string
	schemas.System
	format   schemas.Format
	evaluate string
}

func (b *builder) addSystems(ctx context.Context) (err error) {
	for _, name := range b.names("systems") {
		if err := b.addSystem(ctx, name); err != nil {
			return err
		}
	}
	if b.Experiment.Baseline != "" {
		if b.Experiment.Baseline, err = b.defined("baseline", "systems", b.Experiment.Baseline); err != nil {
			return err
		}
	}
	for i := range b.systems {
		s := &b.systems[i]
		if s.Baseline, err = b.baselineOf(*s); err != nil {
			return err
		}
		b.Experiment.Systems[s.name] = s.System
	}
	return nil
}

func (b *builder) addSystem(ctx context.Context, name string) error {
	path, entry := "systems."+name, b.Experiment.Systems[name]
	reader, err := b.readyReader(ctx, path+".reader", entry.Reader)
	if err != nil {
		return err
	}
	task := transforms.Predict{Reader: &reader.settings, Part: transforms.TestPart}
	in := inputs{transforms.ReaderInput: reader.model}
	if entry.Rewriter != "" {
		rewriter, err := b.rewriter(ctx, path+".rewriter", entry.Rewriter)
		if err != nil {
			return err
		}
		task.Rewriter, in[transforms.RewriterInput] = &rewriter.settings, rewriter.model
	}
	data, err := b.chooseData(path, &entry.Data, forTesting)
	if err != nil {
		return err
	}
	in[transforms.DataInput] = b.split(data, task.Part)

	predictions := b.add("predict/"+name, task, in)
	scores := b.add("evaluate/"+name, transforms.Evaluate{Part: task.Part},
		inputs{transforms.PredictionsInput: predictions, transforms.DataInput: in[transforms.DataInput]})
	b.Experiment.Systems[name] = entry
	b.systems = append(b.systems, systemPlan{name, entry, data.parts[task.Part][0][0].Format, scores.Stage})
	return nil
}

// baselineOf names what a system is compared with: its own baseline, else the
// experiment's if that has the same data, else the first system on that data
// without a rewriter. It is empty if that is the system itself, or there is none.
func (b *builder) baselineOf(s systemPlan) (name string, err error) {
	sameData := func(name string) bool { return b.Experiment.Systems[name].Data == s.Data }
	switch path := "systems." + s.name + ".baseline"; {
	case s.Baseline != "":
		if name, err = b.defined(path, "systems", s.Baseline); err == nil && !sameData(name) {
			err = b.errorf(path, "%s is tested on other data, so their turns cannot be paired: name a system on %s", name, s.Data)
		}
	case sameData(b.Experiment.Baseline):
		name = b.Experiment.Baseline
	default:
		for _, other := range b.systems {
			if name == "" && other.Rewriter == "" && sameData(other.name) {
				name = other.name
			}
		}
	}
	if name == s.name {
		return "", err
	}
	return name, err
}
