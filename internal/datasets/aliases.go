package datasets

import (
	"slices"

	"reask/schemas"
)

// A file of judgements, rewrites or outputs may know a turn by the id that it has in a copy or in one request.

// JudgementsOf joins the judgements under all of a turn's ids. Where they grade one passage differently,
// the turn's own id comes first.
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

// MoveToOwnIDs leaves one entry for each turn, under its own id. That is the entry of the first of its ids
// that has one. It returns how many entries it removed as further ones for the same turn.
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
