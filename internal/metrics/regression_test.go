package metrics_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"reask/internal/metrics"
	"reask/schemas"
)

// night simulates a system on dialogues of 3 to 12 turns, each easy or hard, a fifth of them without an
// answer. A tenth of its answers are drawn again since the baseline, with no true gain or loss.
func night(random *rand.Rand, dialogues int) (pairs []metrics.Pair) {
	for d := range dialogues {
		ease := 0.25 + 0.4*random.Float64()
		answer := func() float64 {
			switch draw := random.Float64(); {
			case draw < ease:
				return 100
			case draw < ease+0.3:
				return 100 * random.Float64()
			}
			return 0
		}
		for range 3 + random.IntN(10) {
			pair := metrics.Pair{
				DialogueID: strconv.Itoa(d), Baseline: answer(), Same: random.IntN(10) > 0, AnswerType: "span",
			}
			if pair.Candidate = pair.Baseline; !pair.Same {
				pair.Candidate = answer()
			}
			if random.IntN(5) == 0 {
				pair.AnswerType = "no answer"
			}
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

// gate judges copies of the systems, and gives those.
func gate(systems ...schemas.Regression) (judged []*schemas.Regression, passed bool) {
	for _, system := range systems {
		judged = append(judged, &system)
	}
	metrics.GiveGateVerdicts(judged, 1)
	fails := func(r *schemas.Regression) bool { return !metrics.Passes(*r, 1, false) }
	return judged, !slices.ContainsFunc(judged, fails)
}

// breaking sets the candidate's score to 0 in the turns that broken picks.
func breaking(pairs []metrics.Pair, broken func(metrics.Pair) bool) []metrics.Pair {
	for i, pair := range pairs {
		if broken(pair) {
			pairs[i].Candidate, pairs[i].Same = 0, false
		}
	}
	return pairs
}

var familySizes = []int{1, 8, 30}

// simulateGate holds the default gate to its three promises on this many dialogues.
func simulateGate(t *testing.T, dialogues, quietNights int) {
	random := rand.New(rand.NewPCG(11, uint64(dialogues)))
	quiet := make([]schemas.Regression, quietNights)
	for i := range quiet {
		quiet[i] = metrics.NewRegression(night(random, dialogues), uint64(i))
	}
	some := func(count int) (systems []schemas.Regression) {
		for _, i := range random.Perm(len(quiet))[:count] {
			systems = append(systems, quiet[i])
		}
		return systems
	}

	for _, systems := range familySizes {
		const trials = 2000
		alarms := 0.0
		for range trials {
			if _, passed := gate(some(systems)...); !passed {
				alarms += 100.0 / trials
			}
		}
		t.Logf("%d dialogues, %d systems: %.1f%% of quiet nights fail", dialogues, systems, alarms)
		if alarms > 5 {
			t.Errorf("%d dialogues, %d systems: %.1f%% of quiet nights fail", dialogues, systems, alarms)
		}
	}

	for name, broken := range map[string]func(metrics.Pair) bool{
		"every turn":      func(metrics.Pair) bool { return true },
		"answerable ones": func(p metrics.Pair) bool { return p.AnswerType == "span" },
	} {
		for trial := range 10 {
			collapsed := metrics.NewRegression(breaking(night(random, dialogues), broken), uint64(trial))
			for _, systems := range familySizes {
				if _, passed := gate(append(some(systems-1), collapsed)...); passed {
					t.Errorf("%d dialogues, %d systems: losing %s passes", dialogues, systems, name)
				}
			}
		}
	}

	for _, systems := range familySizes {
		checkMissable(t, random, dialogues, func() []schemas.Regression { return some(systems - 1) })
	}
}

// checkMissable takes the size of drop that quiet nights state, and makes drops of that size by turn and by dialogue.
func checkMissable(t *testing.T, random *rand.Rand, dialogues int, others func() []schemas.Regression) {
	const trials = 100
	for _, unit := range []string{"turns", "dialogues"} {
		stated, caught := 0, 0
		for trial := range trials {
			judged, passed := gate(append(others(), metrics.NewRegression(night(random, dialogues), uint64(trial)))...)
			quiet := judged[len(judged)-1]
			if !passed || quiet.Missable == nil || quiet.Same {
				continue
			}
			share, last, broken := *quiet.Missable/quiet.Before, "", false
			worse := breaking(night(random, dialogues), func(p metrics.Pair) bool {
				if unit == "turns" || p.DialogueID != last {
					last, broken = p.DialogueID, random.Float64() < share
				}
				return broken
			})
			stated++
			if _, passed := gate(append(others(), metrics.NewRegression(worse, uint64(trial)))...); !passed {
				caught++
			}
		}
		t.Logf("%d dialogues, %d systems, by %s: %d of %d stated drops are caught",
			dialogues, len(others())+1, unit, caught, stated)
		if 5*caught < 4*stated || dialogues >= 25 && stated < trials/2 {
			t.Errorf("%d dialogues, by %s: %d of %d stated drops are caught", dialogues, unit, caught, stated)
		}
	}
}

func TestTheGateKeepsItsPromisesOnFewDialogues(t *testing.T) {
	simulateGate(t, 10, 1500) // the acceptance tests have more sizes
}

func TestAStrictGatePassesWhatRulesOutADropBeyondTheMargin(t *testing.T) {
	for _, c := range []struct {
		low       float64
		dialogues int
		want      bool
	}{{-0.9, 50, true}, {-1.1, 50, false}, {2, 9, false}} {
		r := schemas.Regression{Comparison: schemas.Comparison{
			Difference: schemas.Difference{Low: c.low, High: 9}, P: 0.5, Dialogues: c.dialogues,
		}}
		metrics.GiveGateVerdicts([]*schemas.Regression{&r}, 1)
		if r.Verdict != schemas.Inconclusive || metrics.Passes(r, 1, true) != c.want || !metrics.Passes(r, 1, false) {
			t.Errorf("%+v: %+v", c, r)
		}
	}
}
