package documents

import (
	"cmp"
	"context"
	"iter"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"
	"go.yaml.in/yaml/v3"
)

// partBytes is about how much Markdown is parsed at once. The parser cannot be interrupted, and some texts take it
// quadratic time, so a longer document is parsed in parts.
const partBytes = 32 << 10

var markdown = goldmark.New(
	goldmark.WithExtensions(extension.Table, extension.Strikethrough, extension.TaskList),
	goldmark.WithParserOptions(parser.WithAttribute()),
	goldmark.WithRendererOptions(html.WithUnsafe(), renderer.WithNodeRenderers(util.Prioritized(inlineTags{}, 0))),
)

// readMarkdown renders a document and reads the page, so that the HTML within it is read as any other is.
func readMarkdown(ctx context.Context, source string, isMDX bool) (outline, error) {
	title, source := cutFrontMatter(source)
	source = withoutExtensions(ctx, source, isMDX)
	labels := linkLabels(source)
	var rendered strings.Builder
	for part := range partsOf(source) {
		if err := ctx.Err(); err != nil {
			return outline{}, err
		}
		state := parser.WithContext(linking{parser.NewContext(), labels})
		if err := markdown.Convert([]byte(part), &rendered, state); err != nil {
			return outline{}, err
		}
		if rendered.Len() > mostRendered {
			return outline{}, TooLong
		}
	}
	read, err := readHTML(ctx, rendered.String())
	read.title = cmp.Or(title, read.title)
	return read, err
}

var (
	frontMatter = regexp.MustCompile(`^\s*(?:---|\+\+\+)[ \t]*\n` +
		`((?:(?:#.*)?\n)*(?:[\w"'-]+[ \t]*[:=]|\[)(?s:.*?)\n)??` +
		`(?:---|\+\+\+|\.\.\.)[ \t]*(?:\n|$)`)
	titleLine = regexp.MustCompile(`(?m)^title[ \t]*[:=][ \t]*(.*(?:\n[ \t]+.*)*)`)
)

// cutFrontMatter takes YAML or TOML off the top of a document. Of that, only the title is kept.
func cutFrontMatter(source string) (title, rest string) {
	match := frontMatter.FindStringSubmatch(source[:min(len(source), partBytes)])
	if match == nil {
		return "", source
	}
	// The two spell a string alike. A title with a bare colon is no YAML, and yet is common.
	if line := titleLine.FindStringSubmatch(match[1]); line != nil && yaml.Unmarshal([]byte(line[1]), &title) != nil {
		title = line[1]
	}
	return title, source[len(match[0]):]
}

// fence is the line that opened the block of code in which a line lies. It is empty outside of code.
type fence string

// after gives the fence once a line has been read.
func (f fence) after(line string) fence {
	line = strings.TrimSpace(line)
	if f == "" {
		line = strings.TrimLeft(line, "-*0123456789. ") // code may begin a list's item
	}
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return f
	}
	rest := strings.TrimLeft(line, line[:1])
	switch {
	case f == "" && !strings.Contains(rest, "`"):
		return fence(line[:len(line)-len(rest)])
	case f != "" && rest == "" && strings.HasPrefix(line, string(f)):
		return ""
	}
	return f
}

// partsOf divides Markdown at an empty line outside of code, or else at any line, or else at any space or character.
func partsOf(source string) iter.Seq[string] {
	return func(yield func(string) bool) {
		var in fence
		var part strings.Builder
		for source != "" {
			line := firstLine(source)
			source = source[len(line):]
			part.WriteString(line)
			in = in.after(line)
			isGoodEnd := part.Len() >= partBytes && in == "" && strings.TrimSpace(line) == ""
			if !isGoodEnd && part.Len() < 2*partBytes && source != "" {
				continue
			}
			if !yield(part.String()) {
				return
			}
			part.Reset()
			part.WriteString(string(in) + "\n")
		}
	}
}

// firstLine gives a text's first line with its end, or the beginning of a line that is longer than a part.
func firstLine(text string) string {
	start := beginning(text, partBytes)
	if end := strings.IndexByte(start, '\n'); end >= 0 {
		return start[:end+1]
	}
	return start
}

var linkDefinition = regexp.MustCompile(`^ {0,3}\[([^\]^][^\]]*)\]:`)

func linkLabels(source string) map[string]bool {
	labels := map[string]bool{}
	for line := range strings.Lines(source) {
		if match := linkDefinition.FindStringSubmatch(line); match != nil {
			labels[util.ToLinkReference([]byte(match[1]))] = true
		}
	}
	return labels
}

// linking lets a part use the links that other parts define.
type linking struct {
	parser.Context
	labels map[string]bool
}

// Reference implements parser.Context. No passage has a link's address, so any will do.
func (l linking) Reference(label string) (parser.Reference, bool) {
	return parser.NewReference([]byte(label), []byte("#"), nil), l.labels[label]
}

// inlineTags renders a tag within a paragraph as nothing, or a line break as a space. A <title> or a <script> that
// the prose only mentions would otherwise swallow the rest of the document.
type inlineTags struct{}

// RegisterFuncs implements renderer.NodeRenderer.
func (inlineTags) RegisterFuncs(registry renderer.NodeRendererFuncRegisterer) {
	render := func(out util.BufWriter, source []byte, node ast.Node, _ bool) (_ ast.WalkStatus, err error) {
		if tag := strings.ToLower(string(node.(*ast.RawHTML).Segments.Value(source))); strings.HasPrefix(tag, "<br") {
			err = out.WriteByte(' ')
		}
		return ast.WalkSkipChildren, err
	}
	registry.Register(ast.KindRawHTML, render)
}
