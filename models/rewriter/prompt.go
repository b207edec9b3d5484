package rewriter

import (
	"math"
	"slices"
	"strings"

	"reask/models/nn/decode"
	"reask/models/nn/tokenizer"
	"reask/models/rewriter/prompt"
	"reask/schemas"
)

// Prompt lays a question out for the model, in at most Settings.Prompt.MaxTokens. Without
// a template, that is:
//
//	Title: Frank Zappa - Disbandment
//	Q: What group disbanded?
//	A: The Mothers of Invention
//	Question: When did they disband?
//	Rewrite:
//
// The question has first call on the tokens and the titles second. Earlier turns
// fill the rest, whole and from the newest back. The passage is never shown.
func (r *Rewriter) Prompt(q schemas.Query) []int {
	if r.Settings.Prompt.Template != "" {
		return r.fromTemplate(q)
	}
	room := r.Settings.Prompt.MaxTokens - len(r.framed(nil))
	cue := r.tokenizer.IDs("Rewrite:")
	room -= len(cue)
	lines := [][]int{cue} // from the last up
	add := func(line []int) { lines, room = append(lines, line), room-len(line) }
	add(r.line("Question: "+q.Question, room))

	shown := prompt.Shown(r.Settings.Prompt, q)
	titles, turns := shown.Titles, shown.Turns
	var title []int
	if len(titles) > 0 {
		title = r.line("Title: "+strings.Join(titles, " - "), room/2)
		room -= len(title)
	}

	for i, turn := range slices.Backward(turns) {
		// The turn just before is what most questions refer to, so it is cut
		// short rather than left out.
		exchange, whole := r.exchange(turn, room)
		if whole || i == len(turns)-1 {
			add(exchange)
		}
		if !whole {
			break
		}
	}
	add(title)
	slices.Reverse(lines)
	return r.framed(slices.Concat(lines...))
}

// framed adds the special tokens that the tokenizer puts around a text, unless a template has spelled them.
func (r *Rewriter) framed(ids []int) []int {
	before, after := r.tokenizer.Single.Around()
	if r.network.HasEncoder && !slices.Contains(after, r.tokenizer.EOS) {
		after = append(after, r.tokenizer.EOS) // it tells package t5 where the prompt ends
	}
	if slices.Equal(ids[:min(len(ids), len(before))], before) {
		before = nil
	}
	if slices.Equal(ids[max(0, len(ids)-len(after)):], after) {
		after = nil
	}
	return slices.Concat(before, ids, after)
}

// exchange is an earlier turn in at most limit tokens, and whether that is all of
// it. Where both lines are too long each gets half, and where that leaves nothing
// but their labels, both are left out.
func (r *Rewriter) exchange(turn schemas.Exchange, limit int) (ids []int, whole bool) {
	turn.Answer = prompt.AnswerOf(turn)
	question, answer := r.line("Q: "+turn.Question, math.MaxInt), r.line("A: "+turn.Answer, math.MaxInt)
	if len(question)+len(answer) <= limit {
		return append(question, answer...), true
	}
	if limit/2 <= len(r.line("Q:", math.MaxInt)) {
		return nil, false
	}
	question = r.line("Q: "+turn.Question, max(limit/2, limit-len(answer)))
	return append(question, r.line("A: "+turn.Answer, limit-len(question))...), false
}

// line is the text on one line, cut on the right to at most limit tokens, its end included.
func (r *Rewriter) line(text string, limit int) []int {
	ids, end := r.tokenizer.IDs(prompt.OneLine(text)), r.tokenizer.IDs("\n")
	if limit <= len(end) {
		return nil
	}
	return append(ids[:min(len(ids), limit-len(end))], end...)
}

// Example is a question's prompt with a rewrite as its target. One that is too long is
// cut, end token and all: the model should not learn to stop there.
func (r *Rewriter) Example(q schemas.Query, rewrite string) decode.Example {
	target := r.target(q.Question, rewrite)
	return decode.Example{Prompt: r.Prompt(q), Target: target[:min(len(target), r.Settings.Decoding.MaxTokens)]}
}

// target is what the model should write after a question's prompt: the completion, then the end token.
func (r *Rewriter) target(question, rewrite string) []int {
	return append(r.tokenizer.IDs(Completion(r.Settings.Prompt, question, rewrite)), r.tokenizer.EOS)
}

// Completion is a rewrite as the text that follows a prompt.
func Completion(p schemas.Prompt, question, rewrite string) string {
	switch {
	case p.Append:
		return strings.TrimPrefix(prompt.OneLine(rewrite), prompt.OneLine(question))
	case p.Chat:
		return prompt.OneLine(rewrite)
	}
	return " " + prompt.OneLine(rewrite)
}

// Prompter lays out prompts as text, as a rewriter in this folder sees them. It loads no weights.
func Prompter(dir string, settings schemas.Rewriting) (func(schemas.Query) string, error) {
	r, err := withoutWeights(dir, settings)
	return func(q schemas.Query) string {
		switch {
		case settings.Prompt.Chat:
			text, _ := r.chat.Text(prompt.Messages(settings.Prompt, r.fitting(q))) // With has tried such messages
			return text
		case settings.Prompt.Template != "":
			return tokenizer.Unmark(r.fill(r.fitting(q)))
		}
		return r.tokenizer.Decode(r.Prompt(q))
	}, err
}
