package transforms

import (
	"reask/models"
	"reask/schemas"
)

// totals sums up a test, batch by batch.
type totals struct {
	*schemas.Summary
	sum   float64
	tally models.Tally // nil unless the metric says more than a mean
}

func newTotals(metric models.MetricSpec, summary *schemas.Summary) *totals {
	t := &totals{Summary: summary}
	if summariser, saysMore := metric.(models.Summariser); saysMore {
		t.tally = summariser.NewTally()
	}
	return t
}

// add keeps the turns that failed from the tally, since an official scorer would count them as wrong.
func (t *totals) add(turns []schemas.Turn, predictions []schemas.Prediction, rows []schemas.Score) {
	kept := make([]schemas.Turn, 0, len(rows))
	replied := make([]schemas.Prediction, 0, len(rows))
	for i, row := range rows {
		if row.Failed {
			t.Failed++
			continue
		}
		if row.Counted {
			t.sum += row.Score
			t.Scored++
		}
		kept = append(kept, turns[i])
		replied = append(replied, predictions[i])
	}
	if t.tally != nil {
		t.tally.Add(kept, replied)
	}
}

// finish needs some turn to have been scored.
func (t *totals) finish() {
	t.Score = new(t.sum / float64(t.Scored))
	if t.tally != nil {
		t.tally.Summarise(t.Summary)
	}
}
