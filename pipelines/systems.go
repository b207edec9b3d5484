package pipelines

import (
	"cmp"
	"slices"

	"reask/models/metric"
	"reask/pipelines/config"
	"reask/schemas"
	"reask/transforms"
)

// addSystem adds a system, or in a later pass its scores with that seed.
func (b *builder) addSystem(entry config.Entry[schemas.System]) {
	s := b.pass.At(entry).Named(entry.Name)
	resolved := entry.Value
	var scores transforms.Scores
	if resolved.Predictions != "" {
		scores = b.storedAnswers(s, entry, &resolved)
	} else {
		rewriter := b.optionalRewriter(s, resolved.Rewriter)
		scores = b.test(s, entry.Name, &resolved, rewriter)
		if add := b.beside[scores.Rewriter]; add != nil {
			add(s, entry.Name, resolved)
		}
	}

	if b.System(entry.Name) == nil {
		b.Systems = append(b.Systems, System{Name: entry.Name, Published: resolved.Published})
	}
	system := b.System(entry.Name)
	system.Scores = append(system.Scores, scores)
	b.Experiment.Systems[entry.Name] = resolved
}

// test scores a system with this rewriter, which may be nil, under a name for its stages.
func (b *builder) test(
	s transforms.Scope, name string, system *schemas.System, rewriter transforms.Rewriter,
) transforms.Scores {
	if system.Retriever != "" && system.Reader != "" {
		return b.retrieveAndRead(s.Named(name), name, system, rewriter)
	}
	if system.Passages != 0 {
		s.Failf("passages", "it is only for a system with both a retriever and a reader: remove it")
	}
	s = s.Named(name)
	consumer := b.consumer(s, system.Reader, system.Retriever)
	if system.Retriever != "" {
		checkSearch(s, *system)
	} else if !s.Failed() {
		return b.read(s, system, rewriter)
	}
	part := b.choosePart(s, &system.Data, consumer, system.Split)
	return transforms.Evaluate(s, transforms.MetricOf(consumer), transforms.Predict(s, rewriter, consumer, part), part)
}

// checkSearch refuses the keys of a system that do not go with its retriever.
func checkSearch(s transforms.Scope, system schemas.System) {
	if system.Answers == schemas.OwnAnswers {
		s.Failf("answers", "a system that searches cannot have its own answers: remove it")
	}
	if system.Judge != "" && system.Reader == "" {
		s.Failf("judge", "a judge scores answers, and %s is a retriever: add a reader, or remove it", system.Retriever)
	}
}

// read scores a system whose reader is given its passages.
func (b *builder) read(s transforms.Scope, system *schemas.System, rewriter transforms.Rewriter) transforms.Scores {
	reader := b.judged(s, b.readyReader(s, "reader", system.Reader), system.Judge)
	part := b.choosePart(s, &system.Data, reader, system.Split)
	if system.Answers == schemas.OwnAnswers {
		return transforms.Evaluate(s, reader.Metric, transforms.Converse(s, rewriter, reader, part), part)
	}
	return transforms.Evaluate(s, reader.Metric, transforms.Predict(s, rewriter, reader, part), part)
}

func (b *builder) storedAnswers(
	s transforms.Scope, entry config.Entry[schemas.System], system *schemas.System,
) transforms.Scores {
	for _, key := range []string{"reader", "retriever", "rewriter", "passages"} {
		if entry.Has(key) {
			s.Failf(key, "a system that is a file of predictions has none: remove one or the other")
		}
	}
	scored := b.judged(s, transforms.Reader{Metric: metric.F1{}}, system.Judge)
	part := b.choosePart(s, &system.Data, scored, system.Split)
	answers := transforms.ReadAnswers(s, system.Predictions, part)
	answers.OwnAnswers = system.Answers == schemas.OwnAnswers
	system.Predictions = answers.ReaderOrigin.From
	return transforms.Evaluate(s, scored.Metric, answers, part)
}

