package metrics

import "reask/schemas"

// Abstention says how much of a score comes from giving no answer. Both figures run from 0 to 100.
type Abstention struct {
	AbstainRate  float64 `json:"abstain_rate"`  // of the answers
	AbstainingF1 float64 `json:"abstaining_f1"` // what giving no answer on every turn would score
}

// MeasureAbstention takes the answers of every seed. It is nil for labelled texts, where nothing abstains.
func MeasureAbstention(turns []schemas.Turn, predictions []schemas.Prediction) *Abstention {
	format := turns[0].Format
	if format == schemas.Labelled {
		return nil
	}
	var always tally
	for _, turn := range turns {
		if score := ScoreTurn(turn, format.NoAnswer()); score.Counted {
			always = always.add(score)
		}
	}
	abstained := 0.0
	for _, p := range predictions {
		abstained += indicator(p.Prediction == format.NoAnswer())
	}
	return &Abstention{AbstainRate: percent(abstained, len(predictions)), AbstainingF1: percent(always.f1, always.turns)}
}
