package records

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// JSONInCell gives the list or the object that a text spells, in JSON or as Python and NumPy print it.
// pandas writes such cells to CSV. The result is nil for any other text.
func JSONInCell(text string) json.RawMessage {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "{") {
		return nil
	}
	if value := []byte(text); json.Valid(value) {
		return value
	}
	if value := pythonToJSON(text); json.Valid(value) {
		return value
	}
	return nil
}

// pythonWords has the JSON for what Python and NumPy print outside quotes.
var pythonWords = [][2]string{
	{"None", "null"}, {"nan", "null"}, {"True", "true"}, {"False", "false"},
	{"array(", ""}, {"dtype=object)", ""},
}

// pythonToJSON translates word by word, and leaves it to the caller to check the result.
// It sets the commas itself, because NumPy prints none between the items of an array.
func pythonToJSON(text string) []byte {
	var out []byte
	afterValue := false
	for text != "" {
		token, length := pythonToken(text)
		if length == 0 {
			return nil
		}
		text = text[length:]
		if token == "" {
			continue
		}
		if afterValue && token != "]" && token != "}" && token != ":" {
			out = append(out, ',')
		}
		out = append(out, token...)
		afterValue = token != "[" && token != "{" && token != ":"
	}
	return out
}

// pythonToken gives the JSON for the start of a text, and how many bytes that start has. The length is 0 at a fault.
func pythonToken(text string) (token string, length int) {
	switch text[0] {
	case ' ', '\t', '\r', '\n', ',':
		return "", 1
	case '[', ']', '{', '}', ':':
		return text[:1], 1
	case '\'', '"':
		return pythonString(text)
	}
	for _, word := range pythonWords {
		if strings.HasPrefix(text, word[0]) {
			return word[1], len(word[0])
		}
	}
	length = len(text) - len(strings.TrimLeft(text, "0123456789+-.eE"))
	return text[:length], length
}

func pythonString(text string) (token string, length int) {
	quote := text[0]
	for end := 1; end < len(text); end++ {
		switch text[end] {
		case '\\':
			end++
		case quote:
			encoded, _ := json.Marshal(unescape(text[1:end], quote)) // any string can be encoded
			return string(encoded), end + 1
		}
	}
	return "", 0
}

var (
	listText = regexp.MustCompile(`(?s)^(?:\[(.*)\]|c\((.*)\))$`)
	listItem = regexp.MustCompile(`(?s)^(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|None|null|nan|NA)[\s,]*`)
)

// ParseList reads a list of texts as JSON, Python, NumPy or R prints it.
func ParseList(text string) (list []string, isList bool) {
	parts := listText.FindStringSubmatch(text)
	if parts == nil {
		return nil, false
	}
	if json.Unmarshal([]byte(text), &list) == nil && !slices.Contains(list, "") {
		return list, true
	}
	list = []string{}
	for rest := strings.TrimSpace(parts[1] + parts[2]); rest != ""; {
		item := listItem.FindStringSubmatch(rest)
		if item == nil {
			return nil, false
		}
		if rest[0] == '\'' || rest[0] == '"' {
			list = append(list, unescape(item[1]+item[2], rest[0]))
		}
		rest = rest[len(item[0]):]
	}
	return list, true
}

// unescape resolves the escapes of a quoted text. It keeps a backslash that starts no escape, as Python does.
func unescape(text string, quote byte) string {
	var out strings.Builder
	for text != "" {
		r, _, rest, err := strconv.UnquoteChar(text, quote)
		if err != nil {
			r, rest = rune(text[0]), text[1:]
		}
		out.WriteRune(r)
		text = rest
	}
	return out.String()
}
