package schemas

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Fallbacks counts the turns on which a model's rewrite could not be used, so that the question was asked as it is.
type Fallbacks struct {
	Asked        int              `json:"asked_to_rewrite"`
	FallbackRate float64          `json:"fallback_rate"` // of those, from 0 to 100
	ByCause      map[Fallback]int `json:"fallbacks"`
}

// CountFallbacks leaves out the turns that no model was asked to rewrite.
func CountFallbacks(predictions []Prediction) Fallbacks {
	f := Fallbacks{ByCause: map[Fallback]int{}}
	for _, p := range predictions {
		if p.ByModel {
			f.Add(p.Fallback)
		}
	}
	return f
}

// Add counts one more turn, whose cause is empty if it did not fall back.
func (f *Fallbacks) Add(cause Fallback) {
	f.Asked++
	if cause != "" {
		if f.ByCause == nil {
			f.ByCause = map[Fallback]int{}
		}
		f.ByCause[cause]++
	}
	f.FallbackRate = 100 * float64(f.Count()) / float64(f.Asked)
}

// Count is over all causes.
func (f Fallbacks) Count() (count int) {
	for _, n := range f.ByCause {
		count += n
	}
	return count
}

// Unusable reports whether the rewriter failed on more than half of the turns that it was asked to rewrite.
func (f Fallbacks) Unusable() bool {
	failures := 0
	for cause, count := range f.ByCause {
		if cause.IsFailure() {
			failures += count
		}
	}
	return 2*failures > f.Asked
}

// TooManyFailed reports whether a reader or a judge failed on over a fifth of the turns that could be scored.
// Hard turns fail more often than easy ones, so the remaining turns no longer stand for the data.
func TooManyFailed(failed, scored int) bool { return 5*failed > failed+scored }

// Phrase is such as "fell back on 12 of 40 questions (9 came out empty, 3 did not finish)".
func (f Fallbacks) Phrase(things string) string {
	commonFirst := func(a, b Fallback) int { return cmp.Or(f.ByCause[b]-f.ByCause[a], cmp.Compare(a, b)) }
	var causes []string
	for _, cause := range slices.SortedFunc(maps.Keys(f.ByCause), commonFirst) {
		causes = append(causes, fmt.Sprint(f.ByCause[cause], " ", cause.Phrase()))
	}
	return fmt.Sprintf("fell back on %d of %d %s (%s)", f.Count(), f.Asked, things, strings.Join(causes, ", "))
}
