package documents

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// mostDepth bounds the cost of an end tag. Only unclosed tags lead so deep, so the outer ones are then forgotten.
const mostDepth = 256

// shortestProse is how many bytes outside of links make an element more than navigation, whatever else it has.
const shortestProse = 200

// page is one reading of HTML. It takes a stream of tokens and builds no tree, so that its memory is that of the
// text, and so that XHTML's <a/> and <script/> end where they begin.
type page struct {
	outline
	open    []element
	text    strings.Builder // of the block that is being read
	mark    string          // what goes before the next text: an item's dash, or the bar between two cells
	written count
	main    []block // those of the blocks that lie in the page's main part
}

// count is an amount of text, in bytes.
type count struct{ all, inLinks int }

// element is an open element, with what it inherits from those around it.
type element struct {
	name string
	tag  atom.Atom
	role role
	// blocks, main and written are the page's when the element began.
	blocks, main int
	written      count

	level   int // of the heading that it lies in
	skipped bool

	inMain, inArticle, inNote, inLink, inCode, inCell bool
}

// readHTML keeps what a reader of the page would call its content. If the page marks a main part, that is all.
func readHTML(ctx context.Context, source string) (outline, error) {
	p := page{open: []element{{}}}
	tokens := html.NewTokenizer(strings.NewReader(source))
	for tokens.Next() != html.ErrorToken {
		if err := ctx.Err(); err != nil {
			return outline{}, err
		}
		if len(p.blocks) > mostBlocks {
			return outline{}, TooLong
		}
		switch token := tokens.Token(); token.Type {
		case html.TextToken:
			p.write(token.Data)
		case html.StartTagToken:
			p.start(token)
		case html.SelfClosingTagToken:
			tokens.NextIsNotRawText()
			p.start(token)
			p.end(token.Data)
		case html.EndTagToken:
			p.end(token.Data)
		}
	}
	p.closeTo(1)
	p.endBlock()
	if len(p.main) > 0 {
		p.blocks = p.main
	}
	return p.outline, nil
}

func (p *page) top() element { return p.open[len(p.open)-1] }

func (p *page) write(text string) {
	in := p.top()
	if in.tag == atom.Title && p.title == "" && !p.open[len(p.open)-2].skipped {
		p.title = text
	}
	if in.skipped {
		return
	}
	size := len(strings.TrimSpace(text))
	if size > 0 {
		p.text.WriteString(p.mark)
		p.mark = ""
	}
	p.text.WriteString(text)
	p.written.all += size
	if in.inLink {
		p.written.inLinks += size
	}
}

func (p *page) start(token html.Token) {
	for slices.Contains(endedBy[p.top().tag], token.DataAtom) || p.top().tag == atom.P && isBlock[token.DataAtom] {
		p.closeTo(len(p.open) - 1)
	}
	parent := p.top()
	if !parent.skipped {
		p.separate(token.DataAtom)
	}
	if isVoid[token.DataAtom] {
		return
	}
	if len(p.open) > mostDepth {
		p.open = slices.Delete(p.open, 1, mostDepth/2)
	}
	e := parent
	e.name, e.tag, e.role = token.Data, token.DataAtom, roleOf(token, parent)
	e.blocks, e.main, e.written = len(p.blocks), len(p.main), p.written
	e.skipped = e.role == chrome || parent.skipped && e.role != mainPart
	e.inMain = e.inMain || e.role == mainPart
	e.inNote = e.inNote || e.role == note
	switch e.tag {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		e.level = int(e.name[1] - '0')
		e.inCell = false // the table only lays the page out
	case atom.Article, atom.Section:
		e.inArticle = true
	case atom.A:
		e.inLink = attribute(token, "href") != ""
	case atom.Pre:
		e.inCode = true
	case atom.Td, atom.Th:
		e.inCell = true
	}
	p.open = append(p.open, e)
	if e.tag == atom.Li && !e.skipped && !e.inCell {
		p.mark = "- "
	}
}

// separate keeps the text before a tag apart from the text after it. A table's row stays one block.
func (p *page) separate(tag atom.Atom) {
	in := p.top()
	switch {
	case tag == atom.Td || tag == atom.Th:
		if strings.TrimSpace(p.text.String()) != "" {
			p.mark = " | "
		}
	case !isBlock[tag] && tag != atom.Br:
	case in.inCode && tag != atom.Pre:
		p.text.WriteByte('\n')
	case tag == atom.Br || in.level > 0 && !isHeading[tag] || in.inCell && !isHeading[tag] && tag != atom.Tr:
		p.text.WriteByte(' ')
	default:
		p.endBlock()
	}
}

// end closes the innermost element of a name, and any that were left open within it.
func (p *page) end(name string) {
	for depth := len(p.open) - 1; depth > 0; depth-- {
		if e := p.open[depth]; e.name == name || isHeading[e.tag] && isHeading[atom.Lookup([]byte(name))] {
			p.closeTo(depth)
			return
		}
	}
}

func (p *page) closeTo(depth int) {
	for len(p.open) > depth {
		e := p.top()
		if !e.skipped && e.tag != atom.Td && e.tag != atom.Th {
			p.separate(e.tag)
		}
		if e.tag == atom.Li || e.tag == atom.Tr {
			p.mark = ""
		}
		links := p.written.inLinks - e.written.inLinks
		prose := p.written.all - e.written.all - links
		if e.role == suspect && prose < min(links, shortestProse) && (e.inMain || len(p.main) == e.main) {
			p.blocks, p.main, p.written = p.blocks[:e.blocks], p.main[:e.main], e.written
		}
		p.open = p.open[:len(p.open)-1]
	}
}

func (p *page) endBlock() {
	in := p.top()
	b := block{level: in.level, text: p.text.String(), isCode: in.inCode && !in.inCell}
	p.text.Reset()
	if in.inNote {
		b.level = 0 // the section goes on after the note
	}
	if b.isCode {
		b.text = strings.TrimRight(strings.TrimLeft(b.text, "\n"), " \t\n")
	} else {
		b.text = squeeze(b.text)
	}
	if strings.TrimSpace(b.text) == "" {
		return
	}
	p.blocks = append(p.blocks, b)
	if in.inMain {
		p.main = append(p.main, b)
	}
}
