package endpoint

import (
	"regexp"
	"strings"
)

const yes, no = "yes", "no"

// verdictKeys are the keys under which a judge that replies in JSON gives its verdict, the likeliest first.
var verdictKeys = keys(`verdict|judge?ment|decision`, `(is)?(pass|passes|passed|correct)`, `result|grade`)

// A verdict stands apart from the reasons beside it, which may quote an answer that is itself yes or no.
var (
	// decoration is markup and quotation marks, which change no verdict.
	decoration = strings.NewReplacer("*", "", "_", "", "`", "", `"`, "", "“", "", "”", "", "#", "")

	verdictPatterns = []*regexp.Regexp{
		// It opens the reply, as in "Yes, both say no" and "No it does not".
		regexp.MustCompile(`^\PL*(yes|no)(?: *(?:[^\pL /-]|$)| +-| (?:it|the|they|both|this|that|because|since)\b)`),
		// It has a label, as in "Verdict: no".
		regexp.MustCompile(`(?:verdict|judge?ment|decision|conclusion|final answer|^\PL*answer|pass\?)(?: is)?\PL+` +
			`(yes|no) *(?:[^\pL /]|$)`),
		// It ends the reply, as in "They differ. No" and "They differ, so no".
		regexp.MustCompile(`(?:[.!\n]|\b(?:so|therefore|thus|hence)\b)\PL*(yes|no)\PL*$`),
	}
)

// verdictIn is yes or no, or empty for a reply that says neither or both.
func verdictIn(text, field string) (verdict string) {
	if value, isJSON := jsonIn(text, true); isJSON {
		said, _ := fieldOf(value, field, verdictKeys)
		text = strings.NewReplacer("true", yes, "false", no).Replace(strings.ToLower(said))
	}
	text = decoration.Replace(strings.ToLower(text))
	for _, pattern := range verdictPatterns {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			if verdict != "" && verdict != match[1] {
				return ""
			}
			verdict = match[1]
		}
	}
	return verdict
}
