package rewriter

import (
	"slices"
	"strings"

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

	var title []int
	if titles := slices.DeleteFunc([]string{q.Title, q.Section}, isBlank); r.Settings.Prompt.Titles && len(titles) > 0 {
		title = r.line("Title: "+strings.Join(titles, " - "), room/2)
		room -= len(title)
	}

	for shown, earlier := 0, q.History; len(earlier) > 0 && shown != r.Settings.Prompt.History; shown++ {
		turn := earlier[len(earlier)-1]
		earlier = earlier[:len(earlier)-1]
		if turn.Unanswered {
			turn.Answer = dontKnow
		}
		// The turn just before is what most questions refer to, so it is cut
		// short rather than left out.
		limit := r.Settings.Prompt.MaxTokens
		if shown == 0 {
			limit = room
		}
		question := r.line("Q: "+turn.Question, limit/2)
		answer := r.line("A: "+turn.Answer, limit-len(question))
		if len(question)+len(answer) > room {
			break
		}
		add(answer)
		add(question)
	}
	add(title)
	slices.Reverse(lines)
	return slices.Concat(lines...)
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
	return append(r.tokenizer.IDs(" "+oneLine(rewrite)), r.tokenizer.EOS)
}

// Text is the rewrite that the model's tokens spell.
func (r *Rewriter) Text(tokens []int) string { return oneLine(r.tokenizer.Decode(tokens)) }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
