// Package derive finds the passage that a logged answer was written from. A wrong judgement does more harm than
// a missing one, because it rewards whichever query finds that wrong passage. So an answer gives a judgement
// only where it clearly comes from one passage.
package derive

import (
	"regexp"
	"strings"

	"reask/internal/metrics"
	"reask/models/retriever/bm25"
	"reask/schemas"
)

// Reason is why an answer gives no judgement. It reads on from "the answer".
type Reason string

// The reasons.
const (
	Missing     Reason = "is missing"
	Boilerplate Reason = "declines, or is a stock phrase"
	Repeated    Reason = "repeats an earlier one"
	Weak        Reason = "matches no passage clearly"
)

// Depth is how many hits Judgements needs: room for copies of the best passage, and then its runner-up.
const Depth = 5

// The bars for a clear match were chosen on Doc2Dial and on TopiOCQA's training conversations. There, the best
// hit is the relevant passage in under 30% of the turns where it leads by less than a tenth.
const (
	leastLead      = 0.1 // over the runner-up, as a share of the best score
	leastShortLead = 0.3 // the same, where the passage has fewer than shortMatch of the answer's terms
	shortMatch     = 4
	leastCoverage  = 1.0 / 3 // the share of the answer's terms that the passage has

	repeatedShare = 0.8 // of an answer's terms that one earlier answer has
	repeatWindow  = 20  // earlier answers that are looked at
)

var (
	acknowledges = regexp.MustCompile(`(?i)^(\PL*\b(yes|no|ok|okay|sure|thanks|thank you|correct|right)\b)+\PL*$`)
	// declines is for the start of an answer. Further in, such words mostly qualify an answer that was given.
	declines = regexp.MustCompile(`(?i)^.{0,60}\b(` +
		`(I|we)( am|'m| are| was)? (do not|don't|cannot|can't|could not|couldn't|unable to|not able to) ` +
		`(\pL+ )?(know|have|find|answer|help|provide|see)|` +
		`(documents?|context|passages?|sources?)( provided)? (do|does)(n't| not) (say|contain|mention|provide|have))\b`)
)

// Screen gives, for each question, the reason why its answer is not worth a search, or nothing.
func Screen(questions []schemas.Question) []Reason {
	stock := stockAnswers(questions)
	reasons := make([]Reason, len(questions))
	var earlier map[string]termSet // by answer, within a dialogue
	for i, q := range questions {
		if i == 0 || q.DialogueID != questions[i-1].DialogueID {
			earlier = map[string]termSet{}
		}
		answer := strings.ReplaceAll(strings.TrimSpace(q.Answer), "’", "'")
		switch {
		case !q.IsAnswered():
			reasons[i] = Missing
		case stock[metrics.Normalize(q.Answer)], acknowledges.MatchString(answer), declines.MatchString(answer):
			reasons[i] = Boilerplate
		case repeats(q, earlier):
			reasons[i] = Repeated
		}
	}
	return reasons
}

// stockAnswers are those that at least three dialogues have word for word, and at least one in a hundred.
func stockAnswers(questions []schemas.Question) map[string]bool {
	dialogues := 0
	counts := map[string]int{}
	latest := map[string]int{} // the dialogue that had each answer last
	for i, q := range questions {
		if i == 0 || q.DialogueID != questions[i-1].DialogueID {
			dialogues++
		}
		if answer := metrics.Normalize(q.Answer); latest[answer] != dialogues {
			latest[answer] = dialogues
			counts[answer]++
		}
	}
	stock := map[string]bool{}
	for answer, count := range counts {
		if count >= 3 && 100*count >= dialogues {
			stock[answer] = true
		}
	}
	return stock
}

// repeats reports whether an answer says little that an earlier one had not. Its passage would be that of the
// earlier question, which a query finds by pasting the history.
func repeats(q schemas.Question, known map[string]termSet) bool {
	terms := termsOf(q.Answer)
	known[q.Answer] = terms
	for _, said := range q.History[max(0, len(q.History)-repeatWindow):] {
		if known[said.Answer] == nil {
			known[said.Answer] = termsOf(said.Answer)
		}
		if len(terms) > 0 && float64(terms.shared(known[said.Answer])) >= repeatedShare*float64(len(terms)) {
			return true
		}
	}
	return false
}

// Judgements takes the first hits of a search for the answer, and their passages by id.
// The best hit is relevant, and so is any copy of it.
func Judgements(answer string, hits []schemas.Hit, passages map[string]schemas.Passage) ([]schemas.Judgement, Reason) {
	if len(hits) == 0 {
		return nil, Weak
	}
	best := passages[hits[0].ID]
	var judgements []schemas.Judgement
	runnerUp := 0.0
	for _, hit := range hits {
		if passages[hit.ID].Text == best.Text && (best.Text != "" || hit.ID == best.ID) {
			judgements = append(judgements, schemas.Judgement{Passage: hit.ID, Grade: 1})
		} else {
			runnerUp = max(runnerUp, hit.Score)
		}
	}
	terms := termsOf(answer)
	matched := terms.shared(termsOf(best.Title + " " + best.Text))
	needed := leastLead
	if matched < shortMatch {
		needed = leastShortLead
	}
	lead := 1 - runnerUp/hits[0].Score
	if lead < needed || float64(matched) < leastCoverage*float64(len(terms)) {
		return nil, Weak
	}
	return judgements, ""
}

type termSet map[string]bool

func termsOf(text string) termSet {
	terms := termSet{}
	for _, term := range bm25.Terms(text) {
		terms[term] = true
	}
	return terms
}

func (t termSet) shared(other termSet) (count int) {
	for term := range t {
		if other[term] {
			count++
		}
	}
	return count
}
