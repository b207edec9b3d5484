package pipelines

import (
	"cmp"
	"context"
	"slices"

	"reask/schemas"
	"reask/transforms"
)

// use is a part of some data, put through a rewriter, a reader or both.
type use struct {
	path       string // of the key that names the rewriter
	rewriter   *rewriterNode
	reader     *readerNode
	data       *dataSet
	part       string
	ownAnswers bool
}

func (b *builder) predict(name string, u use) (_ schemas.Input, err error) {
	task, in := transforms.Predict{Part: u.part, OwnAnswers: u.ownAnswers}, inputs{transforms.DataInput: b.split(u.data, u.part)}
	if u.reader != nil {
		task.Reader, in[transforms.ReaderInput] = &u.reader.settings, u.reader.model
	}
	if u.reader != nil && u.reader.labels != nil {
		task.Reader = nil
		if task.Labels, err = b.labelsFor(u); err != nil {
			return schemas.Input{}, err
		}
	}
	if u.rewriter != nil && u.rewriter.perturbation != nil {
		in[transforms.RewritesInput] = b.perturb(u)
	} else if u.rewriter != nil && u.rewriter.hasModel() {
		task.Rewriter, in[transforms.RewriterInput] = &u.rewriter.settings, u.rewriter.model
	}
	if u.rewriter != nil && u.rewriter.given != nil {
		in[transforms.RewritesInput], err = b.join(u)
	}
	return b.add("predict/"+name, task, in), err
}

// evaluate predicts, and scores the answers or, without a reader, the rewrites.
func (b *builder) evaluate(name string, u use) (schemas.Input, error) {
	predictions, err := b.predict(name, u)
	return b.add("evaluate/"+name, transforms.Evaluate{Part: u.part, Rewrites: u.reader == nil},
		inputs{transforms.PredictionsInput: predictions, transforms.DataInput: b.split(u.data, u.part)}), err
}

// testing finds the reader or classifier that the entry at a path tests, and its data, whose name it fills in.
func (b *builder) testing(ctx context.Context, path, reader string, data *string, part string) (u use, err error) {
	u.part = part
	if u.reader, err = b.reader(ctx, path+".reader", reader); err != nil {
		return u, err
	}
	fits := forLabelling(part)
	if u.reader.labels == nil {
		if _, err := b.readyReader(ctx, path+".reader", reader); err != nil {
			return u, err
		}
		fits = forAnswering(part)
	}
	u.data, err = b.chooseData(path, data, fits)
	return u, err
}

// systemPlan is a system with the keys of its stages.
type systemPlan struct {
	name string
	schemas.System
	format   schemas.Format
	split    string
	evaluate []string // for each seed
}

func (b *builder) addSystems(ctx context.Context) (err error) {
	for i, name := range b.names("systems") {
		plan, err := b.addSystem(ctx, name)
		if err != nil {
			return err
		}
		if b.repeat {
			b.systems[i].evaluate = append(b.systems[i].evaluate, plan.evaluate...)
		} else {
			b.systems = append(b.systems, plan)
		}
	}
	if b.Experiment.Baseline != "" {
		if b.Experiment.Baseline, err = b.defined("baseline", "systems", b.Experiment.Baseline); err != nil {
			return err
		}
	}
	for i := range b.systems {
		s := &b.systems[i]
		if s.Baseline, err = b.baselineOf(s.name); err != nil {
			return err
		}
		b.Experiment.Systems[s.name] = s.System
	}
	return nil
}

func (b *builder) addSystem(ctx context.Context, name string) (plan systemPlan, err error) {
	path, entry := "systems."+name, b.Experiment.Systems[name]
	entry.Split, entry.Answers = cmp.Or(entry.Split, transforms.TestPart), cmp.Or(entry.Answers, schemas.GoldAnswers)
	u, err := b.testing(ctx, path, entry.Reader, &entry.Data, entry.Split)
	if err != nil {
		return plan, err
	}
	u.path, u.ownAnswers = path+".rewriter", entry.Answers == schemas.OwnAnswers
	if entry.Rewriter != "" {
		if u.rewriter, err = b.rewriter(ctx, u.path, entry.Rewriter); err != nil {
			return plan, err
		}
	}
	scores, err := b.evaluate(name, u)
	b.Experiment.Systems[name] = entry
	return systemPlan{name, entry, u.data.parts[u.part][0][0].Format, b.split(u.data, u.part).Stage, []string{scores.Stage}}, err
}

// baselineOf names what a system is compared with: its own baseline, else the
// experiment's if that has the same turns, else the first system on those turns
// without a rewriter. It is empty if that is the system itself, or there is none.
//
// Feeding back its own answers has a cost of its own, so such a system is first
// offered the baselines that do the same.
func (b *builder) baselineOf(name string) (baseline string, err error) {
	systems := b.Experiment.Systems
	s, path := systems[name], "systems."+name+".baseline"
	sameTurns := func(other string) bool { return systems[other].Data == s.Data && systems[other].Split == s.Split }
	if s.Baseline != "" {
		if baseline, err = b.defined(path, "systems", s.Baseline); err == nil && !sameTurns(baseline) {
			err = b.errorf(path, "%s is tested on other data, so their turns cannot be paired: name a system on %s", baseline, s.Data)
		}
	} else {
		plain := slices.DeleteFunc(b.names("systems"), func(other string) bool { return systems[other].Rewriter != "" })
		offered := slices.DeleteFunc(append([]string{b.Experiment.Baseline}, plain...), func(other string) bool { return !sameTurns(other) })
		alike := slices.DeleteFunc(slices.Clone(offered), func(other string) bool { return systems[other].Answers != s.Answers })
		if baseline = cmp.Or(alike...); baseline == "" || baseline == name && s.Answers == schemas.OwnAnswers {
			baseline = cmp.Or(offered...)
		}
	}
	if baseline == name {
		return "", err
	}
	return baseline, err
}
