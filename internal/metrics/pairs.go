package metrics

import "reask/schemas"

// Pairs scores two sets of predictions, keyed by turn id, on the turns that count.
// A missing prediction scores 0.
func Pairs(turns []schemas.Turn, baseline, candidate map[string]string) (pairs []Pair) {
	for _, turn := range turns {
		before, hasBefore := baseline[turn.ID]
		after, hasAfter := candidate[turn.ID]
		score := ScoreTurn(turn, before)
		if !score.Counted {
			continue
		}
		pair := Pair{DialogueID: turn.DialogueID, Same: before == after && hasBefore == hasAfter}
		if hasBefore {
			pair.Baseline = 100 * score.F1
		}
		if hasAfter {
			pair.Candidate = 100 * ScoreTurn(turn, after).F1
		}
		pairs = append(pairs, pair)
	}
	return pairs
}
