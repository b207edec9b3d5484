package datasets_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"reask/internal/datasets"
	"reask/internal/records"
	"reask/schemas"
)

const squadFile = `{"version": "v2.0", "data": [{"title": "Söl", "paragraphs": [{"context": "Nothing.", "qas": []},
	{"context": "Söl met Ida. Ida left.", "qas": [
		{"id": "q1", "question": "Who left?", "answers": [{"text": "Ida", "answer_start": 13}, {"text": "Ida left",
			"answer_start": 13}]},
		{"id": "q2", "question": "Why?", "answers": [], "plausible_answers": [{"text": "Söl"}],
			"is_impossible": true}]}]}]}`

func TestReadSQuAD(t *testing.T) {
	want := schemas.Dialogue{
		{ID: "q1", Question: "Who left?", Answer: "Ida", References: []string{"Ida", "Ida left"}, Start: 13, End: 16},
		{
			ID:         "q2",
			Question:   "Why?",
			Answer:     "unknown",
			References: []string{"unknown"},
			Unanswered: true,
			Start:      -1,
			End:        -1,
		},
	}
	for i := range want {
		turn := &want[i]
		turn.DialogueID, turn.Number, turn.Format, turn.Title, turn.Passage = "q1", i+1, schemas.SQuAD, "Söl",
			"Söl met Ida. Ida left."
	}
	dialogues := []schemas.Dialogue{want}
	equal(t, "the publisher's", read(t, write(t, squadFile)), dialogues)
	const shared = `"title": "Söl", "context": "Söl met Ida. Ida left.", `
	equal(t, "Hugging Face's", read(t, write(
		t,
		`{`+shared+`"id": "q1", "question": "Who left?", "answers": {"text": ["Ida", "Ida left"], `+
			`"answer_start": [13, 13]}}
		 {`+shared+`"id": "q2", "question": "Why?", "answers": {"text": [], "answer_start": []}}`,
	)), dialogues)

	var predictions, data bytes.Buffer
	equal(
		t,
		"error",
		writePredictions(&predictions, dialogues, map[string]string{"q1": "Ida", "q2": "unknown"}),
		nil,
	)
	equal(t, "predictions", strings.Join(strings.Fields(predictions.String()), ""), `{"q1":"Ida","q2":""}`)
	answers, _ := predictionsFor(write(t, predictions.String()), dialogues)
	equal(t, "read back", answers, map[string]string{"q1": "Ida", "q2": ""})

	equal(
		t,
		"error",
		datasets.WriteRewritten(&data, records.File{Path: write(t, squadFile)}, map[string]string{"q2": "Why so?"}),
		nil,
	)
	want[1].Question = "Why so?"
	equal(t, "rewritten", read(t, write(t, data.String())), dialogues)
}

func TestReadCoQAWithAListForEachFieldAndWithParaphrases(t *testing.T) {
	const lists = `{"id": "s", "story": "Ida left.", "questions": {"input_text": ["Who?"], "turn_id": [1]},
		"answers": {"input_text": ["Ida"], "turn_id": [1], "span_start": [0], "span_end": [8]},
		"additional_answers": {"0": {"input_text": ["she"]}}}`
	const objects = `{"id": "s", "story": "Ida left.", "questions": [{"input_text": "Who?", "turn_id": 1}],
		"answers": [{"input_text": "Ida", "span_start": 0, "span_end": 8}],
			"additional_answers": {"0": [{"input_text": "she"}]}}`
	equal(t, "lists", read(t, write(t, lists)), read(t, write(t, objects)))

	var data bytes.Buffer
	equal(
		t,
		"error",
		datasets.WriteRewritten(&data, records.File{Path: write(t, lists)}, map[string]string{"s#1": "Who left?"}),
		nil,
	)
	equal(t, "rewritten", read(t, write(t, data.String()))[0][0].Question, "Who left?")

	coqar, _ := readWith(
		t,
		strings.Replace(objects, `"turn_id": 1`, `"turn_id": 1, "paraphrase": ["Who left?", "Who went?"]`, 1),
		nil,
	)
	equal(t, "CoQAR", coqar[0][0].Rewrite, "Who left?")
}

const castTree = `[{"number": 5, "turn": [
	{"number": "1-1", "participant": "User", "utterance": "Who?", "manual_rewritten_utterance": "Who built it?"},
	{"number": "1-2", "parent": "1-1", "participant": "System", "response": "Ida."},
	{"number": "1-3", "parent": "1-2", "participant": "User", "utterance": "When?"},
	{"number": "2-1", "parent": "1-1", "participant": "System", "response": "Bo."},
	{"number": "2-2", "parent": "2-1", "participant": "User", "utterance": "Why?"}]}]`

