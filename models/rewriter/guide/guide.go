// Package guide writes labels for a rewriter from relevance judgements alone. A label is the question, followed
// by words of its history that raise the rank of a relevant passage.
package guide

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"

	"reask/internal/parallel"
	"reask/internal/ranking"
	"reask/models"
	"reask/models/retriever"
	"reask/models/retriever/bm25"
	"reask/schemas"
)

const (
	longestPhrase = 5 // words
	mostPhrases   = 2
	// luckyGain is what a word may add to the reward by luck, which a rewriter could not learn.
	luckyGain = 0.05
)

// verbs are the stop words that end a name, as in "Casino Royale is a 2006 film".
var verbs = []string{"is", "are", "was", "be", "will"}

// Label gives the label of each judged question. relevant has the passages that the judgements name, by id.
func Label(
	ctx context.Context, search models.Retriever, questions []schemas.Question, relevant map[string]schemas.Passage,
) ([]string, error) {
	labels := make([]string, len(questions))
	drafts := parallel.Map(questions, func(q schemas.Question) *draft {
		terms, titled := subject(q.Turn, relevant)
		d := &draft{turn: q.Turn, label: q.Question, phrases: phrasesOf(q.Query(), terms), leastGain: luckyGain}
		if titled {
			d.leastGain = 0 // a title is the subject, so naming it is no luck
			d.phrases = wholeNames(d.phrases)
		}
		return d
	})
	for range mostPhrases {
		if err := extend(ctx, search, drafts); err != nil {
			return nil, err
		}
	}
	for i, d := range drafts {
		labels[i] = d.label
	}
	return labels, nil
}

// draft is a label that may yet grow.
type draft struct {
	turn      schemas.Turn
	label     string
	phrases   []string // that may be appended
	leastGain float64  // in the reward, for the next of them
}

// extend appends to each label the phrase that raises its reward the most. Of equals it takes the first.
func extend(ctx context.Context, search models.Retriever, drafts []*draft) error {
	var request models.Request
	tried := make([][]string, len(drafts))
	for i, d := range drafts {
		tried[i] = extensions(d.label, d.phrases)
		for _, text := range tried[i] {
			request.Queries = append(request.Queries, schemas.Query{ID: d.turn.ID, Question: text})
			request.Relevant = append(request.Relevant, ranking.Relevant(d.turn.Judgements))
		}
	}
	if len(request.Queries) == 0 {
		return nil
	}
	found, err := search.Search(ctx, request)
	if err != nil {
		return err
	}
	ranks := found.Ranks
	for i, texts := range tried {
		if len(texts) > 0 {
			drafts[i].choose(texts, ranks[:len(texts)])
		}
		ranks = ranks[len(texts):]
	}
	return nil
}

// choose takes the best of a label's extensions, if it gains enough.
func (d *draft) choose(texts []string, ranks []int) {
	best := 1
	for i := 2; i < len(texts); i++ {
		if retriever.Reward(ranks[i]) > retriever.Reward(ranks[best]) {
			best = i
		}
	}
	if retriever.Reward(ranks[best])-retriever.Reward(ranks[0]) < d.leastGain {
		d.phrases = nil
		return
	}
	d.label = texts[best]
	d.leastGain = luckyGain
}

// extensions gives the label itself, and then the label with each phrase that adds a term. Without any it is empty.
func extensions(label string, phrases []string) []string {
	has := bm25.Terms(label)
	texts := []string{label}
	for _, phrase := range phrases {
		if slices.ContainsFunc(bm25.Terms(phrase), func(term string) bool { return !slices.Contains(has, term) }) {
			texts = append(texts, label+" "+phrase)
		}
	}
	if len(texts) == 1 {
		return nil
	}
	return texts
}

// subject has the terms that a label may add: those of each relevant passage's title, or of its text if it has none.
// Among a text's words a lucky one counts like the subject, so a title teaches more.
func subject(turn schemas.Turn, passages map[string]schemas.Passage) (terms map[string]bool, titled bool) {
	terms = map[string]bool{}
	titled = true
	for _, id := range ranking.Relevant(turn.Judgements) {
		titled = titled && passages[id].Title != ""
		for _, term := range bm25.Terms(cmp.Or(passages[id].Title, passages[id].Text)) {
			terms[term] = true
		}
	}
	return terms, titled
}

// phrasesOf lists the runs of words that a rewriter sees and that have only the subject's terms. The longest
// come first, so that a whole name wins a tie with a part of it, and among those the latest.
func phrasesOf(query schemas.Query, subject map[string]bool) []string {
	var messages []string
	for _, earlier := range slices.Backward(query.History) {
		if !earlier.Unanswered {
			messages = append(messages, earlier.Answer)
		}
		messages = append(messages, earlier.Question)
	}
	var phrases []string
	seen := map[string]bool{}
	for _, message := range append(messages, query.Section, query.Title) {
		for _, phrase := range runsOf(message, subject) {
			if terms := strings.Join(bm25.Terms(phrase), " "); !seen[terms] {
				seen[terms] = true
				phrases = append(phrases, phrase)
			}
		}
	}
	slices.SortStableFunc(phrases, func(a, b string) int { return strings.Count(b, " ") - strings.Count(a, " ") })
	return phrases
}

// wholeNames leaves out the phrases that are part of another. A part that ranks higher does so by luck.
func wholeNames(phrases []string) []string {
	terms := make([][]string, len(phrases))
	for i, phrase := range phrases {
		terms[i] = bm25.Terms(phrase)
	}
	var whole []string
	for i, part := range terms {
		includes := func(other []string) bool {
			lacks := func(term string) bool { return !slices.Contains(other, term) }
			return len(other) > len(part) && !slices.ContainsFunc(part, lacks)
		}
		if !slices.ContainsFunc(terms, includes) {
			whole = append(whole, phrases[i])
		}
	}
	return whole
}

// runsOf gives those of one message. Stop words may stand within a run, and not at its ends.
func runsOf(message string, subject map[string]bool) (runs []string) {
	words := strings.Fields(message)
	terms := make([][]string, len(words))
	for i, word := range words {
		words[i] = strings.TrimRightFunc(strings.TrimLeftFunc(word, unicode.IsPunct), endsWord)
		terms[i] = bm25.Terms(word)
	}
	foreign := func(term string) bool { return !subject[term] }
	for start := range words {
		for end := start; len(terms[start]) > 0 && end < min(len(words), start+longestPhrase); end++ {
			if words[end] == "" || slices.ContainsFunc(terms[end], foreign) {
				break
			}
			if len(terms[end]) > 0 {
				runs = append(runs, strings.Join(words[start:end+1], " "))
			}
			if slices.Contains(verbs, strings.ToLower(words[end])) {
				break
			}
		}
	}
	return runs
}

// endsWord reports whether a character is punctuation that is no part of the word before it, as the # of C# is.
func endsWord(r rune) bool { return unicode.IsPunct(r) && r != '#' }
