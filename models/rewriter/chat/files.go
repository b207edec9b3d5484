package chat

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"reask/internal/modelfiles"
	"reask/internal/store"
)

var errNoTemplate = errors.New("no chat template: use a model that was tuned for chat, often named Instruct")

// Has reports whether a model folder has a chat template. One that cannot be read counts, so that Load says why.
func Has(dir string) bool {
	_, _, err := read(dir)
	return !errors.Is(err, errNoTemplate)
}

// read prefers the template's own file to the tokenizer's settings, as transformers does.
func read(dir string) (source, path string, err error) {
	path = filepath.Join(dir, modelfiles.ChatTemplate)
	content, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return string(content), path, err
	}

	path = filepath.Join(dir, modelfiles.TokenizerConfig)
	var settings struct {
		Template defaultTemplate `json:"chat_template"`
	}
	if err := store.ReadOptionalJSON(path, &settings); err != nil {
		return "", "", fmt.Errorf("%w: correct it, or download the model again", err)
	}
	if settings.Template == "" {
		return "", "", fmt.Errorf("%s has %w", dir, errNoTemplate)
	}
	return string(settings.Template), path, nil
}

// defaultTemplate is stored as a text, or in a list of named templates.
type defaultTemplate string

// UnmarshalJSON takes both forms.
func (d *defaultTemplate) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(d))
	}
	var list []struct{ Name, Template string }
	if err := json.Unmarshal(data, &list); err != nil {
		return err
	}
	for _, named := range list {
		if named.Name == "default" {
			*d = defaultTemplate(named.Template)
			return nil
		}
	}
	return errors.New(`none of its chat templates is named "default"`)
}
