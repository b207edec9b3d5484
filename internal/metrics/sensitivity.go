package metrics

import (
	"cmp"
	"math"
	"slices"

	"github.com/agnivade/levenshtein"

	"reask/schemas"
)

// EditsOfScores pairs the turns that count. Both tables have the same turns, in the same order.
func EditsOfScores(before, after []schemas.Score) (edits []schemas.Edit) {
	for i, original := range before {
		if !BothScored(MarkOf(after[i]), MarkOf(original)) {
			continue
		}
		edits = append(edits, schemas.Edit{
			ID: original.ID, DialogueID: original.DialogueID,
			Question: original.Question, Answer: original.Output().Text, Score: original.Score,
			Edited: after[i].Rewrite, EditedAnswer: after[i].Output().Text, EditedScore: after[i].Score,
		})
	}
	return edits
}

// EditsOfCandidates pairs each sample with its turn's original question, which comes first.
func EditsOfCandidates(byTurn map[string][]schemas.Candidate) (edits []schemas.Edit) {
	for _, candidates := range byTurn {
		original := candidates[0]
		for _, c := range candidates[1:] {
			if c.Fallback != "" {
				continue // the consumer never saw it
			}
			edits = append(edits, schemas.Edit{
				ID: c.ID, DialogueID: c.DialogueID,
				Question: c.Question, Answer: original.Prediction, Score: original.Score,
				Edited: c.Rewrite, EditedAnswer: c.Prediction, EditedScore: c.Score,
			})
		}
	}
	return edits
}

// MeasureSensitivity takes the other model's edits of the same turns, or nil.
func MeasureSensitivity(edits, others []schemas.Edit, seed uint64) schemas.Sensitivity {
	s := schemas.Sensitivity{Texts: len(edits)}
	var all, changed, drops []Pair
	otherGains := map[string]float64{} // by turn, since either model may have failed on some
	for _, other := range others {
		otherGains[other.ID] = gain(other)
	}
	for _, e := range edits {
		s.Original += e.Score / float64(len(edits))
		s.Score += e.EditedScore / float64(len(edits))
		pair := Pair{DialogueID: e.DialogueID, Baseline: e.Score, Candidate: e.EditedScore}
		all = append(all, pair)
		if e.Edited != e.Question {
			changed = append(changed, pair)
		}
		if otherGain, found := otherGains[e.ID]; found {
			drops = append(drops, Pair{DialogueID: e.DialogueID, Baseline: otherGain, Candidate: gain(e)})
		}
	}
	s.Difference = Compare(all, seed).Difference
	s.Changed = percent(float64(len(changed)), len(all))
	if changed != nil {
		s.OnChanged = new(Compare(changed, seed).Difference)
	}
	if drops != nil {
		s.Narrowing = new(Compare(drops, seed).Difference)
	}
	return s
}

func gain(e schemas.Edit) float64 { return e.EditedScore - e.Score }

const (
	swingsKept = 8
	leastSwing = 50
)

// LargestSwings keeps the edits that move the score the most for each character that they change, up or down:
// one a turn, and only those that move it by half of its range. It names their source, unless by is empty.
func LargestSwings(edits []schemas.Edit, by string) (swings []schemas.Edit) {
	size := func(e schemas.Edit) float64 { return math.Abs(gain(e)) }
	for _, e := range edits {
		if size(e) >= leastSwing && e.Edited != e.Question && len(e.Question)+len(e.Edited) <= longestEdited {
			e.By = cmp.Or(by, e.By)
			e.Distance = levenshtein.ComputeDistance(e.Question, e.Edited)
			swings = append(swings, e)
		}
	}
	slices.SortFunc(swings, func(a, b schemas.Edit) int {
		return cmp.Or(cmp.Compare(size(b)*float64(a.Distance), size(a)*float64(b.Distance)),
			cmp.Compare(a.ID, b.ID), cmp.Compare(a.Edited, b.Edited), cmp.Compare(a.By, b.By))
	})
	seen := map[string]bool{}
	return slices.DeleteFunc(swings, func(e schemas.Edit) bool {
		drop := seen[e.ID] || len(seen) == swingsKept
		if !drop {
			seen[e.ID] = true
		}
		return drop
	})
}
