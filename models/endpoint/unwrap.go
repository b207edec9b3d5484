package endpoint

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"reask/schemas"
)

// form says how a reply holds what was asked for.
type form int

const (
	bare       form = iota // it is the reply, or the field that the settings name
	wrapped                // it lies in JSON, a fence or quotation marks, or between remarks
	unreadable             // the reply is JSON, and no field of it is known to be the one
	notice                 // the reply is an apology, a refusal, a server's notice or another text in its place
)

// finding is what a finished reply holds.
type finding struct {
	text string
	form form
}

func (f finding) failed() bool { return f.form == unreadable || f.form == notice }

// countForm tells the user of a reply that was not taken as it came. Production may well take it so.
func (s session) countForm(role string, f form) {
	s.countIf(f == wrapped, "of the "+role+"'s replies were taken out of JSON, markup or remarks around them")
	s.countIf(f == unreadable, "of the "+role+"'s replies had no field that is known to hold the text: "+
		"name it in reply_field")
}

// keys makes patterns for the keys of a JSON object, which are matched by their letters in lower case.
func keys(patterns ...string) (compiled []*regexp.Regexp) {
	for _, pattern := range patterns {
		compiled = append(compiled, regexp.MustCompile(`^(`+pattern+`)$`))
	}
	return compiled
}

var (
	rewriteKeys = keys(`(rewritten|standalone|rephrased|reformulated|condensed|search)(question|query)?|rewrite`,
		`query`, `question`)
	answerKeys = keys(`(final)?answer`)
	// remarkKeys never hold what was asked for, even where they are an object's only key.
	remarkKeys = regexp.MustCompile(`error|refus|message|detail|status|reason|thought|think|explan|note`)

	fence = regexp.MustCompile("(?s)```(?:[\\w-]* *\n|json)?(.*?)```")
)

// jsonIn finds the object or the list that a reply is, in a fence or not. If anywhere is true, remarks may surround it.
func jsonIn(text string, anywhere bool) (value gjson.Result, found bool) {
	if match := fence.FindStringSubmatch(text); match != nil && (anywhere || match[0] == text) {
		text = strings.TrimSpace(match[1])
	}
	start, end := strings.Index(text, `{`), strings.LastIndex(text, `}`)
	if anywhere && !gjson.Valid(text) && start >= 0 && start < end {
		text = text[start : end+1]
	}
	value = gjson.Parse(text)
	return value, gjson.Valid(text) && (value.IsObject() || value.IsArray())
}

// fieldOf returns the text at a path. Without a path, it takes the first of the usual keys, or else the only text.
func fieldOf(value gjson.Result, path string, usual []*regexp.Regexp) (text string, found bool) {
	if path != "" {
		return scalarOf(value.Get(path))
	}
	if value.IsArray() {
		return scalarOf(value)
	}
	var names []string
	var fields []gjson.Result
	for key, field := range value.ForEach {
		names = append(names, strings.Join(strings.FieldsFunc(strings.ToLower(key.Str), isNoLetter), ""))
		fields = append(fields, field)
	}
	for _, pattern := range usual {
		if i := slices.IndexFunc(names, pattern.MatchString); i >= 0 {
			return scalarOf(fields[i])
		}
	}
	if len(fields) == 1 && !fields[0].IsBool() && !remarkKeys.MatchString(names[0]) {
		return scalarOf(fields[0])
	}
	return "", false
}

func isNoLetter(r rune) bool { return !unicode.IsLetter(r) }

// scalarOf returns a single value as text, also from a list that has only that one.
func scalarOf(value gjson.Result) (text string, found bool) {
	if items := value.Array(); len(items) == 1 {
		value = items[0]
	}
	return strings.TrimSpace(value.String()), value.Type != gjson.Null && value.Type != gjson.JSON
}

// fromJSON reads a reply that is JSON, or that should be since the settings name a field.
func fromJSON(value gjson.Result, path string, usual []*regexp.Regexp) finding {
	text, found := fieldOf(value, path, usual)
	switch {
	case found && path != "":
		return finding{text, bare}
	case found:
		return finding{text, wrapped}
	case value.Get("error").Exists() || isOutage(value.Raw, ""):
		return finding{form: notice}
	}
	return finding{form: unreadable}
}

// rewriteIn finds the rewrite of a query in a finished reply. Whatever the user wrote is never taken for a wrapper.
func rewriteIn(reply, path string, q schemas.Query) finding {
	quotesCode := strings.Contains(q.Question, "{") || strings.Contains(q.Question, "```")
	value, isJSON := jsonIn(reply, path != "" || !quotesCode)
	found := finding{reply, bare}
	switch {
	case reply == strings.TrimSpace(q.Question):
		return found
	case isJSON:
		found = fromJSON(value, path, rewriteKeys)
	case path != "" || !quotesCode && brokenJSON.MatchString(reply):
		return finding{form: notice}
	case needsNoRewrite.MatchString(reply) && !needsNoRewrite.MatchString(q.Question):
		return finding{q.Question, wrapped}
	default:
		if text := withoutRemarks(reply, q.Question); text != reply {
			found = finding{text, wrapped}
		}
	}
	if !found.failed() && IsNoRewrite(found.text, q) {
		return finding{form: notice}
	}
	return found
}

