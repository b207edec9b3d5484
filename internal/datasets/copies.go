package datasets

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"reask/internal/spool"
	"reask/schemas"
)

// A copy of a dialogue has the same title, passage, questions and answers, or the beginning of those.
// It tells nothing new, so counting it would narrow an interval, and training on it would leak a test.

// fingerprint stands for a text, or for a series of texts. It is never stored.
type fingerprint uint64

var fingerprintSeed = maphash.MakeSeed()

// fingerprintOf returns the fingerprint of a text. It ignores letter case, spacing and a closing full stop or question
// mark. Other punctuation counts, since it tells "C++" from "C#", and "1.5" from "15".
func fingerprintOf(text string) fingerprint {
	var buffer [512]byte
	folded := buffer[:0]
	for _, r := range strings.TrimRight(text, ".?! \t\r\n") {
		switch {
		case 'A' <= r && r <= 'Z':
			folded = append(folded, byte(r)+'a'-'A')
		case ' ' < r && r < utf8.RuneSelf:
			folded = append(folded, byte(r))
		case !unicode.IsSpace(r):
			folded = utf8.AppendRune(folded, unicode.ToLower(r))
		case len(folded) > 0 && folded[len(folded)-1] != ' ':
			folded = append(folded, ' ')
		}
	}
	return fingerprint(maphash.Bytes(fingerprintSeed, folded))
}

// then gives the fingerprint of a series with one more text.
func (f fingerprint) then(next fingerprint) fingerprint {
	return fingerprint(maphash.Comparable(fingerprintSeed, [2]fingerprint{f, next}))
}

// beginnings has a fingerprint for each beginning of a dialogue: up to its first question, up to that
// question's answer, and so on. The last one is that of the whole dialogue, which may end with a question.
func beginnings(dialogue schemas.Dialogue) []fingerprint {
	prints := make([]fingerprint, 0, 2*len(dialogue))
	said := fingerprintOf(dialogue[0].Title)
	for i, turn := range dialogue {
		if i == 0 || turn.Passage != dialogue[i-1].Passage {
			said = said.then(fingerprintOf(turn.Passage))
		}
		asked := said.then(fingerprintOf(turn.Question))
		if isOpen(turn) {
			turn.Answer = ""
		}
		said = asked.then(fingerprintOf(turn.Answer))
		prints = append(prints, asked, said)
	}
	if isOpen(dialogue[len(dialogue)-1]) {
		return prints[:len(prints)-1]
	}
	return prints
}

// isOpen is true of a question that still waits for its answer. In a table, that is an empty cell.
func isOpen(turn schemas.Turn) bool {
	return turn.Answer == "" || turn.Unanswered && turn.Passage == ""
}

// isWhole is true of a dialogue whose turns are all that was said. In the other formats a file may
// hold any few turns of a conversation, and their publishers tell conversations apart by their ids.
func isWhole(dialogue schemas.Dialogue) bool {
	last := dialogue[len(dialogue)-1]
	return last.Format.HasPassages() || last.Format == schemas.MTRAG && len(last.Context) == len(dialogue)-1
}

// Distinct returns each dialogue once, in the given order. Among a dialogue and its copies the longest stays, or the
// first if several are as long. The dialogue that stays takes over the copies' ids, and the rewrites that only they
// have. A short dialogue that begins several others is merged into one of them, and the others stay apart. The note
// counts the copies, and is empty if there were none.
func Distinct(dialogues spool.Dialogues) (distinct spool.Dialogues, note string) {
	prints := make([][]fingerprint, len(dialogues))
	longest := map[fingerprint]int{} // the dialogue that goes on furthest from each whole one
	for i, reference := range dialogues {
		if dialogue := reference.Read(); isWhole(dialogue) {
			prints[i] = beginnings(dialogue)
			longest[lastOf(prints[i])] = -1
		}
	}
	for i := range dialogues {
		for _, beginning := range prints[i] {
			other, isDialogue := longest[beginning]
			if isDialogue && (other < 0 || len(prints[i]) > len(prints[other])) {
				longest[beginning] = i
			}
		}
	}
	copies := map[int]spool.Dialogues{} // by the place of the dialogue that stays
	var stay []int
	var example string
	for i, dialogue := range dialogues {
		if prints[i] == nil || longest[lastOf(prints[i])] == i {
			stay = append(stay, i)
			continue
		}
		original := longest[lastOf(prints[i])]
		copies[original] = append(copies[original], dialogue)
		if example == "" {
			example = fmt.Sprintf("%.40q in %.40q", dialogue.ID, dialogues[original].ID)
		}
	}
	for _, i := range stay {
		distinct = append(distinct, mergeCopies(dialogues[i], copies[i]))
	}
	if example == "" {
		return distinct, ""
	}
	return distinct, fmt.Sprintf("%d dialogues repeat another or its beginning, and count once with it, such as %s",
		len(dialogues)-len(distinct), example)
}