func (b *builder) retrieveAndRead(
	s transforms.Scope, name string, system *schemas.System, rewriter transforms.Rewriter,
) transforms.Scores {
	retriever := b.retrievers.get(s, "retriever", system.Retriever)
	checkSearch(s, *system)
	reader := b.judged(s, b.readyReader(s, "reader", system.Reader), system.Judge)
	part := transforms.Part{Name: system.Split}
	part.Data = b.chooseData(s, &system.Data, func(data *transforms.Data) error {
		part := transforms.Part{Data: data, Name: system.Split}
		return cmp.Or(transforms.CheckReading(retriever, part), transforms.CheckInput(retriever, part))
	})
	system.Passages = cmp.Or(system.Passages, transforms.DefaultPassages)
	found := transforms.Search(s.Named(name+"/search"), rewriter, retriever, part)
	return transforms.Evaluate(s, reader.Metric, transforms.Read(s, found, system.Passages, reader, part), part)
}

func (b *builder) chooseBaselines() {
	if b.Experiment.Baseline != "" {
		entry, err := b.file.Systems.Find(b.Experiment.Baseline)
		b.At(b.file).Refuse("baseline", err)
		b.Experiment.Baseline = entry.Name
	}
	for _, entry := range b.file.Systems.Entries {
		if b.Failed() {
			return
		}
		system := b.System(entry.Name)
		if entry.Value.Baseline != "" {
			system.Baseline = b.ownBaseline(entry)
		} else {
			system.Baseline = b.defaultBaseline(*system)
		}
		if system.Baseline == system.Name {
			system.Baseline = ""
		}
		resolved := b.Experiment.Systems[entry.Name]
		resolved.Baseline = system.Baseline
		b.Experiment.Systems[entry.Name] = resolved
	}
}

func (b *builder) ownBaseline(entry config.Entry[schemas.System]) string {
	s := b.At(entry)
	baseline, err := b.file.Systems.Find(entry.Value.Baseline)
	if s.Refuse("baseline", err) {
		return ""
	}
	if scores := b.System(entry.Name).Scores[0]; !pairable(scores, b.System(baseline.Name).Scores[0]) {
		s.Failf("baseline", "%s is tested on other data or by another metric, so their turns cannot be paired: "+
			"name a system on %s", baseline.Name, scores.On.Data)
	}
	return baseline.Name
}

// defaultBaseline is the experiment's if that has the same turns, and else the first system on those turns
// without a rewriter. It is empty if there is none.
//
// Feeding back its own answers has a cost of its own, so such a system is first
// offered the baselines that do the same.
func (b *builder) defaultBaseline(system System) string {
	candidates := slices.DeleteFunc(slices.Clone(b.Systems), func(s System) bool { return s.Scores[0].Rewriter != "" })
	if preferred := b.System(b.Experiment.Baseline); preferred != nil {
		candidates = slices.Insert(candidates, 0, *preferred)
	}
	own := system.Scores[0]
	// Among several retrievers or readers, each rewriter is set against the plain question with its own.
	slices.SortStableFunc(candidates, func(a, c System) int { return b.distance(a, own) - b.distance(c, own) })
	var first, alike string
	for _, candidate := range candidates {
		if !pairable(candidate.Scores[0], own) {
			continue
		}
		first = cmp.Or(first, candidate.Name)
		if candidate.Scores[0].OwnAnswers == own.OwnAnswers {
			alike = cmp.Or(alike, candidate.Name)
		}
	}
	if alike == "" || alike == system.Name && own.OwnAnswers {
		return first
	}
	return alike
}

// distance is lower for a candidate that is the better baseline.
func (b *builder) distance(candidate System, of transforms.Scores) int {
	switch scores := candidate.Scores[0]; {
	case candidate.Name == b.Experiment.Baseline, of.Rewriter == "", scores.AfterRewriter == of.AfterRewriter:
		return 0
	case scores.Retriever == of.Retriever:
		return 1
	}
	return 2
}
