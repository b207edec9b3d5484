package metrics

import (
	"cmp"
	"math"
	"slices"

	"github.com/agnivade/levenshtein"

	"reask/schemas"
)

// Edit is a turn as one reader answered it before and after its question was changed.
type Edit struct {
	ID           string  `json:"id"`
	DialogueID   string  `json:"-"`
	Question     string  `json:"question"`
	Edited       string  `json:"edited"`
	Answer       string  `json:"answer"`
	EditedAnswer string  `json:"edited_answer"`
	F1           float64 `json:"f1"`
	EditedF1     float64 `json:"edited_f1"`

	// Swings fills these in.
	By       string `json:"by"`
	Distance int    `json:"distance"` // in characters, with letter case
}

// EditsOfScores pairs the turns that count. Both tables have the same turns, in the same order.
func EditsOfScores(before, after []schemas.Score) (edits []Edit) {
	for i, b := range before {
		if a := after[i]; b.Counted {
			edits = append(edits, Edit{
				ID: b.ID, DialogueID: b.DialogueID, Question: b.Question, Edited: a.Rewrite,
				Answer: b.Prediction.Prediction, EditedAnswer: a.Prediction.Prediction, F1: b.F1, EditedF1: a.F1,
			})
		}
	}
	return edits
}

// EditsOfCandidates pairs each sample with its turn's original question, which comes first.
func EditsOfCandidates(byTurn map[string][]schemas.Candidate) (edits []Edit) {
	for _, candidates := range byTurn {
		for _, c := range candidates[1:] {
			if c.Fallback != "" {
				continue // the reader never saw it
			}
			edits = append(edits, Edit{
				ID: c.ID, DialogueID: c.DialogueID, Question: c.Question, Edited: c.Rewrite,
				Answer: candidates[0].Prediction, EditedAnswer: c.Prediction, F1: candidates[0].F1, EditedF1: c.F1,
			})
		}
	}
	return edits
}

// Sensitivity is what a perturbation costs a model. A drop is a negative Delta.
type Sensitivity struct {
	Texts      int     `json:"texts"`
	Original   float64 `json:"original_f1"`
	F1         float64 `json:"f1"`
	Difference         // on all texts
	// Changed is the percentage of texts that differ at all, if only in letter case.
	Changed   float64     `json:"changed"`
	OnChanged *Difference `json:"on_changed"` // nil if there are none
	// Narrowing is by how much the drop is smaller than another model's on the same texts.
	Narrowing *Difference `json:"narrowing,omitempty"`
}

// MeasureSensitivity takes the other model's edits of the same turns, or nil.
func MeasureSensitivity(edits, others []Edit, seed uint64) Sensitivity {
	s := Sensitivity{Texts: len(edits)}
	var all, changed, drops []Pair
	for i, e := range edits {
		pair := Pair{DialogueID: e.DialogueID, Baseline: e.F1, Candidate: e.EditedF1}
		s.Original, s.F1 = s.Original+e.F1/float64(len(edits)), s.F1+e.EditedF1/float64(len(edits))
		if all = append(all, pair); e.Edited != e.Question {
			changed = append(changed, pair)
		}
		if others != nil {
			drops = append(drops, Pair{DialogueID: e.DialogueID, Baseline: others[i].EditedF1 - others[i].F1, Candidate: e.EditedF1 - e.F1})
		}
	}
	s.Difference, s.Changed = Compare(all, seed).Difference, percent(float64(len(changed)), len(all))
	if changed != nil {
		s.OnChanged = new(Compare(changed, seed).Difference)
	}
	if drops != nil {
		s.Narrowing = new(Compare(drops, seed).Difference)
	}
	return s
}

const (
	swingsKept = 8
	leastSwing = 50 // F1
)

// Swings keeps the edits that move F1 the most for each character that they change, up or down:
// one a turn, and only those that move it by half of its range. It names their source, unless by is empty.
func Swings(edits []Edit, by string) (swings []Edit) {
	size := func(e Edit) float64 { return math.Abs(e.EditedF1 - e.F1) }
	for _, e := range edits {
		if size(e) >= leastSwing && e.Edited != e.Question && len(e.Question)+len(e.Edited) <= longestEdited {
			e.By, e.Distance = cmp.Or(by, e.By), levenshtein.ComputeDistance(e.Question, e.Edited)
			swings = append(swings, e)
		}
	}
	slices.SortFunc(swings, func(a, b Edit) int {
		return cmp.Or(cmp.Compare(size(b)*float64(a.Distance), size(a)*float64(b.Distance)),
			cmp.Compare(a.ID, b.ID), cmp.Compare(a.Edited, b.Edited), cmp.Compare(a.By, b.By))
	})
	seen := map[string]bool{}
	return slices.DeleteFunc(swings, func(e Edit) bool {
		drop := seen[e.ID] || len(seen) == swingsKept
		if !drop {
			seen[e.ID] = true
		}
		return drop
	})
}