func TestReadCAsT(t *testing.T) {
	histories := func(content string) map[string][]schemas.Exchange {
		all := map[string][]schemas.Exchange{}
		for _, q := range schemas.Questions(read(t, write(t, content))...) {
			all[q.ID] = q.History
		}
		return all
	}
	ida, bo := []schemas.Exchange{
		{Question: "Who?", Answer: "Ida."},
	}, []schemas.Exchange{
		{Question: "Who?", Answer: "Bo."},
	}
	want := map[string][]schemas.Exchange{"5_1-1": nil, "5_1-3": ida, "5_2-2": bo}
	equal(t, "a tree", histories(castTree), want)
	equal(t, "its rewrite", read(t, write(t, castTree))[0][0].Rewrite, "Who built it?")
	equal(t, "flattened", histories(`[
		{"number": 5, "turn": [{"number": "1-1", "utterance": "Who?", "response": "Ida."}, {"number": "1-3",
			"utterance": "When?"}]},
		{"number": 5, "turn": [{"number": "1-1", "utterance": "Who?", "response": "Bo."}, {"number": "2-2",
			"utterance": "Why?"}]}]`), want)
	equal(
		t,
		"a line of turns",
		histories(
			`[{"number": 5, "turn": [{"number": 1, "raw_utterance": "Who?", "passage": "Ida."}, {"number": 2, `+
				`"raw_utterance": "When?"}]}]`,
		),
		map[string][]schemas.Exchange{"5_1": nil, "5_2": ida},
	)
}

func TestRealCAsTIsReadWhole(t *testing.T) {
	for name, want := range map[string][2]int{
		"retrieval/cast/2021_manual_evaluation_topics_v1.0.json.gz": {26, 239},
		"retrieval/cast/2022_evaluation_topics_tree_v1.0.json.gz":   {18, 205},
	} {
		dialogues := readReal(t, name)
		equal(t, name, [2]int{len(dialogues), len(schemas.Questions(dialogues...))}, want)
	}
}

func TestQReCCsHistoryIsWhatWasAskedAndNotItsRewrites(t *testing.T) {
	// As in Apple's files, "Context" has the earlier rewrites.
	rows := []string{
		`{"Conversation_no": 1, "Turn_no": 3, "Context": ["Who built the Söl?", "Ida", "When was the Söl built?", ""],
			"Question": "Why?", "Rewrite": "Why was the Söl built?", "Answer": "Trade"}`,
		`{"Conversation_no": 1, "Turn_no": 2, "Context": ["Who built the Söl?", "Ida"], "Question": "When?", ` +
			`"Rewrite": "When was the Söl built?"}`,
		`{"Conversation_no": 1, "Turn_no": 1, "Context": [], "Question": "Who built it?", ` +
			`"Rewrite": "Who built the Söl?", "Answer": "Ida"}`,
	}
	dialogues, findings := readWith(t, strings.Join(rows, "\n"), nil)
	want := []schemas.Exchange{{Question: "Who built it?", Answer: "Ida"}, {Question: "When?", Unanswered: true}}
	equal(t, "history", schemas.Questions(dialogues...)[2].History, want)
	equal(t, "findings", findings, records.Findings{})

	dialogues, findings = readWith(t, strings.Join(rows[:2], "\n"), nil)
	want[0].Question = "Who built the Söl?"
	equal(t, "without the first row", schemas.Questions(dialogues...)[1].History, want)
	equal(
		t,
		"notes",
		findings.Notes,
		[]string{
			`2 turns follow some that the file lacks, and take those from their "Context", which may hold rewrites`,
		},
	)
}

func TestAnAnswerIsPlacedInOneRepeatedLetterInLinearTime(t *testing.T) {
	passage, answer := strings.Repeat("a", 999_000)+"b", strings.Repeat("a", 99_000)+"b"
	started := time.Now()
	turn := read(t,
		write(t, fmt.Sprintf(`{"paragraphs": [{"id": "d", "context": %q, "qas": [{"id": "q", "question": "Why?",
		"answers": [{"text": "a"}], "orig_answer": {"text": %q, "answer_start": 0}}]}]}`, passage, answer)))[0][0]
	took := time.Since(started)
	if turn.Start != 900_000 || took > 5*time.Second {
		t.Errorf("it starts at %d, which took %v", turn.Start, took)
	}
}
