package transforms

import (
	"reask/models"
)

// AnsweredBy says who wrote the data's answers: schemas.PeopleAnswers or schemas.AssistantAnswers.
// Without it, people wrote those of a published set, and an assistant any others.
func (s Scope) AnsweredBy(data *Data, authors string) {
	s.authors[data] = authors
}

// labelsFor says where the labels come from by which a metric scores the part.
func (p Part) labelsFor(metric models.MetricSpec) (derived, byAssistant bool) {
	format := p.Dialogues()[0][0].Format
	authors := p.Data.scope.authors[p.Data]
	if metric.Kind().Ranks {
		derived = p.Data.DerivesJudgements()
		return derived, derived && format.ByAssistant(authors)
	}
	return false, format.ReferencesByAssistant(authors)
}
