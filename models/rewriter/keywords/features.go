package keywords

import (
	"math/bits"
	"strings"
	"unicode"
)

// featuresVersion is stored with a network's weights, which mean nothing under other features. To change what Read,
// survey or this file computes, add a version beside this one.
const featuresVersion = 1

// The numbers of features of a term, and of a question.
const (
	TermFeatures     = 164
	QuestionFeatures = 68
)

// Input is a conversation as numbers. Words are rows in the tables of words, where 0 is any word that is not common.
type Input struct {
	Terms    []float32 // [terms, TermFeatures]
	Question []float32 // [QuestionFeatures]
	Asked    []int     // the question's common words

	// For each term: its word, and the words before and after that.
	Word, Before, After []int
	// For each term: the terms before and after it in its sentence, or else the term itself.
	Previous, Next []int
}

// Describe gives the features of a conversation.
func (v *Vocabulary) Describe(c *Conversation) Input {
	tallies, outlines := v.survey(c)
	in := Input{Question: describeQuestion(c, outlines)}
	for _, word := range c.Messages[0].Words[:min(len(c.Messages[0].Words), askedWords)] {
		if row := v.rows[word.Plain]; row > 0 {
			in.Asked = append(in.Asked, row)
		}
	}
	f := make(features, 0, len(c.Terms)*TermFeatures)
	for i, term := range c.Terms {
		m := &c.Messages[term.message]
		f.addSpelling(c.mention(i).Text, &tallies[i])
		f.addMentions(term, &tallies[i])
		f.addMessages(c, term, &tallies[i], outlines)
		in.Word = append(in.Word, v.rowAt(m, term.word))
		in.Before = append(in.Before, v.rowAt(m, term.word-1))
		in.After = append(in.After, v.rowAt(m, term.word+1))
		in.Previous = append(in.Previous, m.neighbour(term.word, -1))
		in.Next = append(in.Next, m.neighbour(term.word, +1))
	}
	in.Terms = f
	return in
}

// askedWords is how many of a question's words describe it. The sum of more would outweigh all else.
const askedWords = 20

func (v *Vocabulary) rowAt(m *Message, word int) int {
	if word < 0 || word >= len(m.Words) {
		return 0
	}
	return v.rows[m.Words[word].Plain]
}

// neighbour returns the nearest term in a direction, unless punctuation or more than one other word lies between.
func (m *Message) neighbour(word, direction int) int {
	for at := word; at != word+2*direction; at += direction {
		next := at + direction
		if next < 0 || next >= len(m.Words) || strings.Trim(m.gap(max(at, next)), " -") != "" {
			break
		}
		if m.Terms[next] != NoTerm {
			return m.Terms[next]
		}
	}
	return m.Terms[word]
}

// features is a row of features that is being written. Its memory beyond its length is all zeros.
type features []float32

func (f *features) number(value float32) { *f = append(*f, value) }

func (f *features) flags(values ...bool) {
	start := len(*f)
	*f = (*f)[:start+len(values)]
	for i, value := range values {
		if value {
			(*f)[start+i] = 1
		}
	}
}

// oneOf sets one of so many features. The last stands for all higher values too.
func (f *features) oneOf(count, value int) {
	start := len(*f)
	*f = (*f)[:start+count]
	(*f)[start+min(value, count-1)] = 1
}

// scale is oneOf for the ranges 0, 1, 2 to 3, 4 to 7, and so on.
func (f *features) scale(count, value int) { f.oneOf(count, bits.Len(uint(value))) }

// ages sets a feature for each of the last four exchanges in which a speaker said a term, and says how lately and
// in how many.
func (f *features) ages(said uint) {
	f.flags(said&2 != 0, said&4 != 0, said&8 != 0, said&16 != 0)
	f.oneOf(8, bits.TrailingZeros(said)%bits.UintSize)
	f.oneOf(5, bits.OnesCount(said))
}

var suffixes = []string{"ing", "ed", "ly", "s", "ion", "er", "est", "al"}

