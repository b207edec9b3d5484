package runs

import (
	"math/rand/v2"
	"testing"
)

func TestALossIsLargeFromAQuarterAndThreeTurns(t *testing.T) {
	for counts, want := range map[turnover]bool{
		{had: 3, lost: 3}:               true,
		{had: 2, lost: 2}:               false,
		{had: 100, lost: 26}:            true,
		{had: 100, lost: 25}:            false,
		{had: 100, lost: 40, gained: 5}: true,
		{had: 12, lost: 8, gained: 4}:   false,
	} {
		if counts.isLarge() != want {
			t.Errorf("%+v is large: want %v", counts, want)
		}
	}
}

// noisyNight is that of a model which rewrites 70% of the turns, and decides a tenth of them anew each night.
func noisyNight(random *rand.Rand, turns int) (counts turnover) {
	for range turns {
		then := random.Float64() < 0.7
		now := then
		if random.Float64() < 0.1 {
			now = random.Float64() < 0.7
		}
		if then {
			counts.had++
		}
		if then && !now {
			counts.lost++
		} else if now && !then {
			counts.gained++
		}
	}
	return counts
}

func TestANoisyRewriterSeldomSeemsToCollapse(t *testing.T) {
	const nights = 2000
	random := rand.New(rand.NewPCG(1, 2))
	for _, turns := range []int{5, 15, 50, 200} {
		alarms := 0
		for range nights {
			if noisyNight(random, turns).isLarge() {
				alarms++
			}
		}
		if alarms > nights/100 {
			t.Errorf("with %d turns, %d of %d nights raise an alarm", turns, alarms, nights)
		}
	}
}
