package report

import (
	"cmp"
	"strings"

	"github.com/clipperhouse/uax29/v2/words"

	"reask/schemas"
)

// Weighed is a stretch of a message. Its Weight is 0 unless it is a word that a keywords rewriter gave a weight.
type Weighed struct {
	Text   string
	Weight float64
}

// Weights returns the weights behind the case's rewrite, or else those behind its baseline's. Most cases have none.
func (c Case) Weights() []schemas.Weight {
	return cmp.Or(c.After.Keywords, c.Before.Keywords, &schemas.Keywords{}).Weights
}

// Weighed marks the words of a message that have a weight.
func (c Case) Weighed(message string) (stretches []Weighed) {
	plain := func(word string) string { return strings.ToLower(strings.ReplaceAll(word, "’", "'")) }
	weights := map[string]float64{}
	for _, weight := range c.Weights() {
		weights[strings.TrimSuffix(plain(weight.Word), "'s")] = weight.Weight
	}
	done := 0
	for segments := words.FromString(message); len(weights) > 0 && segments.Next(); {
		if weight := weights[strings.TrimSuffix(plain(segments.Value()), "'s")]; weight > 0 {
			stretches = append(
				stretches,
				Weighed{Text: message[done:segments.Start()]},
				Weighed{segments.Value(), weight},
			)
			done = segments.End()
		}
	}
	return append(stretches, Weighed{Text: message[done:]})
}