func (f *features) addSpelling(word string, t *tally) {
	f.scale(4, len([]rune(word))/2)
	f.flags(t.rank == 0)
	f.scale(9, t.rank/25)
	f.flags(
		strings.ContainsFunc(word, unicode.IsDigit),
		!strings.ContainsFunc(word, unicode.IsLetter),
		len(word) > 1 && isCapital(word[1:]),
		t.capital > 0, t.capital > t.small, t.small > 0, t.opening > 0,
		t.inName, t.inQuotes, t.possessive,
	)
	for _, suffix := range suffixes {
		f.flags(strings.HasSuffix(word, suffix))
	}
}

func (f *features) addMentions(term Term, t *tally) {
	user, assistant := t.said[User], t.said[Assistant]
	f.oneOf(3, term.asked)
	f.flags(t.said[Titles]&1 != 0, t.said[Titles]&2 != 0, t.first[User], t.first[Assistant])
	f.ages(user)
	f.ages(assistant)
	f.number(t.recency[User])
	f.number(t.recency[Assistant])
	f.scale(5, t.mentions)
	f.scale(4, t.inLastAnswer)
	f.scale(8, t.answerPlace)
	f.flags(
		user&assistant != 0,    // the assistant repeated the user's word
		user<<1&assistant != 0, // the user took up the assistant's word
		term.asked > 0 && user|assistant != 0,
		t.beside,
	)
	f.number(t.overlap)
}

// addMessages describes three messages that have a term: the newest, the oldest, and the user's newest earlier one.
func (f *features) addMessages(c *Conversation, term Term, t *tally, outlines []outline) {
	newest, oldest := &c.Messages[term.message], &c.Messages[t.lastMessage]
	f.oneOf(4, int(newest.Speaker))
	f.scale(8, len(newest.Words))
	f.scale(7, term.word)
	f.flags(newest.opens(term.word), term.word == len(newest.Words)-1, strings.Contains(newest.gap(term.word+1), ","))
	f.number(float32(term.word) / float32(len(newest.Words)))
	f.scale(4, outlines[term.message].shiftsSince)
	f.scale(5, outlines[term.message].namesSince)
	f.scale(5, outlines[term.message].capitals)

	f.oneOf(4, int(oldest.Speaker))
	f.scale(5, oldest.Age)
	f.scale(5, outlines[t.lastMessage].fresh)

	var user outline
	if t.lastUserMessage > 0 {
		user = outlines[t.lastUserMessage]
	}
	f.scale(5, user.terms)
	f.scale(4, user.fresh)
	f.scale(4, user.shiftsSince)
	f.flags(user.refers, user.pronouns[3], user.capitals > 0)
}

func describeQuestion(c *Conversation, outlines []outline) []float32 {
	f := make(features, 0, QuestionFeatures)
	question := outlines[0]
	f.scale(7, len(c.Messages[0].Words))
	f.oneOf(6, question.rare)
	f.oneOf(5, question.fresh)
	f.oneOf(4, question.rare-question.fresh)
	f.oneOf(3, question.capitals)
	f.oneOf(3, question.freshCapitals)
	f.flags(question.pronouns[:]...)
	f.flags(question.refers, strings.ContainsAny(c.Messages[0].Text, "?？"), isCapital(c.Messages[0].Text))
	f.scale(5, c.exchanges)

	var titled, asksBack bool
	var answer, user outline
	answerWords := 0
	for i, m := range c.Messages {
		switch {
		case m.Speaker == Titles:
			titled = true
		case m.Speaker == Assistant && m.Age == 1:
			answer, answerWords = outlines[i], len(m.Words)
			asksBack = strings.ContainsAny(m.gap(len(m.Words)), "?？")
		case m.Speaker == User && m.Age == 1:
			user = outlines[i]
		}
	}
	f.flags(titled, asksBack, user.refers, user.askedAgain > 0, answer.askedAgain > 0, answer.refers)
	f.scale(8, answerWords)
	f.scale(4, answer.freshCapitals)
	f.oneOf(4, user.fresh)
	f.scale(5, len(c.Terms)/8)
	return f
}
