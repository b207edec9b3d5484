package metrics_test

import (
	"testing"

	"reask/internal/metrics"
	"reask/schemas"
)

func scoreIn(format schemas.Format, prediction string, references ...string) metrics.TurnScore {
	return metrics.ScoreTurn(schemas.Turn{Format: format, References: references}, prediction)
}

func TestOwnDialoguesAreScoredInAnyScriptAndPublishedOnesOfficially(t *testing.T) {
	for _, c := range []struct {
		prediction, reference string
		own, official         float64
	}{
		{"上海", "在上海", 2.0 * 2 / (2 + 3), 0},
		{"1962年", "１９６２ 年", 1, 0},
		{"山梨県。", "山梨県", 1, 0},
		{"ວຽງ", "ວຽງຈັນ", 2.0 * 3 / (3 + 6), 0},
		{"ភ្នំ\u200bពេញ", "ភ្នំពេញ", 1, 0},
		{"«Lyon»", "Lyon", 1, 0},
		{"Ida’s yard", "Ida's yard", 1, 0.5},
		{"Cafe\u0301", "Café", 1, 0},
		{"cafe", "café", 0, 0},
		{"5 €", "5", 2.0 / 3, 2.0 / 3},
		{"부산", "부산항", 0, 0}, // Korean has spaces
	} {
		own := scoreIn(schemas.Dialogues, c.prediction, c.reference)
		near(t, c.prediction, own.F1, c.own, 1e-12)
		if (own.EM == 1) != (c.own == 1) {
			t.Errorf("%s has the EM %v", c.prediction, own.EM)
		}
		near(t, c.prediction+" in CoQA", scoreIn(schemas.CoQA, c.prediction, c.reference).F1, c.official, 1e-12)
		near(t, c.prediction+" in QuAC", scoreIn(schemas.QuAC, c.prediction, c.reference).F1, c.official, 1e-12)
	}
}

func TestEverySpellingOfNoAnswerScoresInOwnDialogues(t *testing.T) {
	for _, prediction := range []string{"", " ", "CANNOTANSWER", "cannotanswer"} {
		near(t, prediction, scoreIn(schemas.Dialogues, prediction, "unknown").F1, 1, 0)
		near(t, prediction+" where there is one", scoreIn(schemas.Dialogues, prediction, "Ida").F1, 0, 0)
		near(t, prediction+" in CoQA", scoreIn(schemas.CoQA, prediction, "unknown").F1, 0, 0)
	}
}

func TestInSQuADTheBestReferenceCounts(t *testing.T) {
	near(t, "SQuAD", scoreIn(schemas.SQuAD, "red", "red", "blue", "blue").F1, 1, 0)
	near(t, "own dialogues", scoreIn(schemas.Dialogues, "red", "red", "blue", "blue").F1, 2.0/3, 1e-12)
}
