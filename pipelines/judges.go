package pipelines

import (
	"reask/transforms"
)

// GraderKeys are the Keys of a judge that can also grade passages, so that a data set may name it.
type GraderKeys interface {
	BuildGrader(s transforms.Scope) transforms.Judge
}

// addJudges builds the judges, and gives each data set the judge that it names.
func (b *builder) addJudges() {
	b.judges = newEntries(b, b.Scope, Judges, b.file.Judges, b.Experiment.Judges)
	b.judges.buildAll()
	for _, data := range b.file.Data.Entries {
		if data.Value.Judge == "" {
			continue
		}
		entry, err := b.file.Judges.Find(data.Value.Judge)
		if b.At(data).Refuse("judge", err) {
			return
		}
		keys, grades := b.judges.resolved[entry.Name].(GraderKeys)
		if !grades {
			b.At(data).Failf("judge", "%s cannot grade passages: name a judge that is an endpoint", entry.Name)
			return
		}
		b.data[data.Name].JudgeBy(keys.BuildGrader(b.At(entry).Named(entry.Name)))
	}
}
