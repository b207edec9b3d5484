//go:build acceptance

package metrics_test

import "testing"

func TestAcceptanceTheGateKeepsItsPromisesFrom3To200Dialogues(t *testing.T) {
	for _, dialogues := range []int{3, 5, 9, 10, 15, 25, 60, 200} {
		simulateGate(t, dialogues, 4000)
	}
}
