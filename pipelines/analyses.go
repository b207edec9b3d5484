package pipelines

import (
	"slices"

	"reask/pipelines/config"
	"reask/schemas"
	"reask/transforms"
)

func (b *builder) addHeadroom() {
	for _, entry := range b.file.Headroom.Entries {
		s := b.pass.At(entry).Named(entry.Name)
		resolved := entry.Value
		consumer := b.consumer(s, resolved.Reader, resolved.Retriever)
		sampler, samples := b.rewriters.get(s, "rewriter", resolved.Rewriter).(transforms.Network)
		if !samples {
			s.Failf("rewriter", "endpoints, rules, perturbations and rewrites from elsewhere cannot be sampled: "+
				"name a model")
		}
		data := b.chooseData(s, &resolved.Data, func(data *transforms.Data) error {
			return transforms.CheckData(consumer, data.HeadroomPart())
		})
		if s.Failed() {
			return
		}
		headroom := transforms.MeasureHeadroom(s, resolved.Sampling, sampler, consumer, data.HeadroomPart())
		b.Headroom = append(b.Headroom, headroom)
		b.Experiment.Headroom[entry.Name] = resolved
	}
}

func (b *builder) addRobustness() {
	entries := b.file.Robustness.Entries
	for _, entry := range entries {
		b.Robustness = append(b.Robustness, b.robustness(entry))
	}
	for i, entry := range entries {
		if entry.Value.Baseline == "" {
			continue
		}
		s := b.At(entry)
		baseline, err := b.file.Robustness.Find(entry.Value.Baseline)
		if s.Refuse("baseline", err) {
			return
		}
		own := b.Robustness[i].Original
		other := b.Robustness[slices.Index(b.file.Robustness.Names(), baseline.Name)]
		if !pairable(own, other.Original) {
			s.Failf("baseline", "%s is tested on other data, so their turns cannot be paired: name an entry on %s",
				baseline.Name, own.On.Data)
		}
		b.Robustness[i].Baseline = baseline.Name
	}
}

func (b *builder) robustness(entry config.Entry[schemas.Robustness]) Robustness {
	s := b.pass.At(entry)
	resolved := entry.Value
	consumer := b.consumer(s, resolved.Reader, resolved.Retriever)
	part := b.choosePart(s, &resolved.Data, consumer, resolved.Split)
	if s.Failed() {
		return Robustness{}
	}
	if resolved.Rewriters == nil {
		resolved.Rewriters = slices.DeleteFunc(b.file.Rewriters.Names(), func(name string) bool {
			return !b.file.Rewriters.Under(name).Has("perturb")
		})
	}
	if len(resolved.Rewriters) == 0 {
		s.Failf("", "there is no perturbation to test with: add one, as in rewriters: {upc: {perturb: upc}}")
	}
	b.Experiment.Robustness[entry.Name] = resolved

	evaluate := func(name string, rewriter transforms.Rewriter) transforms.Scores {
		s := s.Named(entry.Name + "/" + name)
		predictions := transforms.Predict(s, rewriter, consumer, part)
		return transforms.Evaluate(s, transforms.MetricOf(consumer), predictions, part)
	}
	robustness := Robustness{Name: entry.Name, Original: evaluate("unperturbed", nil), Published: resolved.Published}
	for _, name := range resolved.Rewriters {
		rewriter := b.rewriters.get(s, "rewriters", name)
		named, _ := b.rewriters.Find(name)
		robustness.Perturbed = append(robustness.Perturbed, evaluate(named.Name, rewriter))
	}
	return robustness
}
