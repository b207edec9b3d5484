// Package gpt2 is the language model of Radford et al. 2019, "Language Models are
// Unsupervised Multitask Learners". Everything here runs inside torch.Do.
package gpt2

import (
	"fmt"

	"reask/models/nn"
	"reask/models/nn/decode"
	"reask/models/torch"
)

// Class is the transformers class that loads a saved Model.
const Class = "GPT2LMHeadModel"

// Model is GPT-2. Its output layer is its token embedding, unless its folder has another.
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
	ownOutput := w.Stored.OwnOutput(c.Tied, tokenTable+".weight", outputTable+".weight")
	m := &Model{
		Config:  c,
		Tokens:  w.Embedding(tokenTable, c.Vocabulary, c.Width),
		Places:  w.Embedding("transformer.wpe", c.Positions, c.Width),
		Norm:    w.LayerNorm("transformer.ln_f", c.Width, c.Epsilon),
		backend: w.Backend,
	}
	output := m.Tokens
	if ownOutput {
		output = w.Embedding(outputTable, c.Vocabulary, c.Width)
	}
	m.Output = w.Unembedding(output)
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
	// attend maps a layer's queries, keys and values [tokens, 3·width] to [tokens, width].
	attend func(layer int, qkv *torch.Tensor) *torch.Tensor
}

// forward gives final states, fp32 [wanted, width].
func (m *Model) forward(p pass) *torch.Tensor {
	activate := nn.Activations[m.Activation]
	x := torch.Compute(func() *torch.Tensor {
		return m.Tokens.Forward(p.ids).Add(m.Places.Forward(p.positions)).Dropout(p.dropout)
	})
	for layer, block := range m.Blocks {
		x = torch.Replace(x, func() *torch.Tensor {
			x, attended := x, p.attend(layer, block.QKV.Forward(block.AttentionNorm.Forward(x)))
			if layer == m.Layers-1 && p.wanted != nil { // nothing looks at the others any more
				x, attended = x.Rows(p.wanted), attended.Rows(p.wanted)
			}
			return x.AddLowered(block.Out.Forward(attended).Dropout(p.dropout))
		})
		x = torch.Replace(x, func() *torch.Tensor {
			inner := activate(block.Up.Forward(block.MLPNorm.Forward(x))) // [tokens, inner]
			return x.AddLowered(block.Down.Forward(inner).Dropout(p.dropout))
		})
	}
	return m.Norm.Forward(x)
}

// over prepares a pass over a tree. Nothing is padded, so no token id is set aside for padding.
func (m *Model) over(tree nn.PrefixTree, wanted []int, dropout float64) pass {
	device, layout := m.backend.Device, nn.NewCausalLayout(m.backend, tree)
	attend := func(_ int, qkv *torch.Tensor) *torch.Tensor {
		parts := qkv.Split(3)
		return layout.Attend(parts[0], parts[1], parts[2], m.Heads, dropout)
	}
	return pass{device.Ints(tree.IDs), device.Ints(tree.Positions), device.Ints(wanted), dropout, attend}
}

// States implements decode.Model.
func (m *Model) States(examples []decode.Example, dropout float64) (states *torch.Tensor, targets []int) {
	tree, predicting, targets := decode.Teach(examples, dropout)
	return m.forward(m.over(tree, predicting, dropout)), targets
}

// Logits implements decode.Model.
func (m *Model) Logits(states *torch.Tensor) *torch.Tensor { return m.Output.Forward(states) }

// Start implements decode.Model.
func (m *Model) Start(prompts [][]int) decode.Beginning {
	tree := nn.NewPrefixTree(prompts, true)
	cache := nn.NewCache(m.backend, m.Layers, tree)
	keysAndValues := func(qkv *torch.Tensor) *torch.Tensor { return qkv.Narrow(1, m.Width, 2*m.Width) }

	logits := torch.Compute(func() *torch.Tensor {
		p := m.over(tree, tree.Lasts(), 0)
		attend := p.attend
		p.attend = func(layer int, qkv *torch.Tensor) *torch.Tensor {
			cache.Fill(layer, keysAndValues(qkv))
			return attend(layer, qkv)
		}
		return m.Logits(m.forward(p))
	})
	next := func(ids, positions *torch.Tensor) *torch.Tensor {
		attendCached := cache.Attention(m.Heads, nil)
		attend := func(layer int, qkv *torch.Tensor) *torch.Tensor {
			cache.Store(layer, keysAndValues(qkv))
			return attendCached(layer, qkv.Narrow(1, 0, m.Width))
		}
		return m.Logits(m.forward(pass{ids: ids, positions: positions, attend: attend}))
	}
	return decode.Beginning{Tokens: prompts, Logits: logits, Cache: cache, Next: next}
}
