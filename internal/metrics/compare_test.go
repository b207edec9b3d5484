package metrics_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"reask/internal/metrics"
	"reask/schemas"
)

// pairsWith makes dialogues in which every turn gains what gain gives for the dialogue.
func pairsWith(dialogues, turns int, gain func(dialogue int) float64) []metrics.Pair {
	var pairs []metrics.Pair
	for d := range dialogues {
		gained := gain(d)
		for turn := range turns {
			baseline := float64((d*37 + turn*11) % 60)
			pair := metrics.Pair{DialogueID: strconv.Itoa(d), Baseline: baseline, Candidate: baseline + gained}
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

func TestCompareIsPaired(t *testing.T) {
	// The scores vary widely and their difference does not.
	got := metrics.Compare(pairsWith(20, 5, func(int) float64 { return 2 }), 1)
	if got.Difference != (schemas.Difference{Delta: 2, Low: 2, High: 2}) || got.P > 0.002 || got.Dialogues != 20 {
		t.Errorf("got %+v", got)
	}
}

func TestCompareResamplesDialogues(t *testing.T) {
	// Gains of 1 ± 10 in 400 dialogues have a standard error of 0.5, however many
	// turns repeat them. So the interval is 1 ± 0.98, and z = 2 gives p = 0.046,
	// or 0.051 with the draws that tie. Resampling turns would give 1 ± 0.33.
	got := metrics.Compare(pairsWith(400, 9, func(d int) float64 { return float64(11 - 20*(d%2)) }), 1)
	near(t, "delta", got.Delta, 1, 1e-9)
	near(t, "low", got.Low, 0.02, 0.08)
	near(t, "high", got.High, 1.98, 0.08)
	near(t, "p", got.P, 0.051, 0.01)
}

func TestCompareWeighsTurns(t *testing.T) {
	pairs := []metrics.Pair{{DialogueID: "a", Candidate: 100}, {DialogueID: "b"}, {DialogueID: "b"}, {DialogueID: "b"}}
	near(t, "delta", metrics.Compare(pairs, 1).Delta, 25, 0)
}

func TestCompareDependsOnSeedAndNotOnOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pairs := pairsWith(30, 4, func(int) float64 { return 0 })
	for i := range pairs {
		pairs[i].Candidate = 100 * random.Float64()
	}
	want := metrics.Compare(pairs, 7)
	random.Shuffle(len(pairs), func(i, j int) { pairs[i], pairs[j] = pairs[j], pairs[i] })
	before := slices.Clone(pairs)
	if got := metrics.Compare(pairs, 7); got != want {
		t.Errorf("shuffled: got %+v, want %+v", got, want)
	}
	if !slices.Equal(pairs, before) {
		t.Error("Compare reordered its input")
	}
	if metrics.Compare(pairs, 8) == want {
		t.Error("another seed gave the same interval")
	}
}

func TestCompareWithoutDifferences(t *testing.T) {
	if got := metrics.Compare(nil, 1); got != (schemas.Comparison{P: 1}) {
		t.Errorf("no pairs: got %+v", got)
	}
	pairs := []metrics.Pair{{DialogueID: "a", Same: true}, {DialogueID: "b", Same: true}}
	if got := metrics.Compare(pairs, 1); got != (schemas.Comparison{P: 1, Dialogues: 2, Same: true}) {
		t.Errorf("same predictions: got %+v", got)
	}
	pairs[1].Same = false
	if metrics.Compare(pairs, 1).Same {
		t.Error("equal scores were taken for the same predictions")
	}
}

func TestJudge(t *testing.T) {
	between := func(low, high, p float64) *schemas.Comparison {
		difference := schemas.Difference{Delta: (low + high) / 2, Low: low, High: high}
		return &schemas.Comparison{Difference: difference, P: p, Dialogues: 10}
	}
	few := func(c *schemas.Comparison) *schemas.Comparison { c.Dialogues = 9; return c }
	type family = []*schemas.Comparison
	for _, c := range []struct {
		name   string
		family family
		want   []string
	}{
		{
			"within the margin", family{between(-1, 1, 0.9), between(0.2, 0.8, 0.001)},
			[]string{"equivalent", "equivalent"},
		},
		{"significant", family{between(0.5, 3, 0.01), between(-3, -0.5, 0.01)}, []string{"helps", "hurts"}},
		{"wide", family{between(-0.5, 3, 0.2)}, []string{"inconclusive"}},
		// The bars are 0.05/2 for the lower p and 0.05 for the higher.
		{"Holm steps down", family{between(1, 3, 0.04), between(1, 3, 0.02)}, []string{"helps", "helps"}},
		{"Holm stops", family{between(1, 3, 0.04), between(1, 3, 0.03)}, []string{"inconclusive", "inconclusive"}},
		{
			"few dialogues", family{few(between(5, 9, 0.001)), few(between(0, 0, 1))},
			[]string{"inconclusive", "inconclusive"},
		},
		{
			"few lower no bar", family{few(between(5, 9, 0.001)), between(1, 3, 0.04)},
			[]string{"inconclusive", "inconclusive"},
		},
		{"few but the same", family{{P: 1, Dialogues: 1, Same: true}}, []string{"equivalent"}},
	} {
		metrics.GiveVerdicts(c.family, 1)
		for i, comparison := range c.family {
			if comparison.Verdict != c.want[i] {
				t.Errorf("%s: verdict %d is %q, want %q", c.name, i, comparison.Verdict, c.want[i])
			}
		}
	}
}

func TestALargeDropOnTenDialoguesIsSignificantAmongManySystems(t *testing.T) {
	for _, systems := range []int{1, 8, 30} {
		pairs := pairsWith(10, 5, func(d int) float64 { return -65 - 4*float64(d) })
		family := []*schemas.Comparison{new(metrics.Compare(pairs, 1))}
		for range systems - 1 {
			family = append(family, &schemas.Comparison{P: 1, Dialogues: 10, Same: true})
		}
		if metrics.GiveVerdicts(family, 1); family[0].Verdict != schemas.Hurts {
			t.Errorf("among %d systems: %+v", systems, family[0])
		}
	}
}