func mergeCopies(original spool.Dialogue, copies spool.Dialogues) spool.Dialogue {
	if len(copies) == 0 {
		return original
	}
	merged := slices.Clone(original.Read())
	for i := range merged {
		merged[i].OtherIDs = slices.Clone(merged[i].OtherIDs)
	}
	for copied := range copies.Each() {
		for i, turn := range copied {
			merged[i].Rewrite = cmp.Or(merged[i].Rewrite, strings.Clone(turn.Rewrite))
			for _, id := range turn.IDs() {
				merged[i].OtherIDs = append(merged[i].OtherIDs, strings.Clone(id))
			}
		}
	}
	return spool.Hold(merged)
}

func lastOf[T any](items []T) T { return items[len(items)-1] }

// stockOpening is the number of training dialogues beyond which a beginning that they share is no sign of a copy.
const stockOpening = 20

// Copies returns the sorted ids of the training dialogues that are copies of held-out ones, or that begin with
// a whole held-out one. A greeting with which several training dialogues begin makes none of them a copy.
func Copies(train, held spool.Dialogues) []string {
	if len(held) == 0 {
		return nil
	}
	index := newCopyIndex(held)
	var ids []string
	goOn := map[fingerprint][]string{} // the training dialogues that begin with each held-out one
	for _, reference := range train {
		dialogue := reference.Read()
		if !isWhole(dialogue) {
			continue
		}
		id, prints := reference.ID, beginnings(dialogue)
		if index.begun[lastOf(prints)] || index.sharesWindow(dialogue) {
			ids = append(ids, id)
			continue
		}
		for _, beginning := range prints {
			if index.turns[beginning] > 0 {
				goOn[beginning] = append(goOn[beginning], id)
			}
		}
	}
	for whole, longer := range goOn {
		if len(longer) == 1 || index.turns[whole] > 1 && len(longer) <= stockOpening {
			ids = append(ids, longer...)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// copyIndex finds held-out dialogues by what was said in them.
type copyIndex struct {
	begun map[fingerprint]bool // all their beginnings
	turns map[fingerprint]int  // the length of each whole one

	// A log with a window of history may be cut in the middle of a conversation.
	// One file's conversation then opens with two turns that come later in the other's.
	openings, laterPairs map[fingerprint]bool
}

func newCopyIndex(held spool.Dialogues) copyIndex {
	index := copyIndex{map[fingerprint]bool{}, map[fingerprint]int{}, map[fingerprint]bool{}, map[fingerprint]bool{}}
	for dialogue := range held.Each() {
		if !isWhole(dialogue) {
			continue
		}
		prints := beginnings(dialogue)
		index.turns[lastOf(prints)] = len(dialogue)
		for _, beginning := range prints {
			index.begun[beginning] = true
		}
		for i, pair := range pairsOfTurns(dialogue) {
			if i == 0 {
				index.openings[pair] = true
			} else {
				index.laterPairs[pair] = true
			}
		}
	}
	return index
}

func (index copyIndex) sharesWindow(dialogue schemas.Dialogue) bool {
	pairs := pairsOfTurns(dialogue)
	if len(pairs) == 0 {
		return false
	}
	opensHeld := func(pair fingerprint) bool { return index.openings[pair] }
	return index.laterPairs[pairs[0]] || slices.ContainsFunc(pairs[1:], opensHeld)
}

// pairsOfTurns has a fingerprint for each turn of a chat log with the question that follows it.
func pairsOfTurns(dialogue schemas.Dialogue) (pairs []fingerprint) {
	if dialogue[0].Format != schemas.Chat {
		return nil
	}
	for i, next := range dialogue[1:] {
		turn := fingerprintOf(dialogue[i].Question).then(fingerprintOf(dialogue[i].Answer))
		pairs = append(pairs, turn.then(fingerprintOf(next.Question)))
	}
	return pairs
}
