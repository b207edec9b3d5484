// Package encoder is the Transformer encoder of BERT (Devlin et al. 2019), which
// RoBERTa and DistilBERT share but for their embeddings and their layers' names.
// Everything here runs inside torch.Do.
package encoder

import (
	"fmt"

	"reask/models/nn"
	"reask/models/torch"
)

// Model is the encoder, without any head.
type Model struct {
	Config
	Tokens, Places, Kinds nn.Embedding // DistilBERT has no Kinds, or segments
	Norm                  nn.LayerNorm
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
	embeddings := c.ModelType + ".embeddings."
	m := &Model{
		Config:  c,
		Tokens:  w.Embedding(embeddings+"word_embeddings", c.Vocabulary, c.Width),
		Places:  w.Embedding(embeddings+"position_embeddings", c.Positions, c.Width),
		Norm:    w.LayerNorm(embeddings+"LayerNorm", c.Width, c.Epsilon),
		backend: w.Backend,
	}
	if c.Segments > 0 {
		m.Kinds = w.Embedding(embeddings+"token_type_embeddings", c.Segments, c.Width)
	}
	names := families[c.ModelType]
	for i := range c.Layers {
		layer := fmt.Sprintf("%s.%s.%d.", c.ModelType, names.layer, i)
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

// Input is a pair of texts as one sequence, special tokens included.
type Input struct {
	IDs    []int
	Second int // index at which the second text starts
}

// Pair joins two texts as the model saw them in pretraining.
func (c Config) Pair(cls, sep int, first, second []int) Input {
	ids := append(append([]int{cls}, first...), sep)
	if c.ModelType == "roberta" {
		ids = append(ids, sep)
	}
	return Input{IDs: append(append(ids, second...), sep), Second: len(ids)}
}

// Output is the result of a forward pass.
type Output struct {
	States  *torch.Tensor // fp32 [tokens, width], packed
	Grid    nn.Grid       // spreads them to [inputs, longest, width]
	Padding *torch.Tensor // fp32 [inputs, longest]: 0 on tokens, nn.Masked on padding
}

// Forward encodes a batch.
func (m *Model) Forward(inputs []Input, dropout float64) Output {
	sequences := make([][]int, len(inputs))
	var kinds []int
	for i, input := range inputs {
		sequences[i] = input.IDs
		for position := range input.IDs {
			kind := 0
			if m.ModelType == "bert" && position >= input.Second { // RoBERTa was trained with zeros
				kind = 1
			}
			kinds = append(kinds, kind)
		}
	}
	ids, positions, grid := nn.Pack(m.backend.Device, sequences)
	for i := range positions {
		positions[i] += m.firstPosition()
	}
	padding := grid.PaddingMask(m.backend.Device, sequences)
	mask := padding.Reshape(grid.Rows, 1, 1, grid.Columns).To(m.backend.Precision)
	activate := nn.Activations[m.Activation]

	x := m.Tokens.Forward(ids).Add(m.Places.Forward(positions)) // [tokens, width]
	if m.Segments > 0 {
		x = x.Add(m.Kinds.Forward(kinds))
	}
	x = m.Norm.Forward(x).Dropout(dropout)
	for _, block := range m.Blocks {
		before := x
		x = torch.Compute(func() *torch.Tensor {
			lowered := x.To(m.backend.Precision)
			q := grid.SplitHeads(block.Query.Forward(lowered), m.Heads) // [inputs, heads, longest, d]
			k := grid.SplitHeads(block.Key.Forward(lowered), m.Heads)
			v := grid.SplitHeads(block.Value.Forward(lowered), m.Heads)
			attended := grid.JoinHeads(nn.Attend(q, k, v, mask, dropout))
			x := block.AttentionNorm.Forward(x.Add(block.Out.Forward(attended).Dropout(dropout)))

			inner := activate(block.Up.Forward(x)) // [tokens, inner]
			return block.MLPNorm.Forward(x.Add(block.Down.Forward(inner).Dropout(dropout)))
		})
		before.Free()
	}
	return Output{x, grid, padding}
}
