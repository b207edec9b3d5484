package transforms

import (
	"testing"

	"reask/internal/spool"
	"reask/models"
	"reask/models/metric"
	"reask/schemas"
)

func TestLabelsAreAnAssistantsOnlyIfTheyComeFromItsAnswers(t *testing.T) {
	answers, search := metric.F1{}, metric.NDCG{}
	qrels := []qrelsFile{{}}
	for _, c := range []struct {
		name                 string
		format               schemas.Format
		authors              string
		qrels                []qrelsFile
		metric               models.MetricSpec
		derived, byAssistant bool
	}{
		{"a log's answers", schemas.Chat, "", nil, answers, false, true},
		{"a log's answers beside qrels", schemas.Chat, "", qrels, answers, false, true},
		{"a search on a log", schemas.Chat, "", nil, search, true, true},
		{"a search on a log with qrels", schemas.Chat, "", qrels, search, false, false},
		{"a search on a log of people", schemas.Chat, schemas.PeopleAnswers, nil, search, true, false},
		{"a table's answers", schemas.Dialogues, "", nil, answers, false, false},
		{"a table of an assistant's answers", schemas.Dialogues, schemas.AssistantAnswers, nil, answers, false, true},
		{"a search on a table", schemas.Dialogues, "", nil, search, true, true},
		{"a search on a published set", schemas.QuAC, "", nil, search, true, false},
	} {
		data := &Data{scope: NewScope(t.Context(), Settings{}), files: Files{qrels: c.qrels}}
		data.parts = map[string]spool.Dialogues{schemas.TestPart: {{Format: c.format}}}
		data.settings.Authors = c.authors
		derived, byAssistant := data.Test().labelsFor(c.metric)
		if derived != c.derived || byAssistant != c.byAssistant {
			t.Errorf("%s: got derived %v, and by an assistant %v", c.name, derived, byAssistant)
		}
	}
}

func TestLabelsCannotCompareSystemsIfTheyFavourOne(t *testing.T) {
	for _, c := range []struct {
		derived, byAssistant, otherSearch bool
		want                              schemas.Bias
	}{
		{},
		{otherSearch: true},
		{derived: true},
		{derived: true, otherSearch: true, want: schemas.DerivedByWords},
		{byAssistant: true, want: schemas.LoggedAnswers},
		{derived: true, byAssistant: true, want: schemas.LoggedAnswers},
		{derived: true, byAssistant: true, otherSearch: true, want: schemas.LoggedAnswers},
	} {
		scores := Scores{Derived: c.derived, ByAssistant: c.byAssistant}
		other := scores
		if c.otherSearch {
			other.Search = "dense"
		}
		if got, back := scores.BiasAgainst(other), other.BiasAgainst(scores); got != c.want || back != c.want {
			t.Errorf("%+v: got %q, and the other way %q", c, got, back)
		}
	}
}
