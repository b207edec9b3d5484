package records

import (
	"errors"
	"strings"
	"unicode"
)

const labelPrefix = "__label__"

// eachInFastText reads a file that has a text on each line, after its label.
func eachInFastText(text *cursor, visit Visitor) error {
	return text.eachLine(func(line []byte) error {
		whole := strings.TrimSpace(string(line))
		if whole == "" {
			return nil
		}
		rest := strings.TrimLeftFunc(whole, func(r rune) bool { return !unicode.IsSpace(r) })
		label, labelled := strings.CutPrefix(strings.TrimSuffix(whole, rest), labelPrefix)
		rest = strings.TrimSpace(rest)
		if !labelled || strings.HasPrefix(rest, labelPrefix) {
			return errors.New("a line needs one label, and then its text, as in: __label__1 a dull book")
		}
		return visit.value(map[string]string{"label": label, "text": rest}, true)
	})
}
