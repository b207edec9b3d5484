package endpoint

import (
	"regexp"
	"strings"

	"reask/schemas"
)

// gradeKeys are the keys under which a judge that replies in JSON gives its grade, the likeliest first.
var gradeKeys = keys(`(final|relevance)?(grade|score|rating)`, `relevance|label|verdict`)

// digit is a grade, perhaps as "2.0" or "2/3". It is not the start of "0-3", "2.5", "2/10" or "20".
const digit = `([0-3])(?:\.0)?(?: ?/ ?3| out of 3)?`

// A grade stands apart from the reasons beside it, which may hold other numbers.
var (
	// gradeLabelled is as in "Grade: 2", and "I would rate it a 2."
	gradeLabelled = regexp.MustCompile(`(?m)\b(?:grade|score|rating|relevance|rate (?:it|this)|^answer)` +
		`(?: is| of| as)?(?: an?)?[\s:=]*` + digit + `(?:\.? *$|[.,;:] +\PN| +[-–—(] ?\PN| +(?:because|since|as)\b)`)
	// gradeFirst is as in "2", "2 - it names the year" and "2. It names the year."
	gradeFirst = regexp.MustCompile(`^[\s\[(]*` + digit + `[\])]?(?:[.:]? *(?:\n|$)|[.:,;] +\PN| +[-–—(] ?\PN)`)
	// gradeLast is a line of its own after the reasons.
	gradeLast = regexp.MustCompile(`\n *` + digit + `\.?\s*$`)

	// numbered matches a list, whose first number is no grade. A judge may also recite the scale so.
	numbered = regexp.MustCompile(`(?s)^\s*[01][.):] .*\n\s*[12][.):] `)
)

// gradeIn returns the grade in a reply. That is Ungraded for a reply that gives none, or several.
func gradeIn(text, field string) int {
	if value, isJSON := jsonIn(text, true); isJSON {
		text, _ = fieldOf(value, field, gradeKeys)
	}
	text = decoration.Replace(strings.ToLower(text))
	matches := gradeLabelled.FindAllStringSubmatch(text, -1)
	matches = append(matches, gradeLast.FindAllStringSubmatch(text, -1)...)
	if !numbered.MatchString(text) {
		matches = append(matches, gradeFirst.FindAllStringSubmatch(text, -1)...)
	}
	grade := schemas.Ungraded
	for _, match := range matches {
		said := int(match[1][0] - '0')
		if grade != schemas.Ungraded && grade != said {
			return schemas.Ungraded
		}
		grade = said
	}
	return grade
}
