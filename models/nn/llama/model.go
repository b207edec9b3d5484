// Package llama is the language model of Touvron et al. 2023, "LLaMA: Open and Efficient Foundation Language
// Models", as Llama, SmolLM2, Qwen2 and Qwen3 have it. Everything here runs inside torch.Do.
package llama

import (
	"fmt"

	"reask/models/nn"
	"reask/models/torch"
)

// Model is a Llama. Its output layer is its token embedding, unless its folder has another.
type Model struct {
	Config
	Tokens nn.Embedding
	Blocks []Block
	Norm   nn.RMSNorm
	Output nn.Linear

	weights     *nn.Weights
	frequencies *torch.Tensor // [1, headWidth/2]
	prefixes    []prefix
	expected    *prefix // one of those, or nil
}

// Block is one layer: attention, then a gated MLP, each normalised before and added after.
type Block struct {
	AttentionNorm, MLPNorm nn.RMSNorm
	Query, Key, Value, Out nn.Linear
	QueryNorm, KeyNorm     *nn.RMSNorm // Qwen3's, over each head
	Gate, Up, Down         nn.Linear
}

// New builds the network from its weights.
func New(c Config, w *nn.Weights) *Model {
	ownOutput := w.Stored.OwnOutput(c.Tied, tokenTable+".weight", outputTable+".weight")
	m := &Model{
		Config:      c,
		Tokens:      w.Embedding(tokenTable, c.Vocabulary, c.Width),
		Norm:        w.RMSNorm("model.norm", c.Width, c.Epsilon),
		weights:     w,
		frequencies: w.Keep(w.Device.Floats(c.Rotary.frequencies(c.HeadWidth), 1, c.HeadWidth/2)),
	}
	output := m.Tokens
	if ownOutput {
		output = w.Embedding(outputTable, c.Vocabulary, c.Width)
	}
	m.Output = w.Unembedding(output)
	for i := range c.Layers {
		m.Blocks = append(m.Blocks, newBlock(c, w, fmt.Sprintf("model.layers.%d.", i)))
	}
	return m
}

func newBlock(c Config, w *nn.Weights, name string) Block {
	linear := func(layer string, in, out int, biased bool) nn.Linear {
		if biased {
			return w.Linear(name+layer, in, out)
		}
		return w.Projection(name+layer, in, out)
	}
	queries, keys := c.Heads*c.HeadWidth, c.KeyHeads*c.HeadWidth
	biased := c.AttentionBias || c.ModelType == "qwen2"
	b := Block{
		AttentionNorm: w.RMSNorm(name+"input_layernorm", c.Width, c.Epsilon),
		Query:         linear("self_attn.q_proj", c.Width, queries, biased),
		Key:           linear("self_attn.k_proj", c.Width, keys, biased),
		Value:         linear("self_attn.v_proj", c.Width, keys, biased),
		Out:           linear("self_attn.o_proj", queries, c.Width, biased && c.ModelType != "qwen2"),
		MLPNorm:       w.RMSNorm(name+"post_attention_layernorm", c.Width, c.Epsilon),
		Gate:          linear("mlp.gate_proj", c.Width, c.Inner, c.MLPBias),
		Up:            linear("mlp.up_proj", c.Width, c.Inner, c.MLPBias),
		Down:          linear("mlp.down_proj", c.Inner, c.Width, c.MLPBias),
	}
	if c.ModelType == "qwen3" {
		b.QueryNorm = new(w.RMSNorm(name+"self_attn.q_norm", c.HeadWidth, c.Epsilon))
		b.KeyNorm = new(w.RMSNorm(name+"self_attn.k_norm", c.HeadWidth, c.Epsilon))
	}
	return b
}

// pass is the input of one forward pass.
type pass struct {
	ids, positions *torch.Tensor // [tokens]
	wanted         *torch.Tensor // the tokens whose final states are needed; nil for all
	// attend takes a layer's queries [tokens, heads·d], and its keys and values [tokens, keyHeads·d].
	// It gives [tokens, heads·d].
	attend func(layer int, q, k, v *torch.Tensor) *torch.Tensor
}

// forward gives final states, fp32 [wanted, width].
func (m *Model) forward(p pass) *torch.Tensor {
	angles := p.positions.To(torch.Float32).Reshape(-1, 1).Mul(m.frequencies) // [tokens, d/2]
	cos, sin := angles.Cos(), angles.Sin()
	x := torch.Compute(func() *torch.Tensor { return m.Tokens.Forward(p.ids) })
	for layer, block := range m.Blocks {
		x = torch.Replace(x, func() *torch.Tensor {
			normed := block.AttentionNorm.Lowered(x) // once for three products
			q := m.byHead(block.QueryNorm, block.Query.Forward(normed)).Rotate(cos, sin)
			k := m.byHead(block.KeyNorm, block.Key.Forward(normed)).Rotate(cos, sin)
			x, attended := x, p.attend(layer, q, k, block.Value.Forward(normed))
			if layer == m.Layers-1 && p.wanted != nil { // nothing looks at the others any more
				x, attended = x.Rows(p.wanted), attended.Rows(p.wanted)
			}
			return x.AddLowered(block.Out.Forward(attended))
		})
		x = torch.Replace(x, func() *torch.Tensor {
			normed := block.MLPNorm.Lowered(x)
			inner := torch.SwiGLU(block.Gate.Forward(normed), block.Up.Forward(normed)) // [tokens, inner]
			return x.AddLowered(block.Down.Forward(inner))
		})
	}
	return m.Norm.Forward(x)
}

// byHead normalises each head of x [tokens, heads·d], if there is a norm.
func (m *Model) byHead(norm *nn.RMSNorm, x *torch.Tensor) *torch.Tensor {
	if norm == nil {
		return x
	}
	return norm.Forward(x.Reshape(-1, m.HeadWidth).To(torch.Float32)).Reshape(x.Shape()...).To(x.DType())
}
