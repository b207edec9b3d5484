package joins_test

import (
	"io"
	"strings"
	"testing"

	"reask/internal/joins"
	"reask/internal/records"
	"reask/schemas"
)

func predictionsFor(path string, dialogues []schemas.Dialogue) (map[string]string, error) {
	predictions, _, err := joins.Predictions(records.File{Path: path}, dialogues)
	return predictions, err
}

func TestPredictionsRoundTrip(t *testing.T) {
	for _, c := range []struct {
		data        string
		predictions map[string]string
		want        string // without white space
	}{
		{
			"coqa.json", map[string]string{"kite#1": "<kite>", "kite#3": ""},
			`[{"id":"kite","turn_id":1,"answer":"<kite>"},{"id":"kite","turn_id":3,"answer":""}]`,
		},
		{
			"quac.json", map[string]string{"C_ines_1_q#0": "café", "C_ines_1_q#1": "CANNOTANSWER"},
			`{"qid":["C_ines_1_q#0","C_ines_1_q#1"],"best_span_str":["café","CANNOTANSWER"],"yesno":["x","x"],` +
				`"followup":["m","m"]}`,
		},
		{"dialogues.jsonl", map[string]string{"1#2": "unknown"}, `[{"id":"1","turn_id":2,"answer":"unknown"}]`},
	} {
		var written strings.Builder
		if err := writePredictions(&written, read(t, "../datasets/testdata/"+c.data), c.predictions); err != nil {
			t.Fatal(err)
		}
		equal(t, c.data+" written", strings.Join(strings.Fields(written.String()), ""), c.want)
		got, err := predictionsFor(write(t, written.String()), read(t, "../datasets/testdata/"+c.data))
		if err != nil {
			t.Fatal(err)
		}
		equal(t, c.data+" read back", got, c.predictions)
	}
}

func TestWritePredictionsNeedsPassages(t *testing.T) {
	err := writePredictions(io.Discard, read(t, "../datasets/testdata/canard.json"), nil)
	rejected(t, err, "canard", "has no passages")
}

func TestReadPredictionsByTurnID(t *testing.T) {
	got, err := predictionsFor(write(t, `{"id": "7#1", "answer": "1962"}
		{"id": 7, "turn_id": 1, "answer": 1962}
		{"id": 7, "turn_id": "2", "answer": "rye"}`), read(t, write(t, asLines)))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "predictions", got, map[string]string{"7#1": "1962", "7#2": "rye"})
}

func TestReadPredictionsRejectsFaults(t *testing.T) {
	for _, c := range [][2]string{
		{"[]", "holds no predictions"},
		{`[{"id": "a", "turn_id": 1}]`, "line 1, record 1: not a prediction"},
		{`{"qid": ["a", "b"], "best_span_str": ["x"]}`, `"qid" has 2 entries and "best_span_str" has 1`},
		{`{"qid": ["a"], "best_span_str": [null]}`, `the answer to "a" is null`},
		{`{"id": "a", "answer": "x"}` + "\n" + `{"id": "a", "answer": "y"}`, `line 2: the turn "a" has two answers`},
		{fixture(t, "coqa.json"), "not a prediction"},
	} {
		path := write(t, c[0])
		_, err := predictionsFor(path, read(t, write(t, asLines)))
		rejected(t, err, path, c[1])
	}
}
