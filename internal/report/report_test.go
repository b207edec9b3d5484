package report_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reask/internal/metrics"
	"reask/internal/report"
)

func TestUsersTextStaysText(t *testing.T) {
	const question = "<script>alert(1)</script>\x1b[2J"
	results := report.Results{Name: question, Systems: []report.System{
		{Name: "rl", Rewriter: "ppo", Examples: []report.Example{{Question: question, Rewrite: "fine"}}},
	}}
	dir := t.TempDir()
	if err := results.Write(dir); err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile(filepath.Join(dir, report.PageFile))
	if err != nil || strings.Contains(string(page), "<script>alert") || !strings.Contains(string(page), "<del>&lt;script&gt;alert(1)") {
		t.Errorf("the page (%v):\n%s", err, page)
	}
	if text := results.String(); strings.Contains(text, "\x1b") || !strings.Contains(text, "<script>alert(1)</script>") {
		t.Errorf("the terminal gets %q", text)
	}
}

func TestTheTableHasOnlyColumnsWithSomethingToSay(t *testing.T) {
	results := report.Results{Systems: []report.System{
		{Name: "plain", Data: "mine"},
		{Name: "rl", Data: "mine", Rewriter: "ppo", Changes: metrics.Changes{CopyRate: 40}, Baseline: "plain", Delta: new(2.04), Low: new(-0.5), High: new(4.0), Verdict: new("inconclusive")},
	}}
	want := "system data F1 EM copied % F1 change 95% interval verdict against plain mine 0.0 0.0 rl mine 0.0 0.0 40.0 +2.0 [-0.5, +4.0] inconclusive plain"
	lines := strings.Split(results.String(), "\n")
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

func TestTheHeadlineIsAboutTheBestRewriterAndMentionsThoseThatHurt(t *testing.T) {
	system := func(name, rewriter, verdict string, delta float64) report.System {
		return report.System{Name: name, Data: "mine", Rewriter: rewriter, Baseline: "plain", Verdict: &verdict, Delta: &delta, Low: new(delta - 1), High: new(delta + 1)}
	}
	results := report.Results{Systems: []report.System{
		{Name: "plain"}, system("larger", "", metrics.Helps, 9), system("pipeline", "a", metrics.Hurts, -3), system("rl", "b", metrics.Helps, 2),
	}}
	if got, want := results.Headline(), "Rewriting helps: rl scores +2.0 F1 [+1.0, +3.0] against plain on mine; it hurts in 1 other system."; got != want {
		t.Errorf("got %s", got)
	}
	if results.Systems = results.Systems[:3]; !strings.HasPrefix(results.Headline(), "Rewriting hurts: pipeline") {
		t.Errorf("a larger reader's gain is put down to rewriting: %s", results.Headline())
	}
}

func TestChangesMarkWholeWords(t *testing.T) {
	want := []report.Stretch{{Text: "when did"}, {Text: "he", Removed: true}, {Text: "Frank Zappa", Added: true}, {Text: "leave"}, {Text: "it", Added: true}}
	if got := report.Changes("when did he leave", "when did Frank Zappa leave it"); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestAPassSaysWhatItCouldHaveMissed(t *testing.T) {
	got := report.Missable(metrics.Comparison{Same: true}, metrics.Comparison{Dialogues: 40, Detectable: new(3.14)}, metrics.Comparison{Dialogues: 90, Detectable: new(2.0)})
	if got != "It could have missed a drop of under 3.1 F1." {
		t.Errorf("got %s", got)
	}
}
