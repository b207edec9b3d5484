package chat

import (
	"regexp"
	"strings"
	"unicode"
)

// A tag's end may be spelled in a string inside it.
const insideTag = `(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^"'])*?`

var (
	tags     = regexp.MustCompile(`(?s)\{#.*?#\}|\{%` + insideTag + `%\}|\{\{` + insideTag + `\}\}`)
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	escapes  = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

// controlWhitespace trims the text between tags as Jinja does with trim_blocks and lstrip_blocks, and writes what
// is left as string expressions. The library would trim even text that another tag stands in front of.
func controlWhitespace(source string) string {
	source = strings.TrimSuffix(lineEnds.Replace(source), "\n")
	var result strings.Builder
	before, done := "", 0
	for _, place := range tags.FindAllStringIndex(source, -1) {
		tag := source[place[0]:place[1]]
		result.WriteString(quoted(trimmed(before, source[done:place[0]], tag)))
		inside := strings.TrimSuffix(strings.TrimPrefix(tag[2:len(tag)-2], "+"), "+")
		result.WriteString(tag[:2] + inside + tag[len(tag)-2:])
		before, done = tag, place[1]
	}
	return result.String() + quoted(trimmed(before, source[done:], ""))
}

// trimmed takes a text with the tags around it, which are empty at the ends of a template.
func trimmed(before, text, after string) string {
	isBlock := func(tag string) bool { return tag != "" && tag[1] != '{' }
	line := text[strings.LastIndexByte(text, '\n')+1:]
	startsLine := before == "" || len(line) < len(text)
	switch {
	case after != "" && after[2] == '-':
		text = strings.TrimRightFunc(text, unicode.IsSpace)
	case isBlock(after) && after[2] != '+' && startsLine && strings.TrimSpace(line) == "":
		text = strings.TrimSuffix(text, line)
	}
	switch {
	case before != "" && before[len(before)-3] == '-':
		return strings.TrimLeftFunc(text, unicode.IsSpace)
	case isBlock(before) && before[len(before)-3] != '+':
		return strings.TrimPrefix(text, "\n")
	}
	return text
}

// quoted leaves a tag that is never closed to the library, which refuses it.
func quoted(text string) string {
	if text == "" || strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#") {
		return text
	}
	return `{{ "` + escapes.Replace(text) + `" }}`
}
