// Package dense retrieves passages by the vectors of a sentence-transformers model
// (Reimers and Gurevych 2019). A Model makes the vectors, and an Index searches them.
// A model is loaded and freed inside torch.Do.
package dense

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"reask/internal/parallel"
	"reask/models/nn"
	"reask/models/nn/encoder"
	"reask/models/nn/tokenizer"
	"reask/models/retriever/sbert"
	"reask/models/torch"
	"reask/schemas"
)

// Row is a passage's vector, and one row of its stored form.
type Row struct {
	ID     string    `parquet:"id"`
	Vector []float32 `parquet:"vector,list"`
}

// Model is an encoder whose states are pooled. It is safe for concurrent use.
// The inner product of two of its vectors is their similarity.
type Model struct {
	*nn.Weights
	Encoder  *encoder.Model
	Settings Settings

	tokenizer *tokenizer.Tokenizer
	truncated atomic.Int64
}

// Load opens a model, with settings that came from Describe. The caller must Free it.
func Load(dir string, settings Settings, backend torch.Backend) (*Model, error) {
	config, err := readEncoder(dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	m := &Model{Settings: settings}
	m.tokenizer, err = config.LoadTokenizer(dir)
	if err != nil {
		return nil, err
	}
	m.Weights = nn.Load(dir, backend, func(w *nn.Weights) { m.Encoder = encoder.New(config, w) })
	return m, nil
}

// With gives a model that shares these weights, and has its own settings and its own count of Truncated.
func (m *Model) With(settings Settings) *Model {
	return &Model{Weights: m.Weights, Encoder: m.Encoder, Settings: settings, tokenizer: m.tokenizer}
}

// Truncated counts the texts that were too long for the model to read whole.
func (m *Model) Truncated() int { return int(m.truncated.Load()) }

// EmbedPassages reads each passage's title, a space, and its text. Of a long one it reads the start.
func (m *Model) EmbedPassages(ctx context.Context, passages []schemas.Passage) ([]Row, error) {
	texts := make([]string, len(passages))
	for i, passage := range passages {
		texts[i] = strings.TrimSpace(passage.Title + " " + passage.Text)
	}
	vectors, err := m.embed(ctx, m.Settings.PassagePrefix, texts)
	if err != nil {
		return nil, err
	}
	rows := make([]Row, len(passages))
	for i, passage := range passages {
		rows[i] = Row{ID: passage.ID, Vector: vectors[i]}
	}
	return rows, nil
}

// EmbedQueries reads the start of a long query, as sentence-transformers does. A question that comes after a long
// history is then lost, as it would be in production.
func (m *Model) EmbedQueries(ctx context.Context, queries []string) ([][]float32, error) {
	return m.embed(ctx, m.Settings.QueryPrefix, queries)
}

func (m *Model) embed(ctx context.Context, prefix string, texts []string) ([][]float32, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	prefix = sbert.Cased(prefix, m.Settings.Lowercase)
	before, after := m.tokenizer.Single.Around()
	room := min(m.Settings.MaxTokens, m.Encoder.MaxTokens()) - len(before) - len(after)
	prefixTokens := len(m.tokenizer.IDs(prefix))
	if prefixTokens >= room {
		return nil, fmt.Errorf("the model reads %d tokens, and the prefix %q leaves none for the text: shorten it",
			max(0, room), prefix)
	}
	inputs := parallel.Map(texts, func(text string) encoder.Input {
		ids := m.tokenizer.IDs(prefix + sbert.Cased(text, m.Settings.Lowercase))
		if len(ids) > room {
			ids = ids[:room]
			m.truncated.Add(1)
		}
		return m.Encoder.Single(m.tokenizer, ids)
	})
	skip := 0
	if m.Settings.SkipPrefix && prefix != "" {
		skip = len(before) + prefixTokens
	}
	vectors, err := encoder.ReadRows(ctx, m.Weights, inputs, func(batch []encoder.Input) *torch.Tensor {
		return pool(m.Encoder.Forward(batch, 0), batch, m.Settings.Pooling, skip)
	})
	for i, vector := range vectors {
		vectors[i] = m.finish(vector)
	}
	return vectors, err
}

// finish does what follows pooling, in the order of sentence-transformers.
func (m *Model) finish(vector []float32) []float32 {
	if m.Settings.Normalize {
		normalize(vector)
	}
	vector = slices.Clip(vector[:min(len(vector), m.Settings.Dimensions)])
	if m.Settings.Similarity == Cosine {
		normalize(vector)
	}
	return vector
}
