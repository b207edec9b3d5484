package rewriter

import (
	"regexp"
	"slices"
	"strings"

	"reask/schemas"
)

// A small chat model that is asked to rewrite often goes on with the conversation instead: it answers, or speaks as
// the assistant. These rules find most such texts in English. They were chosen on Doc2Dial's support chats, among
// those that cost a search little. The exported rewrite.py has the same rules.

// guardVersion rises whenever decoding.grounded comes to refuse other texts.
const guardVersion = 2

const (
	mostInvented = 1 // content words that nobody said; one is often a harmless link, such as "available"
	mostDropped  = 2 // content words of the request; two are often what is replaced, such as "aforesaid actor"
	stemLength   = 5 // letters by which "qualify" and "qualifies" are one word
)

var (
	questionWord = regexp.MustCompile(`(?i)^(what|when|where|which|who|whom|whose|why|how|` +
		`am|is|are|was|were|do|does|did|can|could|will|would|should|may|has|have)\b`)
	sentence     = regexp.MustCompile(`.+?([.!?] |$)`)
	speakerLabel = regexp.MustCompile(`\b[QA]: `)
	yesOrNo      = regexp.MustCompile(`(?i)^(yes\b|(no|not|nope|do not)\W*$)`)
	negation     = regexp.MustCompile(`(?i)\b(no|not|nope|never|cannot)\b|n['’]t\b`)
	questionTag  = regexp.MustCompile(`(?i)(\bor not|, \w+n['’]t \w+) ?\?`) // which denies nothing
	firstPerson  = regexp.MustCompile(`(?i)\b(i|my)\b`)
	secondPerson = regexp.MustCompile(`(?i)\b(you|your)\b`)
	condition    = regexp.MustCompile(`(?i)^if\b`)
	consequence  = regexp.MustCompile(`(?i)\bif\b[^,]*,`)
)

// altered reports whether a rewrite has lost the user's voice or meaning.
func altered(rewrite string, q schemas.Query) bool {
	question := strings.Join(strings.Fields(q.Question), " ")
	replies := len(q.History) > 0 && strings.HasSuffix(strings.TrimSpace(q.History[len(q.History)-1].Answer), "?")
	return answers(rewrite, question) ||
		isReply(question, replies) ||
		changesSpeaker(rewrite, question) ||
		changesNegation(rewrite, question, replies) ||
		completesCondition(rewrite, question) ||
		len(lacking(rewrite, conversation(q)+" "+question)) > mostInvented ||
		len(lacking(request(question), rewrite)) > mostDropped
}

// answers is true if a question has become a statement, or the text goes on with further turns.
func answers(rewrite, question string) bool {
	stillAsks := asks(rewrite) && !strings.HasSuffix(rewrite, ".")
	return asks(question) && !stillAsks || count(speakerLabel, rewrite) > count(speakerLabel, question)
}

// isReply is true of a message that only answers the assistant. The model mostly repeats the assistant's words for it.
func isReply(question string, replies bool) bool {
	return !asks(question) && (replies || yesOrNo.MatchString(question))
}

// changesSpeaker is true if "I" has become "you" or the reverse, or a question is no longer about the user.
func changesSpeaker(rewrite, question string) bool {
	moreYou := count(secondPerson, rewrite) - count(secondPerson, question)
	moreI := count(firstPerson, rewrite) - count(firstPerson, question)
	lostI := asks(question) && firstPerson.MatchString(request(question)) && !firstPerson.MatchString(rewrite)
	return moreYou > 0 || moreYou < 0 && moreI > 0 || lostI
}

// changesNegation is true if a "no" or a "not" is gained or lost. One in a remark such as "I did not know that"
// may go, unless that remark replies to the assistant.
func changesNegation(rewrite, question string, replies bool) bool {
	denies := func(text string) bool { return negation.MatchString(questionTag.ReplaceAllString(text, "")) }
	if denies(rewrite) {
		return !denies(question)
	}
	return denies(request(question)) || replies && denies(question)
}

// completesCondition is true if "What if I move?" has become "If I move, ...", where the model makes up the rest.
func completesCondition(rewrite, question string) bool {
	return condition.MatchString(rewrite) && strings.Contains(rewrite, ",") && !consequence.MatchString(question)
}

func asks(text string) bool {
	return strings.Contains(text, "?") || questionWord.MatchString(text) && !strings.HasSuffix(text, ".")
}

// request is a message without its remarks: the sentences that have a question mark, or else the last sentence.
func request(question string) string {
	sentences := sentence.FindAllString(question, -1)
	if !strings.Contains(question, "?") {
		return strings.Join(sentences[max(0, len(sentences)-1):], "")
	}
	return strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return !strings.Contains(s, "?") }), "")
}

// lacking gives the stems of a text's content words that another text does not have.
func lacking(text, other string) map[string]bool {
	stem := func(word string) string {
		letters := []rune(word)
		return string(letters[:min(len(letters), stemLength)])
	}
	stems := map[string]bool{}
	for _, word := range contentWords(text) {
		if len(word) > 2 && !slices.Contains(common, word) { // shorter ones are mostly the ends of contractions
			stems[stem(word)] = true
		}
	}
	for _, word := range contentWords(other) {
		delete(stems, stem(word))
	}
	return stems
}

func count(pattern *regexp.Regexp, text string) int { return len(pattern.FindAllString(text, -1)) }
