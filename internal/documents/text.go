package documents

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"reask/internal/documents/listing"
)

// lineEnds also takes a form feed, which ends a page of a text, for the end of a paragraph.
var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\f", "\n\n")

// terminalCode matches the colours and the padding that a program's output may have.
var terminalCode = regexp.MustCompile(`\x00|\x1b\[[0-9;]*m`)

// decode gives a file's text with Unix line ends. It is UTF-8, unless a byte order mark or a page's charset says more.
func decode(content []byte, format listing.Format) (string, error) {
	declared := encoding.Nop
	if format == listing.HTML && !utf8.Valid(content) {
		declared, _, _ = charset.DetermineEncoding(content, "")
	}
	decoded, _, err := transform.Bytes(utf.BOMOverride(declared.NewDecoder()), content)
	text := string(decoded)
	isBinary := strings.Count(text, "\x00") > 1+len(text)/100 // as UTF-16 without its mark is
	if err != nil || !utf8.ValidString(text) || isBinary {
		return "", NotUTF8
	}
	if strings.ContainsAny(text, "\x00\x1b") {
		text = terminalCode.ReplaceAllString(text, "")
	}
	return lineEnds.Replace(text), nil
}

var underline = regexp.MustCompile(`^(={3,}|-{3,}|~{3,})$`)

// readText takes empty lines for the ends of paragraphs, and a paragraph's underlined first line for a heading.
func readText(text string) (read outline, err error) {
	var lines []string
	end := func(level int) {
		if len(lines) > 0 {
			read.blocks = append(read.blocks, block{level: level, text: joinLines(lines)})
		}
		lines = lines[:0]
	}
	for line := range strings.Lines(text) {
		switch line = squeeze(line); {
		case len(read.blocks) > mostBlocks:
			return outline{}, TooLong
		case line == "":
			end(0)
		case !underline.MatchString(line):
			lines = append(lines, line)
		case len(lines) == 1:
			end(1 + strings.IndexByte("=-~", line[0]))
		default:
			end(0)
		}
	}
	end(0)
	return read, nil
}

// beginning gives at most so many bytes of a text. It ends after white space if it can, and else after a character.
func beginning(text string, most int) string {
	if len(text) <= most {
		return text
	}
	if space := strings.LastIndexAny(text[:most], " \n"); space >= 0 {
		return text[:space+1]
	}
	for most > 1 && !utf8.RuneStart(text[most]) {
		most--
	}
	return text[:most]
}

// isUnspaced reports whether a character is of a script whose lines may break within a word, as it has no spaces.
func isUnspaced(r rune) bool {
	const prolongedSound = 'ー' // which Unicode gives to no script
	return r >= 0x3000 && (r == prolongedSound || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana))
}

// breaksWord reports whether a line break between two texts lies within such a script.
func breaksWord(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	first, _ := utf8.DecodeRuneInString(after)
	return isUnspaced(last) && isUnspaced(first)
}

// joinLines keeps the lines of a paragraph apart, since they may be a table's, unless that would break a word.
func joinLines(lines []string) string {
	var joined strings.Builder
	for i, line := range lines {
		if i > 0 && !breaksWord(lines[i-1], line) {
			joined.WriteByte('\n')
		}
		joined.WriteString(line)
	}
	return joined.String()
}

// squeeze trims a text, and makes each run of white space one space. It drops the characters that only guide a
// typesetter, which would otherwise divide a word.
func squeeze(text string) string {
	var squeezed strings.Builder
	squeezed.Grow(len(text))
	var last, gap rune // the gap is a line break if the white space since the last character has one
	for _, r := range text {
		switch {
		case unicode.IsSpace(r):
			if gap != '\n' {
				gap = r
			}
		case unicode.IsControl(r) || r == '\u00ad' || r == '\u200b' || r == '\ufeff':
		default:
			if gap != 0 && last != 0 && (gap != '\n' || !isUnspaced(last) || !isUnspaced(r)) {
				squeezed.WriteByte(' ')
			}
			squeezed.WriteRune(r)
			last, gap = r, 0
		}
	}
	return squeezed.String()
}
