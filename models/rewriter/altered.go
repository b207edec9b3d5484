package rewriter

import (
	"regexp"
	"slices"
	"strings"

	"reask/models/nn/decode"
	"reask/schemas"
)

// A small chat model that is asked to rewrite often goes on with the conversation instead: it answers, or speaks as
// the assistant. These rules find most such texts in English. They were chosen on Doc2Dial's support chats, among
// those that cost a search little. The exported rewrite.py has the same rules.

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
	existence    = regexp.MustCompile(`(?i)\b(is|are|was|were)(n['’]t)? there\b|\bthere (is|are|was|were|be)\b`)
	number       = regexp.MustCompile(`\d+`)
	condition    = regexp.MustCompile(`(?i)^if\b`)
	consequence  = regexp.MustCompile(`(?i)\bif\b[^,]*,`)
)

// withholding lets a guarded model write some words only where the question has them. Without "you", a chat model
// mostly keeps the user's "I". The "there" of "is there" refers to nothing, and to avoid it garbles the question.
func (r *Rewriter) withholding(limits decode.Limits, questions []schemas.Query) decode.Limits {
	you, there := r.spellings("you", "your"), []int(nil)
	if slices.Contains(r.Settings.Decoding.Avoid, "there") {
		there = r.spellings("there")
	}
	limits.Banned = slices.DeleteFunc(limits.Banned, func(id int) bool { return slices.Contains(there, id) })
	limits.Withheld = slices.Concat(you, there)
	for _, q := range questions {
		var allowed []int
		if secondPerson.MatchString(q.Question) {
			allowed = append(allowed, you...)
		}
		if existence.MatchString(q.Question) {
			allowed = append(allowed, there...)
		}
		limits.Allowed = append(limits.Allowed, allowed)
	}
	return limits
}

// altered reports whether a rewrite has lost the user's voice or meaning. The examples are those of the prompt.
func altered(rewrite string, q schemas.Query, examples []schemas.PromptExample) bool {
	question := strings.Join(strings.Fields(q.Question), " ")
	replies := len(q.History) > 0 && strings.HasSuffix(strings.TrimSpace(q.History[len(q.History)-1].Answer), "?")
	return answers(rewrite, question) ||
		isReply(question, replies) ||
		changesSpeaker(rewrite, question) ||
		changesNegation(rewrite, question, replies) ||
		completesCondition(rewrite, question) ||
		repeatsEarlier(rewrite, q.History) ||
		invents(rewrite, conversation(q)+" "+question, examples) ||
		len(lacking(request(question), request(rewrite))) > mostDropped
}

// repeatsEarlier is true if the model has copied an earlier question in place of the last one.
func repeatsEarlier(rewrite string, history []schemas.Exchange) bool {
	return slices.ContainsFunc(history, func(turn schemas.Exchange) bool {
		return slices.Equal(contentWords(turn.Question), contentWords(rewrite))
	})
}

// invents is true if a rewrite has words that nobody said. A number or a word from the examples is enough by itself.
func invents(rewrite, said string, examples []schemas.PromptExample) bool {
	for _, example := range examples {
		if len(lacking(rewrite, said+" "+example.Rewrite)) < len(lacking(rewrite, said)) {
			return true
		}
	}
	numbers := number.FindAllString(said, -1)
	isNew := func(digits string) bool { return !slices.Contains(numbers, digits) }
	return len(lacking(rewrite, said)) > mostInvented || slices.ContainsFunc(number.FindAllString(rewrite, -1), isNew)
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

// changesSpeaker is true if "I" has become "you" or the reverse, if a question is no longer about the user,
// or if a statement has gained an "I", which is then the assistant's.
func changesSpeaker(rewrite, question string) bool {
	moreYou := count(secondPerson, rewrite) - count(secondPerson, question)
	moreI := count(firstPerson, rewrite) - count(firstPerson, question)
	lostI := asks(question) && firstPerson.MatchString(request(question)) && !firstPerson.MatchString(rewrite)
	gainedI := !asks(rewrite) && firstPerson.MatchString(rewrite) && !firstPerson.MatchString(question)
	return moreYou > 0 || moreYou < 0 && moreI > 0 || lostI || gainedI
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
	opensAsQuestion := questionWord.MatchString(text) && !strings.HasPrefix(strings.ToLower(text), "do not")
	return strings.Contains(text, "?") || opensAsQuestion && !strings.HasSuffix(text, ".")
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
