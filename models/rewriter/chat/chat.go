// Package chat writes a conversation as the prompt that a chat model was trained on,
// by the Jinja template that comes with the model's tokenizer.
//
// Where a template trims a text, Python also takes the control characters U+001C to U+001F for white space. We do not.
package chat

import (
	"fmt"
	"strings"

	"github.com/ardanlabs/jinja"

	"reask/models/nn/tokenizer"
	"reask/schemas"
)

// Template is safe for concurrent use. It sees only the messages and the names of the
// special tokens: the library has no way to read a file or the environment.
type Template struct {
	path      string
	compiled  *jinja.Template
	tokenizer *tokenizer.Tokenizer
	specials  map[string]string // by role
}

// Load reads the chat template of a model folder, whose tokenizer t is.
func Load(dir string, t *tokenizer.Tokenizer) (*Template, error) {
	source, path, err := read(dir)
	if err != nil {
		return nil, err
	}
	compiled, err := guarded(func() (*jinja.Template, error) { return jinja.Compile(controlWhitespace(source)) })
	if err != nil {
		return nil, fmt.Errorf("the chat template in %s cannot be read (%w): correct it, or use another model",
			path, err)
	}
	return &Template{path: path, compiled: compiled, tokenizer: t, specials: t.Named()}, nil
}

// Text is the prompt after which the model writes the next message, without thinking aloud first.
func (t *Template) Text(messages []schemas.Message) (string, error) {
	list := make([]jinja.Value, len(messages))
	for i, message := range messages {
		fields := jinja.NewDict() // unlike a map, it keeps its order
		fields.AsDict().Set("role", jinja.NewString(message.Role))
		fields.AsDict().Set("content", jinja.NewString(message.Content))
		list[i] = fields
	}
	variables := map[string]jinja.Value{
		"messages":              jinja.NewList(list),
		"add_generation_prompt": jinja.NewBool(true),
		"enable_thinking":       jinja.NewBool(false),
		"tools":                 jinja.None(),
		"documents":             jinja.None(),
		"strftime_now":          jinja.NewCallable("strftime_now", formatFixedDay),
	}
	for role, token := range t.specials {
		variables[role] = jinja.NewString(token)
	}
	text, err := guarded(func() (string, error) { return t.compiled.RenderValues(variables) })
	if err != nil {
		return "", fmt.Errorf("the chat template in %s does not take these messages: %w", t.path, err)
	}
	return text, nil
}

// IDs is Text in tokens. Only the template can write a special token: one that a message spells stays text.
func (t *Template) IDs(messages []schemas.Message) ([]int, error) {
	d := disguise{tokenizer: t.tokenizer, messages: messages}
	text, err := t.Text(d.hideAll())
	if err != nil {
		return nil, err
	}
	return t.tokenizer.PromptIDs(text, d.reveal), nil
}

// fixedDay stands for today, so that a prompt does not change overnight. It is Llama 3's own default.
var fixedDay = strings.NewReplacer(
	"%Y", "2024", "%y", "24", "%m", "07", "%-m", "7", "%B", "July", "%b", "Jul", "%d", "26", "%-d", "26", "%e", "26",
	"%A", "Friday", "%a", "Fri", "%F", "2024-07-26", "%H", "00", "%I", "12", "%p", "AM", "%M", "00", "%S", "00",
	"%%", "%",
)

func formatFixedDay(args []jinja.Value, _ map[string]jinja.Value) (jinja.Value, error) {
	if len(args) != 1 || !args[0].IsString() {
		return jinja.Undefined(), fmt.Errorf("strftime_now takes one format, not %v", args)
	}
	return jinja.NewString(fixedDay.Replace(args[0].AsString())), nil
}

// guarded makes an error of a panic, which the library answers some faulty templates with.
func guarded[T any](call func() (T, error)) (result T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return call()
}
