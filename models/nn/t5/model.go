// Package t5 is the encoder-decoder of Raffel et al. 2020, "Exploring the Limits of Transfer
// Learning with a Unified Text-to-Text Transformer": version 1.0, and 1.1 as in Flan-T5.
// Everything here runs inside torch.Do.
//
// The encoder reads a prompt up to its last end token. Any tokens after that are
// the beginning of the text, and go to the decoder.
package t5

import (
	"fmt"
	"math"
	"slices"

	"reask/models/nn"
	"reask/models/torch"
)

// Class is the transformers class that loads a saved Model.
const Class = "T5ForConditionalGeneration"

// Model is T5. No layer has a bias.
type Model struct {
	Config
	Tokens           nn.Embedding
	Encoder, Decoder Stack
	Output           nn.Linear

	backend torch.Backend
}

// Stack is the encoder or the decoder.
type Stack struct {
	Distances nn.Embedding // what each head adds to a score, by the bucket of the key's distance
	Blocks    []Block
	Norm      nn.RMSNorm
}

// Block is one layer: attention, in the decoder attention to the prompt, and an MLP,
// each normalised before and added after.
type Block struct {
	Self, Cross    Attention
	MLPNorm        nn.RMSNorm
	Gate, Up, Down nn.Linear // version 1.0 has no Gate
}

// Attention is the weights of an attention layer. Its heads together need not have the model's width.
type Attention struct {
	Norm                   nn.RMSNorm
	Query, Key, Value, Out nn.Linear
}

// New builds the network from its weights.
func New(c Config, w *nn.Weights) *Model {
	ownOutput, err := c.ownOutput(w.Stored)
	if err != nil {
		torch.Failf("%w", err)
	}
	m := &Model{Config: c, Tokens: w.Embedding(sharedTable, c.Vocabulary, c.Width), backend: w.Backend}
	m.Encoder, m.Decoder = c.stack(w, "encoder", c.Layers), c.stack(w, "decoder", c.DecoderLayers)
	output := m.Tokens
	if ownOutput {
		output = w.Embedding(outputTable, c.Vocabulary, c.Width)
	}
	m.Output = w.Unembedding(output)
	return m
}

func (c Config) stack(w *nn.Weights, side string, layers int) Stack {
	norm := func(name string) nn.RMSNorm { return w.RMSNorm(name+"layer_norm", c.Width, c.Epsilon) }
	attention := func(layer, kind string) Attention {
		heads := c.Heads * c.HeadWidth
		in := func(name string) nn.Linear { return w.Projection(layer+kind+name, c.Width, heads) }
		return Attention{norm(layer), in(".q"), in(".k"), in(".v"), w.Projection(layer+kind+".o", heads, c.Width)}
	}
	s := Stack{
		Distances: w.Embedding(side+".block.0.layer.0.SelfAttention.relative_attention_bias", c.Buckets, c.Heads),
		Norm:      norm(side + ".final_"),
	}
	for i := range layers {
		name := fmt.Sprintf("%s.block.%d.layer.", side, i)
		block, mlp, up := Block{Self: attention(name+"0.", "SelfAttention")}, name+"1.", "wi"
		if side == "decoder" {
			block.Cross, mlp = attention(name+"1.", "EncDecAttention"), name+"2."
		}
		if _, gated := c.activation(); gated {
			block.Gate, up = w.Projection(mlp+"DenseReluDense.wi_0", c.Width, c.Inner), "wi_1"
		}
		block.MLPNorm = norm(mlp)
		block.Up = w.Projection(mlp+"DenseReluDense."+up, c.Width, c.Inner)
		block.Down = w.Projection(mlp+"DenseReluDense.wo", c.Inner, c.Width)
		s.Blocks = append(s.Blocks, block)
	}
	return s
}

// pass is the input of a stack. Its functions are a layer's attention, on [tokens, heads·head width].
type pass struct {
	ids     *torch.Tensor // [tokens]
	dropout float64
	self    func(layer int, q, k, v *torch.Tensor) *torch.Tensor
	cross   func(layer int, q *torch.Tensor) *torch.Tensor // nil in the encoder
}

