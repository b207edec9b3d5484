package report_test

import (
	"os"
	"path/filepath"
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
	if err != nil || strings.Contains(string(page), "<script") || !strings.Contains(string(page), "<td>&lt;script&gt;alert(1)") {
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
