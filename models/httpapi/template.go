package httpapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"reask/models/rewriter/prompt"
	"reask/schemas"
)

// Template is a JSON object whose texts may have placeholders. It is filled as a structure and then encoded,
// so nothing that a user has said can add a field, or be taken for a placeholder.
type Template map[string]any

// UnmarshalJSON keeps every digit of a number, which may be an id, on the template's way to a worker.
func (t *Template) UnmarshalJSON(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode((*map[string]any)(t))
}

var placeholder = regexp.MustCompile(`\{\w+\}`)

// values has what each placeholder stands for: a text, a number, or a list of messages.
type values map[string]any

// conversationOf has the placeholders that searches and rewriters share.
func conversationOf(q schemas.Query) values {
	earlier := prompt.Conversation(q.History)
	asked := schemas.Message{Role: schemas.UserRole, Content: q.Question}
	return values{
		"{history}":    earlier,
		"{messages}":   append(slices.Clone(earlier), asked),
		"{transcript}": transcript(q.History),
		"{title}":      q.Title,
		"{section}":    q.Section,
	}
}

// transcript pastes earlier turns into one text, with the role before each message.
func transcript(history []schemas.Exchange) string {
	var lines []string
	for _, message := range prompt.Conversation(history) {
		lines = append(lines, message.Role+": "+message.Content)
	}
	return strings.Join(lines, "\n")
}

// fill copies a part of a template. A placeholder that is a whole value keeps its type, and any other is pasted in.
func (v values) fill(node any) any {
	switch node := node.(type) {
	case Template:
		return v.fill(map[string]any(node))
	case schemas.Body: // YAML gives an inner mapping the type of the outer one
		return v.fill(map[string]any(node))
	case map[string]any:
		filled := make(map[string]any, len(node))
		for key, inner := range node {
			filled[key] = v.fill(inner)
		}
		return filled
	case []any:
		filled := make([]any, len(node))
		for i, inner := range node {
			filled[i] = v.fill(inner)
		}
		return filled
	case string:
		if value, whole := v[node]; whole {
			return value
		}
		return placeholder.ReplaceAllStringFunc(node, v.text)
	}
	return node
}

// text is a placeholder's value within a longer text. A name that is no placeholder stays, as the braces of GraphQL do.
func (v values) text(name string) string {
	if value, known := v[name]; known {
		return textOf(value)
	}
	return name
}

// textOf gives a text as it is, and any other value as JSON.
func textOf(value any) string {
	if text, is := value.(string); is {
		return text
	}
	encoded, _ := json.Marshal(value) // checkTemplates has encoded the template
	return string(encoded)
}

// parameters fills a template of a URL's parameters. A list in the template repeats its parameter.
func (v values) parameters(t Template) url.Values {
	parameters := url.Values{}
	for name, node := range t {
		items, isList := node.([]any)
		if !isList {
			items = []any{node}
		}
		for _, item := range items {
			parameters.Add(name, textOf(v.fill(item)))
		}
	}
	return parameters
}

// encodedTemplates gives both templates as JSON, in which a placeholder is spelled as it is in the settings.
func (a API) encodedTemplates() (string, error) {
	encoded, err := json.Marshal([]Template{a.Request, a.Params})
	return string(encoded), err
}

// Sends reports whether a template has a placeholder.
func (a API) Sends(name string) bool {
	encoded, _ := a.encodedTemplates() // checkTemplates reports a template that is no JSON
	return strings.Contains(encoded, name)
}

// wholePlaceholder finds a value that is only a placeholder, in encoded templates.
var wholePlaceholder = regexp.MustCompile(`[:,\[]"(\{\w+\})"`)

// checkTemplates refuses a misspelled placeholder, and templates that would send the same for every question.
func (a API) checkTemplates(known values, needed []string) error {
	encoded, err := a.encodedTemplates()
	if err != nil {
		return fmt.Errorf("request and params must be plain JSON, with texts as their keys: %w", err)
	}
	for name := range known {
		if strings.Contains(encoded, fmt.Sprintf(`:{%q:null}`, strings.Trim(name, "{}"))) {
			return fmt.Errorf(`YAML reads %s as a mapping: put it in quotes, as "%[1]s"`, name)
		}
	}
	for _, match := range wholePlaceholder.FindAllStringSubmatch(encoded, -1) {
		if _, is := known[match[1]]; !is {
			return fmt.Errorf("the request has %s: it takes %s", match[1],
				english.WordSeries(slices.Sorted(maps.Keys(known)), "and"))
		}
	}
	if a.hasTemplate() && !slices.ContainsFunc(needed, a.Sends) {
		return fmt.Errorf("neither request nor params has %s: add it, in quotes", english.WordSeries(needed, "or"))
	}
	return nil
}
