package guide_test

import (
	"path/filepath"
	"testing"

	"reask/internal/shared"
	"reask/models"
	"reask/models/retriever"
	"reask/models/retriever/bm25"
	"reask/models/rewriter/guide"
	"reask/schemas"
)

// label gives that of a question to which the first passage is relevant.
func label(t *testing.T, passages []schemas.Passage, question string, history ...schemas.Exchange) string {
	t.Cleanup(shared.Close)
	dir := t.TempDir()
	env := models.LocalEnv()
	env.Index = func(models.Index) string { return dir }
	spec := bm25.Default()
	path := filepath.Join(dir, schemas.IndexFile)
	if err := spec.Index.By.Spec.WriteIndex(t.Context(), env, retriever.Each(passages), path); err != nil {
		t.Fatal(err)
	}
	search, err := spec.OpenRetriever(env)
	if err != nil {
		t.Fatal(err)
	}
	turn := schemas.Turn{Question: question, Judgements: []schemas.Judgement{{Passage: passages[0].ID, Grade: 1}}}
	relevant := map[string]schemas.Passage{passages[0].ID: passages[0]}
	labels, err := guide.Label(t.Context(), search, []schemas.Question{{Turn: turn, History: history}}, relevant)
	if err != nil {
		t.Fatal(err)
	}
	return labels[0]
}

var history = []schemas.Exchange{
	{Question: "Which ship carried salt?", Answer: "The Silver Gull, from Port Ash."},
	{Question: "And timber?", Answer: "The Black Swan."},
}

func TestALabelNamesTheWholeTitleAsTheHistorySpellsIt(t *testing.T) {
	passages := []schemas.Passage{
		{ID: "a", Title: "silver gull", Text: "It carried salt, and sank in a storm."},
		{ID: "b", Title: "black swan", Text: "It sank."},
	}
	for question, want := range map[string]string{
		"Did the first sink, or has it sank?": "Did the first sink, or has it sank? Silver Gull",
		"Which storm?":                        "Which storm? Silver Gull", // which gains nothing, but is no luck
		"When has the silver gull sank?":      "When has the silver gull sank?",
	} {
		if got := label(t, passages, question, history...); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := label(t, passages, "What sank?"); got != "What sank?" {
		t.Errorf("a first question has the label %q", got)
	}
}

func TestWithoutTitlesALabelAddsOnlyWhatRaisesTheRank(t *testing.T) {
	passages := []schemas.Passage{
		{ID: "a", Text: "The Silver Gull sank in a storm."},
		{ID: "b", Text: "The Black Swan sank."},
	}
	for question, want := range map[string]string{
		"What sank?":   "What sank? Silver Gull",
		"Which storm?": "Which storm?",
	} {
		if got := label(t, passages, question, history...); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestALabelKeepsTheCharacterThatTellsTitlesApart(t *testing.T) {
	for said, titles := range map[string][2]string{
		"We moor at (Dock 7).":     {"Dock 7", "Dock 8"},
		"I use the F# kit, sadly.": {"F# kit", "F kit"},
		"It is written in F#.":     {"F#", "F"},
	} {
		passages := []schemas.Passage{
			{ID: "a", Title: titles[0], Text: "It costs little."},
			{ID: "b", Title: titles[1], Text: "It costs little."},
		}
		got := label(t, passages, "What does it cost?", schemas.Exchange{Question: said, Answer: "I see."})
		if want := "What does it cost? " + titles[0]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
