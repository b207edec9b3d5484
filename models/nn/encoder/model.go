// Package encoder is the Transformer encoder of BERT (Devlin et al. 2019). RoBERTa, XLM-R, DistilBERT
// and ELECTRA share it but for their embeddings and their layers' names. DeBERTa has its own attention too.
// Everything here runs inside torch.Do.
package encoder

import (
	"cmp"
	"fmt"

	"reask/models/nn"
	"reask/models/nn/tokenizer"
	"reask/models/torch"
)

// Model is the encoder, without any head.
type Model struct {
	Config
	Tokens, Places, Kinds nn.Embedding // a model without segments has no Kinds
	Norm                  nn.LayerNorm
	Widen                 *nn.Linear // of an ELECTRA whose embeddings are not as wide as its layers
	Distances             *Distances // of a DeBERTa, in place of Places
	Blocks                []Block

	backend torch.Backend
}

// Block is one layer: attention, then an MLP, each added and then normalised.
type Block struct {
	Query, Key, Value, Out nn.Linear
	Up, Down               nn.Linear
	AttentionNorm, MLPNorm nn.LayerNorm
}

// New builds the network from its weights.
func New(c Config, w *nn.Weights) *Model {
	base, names := c.family().base, c.family().block
	embeddings, width := base+".embeddings.", cmp.Or(c.embeddingWidth, c.Width)
	m := &Model{Config: c, backend: w.Backend}
	m.Tokens = w.Embedding(embeddings+"word_embeddings", c.Vocabulary, width)
	if c.buckets.count > 0 {
		m.Distances = c.takeDistances(w)
	} else {
		m.Places = w.Embedding(embeddings+"position_embeddings", c.Positions, width)
	}
	m.Norm = w.LayerNorm(embeddings+"LayerNorm", width, c.Epsilon)
	if c.Segments > 0 {
		m.Kinds = w.Embedding(embeddings+"token_type_embeddings", c.Segments, width)
	}
	if width != c.Width {
		m.Widen = new(w.Linear(base+".embeddings_project", width, c.Width))
	}
	for i := range c.Layers {
		layer := fmt.Sprintf("%s.%s.%d.", base, names.layer, i)
		m.Blocks = append(m.Blocks, Block{
			Query:         w.Linear(layer+names.query, c.Width, c.Width),
			Key:           w.Linear(layer+names.key, c.Width, c.Width),
			Value:         w.Linear(layer+names.value, c.Width, c.Width),
			Out:           w.Linear(layer+names.out, c.Width, c.Width),
			AttentionNorm: w.LayerNorm(layer+names.attentionNorm, c.Width, c.Epsilon),
			Up:            w.Linear(layer+names.up, c.Width, c.Inner),
			Down:          w.Linear(layer+names.down, c.Inner, c.Width),
			MLPNorm:       w.LayerNorm(layer+names.mlpNorm, c.Width, c.Epsilon),
		})
	}
	return m
}

// Input is one or two texts as a sequence, special tokens included.
type Input struct {
	IDs      []int
	Segments []int // of each token; nil puts all in segment 0
	Second   int   // index at which the last text starts
}

// Single lays a text out as the model's tokenizer does.
func (c Config) Single(t *tokenizer.Tokenizer, text []int) Input { return c.fill(t.Single, text) }

// Pair joins two texts as the model's tokenizer does.
func (c Config) Pair(t *tokenizer.Tokenizer, first, second []int) Input {
	return c.fill(t.Pair, first, second)
}

func (c Config) fill(layout tokenizer.Layout, texts ...[]int) Input {
	ids, segments, last := layout.Fill(texts...)
	if c.Segments < 2 { // the model has no others
		clear(segments)
	}
	return Input{IDs: ids, Segments: segments, Second: last}
}

// Output is the result of a forward pass.
type Output struct {
	States  *torch.Tensor // fp32 [tokens, width], packed
	nn.Grid               // spreads them to [inputs, longest, width]
}

// Forward encodes a batch.
func (m *Model) Forward(inputs []Input, dropout float64) Output {
	return m.encode(inputs, dropout, false)
}

// FirstStates gives the final state of each input's first token, fp32 [inputs, width]. The last block does no more
// for the other tokens than their attention, which spares a model of six blocks an eighth of its products.
func (m *Model) FirstStates(inputs []Input) *torch.Tensor { return m.encode(inputs, 0, true).States }

func (m *Model) encode(inputs []Input, dropout float64, onlyFirst bool) Output {
	ids, positions, kinds, sizes := m.pack(inputs)
	device, layout, activate := m.backend.Device, nn.NewLayout(m.backend, sizes), nn.Activations[m.Activation]
	attend := func(_ Block, q, k, v *torch.Tensor) *torch.Tensor { return layout.Attend(q, k, v, m.Heads, dropout) }
	if m.Distances != nil {
		attend = m.disentangle(sizes, dropout).attend
	}

	x := torch.Compute(func() *torch.Tensor { // [tokens, width]
		x := m.Tokens.Forward(device.Ints(ids))
		if m.Distances == nil {
			x = x.Add(m.Places.Forward(device.Ints(positions)))
		}
		if m.Segments > 0 {
			x = x.Add(m.Kinds.Forward(device.Ints(kinds)))
		}
		x = m.Norm.Forward(x).Dropout(dropout)
		if m.Widen != nil {
			x = m.Widen.Forward(x).To(torch.Float32)
		}
		return x
	})
	for i, block := range m.Blocks {
		x = torch.Replace(x, func() *torch.Tensor {
			lowered := x.To(m.backend.Precision)
			q, k, v := block.Query.Forward(lowered), block.Key.Forward(lowered), block.Value.Forward(lowered)
			residual, attended := x, attend(block, q, k, v)
			if onlyFirst && i == len(m.Blocks)-1 {
				first := device.Ints(firstTokens(sizes))
				residual, attended = x.Rows(first), attended.Rows(first) // [inputs, width]
			}
			return block.AttentionNorm.OfSum(residual, block.Out.Forward(attended).Dropout(dropout))
		})
		x = torch.Replace(x, func() *torch.Tensor {
			inner := activate(block.Up.Forward(x)) // [tokens, inner]
			return block.MLPNorm.OfSum(x, block.Down.Forward(inner).Dropout(dropout))
		})
	}
	return Output{x, layout.Grid}
}

// firstTokens gives the place at which each input starts among the packed tokens.
func firstTokens(sizes []int) []int {
	starts := make([]int, len(sizes))
	for i := 1; i < len(sizes); i++ {
		starts[i] = starts[i-1] + sizes[i-1]
	}
	return starts
}

// pack lists the inputs' tokens one after another, and gives the size of each input.
func (m *Model) pack(inputs []Input) (ids, positions, kinds, sizes []int) {
	tokens := 0
	for _, input := range inputs {
		sizes = append(sizes, len(input.IDs))
		tokens += len(input.IDs)
	}
	ids, positions, kinds = make([]int, 0, tokens), make([]int, 0, tokens), make([]int, tokens)
	skipsPadding := m.family().likeRoBERTa // it gives the padding id one position wherever it stands
	for _, input := range inputs {
		copy(kinds[len(ids):], input.Segments)
		ids = append(ids, input.IDs...)
		next := m.firstPosition()
		for _, id := range input.IDs {
			if skipsPadding && id == m.Padding {
				positions = append(positions, m.Padding)
				continue
			}
			positions = append(positions, next)
			next++
		}
	}
	return ids, positions, kinds, sizes
}
