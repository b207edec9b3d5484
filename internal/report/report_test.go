package report_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reask/internal/report"
	"reask/schemas"
)

func TestUsersTextStaysText(t *testing.T) {
	const question = "<script>alert(1)</script>\x1b[2J"
	results := schemas.Results{Name: question, Systems: []schemas.SystemResult{
		{Name: "rl", Rewriter: "ppo", Examples: []schemas.Example{{Question: question, Rewrite: "fine"}}},
	}}
	dir := t.TempDir()
	whole := report.Of(&results)
	side := func(rewrite string) schemas.Score {
		return schemas.Score{Prediction: schemas.Prediction{Rewrite: rewrite, Prediction: question}}
	}
	whole.Cases = []report.Case{
		{Before: side(question), After: side("fine"), Texts: map[string]string{question: question}},
	}
	whole.Cases[0].Turn.Judgements = []schemas.Judgement{{Passage: question, Grade: 1}}
	if err := whole.Write(dir); err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile(filepath.Join(dir, report.PageFile))
	if err != nil || strings.Contains(string(page), "<script>alert") ||
		!strings.Contains(string(page), "<del>&lt;script&gt;alert(1)") {
		t.Errorf("the page (%v):\n%s", err, page)
	}
	text := report.Of(&results).String()
	if strings.Contains(text, "\x1b") || !strings.Contains(text, "<script>alert(1)</script>") {
		t.Errorf("the terminal gets %q", text)
	}
}

func TestTheTableHasOnlyColumnsWithSomethingToSay(t *testing.T) {
	results := schemas.Results{Systems: []schemas.SystemResult{
		{Name: "plain", Metric: "f1", AnswerScores: &schemas.AnswerScores{}, Data: "mine"},
		{
			Name: "rl", Metric: "f1", AnswerScores: &schemas.AnswerScores{}, Data: "mine",
			Rewriter: "ppo", Changes: schemas.Changes{CopyRate: 40}, Baseline: "plain",
			Delta: new(2.04), Low: new(-0.5), High: new(4.0), Verdict: new("inconclusive"),
		},
	}}
	want := "system data F1 EM copied % F1 change 95% interval verdict against " +
		"plain mine 0.0 0.0 rl mine 0.0 0.0 40.0 +2.0 [-0.5, +4.0] inconclusive plain"
	lines := strings.Split(report.Of(&results).String(), "\n")
	if got := strings.Join(strings.Fields(lines[0]+lines[2]+lines[3]), " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestUsersTextStaysTextInMarkdown(t *testing.T) {
	got := report.Literal("a|b <i> [x](y) *z* `c` @team https://example.com\n# next")
	if want := "a\\|b \\<i\\> [x]\\(y) \\*z\\* \\`c\\` @\u2060team https:\u2060//example.com \\# next"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func compared(name, rewriter, verdict string, delta float64) schemas.SystemResult {
	return schemas.SystemResult{
		Name: name, Data: "mine", Reader: "ours", Rewriter: rewriter, Metric: "f1",
		Score: 30 + delta, Questions: 40, Changed: 25,
		Baseline: "plain", Verdict: &verdict, Delta: &delta, Low: new(delta - 1), High: new(delta + 1),
	}
}

func TestTheHeadlineClaimsOnlyWhatTheRunShows(t *testing.T) {
	plain := schemas.SystemResult{Name: "plain", Data: "mine", Reader: "ours", Metric: "f1", Score: 30}
	helps, hurts := compared("rl", "b", schemas.Helps, 2), compared("pipeline", "a", schemas.Hurts, -3)
	larger := compared("larger", "a", schemas.Helps, 9)
	idle := compared("same", "c", schemas.Equivalent, 0)
	dead, weak := hurts, helps
	larger.Reader, idle.Changed = "other", 0
	dead.Name, dead.Verdict = "dead", new(schemas.Unusable)
	dead.Fallbacks = schemas.Fallbacks{Asked: 40, ByCause: map[schemas.Fallback]int{schemas.FallbackEmpty: 40}}
	weak.Abstention = &schemas.Abstention{AbstainingF1: 32}
	for _, c := range []struct {
		systems []schemas.SystemResult
		want    string
	}{
		{
			[]schemas.SystemResult{larger, hurts, helps, dead},
			"The rewriter b helps: it changed 25 of 40 questions, and rl scores +2.0 F1 [+1.0, +3.0] " +
				"against plain on mine. The system pipeline hurts. The system dead is unusable.",
		},
		{[]schemas.SystemResult{larger, hurts}, "The rewriter a hurts: "},
		{[]schemas.SystemResult{larger}, "The system larger helps: "},
		{
			[]schemas.SystemResult{idle},
			"The rewriter c changed none of the 40 questions of mine, so this run says nothing",
		},
		{
			[]schemas.SystemResult{dead},
			"The rewriter a is unusable: it fell back on 40 of 40 questions (40 came out empty)",
		},
		{
			[]schemas.SystemResult{weak},
			"The rewriter b cannot be judged with the reader ours, which scores at most 32.0 F1 " +
				"where always abstaining scores 32.0",
		},
	} {
		results := schemas.Results{Systems: append(c.systems, plain)}
		if got := report.Of(&results).Headline(); !strings.HasPrefix(got, c.want) {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

func TestChangesMarkWholeWords(t *testing.T) {
	want := []report.Stretch{
		{Text: "when did"}, {Text: "he", Removed: true},
		{Text: "Frank Zappa", Added: true}, {Text: "leave"}, {Text: "it", Added: true},
	}
	if got := report.Changes("when did he leave", "when did Frank Zappa leave it"); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestChangesKeepAQuestionThatOpensItsQuery(t *testing.T) {
	const added = "blue whales size blue whales song size blue whales song whales"
	want := []report.Stretch{{Text: "blue whales"}, {Text: added, Added: true}}
	if got := report.Changes("blue whales", "blue whales "+added); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestAPassSaysWhatItCouldHaveMissed(t *testing.T) {
	same := schemas.Regression{Missable: new(0.0)}
	near := schemas.Regression{Missable: new(2.0)}
	far := schemas.Regression{Missable: new(3.14)}
	for want, systems := range map[string][]schemas.Regression{
		"missed no drop": {same}, "a drop of under 3.1 F1": {same, far, near}, "a drop of any size": {near, {}},
	} {
		if got := report.Missable("F1", systems...); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestScoresAreLabelledByTheirMetrics(t *testing.T) {
	search := schemas.SystemResult{Name: "search", Metric: "ndcg@10", Score: 41}
	read := schemas.SystemResult{Name: "read", Metric: "f1", Score: 62, AnswerScores: &schemas.AnswerScores{EM: 50}}
	for want, systems := range map[string][]schemas.SystemResult{
		"system nDCG@10 | search 41.0":                                     {search},
		"system metric score EM | search nDCG@10 41.0 | read F1 62.0 50.0": {search, read},
	} {
		table := report.Of(&schemas.Results{Systems: systems}).SystemTable()
		lines := strings.Split(strings.TrimSpace(table.String()), "\n")
		got := strings.Join(slices.Delete(lines, 1, 2), " | ")
		if got = strings.Join(strings.Fields(got), " "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
