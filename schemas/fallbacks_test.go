package schemas

import "testing"

func TestARewriterIsUnusableIfItFailsOnMostOfWhatItIsAsked(t *testing.T) {
	worked, skipped := Prediction{ByModel: true}, Prediction{}
	failed := func(cause Fallback) Prediction { return Prediction{ByModel: true, Fallback: cause} }
	empty, refused := failed(FallbackEmpty), failed(FallbackRefused)
	for _, c := range []struct {
		name     string
		rows     []Prediction
		rate     float64
		unusable bool
	}{
		{"no model is asked", []Prediction{skipped}, 0, false},
		{"half fail", []Prediction{worked, empty}, 50, false},
		{"most fail, of different causes", []Prediction{worked, empty, empty, refused}, 75, true},
		{"skipped turns hide no failure", []Prediction{skipped, skipped, empty}, 100, true},
		{"guards leave all alone", []Prediction{failed(FallbackUngrounded), failed(FallbackAltered)}, 100, false},
		{"the cause is a later release's", []Prediction{failed("new")}, 100, true},
	} {
		if got := CountFallbacks(c.rows); got.FallbackRate != c.rate || got.Unusable() != c.unusable {
			t.Errorf("%s: got %+v, which is unusable: %v", c.name, got, got.Unusable())
		}
	}
}

func TestOverAFifthOfFailedTurnsAreTooMany(t *testing.T) {
	for _, c := range []struct {
		failed, scored int
		want           bool
	}{
		{0, 0, false}, {0, 10, false}, {20, 80, false}, {21, 79, true}, {1, 3, true}, {1, 0, true},
	} {
		if got := TooManyFailed(c.failed, c.scored); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