// answerIn finds the answer in a finished reply. An answer may itself be JSON or code, which then stays as it is.
func answerIn(reply, path string, q schemas.Query) finding {
	found := finding{reply, bare}
	value, isJSON := jsonIn(reply, path != "")
	switch {
	case path == "" && strings.Contains(q.Passage, reply):
		return found
	case isJSON && (path != "" || value.Get("answer").Exists() || value.Get("error").Exists()):
		found = fromJSON(value, path, answerKeys)
	case path != "":
		return finding{form: notice}
	case answerLabel.MatchString(reply):
		found = finding{answerLabel.ReplaceAllString(reply, "$1"), wrapped}
	}
	if !found.failed() && isNoticeOfReader(found.text, q) {
		return finding{form: notice}
	}
	return found
}

const (
	assent       = `(?:sure(?: thing)?|certainly|of course|absolutely|okay|ok|got it)[!,.]\s+`
	rewriteWords = `(?:rewritten|rephrased|reformulated|revised|stand-?alone|self-contained|condensed|search|final|new)`
)

var (
	brokenJSON     = regexp.MustCompile("^(```\\w*\\s*)?\\[?\\s*\\{\\s*[\"']")
	needsNoRewrite = regexp.MustCompile(`(?i)^\PL*(no (rewrit\w+|changes?) (is |are )?(needed|necessary|required)|` +
		`(the|this|your) (last )?(question|query) (is already|already (is|names|stands)|does not need|needs no))`)
	answerLabel = regexp.MustCompile(`(?is)^\**(?:final )?answer\**:\**\s*(\S)`)

	// preambles match what comes before a rewrite. Their first group is the part that a user might have written.
	preambles = []*regexp.Regexp{
		regexp.MustCompile(`(?i)^(` + assent + `)`),
		regexp.MustCompile(`(?i)^(here(?:['’]s| is| are) [^:\n]*(?:question|query|rewrit|version)[^:\n]*:)\**\s*`),
		regexp.MustCompile(`(?is)^(?:.*[\n.!?])?[*# ]*((?:(?:the|a|my) )?(?:` + rewriteWords + `,? )+` +
			`(?:question|query|version)(?: is| would be| could be)?\**:)\**\s*`),
		regexp.MustCompile(`(?i)^[*# ]*((?:q|question|query|rewrite|rewritten|output)\**:)\**\s*`),
		regexp.MustCompile(`^([^\n?？]*[:：])\**[ \r]*\n\s*`), // a first line that ends in a colon, in any language
	}
	// afterword matches the lines in which a model explains its rewrite.
	afterword = regexp.MustCompile(`(?is)\n\s*[(*]*(note|explanation|reason(ing)?|i (have |['’]ve )?(replaced|rewr|` +
		`changed|added)|(this|the) (rewrit|version|revis|pronoun)|this (makes|replaces|clarifies)|let me know)\w*\b.*$`)
	// enclosures match a rewrite that is all within a tag, quotation marks or emphasis.
	enclosures = []*regexp.Regexp{
		regexp.MustCompile(`(?s)^<\w+>([^<]*)</\w+>$`),
		regexp.MustCompile(`^\*\*([^*]*)\*\*$`),
		regexp.MustCompile(`^["“]([^"“”]*)["”]$`),
		regexp.MustCompile("^`([^`]*)`$"),
	}
)

// withoutRemarks takes a rewrite out of what a model has put around it, unless the question has the same.
func withoutRemarks(text, question string) string {
	if match := fence.FindStringSubmatch(text); match != nil && !strings.Contains(question, "```") {
		// A fence after a whole question holds code that the question is about.
		if before, _, _ := strings.Cut(text, "```"); !strings.Contains(before, "?") {
			text = strings.TrimSpace(match[1])
		}
	}
	for _, preamble := range preambles {
		match := preamble.FindStringSubmatch(text)
		if match != nil && !says(question, match[1]) && !keepsQuestion(match[1], question) {
			text = text[len(match[0]):]
		}
	}
	if !afterword.MatchString(question) {
		text = strings.TrimSpace(afterword.ReplaceAllString(text, ""))
	}
	for _, enclosure := range enclosures {
		if match := enclosure.FindStringSubmatch(text); match != nil && !enclosure.MatchString(question) {
			text = strings.TrimSpace(match[1])
		}
	}
	return text
}
