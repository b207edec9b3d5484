package metrics_test

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"reask/internal/metrics"
	"reask/schemas"
)

// simulate draws dialogues of 3 to 12 turns, each answered right or wrong by two
// systems. Turns are correlated twice over: a dialogue is easy or hard for both,
// and it favours one of them by up to sway. The candidate is better by gain, in F1.
func simulate(random *rand.Rand, dialogues int, gain, sway float64) (pairs []metrics.Pair) {
	for d := range dialogues {
		ease, favour := 35+30*random.Float64(), sway*(2*random.Float64()-1)
		for range 3 + random.IntN(10) {
			pair, difficulty := metrics.Pair{DialogueID: strconv.Itoa(d)}, 100*random.Float64()
			if difficulty < ease {
				pair.Baseline = 100
			}
			if difficulty < ease+favour+gain {
				pair.Candidate = 100
			}
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

func judged(pairs []metrics.Pair, seed int) schemas.Comparison {
	c := metrics.Compare(pairs, uint64(seed))
	metrics.GiveVerdicts([]*schemas.Comparison{&c}, 1)
	return c
}

func TestTheIntervalCoversZeroWhenThereIsNoDifference(t *testing.T) {
	// With 1,000 trials, a coverage of 95% is measured to ±0.7.
	const trials = 1000
	for _, dialogues := range []int{15, 50} {
		random := rand.New(rand.NewPCG(3, uint64(dialogues)))
		var covered, byTurn, alarms float64
		for trial := range trials {
			pairs := simulate(random, dialogues, 0, 30)
			c := judged(pairs, trial)
			if c.Low <= 0 && 0 <= c.High {
				covered += 100.0 / trials
			}
			if c.Verdict == schemas.Helps || c.Verdict == schemas.Hurts {
				alarms += 100.0 / trials
			}
			if trial >= 100 || dialogues > 15 {
				continue
			}
			for i := range pairs {
				pairs[i].DialogueID = strconv.Itoa(i)
			}
			if c := judged(pairs, trial); c.Low <= 0 && 0 <= c.High {
				byTurn++
			}
		}
		t.Logf("%d dialogues: %.1f%% covered, %.1f%% false verdicts", dialogues, covered, alarms)
		near(t, "coverage", covered, 95, 2)
		near(t, "false verdicts", alarms, 5, 2)
		if byTurn > 88 {
			t.Errorf("resampling turns covers %v%% too, so these turns are not correlated enough to show anything",
				byTurn)
		}
	}
}

func TestSimulationsReachEveryVerdict(t *testing.T) {
	for _, c := range []struct {
		verdict    string
		dialogues  int
		gain, sway float64
	}{
		{schemas.Helps, 200, 5, 10},
		{schemas.Hurts, 200, -5, 10},
		{schemas.Equivalent, 600, 0, 2},
		{schemas.Inconclusive, 20, 1, 30},
	} {
		random, reached := rand.New(rand.NewPCG(5, 6)), 0
		for trial := range 10 {
			if judged(simulate(random, c.dialogues, c.gain, c.sway), trial).Verdict == c.verdict {
				reached++
			}
		}
		if reached < 8 {
			t.Errorf("%+v is reached %d times in 10", c, reached)
		}
	}
}

func TestTheDetectableDifferenceIsFoundFourTimesInFive(t *testing.T) {
	// A shift leaves the spread as it is. 300 trials measure 80% to ±2.3.
	const trials = 300
	random, detectable, found := rand.New(rand.NewPCG(7, 8)), 0.0, 0.0
	for trial := range 50 {
		detectable += *judged(simulate(random, 40, 0, 30), trial).Detectable / 50
	}
	for trial := range trials {
		pairs := simulate(random, 40, 0, 30)
		for i := range pairs {
			pairs[i].Candidate += detectable
		}
		if judged(pairs, trial).Verdict == schemas.Helps {
			found += 100.0 / trials
		}
	}
	near(t, "found", found, 80, 7)

	alone := judged(simulate(random, 40, 0, 30), 1)
	among := []*schemas.Comparison{new(alone), {P: 1}, {P: 1}}
	if metrics.GiveVerdicts(among, 1); *among[0].Detectable <= *alone.Detectable || among[1].Detectable != nil {
		t.Errorf("among others, it is %v and not above %v", *among[0].Detectable, *alone.Detectable)
	}
}
