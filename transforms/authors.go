package transforms

import (
	"reask/models"
)

// labelsFor says where the labels come from by which a metric scores the part.
func (p Part) labelsFor(metric models.MetricSpec) (derived, byAssistant bool) {
	format := p.dialogues()[0].Format
	authors := p.Data.settings.Authors
	if metric.Kind().Ranks {
		derived = p.Data.DerivesJudgements()
		return derived, derived && format.ByAssistant(authors)
	}
	return false, format.ReferencesByAssistant(authors)
}
