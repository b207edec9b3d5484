package metrics_test

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"strings"
	"testing"

	"reask/internal/metrics"
	"reask/internal/parallel"
	"reask/schemas"
)

func TestChangesIgnoreCaseAndSpacing(t *testing.T) {
	got := metrics.MeasureChanges([]schemas.Prediction{
		{Question: "Who left?", Rewrite: " who  LEFT? "}, {Question: "Did hé go?", Rewrite: "Did Zoë go?"},
		{Question: "Why?", Rewrite: "Why not?"}, {Question: "a", Rewrite: "a"},
	})
	if want := (schemas.Changes{CopyRate: 50, EditDistance: (0 + 3 + 4 + 0) / 4.0}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if long := strings.Repeat("ab", 1e5); metrics.EditDistance(long, "") != 2000 {
		t.Error("a huge text is compared whole")
	}
}

func TestCorrelationNeedsThreePointsThatVary(t *testing.T) {
	// Deviations (-1, 0, 1) and (-1, 1, 0): 1 / √(2·2).
	near(t, "r", *metrics.Correlation([]float64{1, 2, 3}, []float64{1, 3, 2}), 0.5, 1e-12)
	if metrics.Correlation([]float64{1, 2}, []float64{1, 2}) != nil ||
		metrics.Correlation([]float64{1, 2, 3}, []float64{0.1, 0.1, 0.1}) != nil {
		t.Error("a correlation of nothing")
	}
}

func TestPairsAverageSeedsAndSlicesDivideThem(t *testing.T) {
	turn := func(number int, domain, answer string) schemas.Turn {
		return schemas.Turn{
			ID: fmt.Sprint(number), DialogueID: domain, Number: number, Format: schemas.CoQA, Domain: domain,
			Question: "what?", Answer: answer, References: []string{answer}, Unanswered: answer == "unknown",
		}
	}
	turns := []schemas.Turn{
		turn(1, "cnn", "red"), turn(2, "cnn", "Yes."), turn(12, "race", "unknown"), {ID: "unlabelled"},
	}
	table := func(answers []string, rewrites ...string) (rows []schemas.Score) {
		for i, turn := range turns {
			row := schemas.Score{Prediction: turn.Rewritten(turn.Question)}
			if i < len(rewrites) {
				row.Rewrite = rewrites[i]
			}
			score := metrics.ScoreTurn(turn, answers[i])
			row.Prediction.Prediction, row.Score, row.Counted = answers[i], 100*score.F1, score.Counted
			rows = append(rows, row)
		}
		return rows
	}
	baseline := table([]string{"red", "no", "", ""})
	pairs := metrics.Pairs(parallel.Map(turns, metrics.TraitsOf), metrics.MarksOf(baseline, baseline), metrics.MarksOf(
		table([]string{"red", "yes", "unknown", ""}, "WHAT?", "is it?"),
		table([]string{"red", "no", "unknown", ""}),
	))
	var got []string
	for _, s := range metrics.Slices(pairs, 1) {
		got = append(got, fmt.Sprintf("%s/%s %d %+.0f", s.By, s.Name, s.Questions, s.Delta))
	}
	want := "question/changed 1 +50, question/unchanged 2 +50, turn/1 1 +0, turn/2-3 1 +50, turn/11+ 1 +100, " +
		"domain/mid-high_school 1 +100, domain/news 2 +25, " +
		"answer/span 1 +0, answer/yes or no 1 +50, answer/no answer 1 +100"
	if strings.Join(got, ", ") != want || !pairs[0].Same || pairs[1].Same {
		t.Errorf("got %q of %+v", got, pairs)
	}
	if slices := metrics.Slices(pairs[:1], 1); len(slices) > 0 {
		t.Errorf("one turn is sliced as %+v", slices)
	}
}

func TestHeadroomIsTheMeanOverAllSubsets(t *testing.T) {
	const most = 5
	random := rand.New(rand.NewPCG(1, 2))
	var turns []schemas.Turn
	groups := [2]map[string][]schemas.Candidate{{}, {}}
	for i := range 30 {
		id, original := fmt.Sprint(i), float64(25*random.IntN(5))
		turns = append(turns, schemas.Turn{ID: id, DialogueID: id, References: []string{"x"}})
		for kind, byTurn := range groups {
			byTurn[id] = []schemas.Candidate{{Score: original}}
			for range most { // samples of the first ten turns tie, and edits are no better than 50
				score := float64(min(i/10, 1) * 25 * random.IntN(5-2*kind))
				byTurn[id] = append(byTurn[id], schemas.Candidate{Score: score})
			}
		}
	}
	h := metrics.MeasureHeadroom(turns, groups[0], groups[1], 1)

	for kind, curve := range [][]float64{h.Samples, h.Edits} {
		var sums, counts [most + 1]float64
		for _, candidates := range groups[kind] {
			for subset := range uint(1 << most) {
				best := candidates[0].Score
				for i, c := range candidates[1:] {
					best = max(best, c.Score*float64(subset>>i&1))
				}
				sums[bits.OnesCount(subset)] += best
				counts[bits.OnesCount(subset)]++
			}
		}
		for k, got := range append([]float64{h.Original}, curve...) {
			near(t, fmt.Sprint("best of ", k), got, sums[k]/counts[k], 1e-9)
		}
	}
	near(t, "beyond luck", h.Beyond.Delta, h.Samples[most-1]-h.Edits[most-1], 1e-9)
	near(t, "luck", *h.Luck, 100*(1-h.Beyond.Delta/(h.Samples[most-1]-h.Original)), 1e-9)
	near(t, "ties", h.Ties, 100.0/3, 1e-9)
}

func TestFallbacksAreNoCopiesAndCountAmongTheTurnsThatAModelWasAsked(t *testing.T) {
	turn := schemas.Turn{Question: "why"}
	failed := turn.RewrittenBy(schemas.Rewrite{Text: "why", Fallback: schemas.FallbackEmpty})
	copied, lacking := turn.RewrittenBy(schemas.Rewrite{Text: "why"}), turn.Rewritten("why")
	rows := []schemas.Prediction{failed, copied, lacking, lacking}
	half := schemas.CountFallbacks(rows)
	if copies := metrics.MeasureChanges(rows).CopyRate; copies != 75 || half.FallbackRate != 50 || half.Unusable() {
		t.Errorf("%v%% are copies, beside %+v", copies, half)
	}
	most := schemas.CountFallbacks(append(rows, failed))
	if !most.Unusable() || most.Phrase("questions") != "fell back on 2 of 3 questions (2 came out empty)" {
		t.Errorf("%+v: %s", most, most.Phrase("questions"))
	}
}

func TestACopyMayHaveAnyCaseOfEachLetter(t *testing.T) {
	letters := []string{"k", "K", "\u212a", "σ", "ς", "Σ", "i", "I", "ı", "İ", "ß", "ẞ", "ǆ", "ǅ", "7"}
	for _, a := range letters {
		for _, b := range letters {
			if got := metrics.Copied(a, b); got != strings.EqualFold(a, b) {
				t.Errorf("%q is a copy of %q: %v", a, b, got)
			}
		}
	}
}
