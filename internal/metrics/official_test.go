package metrics_test

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"reask/internal/datasets"
	"reask/internal/datasets/datasetstest"
	"reask/internal/joins"
	"reask/internal/metrics"
	"reask/internal/records"
	"reask/schemas"
)

func readReal(t *testing.T, name string) []schemas.Dialogue {
	t.Helper()
	dialogues, err := datasets.Read(datasetstest.Path(t, name), "")
	if err != nil {
		t.Fatal(err)
	}
	return dialogues
}

// scoreReal scores real predictions, and decodes what the official scorer printed for them.
func scoreReal(t *testing.T, data, predictions, expected string, official any) schemas.AnswerScores {
	t.Helper()
	dialogues := readReal(t, data)
	answers, _, err := joins.Predictions(records.File{Path: datasetstest.Path(t, predictions)}, dialogues)
	if err != nil {
		t.Fatal(err)
	}
	printed, err := os.ReadFile(datasetstest.Path(t, "expected/"+expected))
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(printed, official); err != nil {
		t.Fatal(err)
	}
	return metrics.Score(dialogues, answers)
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if math.IsNaN(got) || math.Abs(got-want) > tolerance {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func TestScoreMatchesOfficialQuAC(t *testing.T) {
	for _, c := range [][3]string{
		{"quac/val.rebuilt.json", "quac/val.predictions.large.jsonl", "quac.val.rebuilt.large.json"},
		{"quac/val.whole50.json", "quac/val.predictions.large.jsonl", "quac.val.whole50.large.json"},
		{"doqa/cooking.json", "doqa/cooking.predictions.jsonl", "doqa.cooking.json"},
	} {
		t.Run(c[2], func(t *testing.T) {
			var want struct{ F1, HEQ, DHEQ float64 }
			got := scoreReal(t, c[0], c[1], c[2], &want)
			near(t, "F1", got.F1, want.F1, 1e-6)
			near(t, "HEQ-Q", *got.HEQQ, want.HEQ, 1e-6)
			near(t, "HEQ-D", *got.HEQD, want.DHEQ, 1e-6)
		})
	}
}

func TestScoreMatchesOfficialCoQA(t *testing.T) {
	for _, name := range []string{"dev.sample.json", "dev.rebuilt.json"} {
		t.Run(name, func(t *testing.T) {
			var official map[string]schemas.Domain
			summary := scoreReal(t, "coqa/"+name, "coqa/dev.predictions.json", "coqa."+name, &official)
			summary.Domains["overall"] = schemas.Domain{F1: summary.F1, EM: summary.EM, Turns: summary.Questions}
			delete(official, "in_domain")
			for domain, want := range official {
				got, listed := summary.Domains[domain]
				if listed != (want.Turns > 0) || got.Turns != want.Turns {
					t.Errorf("%s: listed %v with %d turns, want %d", domain, listed, got.Turns, want.Turns)
				}
				near(t, domain+" F1", got.F1, want.F1, 0.05) // the scorer prints one decimal
				near(t, domain+" EM", got.EM, want.EM, 0.05)
			}
		})
	}
}

func TestHumanF1MatchesOfficialCoQA(t *testing.T) {
	var official map[string]schemas.Domain
	scoreReal(t, "coqa/dev.sample.json", "coqa/dev.predictions.json", "coqa.dev.sample.human.json", &official)
	sum := 0.0
	questions := schemas.Questions(readReal(t, "coqa/dev.sample.json")...)
	for _, question := range questions {
		sum += metrics.ScoreTurn(question.Turn, "").HumanF1
	}
	near(t, "human F1", 100*sum/float64(len(questions)), official["overall"].F1, 0.05)
}