// forward gives a stack's final states, fp32 [tokens, width].
func (m *Model) forward(s Stack, p pass) *torch.Tensor {
	activate, gated := m.activation()
	x := torch.Compute(func() *torch.Tensor { return m.Tokens.Forward(p.ids).Dropout(p.dropout) })
	for layer, block := range s.Blocks {
		x = torch.Replace(x, func() *torch.Tensor {
			a, h := block.Self, block.Self.Norm.Lowered(x)
			attended := p.self(layer, m.query(a, h), a.Key.Forward(h), a.Value.Forward(h))
			return x.AddLowered(a.Out.Forward(attended).Dropout(p.dropout))
		})
		if a := block.Cross; p.cross != nil {
			x = torch.Replace(x, func() *torch.Tensor {
				return x.AddLowered(a.Out.Forward(p.cross(layer, m.query(a, a.Norm.Lowered(x)))).Dropout(p.dropout))
			})
		}
		x = torch.Replace(x, func() *torch.Tensor {
			h := block.MLPNorm.Lowered(x)
			inner := block.Up.Forward(h) // [tokens, inner]
			if gated {
				inner = inner.Mul(activate(block.Gate.Forward(h)))
			} else {
				inner = activate(inner)
			}
			return x.AddLowered(block.Down.Forward(inner.Dropout(p.dropout)).Dropout(p.dropout))
		})
	}
	return s.Norm.Forward(x).Dropout(p.dropout)
}

// query is multiplied by √d, since package nn divides scores by that and T5 does not.
func (m *Model) query(a Attention, h *torch.Tensor) *torch.Tensor {
	return a.Query.Forward(h).Scale(math.Sqrt(float64(m.HeadWidth)))
}

// Logits implements decode.Model.
func (m *Model) Logits(states *torch.Tensor) *torch.Tensor {
	if *m.Scaled {
		states = states.Scale(1 / math.Sqrt(float64(m.Width)))
	}
	return m.Output.Forward(states)
}

// bucket sorts the offset of a key from its query. Half of the buckets have one
// distance each, and the rest grow in width up to MaxDistance. The encoder keeps half
// of all for the keys that lie ahead, which the decoder never sees.
func (c Config) bucket(offset int, bothWays bool) int {
	buckets, first, distance := c.Buckets, 0, max(offset, -offset)
	if bothWays {
		buckets /= 2
		if offset > 0 {
			first = buckets
		}
	}
	exact := buckets / 2
	if distance < exact {
		return first + distance
	}
	const rounding = 1e-9 // a distance that starts a bucket belongs to it
	share := math.Log(float64(distance)/float64(exact)) / math.Log(float64(c.MaxDistance)/float64(exact))
	return first + min(buckets-1, exact+int(share*float64(buckets-exact)+rounding))
}

// buckets lists those of the offsets from 1-n to before n.
func (m *Model) buckets(n int, bothWays bool) *torch.Tensor {
	buckets := make([]int, 2*n-1)
	for i := range buckets {
		buckets[i] = m.bucket(i+1-n, bothWays)
	}
	return m.backend.Device.Ints(buckets)
}

// bias is what a stack adds to the scores among n tokens: fp32 [heads, queries, keys].
func (m *Model) bias(s Stack, n int, bothWays bool) *torch.Tensor {
	places := m.backend.Device.Range(0, n)
	offsets := places.Sub(places.Reshape(n, 1)) // [queries, keys]
	byOffset := s.Distances.Forward(m.buckets(n, bothWays))
	bias := byOffset.Rows(offsets.Offset(n-1).Reshape(-1)).Transpose(0, 1).Reshape(m.Heads, n, n).Clone()
	if bothWays {
		return bias
	}
	return bias.MaskedFill(offsets.Below(1).Not(), nn.Masked)
}

// split gives what the encoder reads of a prompt, and what the decoder does.
func (m *Model) split(prompt []int) (source, begun []int) {
	end := len(prompt)
	for end > 0 && prompt[end-1] != m.End {
		end--
	}
	if end == 0 {
		torch.Failf("a prompt lacks T5's end token %d: the tokenizer is not this model's", m.End)
	}
	return prompt[:end], slices.Concat([]int{m.First}, prompt[end:])
}
