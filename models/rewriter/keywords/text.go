package keywords

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"reask/schemas"
)

// Form says how weights become a text. A search by words counts a word as often as it is written. A dense search
// wants a question that reads as one, and is thrown off by many words.
type Form struct {
	Question bool    // the text begins with the question as it was asked
	Repeats  int     // how often the heaviest word occurs in all
	Words    int     // the most words that come from earlier messages
	Least    float64 // the share of the heaviest weight that such a word needs
}

// Forms has the forms by their names.
var Forms = map[string]Form{
	schemas.MixedForm:    {Question: true, Repeats: 6, Words: 12, Least: 0.1},
	schemas.RepeatedForm: {Repeats: 8, Words: 32, Least: 0.06},
	schemas.AppendedForm: {Question: true, Repeats: 1, Words: 4, Least: 0.25},
}

// CheckForm refuses a name that is not among Forms.
func CheckForm(name string) error {
	if _, known := Forms[name]; !known {
		return fmt.Errorf("%.40q is no form of keywords: name one of %s", name, strings.Join(schemas.Forms, ", "))
	}
	return nil
}

// leastReported is the least weight that schemas.Keywords lists.
const leastReported = 0.02

// Write turns the weights of a conversation's terms into a rewrite.
func (form Form) Write(c *Conversation, weights []float32) schemas.Rewrite {
	rewrite := schemas.Rewrite{Text: c.question, Keywords: &schemas.Keywords{Weights: []schemas.Weight{}}}
	order := make([]int, len(weights))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(weights[b], weights[a]), a-b) })
	keepsQuestion := form.Question || !c.complete // so that no word of a long question is lost

	repeats, added := make([]int, len(weights)), 0
	for _, i := range order {
		share := float64(weights[i] / weights[order[0]])
		if !(share >= leastReported) {
			break
		}
		weight := schemas.Weight{Word: c.mention(i).Text, Weight: math.Round(1000*share) / 1000}
		rewrite.Keywords.Weights = append(rewrite.Keywords.Weights, weight)
		repeats[i] = int(math.Round(share * float64(form.Repeats)))
		switch asked := c.Terms[i].asked; {
		case asked > 0 && keepsQuestion:
			repeats[i] -= asked
		case asked == 0 && (added == form.Words || share < form.Least):
			repeats[i] = 0
		case asked == 0:
			repeats[i] = max(1, repeats[i])
			added++
		}
	}

	var words []string
	if keepsQuestion {
		words = append(words, c.question)
	}
	// Each round has its words in the conversation's order, so that names stay whole.
	for round := range form.Repeats {
		for i, count := range repeats {
			if count > round {
				words = append(words, c.mention(i).Text)
			}
		}
	}
	if len(words) > 0 {
		rewrite.Text = strings.Join(words, " ")
	}
	return rewrite
}
