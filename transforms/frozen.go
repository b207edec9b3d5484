package transforms

import (
	"encoding/json"
	"errors"
	"strings"

	"reask/models/classifier"
	"reask/models/loaded"
	"reask/models/reader"
	"reask/models/rewriter"
	"reask/models/torch"
	"reask/schemas"
)

// Reader is how a stage uses its frozen reader.
type Reader struct {
	schemas.Reading
	// Tuned replaces Threshold with the one that the reader's training chose,
	// which is not known when keys are made.
	Tuned bool `json:"tuned,omitempty"`
}

func (r Reader) load(w *work, backend torch.Backend) (*reader.Reader, error) {
	dir, err := w.model(ReaderInput)
	if err != nil {
		return nil, err
	}
	if r.Tuned {
		remembered, _, err := reader.Describe(dir)
		if err != nil {
			return nil, err
		}
		r.Threshold = remembered.Threshold
	}
	return w.models.Reader(dir, r.Reading, backend)
}

func labeller(w *work, backend torch.Backend, labels []string) (l classifier.Labeller, err error) {
	dir, err := w.model(ReaderInput)
	if l.Labels = labels; err == nil {
		l.Classifier, err = w.models.Classifier(dir, backend)
	}
	return l, err
}

// Rewriter is how a stage uses its rewriter.
type Rewriter struct {
	schemas.Rewriting
	// Swept lists the settings, such as "decoding.beams", that a sweep chooses. They
	// are not known when keys are made, and come from the model's folder.
	Swept []string `json:"swept,omitempty"`
}

// Settings gives those that the model in a folder is used with.
func (r Rewriter) Settings(dir string) (settings schemas.Rewriting, err error) {
	if len(r.Swept) == 0 {
		return r.Rewriting, nil
	}
	remembered, _, err := rewriter.Describe(dir)
	var given, chosen map[string]map[string]any
	if err := errors.Join(err, recode(r.Rewriting, &given), recode(remembered, &chosen)); err != nil {
		return settings, err
	}
	for _, path := range r.Swept {
		group, key, _ := strings.Cut(path, ".")
		given[group][key] = chosen[group][key]
	}
	err = recode(given, &settings)
	return settings, err
}

func recode(from, to any) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, to)
}

// loader opens a rewriter's folder: to be trained, or as one that the process keeps frozen.
type loader func(string, schemas.Rewriting, torch.Backend) (*rewriter.Rewriter, error)

func (r Rewriter) load(w *work, backend torch.Backend, load loader) (*rewriter.Rewriter, error) {
	dir, err := w.model(RewriterInput)
	if err != nil {
		return nil, err
	}
	settings, err := r.Settings(dir)
	if err != nil {
		return nil, err
	}
	return load(dir, settings, backend)
}

// Release waits for the work that this process has under way, and frees
// its models. Beam neither waits for a cancelled job nor tears its steps down.
func Release() error {
	busy.Lock()
	defer busy.Unlock()
	return torch.Do(func() error {
		loaded.Clear()
		return nil
	})
}
