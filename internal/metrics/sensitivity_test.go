package metrics_test

import (
	"fmt"
	"math"
	"testing"

	"reask/internal/metrics"
	"reask/schemas"
)

func TestSensitivityCountsCaseAsAChangeAndPairsTheDrops(t *testing.T) {
	var edits, others []schemas.Edit
	for i := range 40 {
		e := schemas.Edit{DialogueID: fmt.Sprint(i), Question: "who?", Edited: "who?", Score: 80, EditedScore: 80}
		e.ID = e.DialogueID + "#1"
		other := e
		if i%4 == 0 { // a quarter are changed: this model loses 20 on each, and the other 60
			e.Edited, e.EditedScore, other.EditedScore = "wHo?", 60, 20
		}
		edits, others = append(edits, e), append(others, other)
	}
	s := metrics.MeasureSensitivity(edits, others, 1)
	for name, pair := range map[string][2]float64{
		"original": {s.Original, 80}, "Score": {s.Score, 75}, "change": {s.Delta, -5}, "changed": {s.Changed, 25},
		"on those": {s.OnChanged.Delta, -20}, "narrowing": {s.Narrowing.Delta, 10},
	} {
		if math.Abs(pair[0]-pair[1]) > 1e-9 {
			t.Errorf("%s is %v, want %v", name, pair[0], pair[1])
		}
	}
	if !(s.Low < -5 && -5 < s.High && s.High < 0) {
		t.Errorf("the interval is from %v to %v", s.Low, s.High)
	}
}

func TestSwingsRankByF1ForEachCharacterAndTakeOneATurn(t *testing.T) {
	swings := metrics.LargestSwings([]schemas.Edit{
		{ID: "long", Question: "who left?", Edited: "who went away?", Score: 100},
		{ID: "slight", Question: "who?", Edited: "Who?", Score: 100, EditedScore: 60},
		{ID: "gain", Question: "why?", Edited: "WHy?", EditedScore: 100},
		{ID: "gain", Question: "why?", Edited: "Why?", EditedScore: 60},
		{ID: "unchanged", Question: "how?", Edited: "how?", Score: 100},
	}, "upc")
	if len(swings) != 2 || swings[0].Edited != "Why?" ||
		swings[0].Distance != 1 || swings[0].By != "upc" || swings[1].ID != "long" {
		t.Errorf("got %+v", swings)
	}
}

func TestKeptIgnoresPronouns(t *testing.T) {
	for rewrite, want := range map[string]float64{"Where did Ann play the harp?": 1, "Where did Ann live?": 0.5} {
		if got := metrics.Kept("Where did she play the harp?", rewrite); got != want {
			t.Errorf("%q keeps %v, want %v", rewrite, got, want)
		}
	}
}
