package joins

import (
	"slices"

	"reask/schemas"
)

// A file of judgements, rewrites or outputs may know a turn by the id that it has in a copy or in one request.

// JudgementsOf returns the judgements under all of a turn's ids. If two ids grade one passage differently, the grade
// under the turn's own id stands.
func JudgementsOf(turn schemas.Turn, byID map[string][]schemas.Judgement) []schemas.Judgement {
	joined := slices.Clip(byID[turn.ID])
	for _, id := range turn.OtherIDs {
		for _, judgement := range byID[id] {
			isSame := func(other schemas.Judgement) bool { return other.Passage == judgement.Passage }
			if !slices.ContainsFunc(joined, isSame) {
				joined = append(joined, judgement)
			}
		}
	}
	return joined
}

// MoveToOwnIDs leaves one entry in the map for each turn, under the turn's own id. If several of a turn's ids have
// entries, the first id's entry stays. It returns the number of entries that it removed.
func MoveToOwnIDs[T any](byID map[string]T, dialogues []schemas.Dialogue) (removed int) {
	before := len(byID)
	turns := slices.Concat(dialogues...)
	own := map[string]bool{}
	for _, turn := range turns {
		own[turn.ID] = true
		for _, id := range turn.IDs() {
			if entry, found := byID[id]; found {
				byID[turn.ID] = entry
				break
			}
		}
	}
	for _, turn := range turns {
		for _, id := range turn.OtherIDs {
			if !own[id] {
				delete(byID, id)
			}
		}
	}
	return max(0, before-len(byID))
}
