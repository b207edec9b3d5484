package metrics

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"reask/schemas"
)

// trial is a simulated run. Scores are 0 or 100, dialogues differ in how hard they are and in what each system
// makes of them, and each system leaves some turns as the baseline has them.
type trial struct {
	truth     []float64 // each system's expected score, the baseline's first
	dialogues []string  // by turn
	scores    [][]float64
}

// newTrial takes each system's true gain, and the share of the turns that systems change.
func newTrial(random *rand.Rand, gains []float64, dialogues int, changed float64) trial {
	t := trial{truth: gains, scores: make([][]float64, len(gains))}
	hit := func(chance float64) float64 { return 100 * float64(max(0, cmp.Compare(chance, random.Float64()))) }
	for d := range dialogues {
		ease := 0.25 + 0.3*random.Float64()
		fit := make([]float64, len(gains))
		for i := range fit {
			fit[i] = 0.3 * (random.Float64() - 0.5)
		}
		for range 2 + random.IntN(9) {
			t.dialogues = append(t.dialogues, strconv.Itoa(d))
			plain := hit(ease)
			for i, gain := range gains {
				score := plain
				if i > 0 && random.Float64() < changed {
					score = hit(ease + fit[i] + gain/100/changed)
				}
				t.scores[i] = append(t.scores[i], score)
			}
		}
	}
	return t
}

func (t trial) pairs(baseline, candidate int) []Pair {
	pairs := make([]Pair, len(t.dialogues))
	for turn, dialogue := range t.dialogues {
		pairs[turn] = Pair{
			DialogueID: dialogue,
			Baseline:   t.scores[baseline][turn],
			Candidate:  t.scores[candidate][turn],
		}
	}
	return pairs
}

// choose advises as a run does, with fewer draws. A later system costs more.
func (t trial) choose() Choice {
	options := make([]Option, len(t.scores))
	var family []*schemas.Comparison
	for i := 1; i < len(options); i++ {
		family = append(family, new(bootstrap(t.pairs(0, i), 1000, 1)))
	}
	GiveVerdicts(family, schemas.DefaultMargin)
	for i, c := range family {
		options[i+1] = Option{Score: c.Delta, Eligible: c.Verdict == schemas.Helps, Cost: []float64{float64(i)}}
	}
	return Choose(options, schemas.DefaultMargin, t.pairs)
}

// rates simulates runs, and gives the shares in which the stated loss held, a system without a gain was
// recommended, and the truly best one was.
func rates(runs int, gains []float64, dialogues int, changed float64) (held, useless, best float64) {
	random := rand.New(rand.NewPCG(uint64(dialogues), uint64(len(gains))))
	for range runs {
		choice := newTrial(random, gains, dialogues, changed).choose()
		loss := slices.Max(gains) - gains[choice.Chosen]
		if loss <= *choice.MostLoss {
			held++
		}
		if choice.Chosen > 0 && gains[choice.Chosen] <= 0 {
			useless++
		}
		if loss == 0 {
			best++
		}
	}
	return held / float64(runs), useless / float64(runs), best / float64(runs)
}

// worlds gives the gains of some systems in several ways. The dearest is the best, which tempts the choice most.
func worlds(systems int) map[string][]float64 {
	made := func(gain func(place int) float64) []float64 {
		gains := make([]float64, systems)
		for place := 1; place < systems; place++ {
			gains[place] = gain(place)
		}
		return gains
	}
	last := func(of, others float64) []float64 {
		gains := made(func(int) float64 { return others })
		gains[systems-1] = of
		return gains
	}
	return map[string][]float64{
		"none helps": last(0, 0), "one helps a little": last(3, 0), "one leads by 10": last(10, 0),
		"all help, and one more": last(12, 8),
		"a ladder":               made(func(place int) float64 { return 10 * float64(place) / float64(systems-1) }),
	}
}

// usualChange is the share of changed turns that gives a lead on 50 dialogues a standard error of 2.3. Three quarters
// of the rewriters in experiments/hybrid.yaml have less.
const usualChange = 0.3

func TestTheUsualChangeHasTheNoiseThatTheManualStates(t *testing.T) {
	random, mean := rand.New(rand.NewPCG(1, 1)), 0.0
	for range 100 {
		mean += leadOf(newTrial(random, []float64{0, 10}, 50, usualChange).pairs(0, 1)).standardError / 100
	}
	if math.Abs(mean-2.3) > 0.1 {
		t.Errorf("the standard error is %.2f", mean)
	}
}

// tooNoisy names the settings in which a lead of 10 is found in under 80% of the runs, since Holm's correction for
// so many systems leaves too little power. The promises of safety hold there too.
func tooNoisy(systems, dialogues int, changed float64) bool {
	return dialogues == 50 && (systems >= 10 && changed > usualChange || systems >= 5 && changed > 0.4)
}

func holdToThePromises(t *testing.T, runs, systems, dialogues int, changed float64) {
	for name, gains := range worlds(systems) {
		held, useless, best := rates(runs, gains, dialogues, changed)
		about := fmt.Sprintf("%d systems, %d dialogues, %v changed, %s: the loss held in %.3f, "+
			"a useless system was chosen in %.3f, and the best in %.3f",
			systems, dialogues, changed, name, held, useless, best)
		t.Log(about)
		mustBeFound := name == "one leads by 10" && dialogues >= 50 && !tooNoisy(systems, dialogues, changed)
		if held < 0.95 || useless > 0.05 || mustBeFound && best < 0.8 {
			t.Error(about)
		}
	}
}

func TestARecommendationKeepsItsPromises(t *testing.T) { holdToThePromises(t, 100, 3, 20, 0.5) }

func TestTheCheapestThatCannotBeToldFromTheBestIsChosen(t *testing.T) {
	// Each system has the same gain on every turn, but for a noise of its own that sums to nothing.
	gains, noises := []float64{0, 5, 9.5, 10, 10}, []float64{0, 0, 8, 0, 0}
	pairsOf := func(baseline, candidate int) (pairs []Pair) {
		for d := range 20 {
			score := func(system int) float64 { return gains[system] + noises[system]*float64(1-2*(d%2)) }
			pairs = append(
				pairs,
				Pair{DialogueID: strconv.Itoa(d), Baseline: score(baseline), Candidate: score(candidate)},
			)
		}
		return pairs
	}
	for _, c := range []struct {
		name     string
		eligible []int
		costs    []float64
		want     int
	}{
		{"a cheap one that is clearly worse is passed over", []int{1, 2, 3}, []float64{0, 0, 1, 2, 2}, 2},
		{"equal costs go by the score", []int{2, 3}, []float64{0, 0, 1, 1, 1}, 3},
		{"the best is not eligible", []int{1}, []float64{0, 0, 1, 2, 2}, 1},
		{"none is", nil, []float64{0, 0, 1, 2, 2}, 0},
	} {
		options := make([]Option, len(gains))
		for i := range options {
			options[i] = Option{gains[i], slices.Contains(c.eligible, i), []float64{c.costs[i]}}
		}
		got := Choose(options, 1, pairsOf)
		if got.Chosen != c.want || got.Best != 3 || *got.MostLoss < 10-gains[c.want] {
			t.Errorf("%s: got %+v with a loss of %v", c.name, got, *got.MostLoss)
		}
	}
}

func TestHalfTheDetectableChangeTakesFourTimesTheDialogues(t *testing.T) {
	c := schemas.Comparison{Difference: schemas.Difference{Delta: 3}, Dialogues: 31, Detectable: new(6.0)}
	if got := DialoguesToSettle(c, 1); got != 130 {
		t.Errorf("got %d, want 124 rounded up", got)
	}
}
