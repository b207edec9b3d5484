package schemas_test

import (
	"testing"

	"reask/schemas"
)

func TestAPercentileIsAtMostAHundredthAboveTheLatencyOfThatRank(t *testing.T) {
	var all schemas.Latencies
	for milliseconds := 200; milliseconds > 0; milliseconds-- {
		all = all.Plus(schemas.LatencyOf(float64(milliseconds) / 1000))
	}
	for share, want := range map[float64]float64{0.5: 100, 0.95: 190, 1: 200} {
		if got := all.Percentile(share); got < want || got > 1.01*want {
			t.Errorf("%v of the requests end within %v ms, want %v", share, got, want)
		}
	}
}
