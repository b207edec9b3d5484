package report_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jedib0t/go-pretty/v6/text"

	"reask/internal/report"
	"reask/schemas"
)

// advised is a run that recommends the second of its systems, which have these names.
func advised(names ...string) *report.Report {
	results := &schemas.Results{}
	for i, name := range names {
		s := schemas.SystemResult{
			Name: name, Data: "mine", Split: schemas.TestPart, Metric: schemas.NDCGMetric, Score: 100,
			Questions: 200, Counted: 200, Scores: "stages/" + name + "/scores",
			Bill: schemas.Bill{SecondsPer1000: 12345, CostPer1000: new(1234.5)},
		}
		if i > 0 {
			s.Rewriter, s.Baseline, s.Changed = name, names[0], 100
			s.Delta, s.Low, s.High, s.Verdict = new(-100.0), new(-100.0), new(-100.0), new(schemas.Inconclusive)
			s.Fallbacks = schemas.Fallbacks{Asked: 160, ByCause: map[schemas.Fallback]int{"empty": 10}}
		}
		results.Systems = append(results.Systems, s)
	}
	results.Recommendations = []schemas.Recommendation{{
		Action: schemas.UseAction, System: names[1], Baseline: names[0], Among: names, Data: "mine",
		Split: schemas.TestPart, Metric: schemas.NDCGMetric, Gain: &schemas.Difference{Delta: 5, Low: 1, High: 9},
	}}
	return report.Of(results)
}

func TestTheScreenOpensWithTheAdviceAndStaysWithinAHundredColumns(t *testing.T) {
	for _, name := range []string{"llm", strings.Repeat("long-", 40), strings.Repeat("宽", 70)} {
		r := advised("plain", name, "other")
		r.Recommendations[0].Caveats = []string{strings.Repeat("a warning ", 30), strings.Repeat("path/", 50)}
		screen := r.Screen()
		for line := range strings.Lines(screen) {
			if width := text.StringWidthWithoutEscSequences(strings.TrimSuffix(line, "\n")); width > 100 {
				t.Errorf("a line has %d columns:\n%s", width, screen)
			}
		}
		if !strings.HasPrefix(screen, "Use") || strings.Count(screen, "verdict") != 1 {
			t.Errorf("want the advice and then one table:\n%s", screen)
		}
	}
}

func TestTheSharesOfTheScreenAreOfAllQuestions(t *testing.T) {
	row := advised("plain", "llm").OverviewTable().Rows[1]
	if got := strings.Join(row[5:7], " "); got != "50.0 5.0" { // 100 and 10 of 200, though only 160 were sent
		t.Errorf("got %q of %q", got, row)
	}
}

func TestCaveatsAreWhatStandsBehindTheAdvice(t *testing.T) {
	r := advised("plain", "llm")
	r.Stages = []schemas.PlannedStage{
		{Name: "index/mine", Path: "stages/index"},
		{Name: "index/other", Path: "stages/unused"},
		{Name: "evaluate/llm", Path: "stages/llm", After: []string{"index/mine"}},
	}
	r.Warnings = []string{"index/mine: 3 documents were left out", "index/other: 9 documents were left out"}
	r.Notes = []string{"data.mine.test: 2 copies count once", "data.other.test: 7 copies count once"}
	got := r.Caveats(r.Recommendations[0])
	if len(got) != 3 || !strings.Contains(got[0], "fell back on 10") || got[1] != r.Warnings[0] ||
		got[2] != r.Notes[0] {
		t.Errorf("got %q", got)
	}
}

func TestAdviceToBringDataIsAboutASystemThatChangedSomething(t *testing.T) {
	r := advised("plain", "idle", "llm")
	r.Systems[1].Changed, r.Systems[2].Score = 0, 99
	r.Recommendations[0].Action = schemas.MoreDataAction
	if got := r.Featured(r.Recommendations[0]).Name; got != "llm" {
		t.Errorf("got %s", got)
	}
}

func TestANoteOnARewriterStandsOnlyBesideTheChoiceThatTestsIt(t *testing.T) {
	r := advised("plain", "llm")
	r.Systems[1].Rewriter = "ours"
	r.Systems = append(r.Systems, schemas.SystemResult{Name: "elsewhere", Rewriter: "theirs"})
	r.Notes = []string{"rewriters.ours: 1 is missing", "rewriters.teacher: 2 are missing", "rewriters.theirs: 3 are"}
	if got := r.Caveats(r.Recommendations[0]); !slices.Equal(got[1:], r.Notes[:2]) {
		t.Errorf("got %q", got)
	}
}

func TestAWarningIsOnTheScreenOrElseAmongTheUnshown(t *testing.T) {
	r := advised("plain", "llm")
	for i := range 7 {
		r.Warnings = append(r.Warnings, fmt.Sprint("warning ", i))
	}
	r.Recommendations[0].Caveats = r.Warnings[:6]
	screen, unshown := r.Screen(), r.UnshownWarnings()
	for _, warning := range r.Warnings {
		if strings.Contains(screen, warning) == slices.Contains(unshown, warning) {
			t.Errorf("%s is in both or neither of %q and:\n%s", warning, unshown, screen)
		}
	}
}
