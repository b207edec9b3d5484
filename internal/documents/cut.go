package documents

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/sentences"

	"reask/schemas"
)

// Sizes are in tokens, as estimate gives them. An embedder such as all-MiniLM-L6-v2 reads 256 real ones.
const (
	passageTokens = 220 // with its title
	headingTokens = 40  // a longer heading is a paragraph in large type
	titleTokens   = 2*headingTokens + 1
)

const titleSeparator = " > "

// cut gives a passage for each section of a document, and several for a long one.
func cut(ctx context.Context, name string, document outline) (passages []schemas.Passage, err error) {
	for section := range sectionsOf(document) {
		for text := range pack(section.blocks, passageTokens-estimate(section.title)) {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			if len(passages) == mostPassages {
				return nil, TooLong
			}
			id := name + "#" + strconv.Itoa(len(passages)+1)
			passages = append(passages, schemas.Passage{ID: id, Title: section.title, Text: text})
		}
	}
	return passages, nil
}

// section is the blocks between two headings.
type section struct {
	title  string
	blocks []block
}

func (b block) isHeading() bool { return b.level > 0 && estimate(b.text) <= headingTokens }

func sectionsOf(document outline) iter.Seq[section] {
	return func(yield func(section) bool) {
		title, blocks := titleOf(document), document.blocks
		var above []block // the headings that the section lies under
		for start := 0; start < len(blocks); {
			heading := blocks[start]
			if heading.isHeading() {
				above = slices.DeleteFunc(above, func(b block) bool { return b.level >= heading.level })
				above = append(above, heading)
				start++
			}
			end := start
			for end < len(blocks) && !blocks[end].isHeading() {
				end++
			}
			body := blocks[start:end]
			hasSubsection := end < len(blocks) && blocks[end].level > heading.level
			if len(body) == 0 && !hasSubsection {
				body = []block{heading} // no other passage would have its words
			}
			if len(body) > 0 && !yield(section{pathOf(title, above), body}) {
				return
			}
			start = end
		}
	}
}

// titleOf prefers a first heading of the top level to metadata that only adds to it, as a site's name does.
func titleOf(document outline) string {
	title := squeeze(document.title)
	if first := slices.IndexFunc(document.blocks, block.isHeading); first >= 0 {
		heading := document.blocks[first]
		if heading.level == 1 && (title == "" || strings.HasPrefix(title, heading.text)) {
			return heading.text
		}
	}
	for start := range pack([]block{{text: title}}, headingTokens) {
		return start
	}
	return ""
}

// pathOf joins a document's title and a section's headings. If they are too long, those in the middle give way.
func pathOf(title string, above []block) string {
	var path []string
	if title != "" {
		path = append(path, title)
	}
	for _, heading := range above {
		if !slices.Contains(path, heading.text) {
			path = append(path, heading.text)
		}
	}
	for len(path) > 2 && estimate(strings.Join(path, titleSeparator)) > titleTokens {
		path = slices.Delete(path, 1, 2)
	}
	return strings.Join(path, titleSeparator)
}

// pack fills texts of at most so many tokens with the blocks. It aims at texts of equal size.
func pack(blocks []block, most int) iter.Seq[string] {
	left := 0
	for _, b := range blocks {
		left += estimate(b.text)
	}
	aim := left / max(1, (left+most-1)/most)

	return func(yield func(string) bool) {
		var text strings.Builder
		tokens := 0
		end := func() bool {
			trimmed := strings.TrimSpace(text.String())
			text.Reset()
			tokens = 0
			return trimmed == "" || yield(trimmed)
		}
		for piece := range piecesOf(blocks, most) {
			isFull := tokens+piece.tokens > most || tokens >= aim && tokens+left > most
			if isFull && !end() {
				return
			}
			text.WriteString(piece.text)
			tokens += piece.tokens
			left -= piece.tokens
		}
		end()
	}
}

// boundary is a kind of place at which a text can be divided. Each is a worse place than the one before it.
type boundary int

const (
	atSentences boundary = iota
	atLines
	atWords
	atCharacters
)

// piece is a stretch of a text, with the white space that follows it.
type piece struct {
	text   string
	tokens int
}

// piecesOf gives the blocks in pieces that each fit a passage, with a line break after each block.
func piecesOf(blocks []block, most int) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		for _, b := range blocks {
			from := atSentences
			if b.isCode {
				from = atLines
			}
			if !divide(yield, b.text+"\n", most, from) {
				return
			}
		}
	}
}

// divide yields a text whole if it fits, and otherwise its pieces at the best boundaries that make them fit.
func divide(yield func(piece) bool, text string, most int, at boundary) bool {
	if tokens := estimate(text); tokens <= most || at > atCharacters {
		return yield(piece{text, tokens})
	}
	for part := range at.split(text) {
		if !divide(yield, part, most, at+1) {
			return false
		}
	}
	return true
}

func (at boundary) split(text string) iter.Seq[string] {
	switch at {
	case atSentences:
		return sentencesOf(text)
	case atLines:
		return strings.Lines(text)
	case atWords:
		return strings.SplitAfterSeq(text, " ")
	}
	return charactersOf(text)
}

// longestSentence is in bytes. It is more than a passage can hold.
const longestSentence = 2 << 10

// sentencesOf follows Unicode's rules, which know the full stops of every script. A line break ends no sentence.
func sentencesOf(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		unbroken := strings.ReplaceAll(text, "\n", " ")
		for start := 0; start < len(text); {
			window := beginning(unbroken[start:], longestSentence) // the rules may look ahead to a text's end
			found := sentences.FromString(window)
			found.Next()
			end := start + found.End()
			if !yield(text[start:end]) {
				return
			}
			start = end
		}
	}
}

// charactersOf gives a few characters at a time, and keeps accents and vowel signs with their letters.
func charactersOf(text string) iter.Seq[string] {
	const fewest, most = 8, 16
	return func(yield func(string) bool) {
		start, count := 0, 0
		for i, r := range text {
			if count >= most || count >= fewest && !unicode.IsMark(r) {
				if !yield(text[start:i]) {
					return
				}
				start, count = i, 0
			}
			count++
		}
		yield(text[start:])
	}
}

// estimate guesses how many tokens WordPiece makes of a text, so that passages depend on no model. A word has one
// token, and one more for each seven further letters, three further digits or two letters outside ASCII.
// Each sign, and each character of Chinese, Japanese or Korean, is a token.
func estimate(text string) (tokens int) {
	const full = 42 // a token, in units of which each of those is a whole number
	room := 0
	for _, r := range text {
		var size int
		switch {
		case 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z':
			size = full / 7
		case '0' <= r && r <= '9':
			size = full / 3
		case unicode.IsSpace(r):
			room = 0
			continue
		case r >= utf8.RuneSelf && r < '\u2e80' && (unicode.IsLetter(r) || unicode.IsMark(r)):
			size = full / 2
		default:
			tokens++
			room = 0
			continue
		}
		if room < size {
			tokens++
			room = full
		}
		room -= size
	}
	return tokens
}
