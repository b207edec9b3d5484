package tokenizer

import "strings"

// mark stands on both sides of a special token that is meant as one. It is
// white space, so a text whose white space has been normalised cannot hold it.
const mark = "\v"

// Mark singles out the special tokens that a trusted text, such as a prompt's template, spells.
func (t *Tokenizer) Mark(text string) string {
	var marked strings.Builder
	for text = strings.ReplaceAll(text, mark, " "); text != ""; {
		token, found := t.verbatim.longest(text)
		if !found {
			token, found = t.normalized.longest(text)
		}
		if found && token.Special {
			marked.WriteString(mark + token.Content + mark)
			text = text[len(token.Content):]
		} else {
			marked.WriteByte(text[0])
			text = text[1:]
		}
	}
	return marked.String()
}

// MarkedIDs is IDs, but gives the special tokens that Mark singled out their own ids.
func (t *Tokenizer) MarkedIDs(text string) (ids []int) {
	for i, part := range strings.Split(text, mark) {
		if i%2 == 0 {
			ids = append(ids, t.IDs(part)...)
		} else {
			ids = append(ids, t.specials[part])
		}
	}
	return ids
}

// Unmark gives the text as it is spelled.
func Unmark(text string) string { return strings.ReplaceAll(text, mark, "") }
