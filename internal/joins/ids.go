package joins

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"reask/internal/datasets"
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

// A turn's number means the same in every file. But a file of rewrites or predictions may count
// otherwise than its data, and every question would then get its neighbour's in silence.

// joinedFile reports whether a file has an entry with this id that may be meant for this turn.
type joinedFile func(id string, turn schemas.Turn) bool

// checkNumbering refuses a file whose numbers may count the turns otherwise than the data does.
func checkNumbering(dialogues iter.Seq[schemas.Dialogue], has joinedFile) error {
	var doubt error
	for dialogue := range dialogues {
		format := dialogue[0].Format
		if format != schemas.Dialogues && format != schemas.CoQA && format != schemas.Chat {
			return nil // its ids are not just numbers
		}
		disproved, err := countsPlaces(dialogue, has)
		if disproved {
			return nil
		}
		if doubt == nil {
			doubt = cmp.Or(err, countsFromZero(dialogue, has))
		}
	}
	return doubt
}

// countsPlaces checks whether a file counts the turns 1, 2, 3 where the data gives them other numbers. It returns an
// error if the file may do so, and reports whether the file surely does not.
func countsPlaces(dialogue schemas.Dialogue, has joinedFile) (disproved bool, doubt error) {
	isOutOfPlace := func(turn schemas.Turn) bool { return turn.ID != datasets.TurnID(turn.DialogueID, turn.Number) }
	if dialogue[0].Format != schemas.Dialogues || !slices.ContainsFunc(dialogue, isOutOfPlace) {
		return false, nil
	}
	atPlace := map[string]schemas.Turn{}
	for _, turn := range dialogue {
		atPlace[datasets.TurnID(turn.DialogueID, turn.Number)] = turn
	}
	for _, turn := range dialogue {
		place := datasets.TurnID(turn.DialogueID, turn.Number)
		if place == turn.ID {
			continue
		}
		other, isPlace := atPlace[turn.ID]
		if has(turn.ID, turn) && (!isPlace || !has(turn.ID, other)) {
			return true, nil
		}
		if has(place, turn) && doubt == nil {
			doubt = fmt.Errorf("%q may count turns from 1, and so mean the one that the data calls %q. "+
				"reask no longer renumbers turns: "+
				"if the file counts from 1, number the data's turns so too, or write the file again; "+
				`if it has the data's numbers, add "question" to its lines, or a line for %q`,
				place, turn.ID, dialogue[0].ID)
		}
	}
	return false, doubt
}

// countsFromZero refuses a file that starts at 0 where the data starts at 1, unless both end at the same turn.
func countsFromZero(dialogue schemas.Dialogue, has joinedFile) error {
	first, last := dialogue[0], dialogue[len(dialogue)-1]
	zero, beyond := datasets.TurnID(first.DialogueID, 0), datasets.TurnID(first.DialogueID, last.Number+1)
	if first.ID != datasets.TurnID(first.DialogueID, 1) || !has(zero, first) {
		return nil
	}
	if endsAlike := has(last.ID, last) && !has(beyond, last); endsAlike {
		return nil
	}
	return fmt.Errorf("it has the turn %q, and the data numbers that dialogue from 1; "+
		"number the turns alike in both", zero)
}
