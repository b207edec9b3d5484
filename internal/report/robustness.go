package report

import (
	"fmt"

	"reask/internal/metrics"
	"reask/schemas"
)

// Robustness is how much one model loses to each perturbation: a column of the paper's Table 3.
type Robustness struct {
	Name          string             `json:"name"`
	Reader        string             `json:"reader"`
	Data          string             `json:"data"`
	Split         string             `json:"split"`
	Baseline      string             `json:"baseline,omitempty"` // the entry whose drops it is to narrow
	Perturbations []Perturbation     `json:"perturbations"`
	Published     map[string]float64 `json:"published,omitempty"`
}

// Perturbation is one cell of it.
type Perturbation struct {
	Name string `json:"name"`
	metrics.Sensitivity
}

// Swings are the smallest edits with the largest effect on F1, as in the paper's Table 2.
type Swings struct {
	Among string         `json:"among"`
	Edits []metrics.Edit `json:"edits"`
}

// AddSwings keeps the largest of these, which metrics.Swings gave.
func (r *Results) AddSwings(among string, edits []metrics.Edit) {
	if edits = metrics.Swings(edits, ""); len(edits) > 0 {
		r.Swings = append(r.Swings, Swings{among, edits})
	}
}

func difference(d *metrics.Difference) string {
	if d == nil {
		return ""
	}
	return change(d.Delta) + " " + Interval(d.Low, d.High)
}

// RobustnessTable has a row for each model and perturbation.
func (r *Results) RobustnessTable() Table {
	t := newTable("robustness", "perturbation", "#F1", "#published", "#F1 change", "#changed %", "#on those alone", "#drop narrowed by")
	for _, entry := range r.Robustness {
		published := func(name string) string {
			return map[bool]string{true: score(entry.Published[name])}[entry.Published[name] != 0]
		}
		first := entry.Perturbations[0]
		t.add(entry.Name, fmt.Sprintf("none (%d texts)", first.Texts), score(first.Original), published(schemas.Unperturbed), "", "", "", "")
		for _, p := range entry.Perturbations {
			t.add(entry.Name, p.Name, score(p.F1), published(p.Name), difference(&p.Difference), score(p.Changed), difference(p.OnChanged), difference(p.Narrowing))
		}
	}
	return t.withoutEmpty()
}

// Table shows each edit under its question.
func (s Swings) Table() Table {
	t := newTable("by", "question", "answer", "#F1")
	for _, e := range s.Edits {
		t.add("", e.Question, shortened(e.Answer, 60), score(e.F1))
		t.add(e.By, e.Edited, shortened(e.EditedAnswer, 60), score(e.EditedF1))
	}
	return t
}
