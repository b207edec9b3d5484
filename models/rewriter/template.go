package rewriter

import (
	"slices"
	"sort"
	"strings"

	"reask/models/rewriter/prompt"
	"reask/schemas"
)

// Instruction is the template of a T5 that remembers none.
const Instruction = "Context: {history}\nRewrite the question, replacing he, she, it or they with the name.\n" +
	"Question: {question}\nRewritten question:"

// instructedKeep goes with it. Untrained, Flan-T5 mostly asks some other question about the topic.
const instructedKeep = 0.8

// Instructs reports whether a template is one of those that a model gets if it was never taught to rewrite.
func Instructs(template string) bool {
	return template == Instruction || template == prompt.ChatTemplate
}

// Unguarded drops the defaults of decoding.keep, grounded and avoid. They are only for a
// model that follows such a template untaught, and this one is about to do something else.
func Unguarded(s schemas.Rewriting) schemas.Rewriting {
	if Instructs(s.Prompt.Template) {
		s.Decoding.Keep = 0
		s.Decoding.Grounded = false
		s.Decoding.Avoid = nil
	}
	return s
}

// Appending gives the settings for a model that is to learn which words to put after a question.
// One that already does keeps its own.
func Appending(s schemas.Rewriting) schemas.Rewriting {
	if s.Prompt.Append {
		return s
	}
	s.Prompt.Append = true
	s.Prompt.AnswerWords = 20 // an answer mostly names its subject early, and a long one would crowd out other turns
	s.Decoding.Beams = 1
	s.Decoding.MaxTokens = 24
	s.Decoding.MinTokens = 0 // a clear question needs nothing added
	s = Unguarded(s)
	if s.Prompt.Template == Instruction {
		s.Prompt.Template = "{history}Question: {question} Subject:"
		s.Prompt.Title = "{title} | "
		s.Prompt.Turn = "{question} {answer} | "
	}
	return s
}

// fill is a dialogue in the template, with its special tokens marked.
func (r *Rewriter) fill(d prompt.Dialogue) string {
	return prompt.Fill(prompt.Marked(r.Settings.Prompt, r.tokenizer.Mark), d)
}

// tokens is a dialogue in the template, as the model reads it.
func (r *Rewriter) tokens(d prompt.Dialogue) []int {
	if r.Settings.Prompt.Chat {
		return r.chatTokens(d)
	}
	return r.framed(r.tokenizer.MarkedIDs(r.fill(d)))
}

func (r *Rewriter) fitsPrompt(d prompt.Dialogue) bool {
	return len(r.tokens(d)) <= r.Settings.Prompt.MaxTokens
}

// fitting is as much as fits the template: the question, the titles, and then
// whole turns from the newest back. It is too long only if the question alone is.
func (r *Rewriter) fitting(q schemas.Query) prompt.Dialogue {
	shown := prompt.Shown(r.Settings.Prompt, q)
	with := func(turns []schemas.Exchange) prompt.Dialogue {
		return prompt.Dialogue{Titles: shown.Titles, Turns: turns, Question: q.Question}
	}
	if !r.fitsPrompt(with(nil)) {
		shown.Titles = nil
	}
	turns, kept := shown.Turns, 0
	for kept < len(turns) && r.fitsPrompt(with(turns[len(turns)-kept-1:])) {
		kept++
	}
	if kept > 0 || len(turns) == 0 {
		return with(turns[len(turns)-kept:])
	}

	// The turn just before is what most questions refer to, so its answer is cut short first.
	last := turns[len(turns)-1]
	words := strings.Fields(prompt.AnswerOf(last))
	cut := func(n int) prompt.Dialogue {
		return with([]schemas.Exchange{{Question: last.Question, Answer: strings.Join(words[:n], " ")}}[:min(n, 1)])
	}
	most := min(len(words), r.Settings.Prompt.MaxTokens)
	return cut(sort.Search(most, func(n int) bool { return !r.fitsPrompt(cut(n + 1)) }))
}

// fromTemplate is Prompt for a rewriter with a template.
// Usable discards what is written after one that had to be cut.
func (r *Rewriter) fromTemplate(q schemas.Query) []int {
	ids := r.tokens(r.fitting(q))
	return slices.Clone(ids[max(0, len(ids)-r.Settings.Prompt.MaxTokens):])
}
