//go:build acceptance

package metrics

import "testing"

// docs/scores.md has the worst of the rates that this logs.
func TestAcceptanceARecommendationKeepsItsPromises(t *testing.T) {
	for _, systems := range []int{2, 5, 10} {
		for _, dialogues := range []int{20, 50, 200} {
			for _, changed := range []float64{usualChange, 0.4, 0.6} {
				holdToThePromises(t, 300, systems, dialogues, changed)
			}
		}
	}
}
