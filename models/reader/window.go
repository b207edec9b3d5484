package reader

import (
	"slices"
	"sort"
	"strings"

	"reask/internal/parallel"
	"reask/models/nn/encoder"
	"reask/models/nn/tokenizer"
	"reask/schemas"
)

// minWindowTokens leaves room for some of the passage beside the query and the
// special tokens. Without any, windows would never advance.
const minWindowTokens = 16

// Query is the question, then as many earlier turns as the reader is set to see,
// newest first, so that cutting it on the right loses the oldest.
func Query(q schemas.Query, history int) string {
	parts := []string{strings.TrimSpace(q.Question)}
	for _, earlier := range slices.Backward(q.History) {
		if history == 0 {
			break
		}
		if earlier.Unanswered && q.Format == schemas.QuAC {
			continue // it says nothing about the passage
		}
		answer := strings.TrimSpace(earlier.Answer)
		if kind := kindOf(answer, earlier.Unanswered, q.Format); kind != spanAnswer {
			answer = kind.text(q.Format)
		}
		if answer != "" {
			parts = append(parts, answer)
		}
		parts = append(parts, strings.TrimSpace(earlier.Question))
		history--
	}
	return strings.Join(parts, " ")
}

// stretch is the half-open range from start to end.
type stretch struct{ start, end int }

func (s stretch) len() int                  { return s.end - s.start }
func (s stretch) covers(inner stretch) bool { return s.start <= inner.start && inner.end <= s.end }

// window is one input of the network: a query and part of the passage.
type window struct {
	encoder.Input
	question int               // index in the batch
	passage  []tokenizer.Token // all of it
	shown    stretch           // of passage
	central  stretch           // of shown: the tokens that no other window shows with more context

	tokenizer *tokenizer.Tokenizer
}

func (w window) len() int { return len(w.IDs) }

// position is where a token of the passage stands in the input.
func (w window) position(token int) int { return w.Second + token - w.shown.start }

// tokensOf gives the tokens of the passage that overlap a stretch of its bytes.
func (w window) tokensOf(bytes stretch) stretch {
	tokens := stretch{
		sort.Search(len(w.passage), func(i int) bool { return w.passage[i].End > bytes.start }),
		sort.Search(len(w.passage), func(i int) bool { return w.passage[i].Start >= bytes.end }),
	}
	if tokens.len() > 1 && w.onlyOpensWord(tokens.start) {
		tokens.start++ // as in transformers' training on SQuAD, and so in the readers that it made
	}
	return tokens
}

// onlyOpensWord is true of SentencePiece's "▁" as a token of its own, which has the place of the word's first letter.
func (w window) onlyOpensWord(token int) bool {
	this, next := w.passage[token], w.passage[token+1]
	return this.Start == next.Start && w.tokenizer.Decode([]int{this.ID}) == ""
}

// windows cuts the passage of every question into inputs.
func (r *Reader) windows(questions []schemas.Query) []window {
	places := map[string]int{}
	var texts []string
	for _, q := range questions {
		if _, known := places[q.Passage]; !known {
			places[q.Passage], texts = len(texts), append(texts, q.Passage)
		}
	}
	passages := parallel.Map(texts, r.tokenizer.Encode)
	byQuestion := make([][]window, len(questions))
	parallel.Each(len(questions), func(i int) {
		asked := r.asked(questions[i])
		byQuestion[i] = r.cut(i, asked, passages[places[questions[i].Passage]], r.room(asked))
	})
	return slices.Concat(byQuestion...)
}

func (r *Reader) windowTokens() int { return min(r.Settings.WindowTokens, r.config.MaxTokens()) }

// asked is the tokens of a question's query.
func (r *Reader) asked(q schemas.Query) []int {
	ids := r.tokenizer.IDs(Query(q, r.Settings.History))
	return ids[:min(len(ids), r.Settings.QueryTokens, r.windowTokens()/2)]
}

// room is how many tokens of passage fit beside a query.
func (r *Reader) room(asked []int) int {
	return r.windowTokens() - len(r.config.Pair(r.tokenizer, asked, nil).IDs)
}

// cut makes the windows of one question, each with at most room tokens of its passage.
func (r *Reader) cut(question int, asked []int, passage []tokenizer.Token, room int) (windows []window) {
	shown, central := slide(len(passage), room, r.Settings.Overlap)
	for i, part := range shown {
		ids := make([]int, part.len())
		for j, token := range passage[part.start:part.end] {
			ids[j] = token.ID
		}
		input := r.config.Pair(r.tokenizer, asked, ids)
		windows = append(windows, window{input, question, passage, part, central[i], r.tokenizer})
	}
	return windows
}

// slide covers tokens with windows of at most room tokens. Neighbours overlap,
// by at most half a window so that they always advance. Each overlap is split
// down the middle to give the central stretches, which hold every token once.
func slide(tokens, room, overlap int) (shown, central []stretch) {
	overlap = min(overlap, room/2)
	for start, owned := 0, 0; ; start += room - overlap {
		end := min(start+room, tokens)
		shown = append(shown, stretch{start, end})
		if end == tokens {
			return shown, append(central, stretch{owned, end})
		}
		central = append(central, stretch{owned, end - overlap/2})
		owned = end - overlap/2
	}
}
