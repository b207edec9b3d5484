package bytelevel

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// The regular expressions with which Qwen and Llama 3 find words.
const (
	QwenPattern  = beforeDigits + `\p{N}` + afterDigits
	LlamaPattern = beforeDigits + `\p{N}{1,3}` + afterDigits

	beforeDigits = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|`
	afterDigits  = `| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
)

// QwenWordLength is WordLength for QwenPattern.
func QwenWordLength(text string) int { return chatWordLength(text, 1) }

// LlamaWordLength is WordLength for LlamaPattern.
func LlamaWordLength(text string) int { return chatWordLength(text, 3) }

// chatWordLength takes the first of these that fits:
//
//   - an English contraction, in any case;
//   - a run of letters, with one character before it that is no number or line break;
//   - up to maxDigits numbers;
//   - a run of symbols, with one space before it and the line breaks after it;
//   - a run of white space up to its last line break, or else as in WordLength.
func chatWordLength(text string, maxDigits int) int {
	const lineBreaks = "\r\n"
	if text[0] == '\'' {
		for _, contraction := range contractions {
			if end := prefixLength(text, len(contraction)); strings.EqualFold(text[:end], contraction) {
				return end
			}
		}
	}
	first, size := classify(text)
	if first == number {
		digits := text[:prefixLength(text, maxDigits)]
		return runEnd(digits, 0, number)
	}
	if end := runEnd(text, size, letter); first == letter || end > size && text[0] != '\r' && text[0] != '\n' {
		return end
	}
	if end := runEnd(text, size, symbol); first == symbol || end > size && text[0] == ' ' {
		return len(text) - len(strings.TrimLeft(text[end:], lineBreaks))
	}
	end := runEnd(text, size, space)
	if last := strings.LastIndexAny(text[:end], lineBreaks); last >= 0 {
		return last + 1
	}
	if end == size || end == len(text) {
		return end
	}
	_, last := utf8.DecodeLastRuneInString(text[:end])
	return end - last
}

// runEnd finds the first character from the byte at on that is of another class.
func runEnd(text string, at int, run class) int {
	for at < len(text) {
		next, size := classify(text[at:])
		if next != run {
			break
		}
		at += size
	}
	return at
}

// prefixLength measures so many characters, or all if there are fewer.
func prefixLength(text string, characters int) int {
	for at := range text {
		if characters == 0 {
			return at
		}
		characters--
	}
	return len(text)
}

// DigitWordLength is WordLength where each digit was cut out first, as in SmolLM2.
// White space before a digit then ends a text, and stays whole.
func DigitWordLength(text string) int {
	first, size := classify(text)
	if first == number {
		return size
	}
	if first == space {
		end := runEnd(text, size, space)
		if next, _ := utf8.DecodeRuneInString(text[end:]); unicode.IsNumber(next) {
			return end
		}
	}
	return WordLength(text)
}
