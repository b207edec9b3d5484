package rewriter

import (
	"math"
	"slices"
	"strings"

	"reask/models/tokenizer"
	"reask/schemas"
)

// dontKnow stands for a missing answer in every data set, as it does in CANARD,
// so that a rewriter trained on one meets the same wording in another.
const dontKnow = "I don't know."

// Prompt lays a question out for the model, in at most Settings.Prompt.MaxTokens:
//
//	Title: Frank Zappa - Disbandment
//	Q: What group disbanded?
//	A: The Mothers of Invention
//	Question: When did they disband?
//	Rewrite:
//
// The question has first call on the tokens and the titles second. Earlier turns
// fill the rest, whole and from the newest back. The passage is never shown.
func (r *Rewriter) Prompt(q schemas.Question) []int {
	room := r.Settings.Prompt.MaxTokens
	cue := r.tokenizer.IDs("Rewrite:")
	room -= len(cue)
	lines := [][]int{cue} // from the last up
	add := func(line []int) { lines, room = append(lines, line), room-len(line) }
	add(r.line("Question: "+q.Question, room))

	turns, titled := r.Settings.Prompt.History, r.Settings.Prompt.Titles
	if utterances := r.Settings.Prompt.Utterances; utterances > 0 {
		pairs := (utterances - 1) / 2 // the two titles count as a turn before the first
		if turns < 0 || pairs < turns {
			turns = pairs
		}
		titled = titled && len(q.History) < pairs
	}

	var title []int
	if titles := slices.DeleteFunc([]string{q.Title, q.Section}, isBlank); titled && len(titles) > 0 {
		title = r.line("Title: "+strings.Join(titles, " - "), room/2)
		room -= len(title)
	}

	for i, turn := range slices.Backward(q.History) {
		shown := len(q.History) - 1 - i
		if shown == turns {
			break
		}
		// The turn just before is what most questions refer to, so it is cut
		// short rather than left out.
		exchange, whole := r.exchange(turn, room)
		if whole || shown == 0 {
			add(exchange)
		}
		if !whole {
			break
		}
	}
	add(title)
	slices.Reverse(lines)
	return slices.Concat(lines...)
}

// exchange is an earlier turn in at most limit tokens, and whether that is all of
// it. Where both lines are too long each gets half, and where that leaves nothing
// but their labels, both are left out.
func (r *Rewriter) exchange(turn schemas.Exchange, limit int) (ids []int, whole bool) {
	if turn.Unanswered {
		turn.Answer = dontKnow
	}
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
	ids, end := r.tokenizer.IDs(oneLine(text)), r.tokenizer.IDs("\n")
	if limit <= len(end) {
		return nil
	}
	return append(ids[:min(len(ids), limit-len(end))], end...)
}

// target is what the model should write after a prompt: the rewrite, then the end token.
func (r *Rewriter) target(rewrite string) []int {
	return append(r.tokenizer.IDs(Completion(rewrite)), r.tokenizer.EOS)
}

// Completion is a rewrite as the text that follows a prompt.
func Completion(rewrite string) string { return " " + oneLine(rewrite) }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// Prompter lays out prompts as text, as a rewriter in this folder sees them. It loads no weights.
func Prompter(dir string, settings schemas.Rewriting) (func(schemas.Question) string, error) {
	tokens, err := tokenizer.Load(dir)
	r := &Rewriter{Settings: settings, tokenizer: tokens}
	return func(q schemas.Question) string { return tokens.Decode(r.Prompt(q)) }, err
}
