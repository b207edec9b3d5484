package keywords

import "strings"

// rareRank is the rank beyond which a stem is likely to name a topic.
const rareRank = 400

// pronouns has the English words that point back, by their class from 0. In another language, the weights of the
// question's common words learn the same.
var pronouns = map[string]int{
	"he": 0, "him": 0, "his": 0, "she": 0, "her": 0, "hers": 0,
	"it": 1, "its": 1,
	"they": 2, "them": 2, "their": 2,
	"this": 3, "that": 3, "these": 3, "those": 3, "there": 3,
	"other": 4, "else": 4, "another": 4, "one": 4, "ones": 4, "more": 4,
}

const pronounClasses = 5

// tally is what a conversation shows of one term.
type tally struct {
	rank            int     // in the vocabulary, or 0
	said            [4]uint // by Speaker, a bit for each age at which that speaker said it
	first           [4]bool // by Speaker: it is in the first exchange
	recency         [4]float32
	mentions        int
	inLastAnswer    int
	lastMessage     int // the oldest that has it
	lastUserMessage int // the newest of the user's earlier messages that has it, or 0
	answerPlace     int // its first place in the newest answer that has it, from 1

	capital, small, opening int // mentions within a sentence by their case, and capital ones that open a sentence
	inName, inQuotes        bool
	possessive, beside      bool // beside a term of the question, in an earlier message
	overlap                 float32
}

func (t *tally) isRare() bool { return t.rank == 0 || t.rank > rareRank }

// outline is what a conversation shows of one message.
type outline struct {
	pronouns      [pronounClasses]bool
	refers        bool // it has a personal pronoun
	terms, rare   int
	fresh         int // its rare terms that no older message has
	capitals      int // within its sentences
	askedAgain    int // its rare terms that the question has too
	shiftsSince   int // the user's later messages that brought rare terms and had no personal pronoun
	namesSince    int // the names that only later messages have
	freshCapitals int
}

// survey goes over a conversation's words.
func (v *Vocabulary) survey(c *Conversation) ([]tally, []outline) {
	tallies, outlines := make([]tally, len(c.Terms)), make([]outline, len(c.Messages))
	for i, term := range c.Terms {
		tallies[i] = tally{rank: v.ranks[term.Stem], lastMessage: -1}
	}
	for i := range c.Messages {
		outlines[i] = c.surveyMessage(i, tallies)
	}
	for i := range tallies {
		t := &tallies[i]
		if t.isRare() {
			outlines[t.lastMessage].fresh++
		}
		if t.capital > t.small {
			outlines[t.lastMessage].freshCapitals++
		}
	}
	for i := 1; i < len(outlines); i++ {
		newer := outlines[i-1]
		outlines[i].namesSince = newer.namesSince + newer.freshCapitals
		outlines[i].shiftsSince = newer.shiftsSince
		if c.Messages[i-1].Speaker == User && newer.fresh > 0 && !newer.refers {
			outlines[i].shiftsSince++
		}
	}
	return tallies, outlines
}

func (c *Conversation) surveyMessage(i int, tallies []tally) (o outline) {
	m := &c.Messages[i]
	quoted := false
	for j, word := range m.Words {
		if class, is := pronouns[word.Plain]; is {
			o.pronouns[class] = true
			o.refers = o.refers || class <= 2
		}
		if gap := m.gap(j); gap != " " && strings.ContainsAny(gap, "\"“”") {
			quoted = !quoted
		}
		if m.Terms[j] == NoTerm {
			continue
		}
		t := &tallies[m.Terms[j]]
		if t.lastMessage != i {
			t.enter(m, i, j)
			o.count(t, c.Terms[m.Terms[j]])
		}
		t.inQuotes = t.inQuotes || quoted
		t.beside = t.beside || i > 0 && (c.isAsked(m, j-1, tallies) || c.isAsked(m, j+1, tallies))
		o.capitals += t.note(m, j)
	}
	if i > 0 && o.askedAgain > 0 {
		for _, term := range m.Terms {
			if term != NoTerm {
				tallies[term].overlap = max(tallies[term].overlap, min(1, float32(o.askedAgain)/3))
			}
		}
	}
	return o
}

func (o *outline) count(t *tally, term Term) {
	o.terms++
	if t.isRare() {
		o.rare++
		o.askedAgain += min(1, term.asked)
	}
}

// isAsked reports whether a message has a word at this place that is a rare term of the question.
func (c *Conversation) isAsked(m *Message, word int, tallies []tally) bool {
	if word < 0 || word >= len(m.Words) || m.Terms[word] == NoTerm {
		return false
	}
	return c.Terms[m.Terms[word]].asked > 0 && tallies[m.Terms[word]].isRare()
}

// enter notes a term's first mention in a message.
func (t *tally) enter(m *Message, message, word int) {
	t.lastMessage = message
	t.said[m.Speaker] |= 1 << min(m.Age, maxExchanges+1)
	t.first[m.Speaker] = t.first[m.Speaker] || m.First
	t.recency[m.Speaker] += 1 / float32(1+m.Age)
	if m.Speaker == User && t.lastUserMessage == 0 {
		t.lastUserMessage = message
	}
	if m.Speaker == Assistant && t.answerPlace == 0 {
		t.answerPlace = word + 1
	}
}

// note notes any mention. It returns 1 for a capital within a sentence.
func (t *tally) note(m *Message, word int) (capitals int) {
	text := m.Words[word].Text
	t.mentions++
	if m.Speaker == Assistant && m.Age == 1 {
		t.inLastAnswer++
	}
	t.possessive = t.possessive || strings.HasSuffix(text, "'s")
	if !isCapital(text) {
		if m.Speaker == Assistant { // users often type names in lower case
			t.small++
		}
		return 0
	}
	follows := word > 0 && m.gap(word) == " " && isCapital(m.Words[word-1].Text) && m.Words[word-1].Stem != ""
	leads := word+1 < len(m.Words) && m.gap(word+1) == " " && isCapital(m.Words[word+1].Text)
	t.inName = t.inName || follows || leads
	if m.opens(word) {
		t.opening++
		return 0
	}
	t.capital++
	return 1
}
