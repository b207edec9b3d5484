// Package prompt lays a dialogue out as the text that a rewriter is given, be that a local network or an endpoint.
// What users wrote is never searched for placeholders.
package prompt

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"reask/schemas"
)

// DontKnow stands for a missing answer in every data set, as it does in CANARD,
// so that a rewriter trained on one meets the same wording in another.
const DontKnow = "I don't know."

// The layouts of a template's history, unless the settings give others.
const (
	defaultTitle = "Title: {title}\n"
	defaultTurn  = "Q: {question}\nA: {answer}\n"
)

// Check refuses settings that do not go together, and placeholders that would be shown to the model as they are.
func Check(p schemas.Prompt) error {
	incomplete := func(e schemas.PromptExample) bool { return e.Question == "" || e.Rewrite == "" }
	switch {
	case p.Template == "" && p.Turn+p.Title != "":
		return errors.New("prompt.turn and prompt.title lay out the {history} of prompt.template: add one")
	case p.Template == "" && p.Chat:
		return errors.New("prompt.chat needs a prompt.template for the user's message: add one")
	case p.Template != "" && !strings.Contains(p.Template, "{question}"):
		return errors.New("prompt.template has no {question}: add it")
	case !p.Chat && (p.System != "" || len(p.Examples) > 0):
		return errors.New("prompt.system and prompt.examples are messages of a chat: set prompt.chat, or remove them")
	case slices.ContainsFunc(p.Examples, incomplete):
		return errors.New("each of prompt.examples needs a question and a rewrite")
	}
	return cmp.Or(
		CheckLayout("template", p.Template, "{history}", "{question}"),
		CheckLayout("turn", p.Turn, "{question}", "{answer}"),
		CheckLayout("title", p.Title, "{title}"),
		checkVerbatim(p),
	)
}

var placeholder = regexp.MustCompile(`\{\w+\}`)

// CheckLayout refuses any other placeholders in the text at one of a prompt's keys.
func CheckLayout(key, text string, known ...string) error {
	for _, name := range placeholder.FindAllString(text, -1) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("prompt.%s has %s: it takes %s", key, name, english.WordSeries(known, "and"))
		}
	}
	return nil
}

// Dialogue is what a prompt shows of one.
type Dialogue struct {
	Titles   []string
	Turns    []schemas.Exchange // oldest first
	Question string
}

// Shown has the titles and the earlier turns that the settings allow, if there is room.
func Shown(p schemas.Prompt, q schemas.Query) Dialogue {
	d, count := Dialogue{Question: q.Question}, len(q.History)
	if p.History >= 0 {
		count = min(count, p.History)
	}
	if p.Utterances > 0 {
		pairs := (p.Utterances - 1) / 2 // the two titles count as a turn before the first
		count, p.Titles = min(count, pairs), p.Titles && len(q.History) < pairs
	}
	if p.Template != "" && !showsHistory(p) {
		return d
	}
	if p.Titles {
		d.Titles = slices.DeleteFunc([]string{q.Title, q.Section}, IsBlank)
	}
	d.Turns = slices.Clone(q.History[len(q.History)-count:])
	for i, turn := range d.Turns {
		words := strings.Fields(turn.Answer)
		if p.AnswerWords > 0 && len(words) > p.AnswerWords {
			d.Turns[i].Answer = strings.Join(words[:p.AnswerWords], " ")
		}
	}
	return d
}

// Fill puts a dialogue into the template.
func Fill(p schemas.Prompt, d Dialogue) string {
	return strings.NewReplacer("{history}", History(p, d), "{question}", OneLine(d.Question)).Replace(p.Template)
}

// History lays out a dialogue's titles and earlier turns, with each text on one line.
func History(p schemas.Prompt, d Dialogue) string { return layOut(p, d, OneLine) }

// layOut is History with tidy applied to each text of the dialogue.
func layOut(p schemas.Prompt, d Dialogue, tidy func(string) string) string {
	var history strings.Builder
	for _, title := range d.Titles {
		history.WriteString(strings.ReplaceAll(cmp.Or(p.Title, defaultTitle), "{title}", tidy(title)))
	}
	for _, turn := range d.Turns {
		said := strings.NewReplacer("{question}", tidy(turn.Question), "{answer}", tidy(AnswerOf(turn)))
		history.WriteString(said.Replace(cmp.Or(p.Turn, defaultTurn)))
	}
	return history.String()
}

// Marked has mark applied to each of the layouts, which unlike users' texts may spell special tokens.
func Marked(p schemas.Prompt, mark func(string) string) schemas.Prompt {
	p.Template = mark(p.Template)
	p.Title = mark(cmp.Or(p.Title, defaultTitle))
	p.Turn = mark(cmp.Or(p.Turn, defaultTurn))
	return p
}

// AnswerOf is an earlier turn's, as a prompt has it.
func AnswerOf(turn schemas.Exchange) string {
	if turn.Unanswered {
		return DontKnow
	}
	return turn.Answer
}

// OneLine has single spaces for all white space.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// IsBlank is true of a text of only white space.
func IsBlank(text string) bool { return strings.TrimSpace(text) == "" }
