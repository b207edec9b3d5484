// Package keywords rewrites a question for a search by giving a weight to each word of the conversation.
// It cannot invent a word, and it needs neither a corpus nor libtorch.
//
// Read finds a conversation's terms, a Vocabulary describes each by features, a Network weighs them, and Write turns
// the weights into a text. Package weigher trains the network, and adds an encoder to it.
package keywords

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"reask/models/retriever/bm25"
	"reask/schemas"
)

// These bound the work for a question. Stored weights depend on them, as they do on the features.
const (
	maxTerms      = 96
	maxExchanges  = 12 // the latest, beside the first
	questionWords = 256
	recentWords   = 160 // of each message of the last exchange
	olderWords    = 64  // of each other message
	bytesPerWord  = 16  // on average; a message is cut before it is read
)

// Speaker says whose a message is.
type Speaker int

// The speakers. A conversation's title and section count as messages.
const (
	Asker Speaker = iota // of the question
	Titles
	User
	Assistant
)

// Message is the part of a message that is read.
type Message struct {
	Speaker Speaker
	Age     int  // in exchanges: 0 for the question and the titles, and 1 for the last exchange
	First   bool // it belongs to the conversation's first exchange
	Text    string
	Words   []bm25.Word
	Terms   []int // for each word, its place in the conversation's Terms, or NoTerm

	whole bool // no word was cut off
}

// NoTerm stands for a stop word, or for a word that is not among those weighed.
const NoTerm = -1

// Term is a stem that gets a weight.
type Term struct {
	Stem string
	// The place of the mention that stands for it: its first in the first of the Messages that has it.
	message, word int
	asked         int // its mentions in the question
	salience      float64
}

// Conversation is a query as the network sees it.
type Conversation struct {
	Messages []Message // the question, any titles, and then the earlier messages, newest first
	Terms    []Term    // in the order of their mentions, so the question's come first

	question  string // uncut
	exchanges int    // all of them, read or not
	complete  bool   // every stem of the question is among Terms
}

// Read finds the terms of a query.
func Read(q schemas.Query) *Conversation {
	c := &Conversation{question: q.Question, exchanges: len(q.History)}
	c.add(Message{Speaker: Asker, Text: q.Question}, questionWords)
	c.add(Message{Speaker: Titles, Text: q.Title}, olderWords)
	c.add(Message{Speaker: Titles, Text: q.Section, Age: 1}, olderWords)
	for i, exchange := range slices.Backward(q.History) {
		age, words := len(q.History)-i, olderWords
		if age > maxExchanges && i > 0 {
			continue
		}
		if age == 1 {
			words = recentWords
		}
		if !exchange.Unanswered && exchange.Answer != q.Format.NoAnswer() {
			c.add(Message{Speaker: Assistant, Age: age, First: i == 0, Text: exchange.Answer}, words)
		}
		c.add(Message{Speaker: User, Age: age, First: i == 0, Text: exchange.Question}, words)
	}
	c.complete = c.Messages[0].whole
	c.findTerms()
	c.keepSalient()
	return c
}

// add reads the beginning of a message. It leaves out one without words, unless that is the question.
func (c *Conversation) add(m Message, words int) {
	end := min(len(m.Text), words*bytesPerWord)
	for end < len(m.Text) && end > 0 && !utf8.RuneStart(m.Text[end]) {
		end--
	}
	m.Words, m.whole = bm25.Words(m.Text[:end], words)
	if m.whole && end < len(m.Text) { // the last word may be only the beginning of one
		m.Words, m.whole = m.Words[:max(0, len(m.Words)-1)], false
	}
	m.Text = m.Text[:end]
	if len(m.Words) > 0 || m.Speaker == Asker {
		c.Messages = append(c.Messages, m)
	}
}

func (c *Conversation) findTerms() {
	places := make(map[string]int, 2*maxTerms)
	for i := range c.Messages {
		m := &c.Messages[i]
		m.Terms = make([]int, len(m.Words))
		for j, word := range m.Words {
			if word.Stem == "" {
				m.Terms[j] = NoTerm
				continue
			}
			place, seen := places[word.Stem]
			if !seen {
				place = len(c.Terms)
				places[word.Stem] = place
				c.Terms = append(c.Terms, Term{Stem: word.Stem, message: i, word: j})
			}
			m.Terms[j] = place
			c.Terms[place].salience += m.salience(j)
			if m.Speaker == Asker {
				c.Terms[place].asked++
			}
		}
	}
}

// salience is a rough guess at what a mention is worth. It only decides which terms the network gets to see.
func (m *Message) salience(word int) float64 {
	worth := [...]float64{Asker: 1000, Titles: 20, User: 6, Assistant: 1}[m.Speaker]
	if isCapital(m.Words[word].Text) && !m.opens(word) {
		worth *= 3
	}
	age := m.Age
	if m.First {
		age = min(age, 3)
	}
	return worth / float64(1+age) / (1 + float64(word)/50)
}

// keepSalient drops all terms beyond maxTerms, and keeps the order of the others.
func (c *Conversation) keepSalient() {
	if len(c.Terms) <= maxTerms {
		return
	}
	order, places := make([]int, len(c.Terms)), make([]int, len(c.Terms))
	for i := range order {
		order[i], places[i] = i, NoTerm
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(c.Terms[b].salience, c.Terms[a].salience), a-b)
	})
	c.complete = c.complete && !slices.ContainsFunc(order[maxTerms:], func(i int) bool { return c.Terms[i].asked > 0 })
	slices.Sort(order[:maxTerms])
	for place, old := range order[:maxTerms] {
		c.Terms[place], places[old] = c.Terms[old], place
	}
	c.Terms = c.Terms[:maxTerms]
	for _, m := range c.Messages {
		for j, old := range m.Terms {
			if old != NoTerm {
				m.Terms[j] = places[old]
			}
		}
	}
}

// Stems lists the stems of the terms.
func (c *Conversation) Stems() []string {
	stems := make([]string, len(c.Terms))
	for i, term := range c.Terms {
		stems[i] = term.Stem
	}
	return stems
}

// mention returns the word that stands for a term.
func (c *Conversation) mention(term int) bm25.Word {
	return c.Messages[c.Terms[term].message].Words[c.Terms[term].word]
}

// gap returns what lies between a word and the one before it. The word may be one past the last.
func (m *Message) gap(word int) string {
	start, end := 0, len(m.Text)
	if word > 0 {
		start = m.Words[word-1].End
	}
	if word < len(m.Words) {
		end = m.Words[word].Start
	}
	return m.Text[min(start, end):end]
}

// opens reports whether a word begins a sentence.
func (m *Message) opens(word int) bool {
	gap := m.gap(word)
	return word == 0 || gap != " " && strings.ContainsAny(gap, ".?!:\n。？！")
}

func isCapital(word string) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return unicode.IsUpper(first)
}
