package documents

import (
	"context"
	"regexp"
	"strings"

	"golang.org/x/net/html/atom"
)

// This file removes what sites add to Markdown: MDX's JavaScript and tags, and the marks of admonitions.
// Go has no parser of MDX, so it goes by brackets and quotes. Whatever it cannot match stays as text.

// longestScript bounds the search for the end of a tag, an expression or a statement, in bytes.
const longestScript = 64 << 10

// longestLiteral likewise bounds a string, a comment or a span of code.
const longestLiteral = 4 << 10

var (
	importLine = regexp.MustCompile(`^import\s+(.+\sfrom\s+)?['"][^'"\s]+['"];?\s*$`) // in .md files too
	statement  = regexp.MustCompile(`^(?:import\s+(?:[{*'"]|type\s|\w+\s*,|\w+\s+from\s)|` +
		`export\s+(?:[{*]|(?:const|let|var|function|class|default|async)\b))`)
	admonition = regexp.MustCompile(`^\s*(?::{3,}|(?:!!!|\?\?\?\+?) )\s*[\w-]*\s*[\["]?(.*?)[\]"]?(?:\{.*\})?\s*$`)
	// An image within the file may take megabytes.
	inlineData = regexp.MustCompile(`data:[\w/+.-]+;base64,[A-Za-z0-9+/=]+`)
	tagStart   = regexp.MustCompile(`^</?(?:>|([A-Za-z][\w.-]*)[\s/>])`)
)

// withoutExtensions gives plain Markdown. It leaves code as it is.
func withoutExtensions(ctx context.Context, source string, isMDX bool) string {
	if strings.Contains(source, ";base64,") {
		source = inlineData.ReplaceAllString(source, "data:")
	}
	s := stripper{ctx: ctx, rest: source + "\n\n", patience: 8*len(source) + 8*longestScript}
	var in fence
	margin := "" // of the fence
	for s.rest != "" {
		line := s.rest[:strings.IndexByte(s.rest, '\n')+1] // the text ends in one
		before := in
		in = in.after(line)
		if isMDX && before == "" { // MDX has no indented code, and indents what lies in a component
			margin = line[:len(line)-len(strings.TrimLeft(line, " \t"))]
		}
		switch {
		case before != "" || in != "":
			s.replace(len(line), strings.TrimPrefix(line, margin))
		case admonition.MatchString(line):
			s.replace(len(line), "\n"+admonition.FindStringSubmatch(line)[1]+"\n\n")
		case isMDX && s.isAtParagraph() && statement.MatchString(line):
			s.replace(max(len(line), s.scriptEnd(endsStatement)), "\n")
		case importLine.MatchString(line):
			s.replace(len(line), "\n")
		case isMDX:
			s.replace(len(margin), "")
			s.stripLine()
		default:
			s.replace(len(line), line)
		}
	}
	return s.out.String()
}

// stripper copies a document without its scripts.
type stripper struct {
	ctx  context.Context
	rest string
	out  strings.Builder
	// patience is how many more bytes may be searched for an end that is not there. It keeps the time linear.
	patience int
}

func (s *stripper) replace(bytes int, with string) {
	s.rest = s.rest[bytes:]
	s.out.WriteString(with)
}

func (s *stripper) isAtParagraph() bool {
	done := s.out.String()
	return done == "" || done == "\n" || strings.HasSuffix(done, "\n\n")
}

func (s *stripper) keep(bytes int) { s.replace(bytes, s.rest[:bytes]) }

// stripLine copies a line without its tags and expressions, which may reach into later lines.
func (s *stripper) stripLine() {
	for {
		next := strings.IndexAny(s.rest, "\n\\`{<")
		if next < 0 {
			s.keep(len(s.rest))
			return
		}
		s.keep(next)
		switch s.rest[0] {
		case '\n':
			s.keep(1)
			return
		case '\\':
			s.keep(1 + len(escaped(s.rest[1:])))
		case '`':
			s.keep(s.codeEnd())
		case '{':
			s.stripExpression()
		case '<':
			s.stripTag()
		}
	}
}

// escaped gives the character that a backslash before a text escapes, if it is one that matters here.
func escaped(text string) string {
	if text != "" && strings.Contains("\\`{<", text[:1]) {
		return text[:1]
	}
	return ""
}

// codeEnd gives the length of the span of code that begins here, or else that of its backticks.
func (s *stripper) codeEnd() int {
	code := strings.TrimLeft(s.rest, "`")
	ticks := s.rest[:len(s.rest)-len(code)]
	line, _, _ := strings.Cut(code[:min(len(code), longestLiteral)], "\n")
	if end := strings.Index(line, ticks); end >= 0 {
		return end + 2*len(ticks)
	}
	return len(ticks)
}

func (s *stripper) stripExpression() {
	end := s.scriptEnd(func(script string) bool { return strings.HasSuffix(script, "}") })
	if end == 0 {
		s.keep(1)
		return
	}
	s.replace(end, " ")
}

// stripTag removes a component's tag, and keeps the text within the component. A tag of HTML only loses its attributes.
func (s *stripper) stripTag() {
	match := tagStart.FindStringSubmatch(s.rest[:min(len(s.rest), 100)])
	end := 0
	if match != nil {
		end = s.scriptEnd(func(script string) bool { return strings.HasSuffix(script, ">") })
	}
	switch {
	case end == 0:
		s.keep(1)
	case atom.Lookup([]byte(match[1])) == 0 || strings.HasSuffix(s.rest[:end], "/>"):
		s.replace(end, " ")
	case s.rest[1] == '/':
		s.replace(end, "</"+match[1]+">")
	default:
		s.replace(end, "<"+match[1]+">")
	}
}

// endsStatement follows MDX, in which an import or an export reaches to the next empty line.
func endsStatement(script string) bool { return strings.HasSuffix(script, "\n\n") }

// scriptEnd gives the length of the shortest script from here on whose brackets are closed and which isWhole accepts.
// It is 0 if there is none.
func (s *stripper) scriptEnd(isWhole func(script string) bool) int {
	text := s.rest[:max(0, min(len(s.rest), longestScript, s.patience))]
	depth := 0
	for i := 0; i < len(text) && s.ctx.Err() == nil; i++ {
		switch text[i] {
		case '{', '(', '[':
			depth++
		case '}', ')', ']':
			depth--
		case '"', '\'', '`', '/':
			i += literalEnd(text, i)
		}
		if depth <= 0 && isWhole(text[:i+1]) {
			return i + 1
		}
	}
	s.patience -= len(text)
	return 0
}

var literal = regexp.MustCompile(`^(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\\n]|\\.)*'|` + "`[^`]*`" + `|/\*(?s:.*?)\*/)`)

// literalEnd gives the distance to the last byte of the string or the comment that begins at a place, or else 0.
// An apostrophe after a letter is the prose of a component, and begins no string.
func literalEnd(text string, start int) int {
	if text[start] == '\'' && start > 0 && 'a' <= text[start-1] && text[start-1] <= 'z' {
		return 0
	}
	return max(0, len(literal.FindString(text[start:min(len(text), start+longestLiteral)]))-1)
}
