// Package gpt2 is the language model of Radford et al. 2019, "Language Models are
// Unsupervised Multitask Learners", and the ways to decode from it.
// Everything here runs inside torch.Do.
package gpt2

import (
	"fmt"
	"slices"

	"reask/models/nn"
	"reask/models/torch"
)

// Class is the transformers class that loads a saved Model.
const Class = "GPT2LMHeadModel"

// Model is GPT-2. Its output layer is its token embedding.
type Model struct {
	Config
	Tokens, Places nn.Embedding
	Blocks         []Block
	Norm           nn.LayerNorm

	backend torch.Backend
}

// Block is one layer: attention, then an MLP, each normalised before and added after.
type Block struct {
	AttentionNorm, MLPNorm nn.LayerNorm
	QKV, Out               nn.Linear
	Up, Down               nn.Linear
}

// New builds the network from its weights.
func New(c Config, w *nn.Weights) *Model {
	m := &Model{
		Config:  c,
		Tokens:  w.Embedding("transformer.wte", c.Vocabulary, c.Width),
		Places:  w.Embedding("transformer.wpe", c.Positions, c.Width),
		Norm:    w.LayerNorm("transformer.ln_f", c.Width, c.Epsilon),
		backend: w.Backend,
	}
	for i := range c.Layers {
		name := fmt.Sprintf("transformer.h.%d.", i)
		m.Blocks = append(m.Blocks, Block{
			AttentionNorm: w.LayerNorm(name+"ln_1", c.Width, c.Epsilon),
			QKV:           w.Conv1D(name+"attn.c_attn", c.Width, 3*c.Width),
			Out:           w.Conv1D(name+"attn.c_proj", c.Width, c.Width),
			MLPNorm:       w.LayerNorm(name+"ln_2", c.Width, c.Epsilon),
			Up:            w.Conv1D(name+"mlp.c_fc", c.Width, c.Inner),
			Down:          w.Conv1D(name+"mlp.c_proj", c.Inner, c.Width),
		})
	}
	return m
}

// pass is the input of one forward pass.
type pass struct {
	ids, positions []int // packed
	grid           nn.Grid
	mask           *torch.Tensor // broadcasts to [rows, heads, columns, keys]
	cache          *cache        // earlier keys and values; may be nil
	dropout        float64
}

// forward gives the final state of every token, fp32 [tokens, width].
func (m *Model) forward(p pass) *torch.Tensor {
	activate := nn.Activations[m.Activation]
	x := m.Tokens.Forward(p.ids).Add(m.Places.Forward(p.positions)).Dropout(p.dropout)
	for layer, block := range m.Blocks {
		before := x
		x = torch.Compute(func() *torch.Tensor {
			qkv := p.grid.SplitHeads(block.QKV.Forward(block.AttentionNorm.Forward(x)), 3*m.Heads)
			q, kv := qkv.Narrow(1, 0, m.Heads), qkv.Narrow(1, m.Heads, 2*m.Heads) // [rows, heads, columns, d]
			if p.cache != nil {
				kv = p.cache.extend(layer, kv)
			}
			attended := nn.Attend(q, kv.Narrow(1, 0, m.Heads), kv.Narrow(1, m.Heads, m.Heads), p.mask, p.dropout)
			x := x.Add(block.Out.Forward(p.grid.JoinHeads(attended)).Dropout(p.dropout))

			inner := activate(block.Up.Forward(block.MLPNorm.Forward(x))) // [tokens, inner]
			return x.Add(block.Down.Forward(inner).Dropout(p.dropout))
		})
		before.Free()
	}
	return m.Norm.Forward(x)
}

// whole prepares a pass over whole sequences. Padding is on the right, so the
// causal mask alone hides it, and no token id is set aside for it.
func (m *Model) whole(sequences [][]int) pass {
	var p pass
	p.ids, p.positions, p.grid = nn.Pack(m.backend.Device, sequences)
	n := p.grid.Columns
	mask := slices.Repeat([]float32{nn.Masked}, n*n)
	for query := range n {
		clear(mask[query*n:][:query+1])
	}
	p.mask = m.backend.Device.Floats(mask, 1, 1, n, n).To(m.backend.Precision)
	return p
}

// Example is a prompt with its continuation. Neither is empty.
type Example struct{ Prompt, Target []int }

// Len counts the example's tokens.
func (e Example) Len() int { return len(e.Prompt) + len(e.Target) }

// States gives, for every target token in turn, the state from which it is
// predicted: fp32 [targets, width]. It also returns those tokens.
func (m *Model) States(examples []Example, dropout float64) (states *torch.Tensor, targets []int) {
	var sequences [][]int
	var predicting []int
	start := 0
	for _, e := range examples {
		sequences = append(sequences, slices.Concat(e.Prompt, e.Target[:len(e.Target)-1]))
		for i := range e.Target {
			predicting = append(predicting, start+len(e.Prompt)-1+i)
		}
		targets = append(targets, e.Target...)
		start += e.Len() - 1
	}
	p := m.whole(sequences)
	p.dropout = dropout
	return m.forward(p).Rows(m.backend.Device.Ints(predicting)), targets
}

// Logits maps states [n, width] to fp32 [n, vocabulary].
func (m *Model) Logits(states *torch.Tensor) *torch.Tensor {
	table, precision := m.Tokens.Value, m.backend.Precision
	if precision == torch.Float32 {
		return states.MatMul(table.Transpose(0, 1))
	}
	// GPT-2's logits share an offset of about -100, where bf16 has steps of 0.5.
	// So the product is taken with the table less a typical row, and that row's
	// share is added in fp32. Any row would do; the sum is the same.
	centre := table.Detach().Narrow(0, 0, min(m.Vocabulary, 256))
	centre = centre.SumOver(0).Scale(1 / float64(centre.Shape()[0]))
	centred := m.Tokens.Derived(func() *torch.Tensor { return table.Sub(centre).To(precision) })
	return states.To(precision).MatMul(centred.Transpose(0, 1)).Add(states.MatMul(centre.Reshape(-1, 1)))
}
