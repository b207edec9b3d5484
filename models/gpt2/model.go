// Package gpt2 is the language model of Radford et al. 2019, "Language Models are
// Unsupervised Multitask Learners". Everything here runs inside torch.Do.
package gpt2

import (
	"fmt"
	"slices"

	"reask/models/decode"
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
	Output         nn.Linear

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
	m.Output = w.Unembedding(m.Tokens)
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
	ids, positions *torch.Tensor // [tokens]
	wanted         *torch.Tensor // the tokens whose final states are needed; nil for all
	dropout        float64
	// attend maps a layer's queries [tokens, width], keys and values [tokens, 2·width] to [tokens, width].
	attend func(layer int, q, kv *torch.Tensor) *torch.Tensor
}

// forward gives final states, fp32 [wanted, width].
func (m *Model) forward(p pass) *torch.Tensor {
	activate := nn.Activations[m.Activation]
	x := torch.Compute(func() *torch.Tensor {
		return m.Tokens.Forward(p.ids).Add(m.Places.Forward(p.positions)).Dropout(p.dropout)
	})
	for layer, block := range m.Blocks {
		x = torch.Replace(x, func() *torch.Tensor {
			qkv := block.QKV.Forward(block.AttentionNorm.Forward(x))
			x, attended := x, p.attend(layer, qkv.Narrow(1, 0, m.Width), qkv.Narrow(1, m.Width, 2*m.Width))
			if layer == m.Layers-1 && p.wanted != nil { // nothing looks at the others any more
				x, attended = x.Rows(p.wanted), attended.Rows(p.wanted)
			}
			return x.Add(block.Out.Forward(attended).Dropout(p.dropout))
		})
		x = torch.Replace(x, func() *torch.Tensor {
			inner := activate(block.Up.Forward(block.MLPNorm.Forward(x))) // [tokens, inner]
			return x.Add(block.Down.Forward(inner).Dropout(p.dropout))
		})
	}
	return m.Norm.Forward(x)
}

// over prepares a pass over a forest. Nothing is padded, so no token id is set aside for that.
func (m *Model) over(f forest, wanted []int, dropout float64) pass {
	device, layout := m.backend.Device, nn.NewLayout(m.backend, f.sizes, f.ends)
	return pass{device.Ints(f.ids), device.Ints(f.positions), device.Ints(wanted), dropout, func(_ int, q, kv *torch.Tensor) *torch.Tensor {
		return layout.Attend(q, kv.Narrow(1, 0, m.Width), kv.Narrow(1, m.Width, m.Width), m.Heads, dropout)
	}}
}

// States implements decode.Model.
func (m *Model) States(examples []decode.Example, dropout float64) (states *torch.Tensor, targets []int) {
	var sequences [][]int
	for _, e := range examples {
		sequences, targets = append(sequences, slices.Concat(e.Prompt, e.Target[:len(e.Target)-1])), append(targets, e.Target...)
	}
	f := plant(sequences, dropout == 0) // with dropout, each example has noise of its own
	var predicting []int
	for i, e := range examples {
		predicting = append(predicting, f.paths[i][len(e.Prompt)-1:]...)
	}
	return m.forward(m.over(f, predicting, dropout)), targets
}

// Logits implements decode.Model.
func (m *Model) Logits(states *torch.Tensor) *torch.Tensor { return m.Output.Forward(states) }

// Start implements decode.Model.
func (m *Model) Start(prompts [][]int, branches int) *decode.Decoder {
	f := plant(prompts, true)
	var last, lengths []int
	for _, path := range f.paths {
		last, lengths = append(last, path[len(path)-1]), append(lengths, len(path))
	}
	promptLengths := m.backend.Device.Ints(lengths)

	first := func(d *decode.Decoder) *torch.Tensor {
		p := m.over(f, last, 0)
		attend := p.attend
		p.attend = func(layer int, q, kv *torch.Tensor) *torch.Tensor {
			d.Store(layer, kv)
			return attend(layer, q, kv)
		}
		return m.Logits(m.forward(p))
	}
	next := func(d *decode.Decoder, s decode.Step) *torch.Tensor {
		return m.Logits(m.forward(pass{
			ids: s.IDs, positions: promptLengths.Rows(s.Origins).Offset(s.Written),
			attend: func(layer int, q, kv *torch.Tensor) *torch.Tensor {
				return s.Seen.Attend(q, d.Store(layer, kv), m.Heads)
			},
		}))
	}
	return decode.NewDecoder(m.backend, m.Layers, m.Width, branches, decode.Beginning{Tokens: prompts, Slots: f.paths, Used: len(f.ids)}, first, next)
}
