package rerank

import (
	"context"
	"errors"
	"math"
	"slices"

	"reask/internal/parallel"
	"reask/models/nn/encoder"
	"reask/models/reader/classifier"
	"reask/models/retriever/sbert"
	"reask/models/torch"
)

// pairsAtOnce bounds the tokens in memory, and the time for which one call has the tensor thread.
const pairsAtOnce = 2048

// Pair is what a cross-encoder reads.
type Pair struct{ Query, Passage string }

// Scored is what it made of a pair.
type Scored struct {
	Score                float32
	QueryCut, PassageCut bool // the model saw only the start of that text
}

// Model is a cross-encoder, which is a classifier of pairs with one label. It is safe for concurrent use.
type Model struct {
	*classifier.Classifier
	Settings Settings

	known cache
}

// Load opens a model inside torch.Do. The caller must Free it there.
func Load(dir string, backend torch.Backend) (*Model, error) {
	settings, err := Describe(dir)
	if err != nil {
		return nil, err
	}
	network, err := classifier.Load(dir, backend)
	if err != nil {
		return nil, err
	}
	return &Model{Classifier: network, Settings: settings}, nil
}

// Score gives what CrossEncoder.predict does. The network reads only the pairs that it has not read before:
// rewriters leave many questions as they are, and a trainer samples the same rewrite many times.
func (m *Model) Score(ctx context.Context, pairs []Pair) ([]Scored, error) {
	all := make([]Scored, 0, len(pairs))
	for some := range slices.Chunk(pairs, pairsAtOnce) {
		scores, err := m.known.through(some, func(fresh []Pair) ([]Scored, error) { return m.read(ctx, fresh) })
		if err != nil {
			return nil, err
		}
		all = append(all, scores...)
	}
	return all, nil
}

// read puts pairs through the network.
func (m *Model) read(ctx context.Context, pairs []Pair) ([]Scored, error) {
	queries := m.tokenize(pairs, func(pair Pair) string { return m.Settings.QueryPrefix + pair.Query })
	passages := m.tokenize(pairs, func(pair Pair) string { return pair.Passage })
	room := m.Settings.MaxTokens - len(m.Encoder.Pair(m.Tokenizer, nil, nil).IDs)

	scores := make([]Scored, len(pairs))
	inputs := make([]encoder.Input, len(pairs))
	for i := range pairs {
		query, passage := longestFirst(len(queries[i]), len(passages[i]), room)
		scores[i] = Scored{QueryCut: query < len(queries[i]), PassageCut: passage < len(passages[i])}
		inputs[i] = m.Encoder.Pair(m.Tokenizer, queries[i][:query], passages[i][:passage])
	}

	logits, err := m.Classify(ctx, inputs) // [pairs, 1]
	for i, row := range logits {
		score := float64(row[0])
		if math.IsNaN(score) || math.IsInf(score, 0) {
			return nil, errors.New("the reranker gave a score that is not finite: " +
				"check the model's weights, or use the precision fp32")
		}
		if m.Settings.Sigmoid {
			score = 1 / (1 + math.Exp(-score))
		}
		scores[i].Score = float32(score)
	}
	return scores, err
}

// tokenize gives the token ids of one side of each pair. Pairs that have the same text there share them.
func (m *Model) tokenize(pairs []Pair, side func(Pair) string) [][]int {
	var texts []string
	places := map[string]int{} // in texts
	for _, pair := range pairs {
		if _, known := places[side(pair)]; !known {
			places[side(pair)] = len(texts)
			texts = append(texts, side(pair))
		}
	}
	ofTexts := parallel.Map(texts, func(text string) []int {
		return m.Tokenizer.IDs(sbert.Cased(text, m.Settings.Lowercase))
	})
	ids := make([][]int, len(pairs))
	for i, pair := range pairs {
		ids[i] = ofTexts[places[side(pair)]]
	}
	return ids
}

// longestFirst returns how many tokens of each text are kept, as Hugging Face's tokenizers cut a pair. The shorter
// text keeps up to half of the room, and the longer one has the rest. Of equal texts, the passage counts as longer.
func longestFirst(query, passage, room int) (keptOfQuery, keptOfPassage int) {
	if query > passage {
		keptOfPassage, keptOfQuery = longestFirst(passage, query, room)
		return keptOfQuery, keptOfPassage
	}
	if query+passage <= room {
		return query, passage
	}
	keptOfQuery = min(query, room/2)
	return keptOfQuery, room - keptOfQuery
}
