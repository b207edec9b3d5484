package endpoint

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"reask/schemas"
)

// Refusals and notices of an outage come as ordinary replies, so only their words tell them from real ones.
// The patterns read the words of a text in lower case, with single spaces and without apostrophes.
var (
	apology = regexp.MustCompile(`^((im |i am |were |we are )?(so |very |really )?sorry|(i|we) apologi[sz]e|` +
		`(my |our )?apologies|unfortunately|(es )?tut mir leid|entschuldigung|lo siento|(je suis )?désolée?|` +
		`mi dispiace|desculpe|sinto muito|извините)( |$)|^(很|非常)?抱歉|^对不起|^申し訳|^죄송`)

	inability = `\b(i|we)(m| am|re| are)? (cant|cannot|can not|wont|will not|unable to|not able to|must decline to) `
	declining = regexp.MustCompile(inability + `(help( you)? with|help you|assist|comply|fulfil+|engage)\b|` +
		inability + `(help|do that)$|\bas an ai\b|against (my|our) (content )?(guidelines|polic)`)
	// A reader says these things in earnest, when its passage has no answer.
	notRewriting = regexp.MustCompile(inability + `(rewrite|rephrase|answer|determine|discuss|` +
		`(provide|process) (that|this|your|information|instructions|assistance|advice))\b|` +
		`(provide|need|without) (me with )?(more|additional|enough) context($| (or|so|to|as|because)\b)`)
	lacksFacts = regexp.MustCompile(`\b(know|passage|text|context|documents?|information|sources?|find)\b`)

	outage = regexp.MustCompile(`\b(models?|servers?|services?|systems?|api|assistant|engine|upstream|we|i)` +
		`(m|re| is| are| am)? (currently |temporarily |too |very )*(overloaded|at capacity|over capacity|` +
		`experiencing (high|heavy|technical))|\b(models?|servers?|services?|api|assistant|upstream)( is| are)? ` +
		`(currently |temporarily |too )*(busy|unavailable)|rate limit (exceeded|reached)|too many requests|` +
		`internal server error|bad gateway|gateway time ?out|^overloaded|an error (has )?occurred|` +
		`something went wrong|(sorry|error|high demand|capacity|busy)\b.* (try again|retry)\b`)

	// musing opens a thought that has no tags.
	musing = regexp.MustCompile(`^((okay|ok|alright|hmm|so|first) )*(the user( is|s)? (ask|want|said|question|last)|` +
		`(we|i) (need|have) to (rewrite|rephrase)|let(s| me) (think|rewrite)|thinking process)`)
)

const (
	noticeWords  = 40 // the most that a notice has; a longer text is about an outage
	openingWords = 20 // a refusal comes within these, where an answer may decline a part of a question later
)

func wordsOf(text string) []string {
	text = strings.NewReplacer("'", "", "’", "").Replace(strings.ToLower(text))
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.M, unicode.N) })
}

func plain(text string) string { return strings.Join(wordsOf(text), " ") }

// says reports whether a text has the words of a phrase, in their order.
func says(text, phrase string) bool {
	return strings.Contains(" "+plain(text)+" ", " "+plain(phrase)+" ")
}

// adds reports whether a reply has a phrase of a pattern that it cannot have taken from the source.
func adds(pattern *regexp.Regexp, reply, source string) bool {
	return slices.ContainsFunc(pattern.FindAllString(plain(reply), -1), func(phrase string) bool {
		return !strings.Contains(plain(source), phrase)
	})
}

// overlap counts a text's longer words, which carry its meaning, and those of them that another text has too.
func overlap(text, other string) (shared, all int) {
	other = plain(other)
	for _, word := range wordsOf(text) {
		if len(word) > 3 {
			all++
			if strings.Contains(other, word) {
				shared++
			}
		}
	}
	return shared, all
}

// keepsQuestion reports whether a text has most of a question's words, as a rewrite does and a notice does not.
func keepsQuestion(text, question string) bool {
	shared, all := overlap(question, text)
	return shared >= 2 && 2*shared > all
}

func isQuestion(text string) bool {
	return strings.HasSuffix(text, "?") || strings.HasSuffix(text, "？")
}

func isOutage(reply, source string) bool {
	return len(wordsOf(reply)) <= noticeWords && adds(outage, reply, source)
}

// spoken returns all that the user has said, and with answers also all that the user was told.
func spoken(q schemas.Query, answers bool) string {
	said := []string{q.Title, q.Section, q.Question}
	for _, turn := range q.History {
		said = append(said, turn.Question)
		if answers {
			said = append(said, turn.Answer)
		}
	}
	return strings.Join(said, "\n")
}

// IsNoRewrite reports whether a text is something other than a rewrite. Users apologise and report outages too,
// so a phrase counts only if the user has not said it.
func IsNoRewrite(text string, q schemas.Query) bool {
	if plain(text) == "" {
		return plain(q.Question) != "" || text == ""
	}
	users := spoken(q, false)
	if adds(declining, text, users) || adds(notRewriting, text, users) || adds(musing, text, users) {
		return true
	}
	if keepsQuestion(text, q.Question) {
		return false
	}
	apologises := adds(apology, text, q.Question) && !apology.MatchString(plain(q.Question))
	return apologises || !isQuestion(text) && isOutage(text, users)
}

// isNoticeOfReader reports whether a text is a refusal or a notice. To say that one does not know is an answer.
func isNoticeOfReader(text string, q schemas.Query) bool {
	source := q.Passage + "\n" + spoken(q, false)
	words := wordsOf(text)
	opening := strings.Join(words[:min(len(words), openingWords)], " ")
	if adds(declining, opening, source) && !lacksFacts.MatchString(plain(text)) {
		return true
	}
	if !isOutage(text, source) {
		return false
	}
	shared, all := overlap(text, q.Passage)
	return 4*shared < 3*all && !keepsQuestion(text, q.Question)
}

// stockQuestions is to how many different questions a text must be the reply before it is taken for a stock one.
const stockQuestions = 3

// StockReplies returns the places of the notices that no pattern knows, such as those in other languages.
// Such a notice is the reply to several different questions, asks nothing, and has little to do with their dialogues.
func StockReplies(queries []schemas.Query, rewrites []schemas.Rewrite) (places []int) {
	suspects := map[string][]int{}
	for i, rewrite := range rewrites {
		if rewrite.Text == queries[i].Question || isQuestion(rewrite.Text) {
			continue
		}
		if shared, all := overlap(rewrite.Text, spoken(queries[i], true)); 2*shared < all {
			suspects[rewrite.Text] = append(suspects[rewrite.Text], i)
		}
	}
	for _, alike := range suspects {
		questions := map[string]bool{}
		for _, i := range alike {
			questions[spoken(queries[i], false)] = true
		}
		if len(questions) >= stockQuestions {
			places = append(places, alike...)
		}
	}
	return places
}
