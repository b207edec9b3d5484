package llama

import (
	"slices"

	"reask/models/nn"
	"reask/models/nn/decode"
	"reask/models/torch"
)

// over prepares a pass over a tree. A Llama has dropout in its attention alone.
func (m *Model) over(tree nn.PrefixTree, wanted []int, dropout float64) pass {
	device, layout := m.weights.Device, nn.NewCausalLayout(m.weights.Backend, tree)
	attend := func(_ int, q, k, v *torch.Tensor) *torch.Tensor { return layout.Attend(q, k, v, m.Heads, dropout) }
	return pass{device.Ints(tree.IDs), device.Ints(tree.Positions), device.Ints(wanted), attend}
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
	cache := nn.NewCache(m.weights.Backend, m.Layers, tree)
	logits := torch.Compute(func() *torch.Tensor {
		p := m.filling(m.over(tree, tree.Lasts(), 0), cache.Fill)
		if m.expected.precedes(prompts) {
			p = m.expected.skip(p, tree)
		}
		return m.Logits(m.forward(p))
	})
	next := func(ids, positions *torch.Tensor) *torch.Tensor {
		attendCached := cache.GroupedAttention(m.Heads, m.KeyHeads)
		attend := func(layer int, q, k, v *torch.Tensor) *torch.Tensor {
			cache.Store(layer, torch.Cat(1, k, v))
			return attendCached(layer, q)
		}
		return m.Logits(m.forward(pass{ids: ids, positions: positions, attend: attend}))
	}
	return decode.Beginning{Tokens: prompts, Logits: logits, Cache: cache, Next: next}
}

// filling is a pass that also gives each layer's keys and values [tokens, 2·keyHeads·d] to fill.
func (m *Model) filling(p pass, fill func(layer int, kv *torch.Tensor)) pass {
	attend := p.attend
	p.attend = func(layer int, q, k, v *torch.Tensor) *torch.Tensor {
		fill(layer, torch.Cat(1, k, v))
		return attend(layer, q, k, v)
	}
	return p
}

// prefix is a beginning of prompts that the model has read.
type prefix struct {
	ids    []int
	layers []*torch.Tensor // of keys and values [ids, 2·keyHeads·d]
}

// Expect implements decode.Expecter. Weights that may still change remember nothing.
func (m *Model) Expect(ids []int) {
	i := slices.IndexFunc(m.prefixes, func(p prefix) bool { return slices.Equal(p.ids, ids) })
	if i < 0 && len(ids) > 0 && m.weights.IsFrozen() {
		read := prefix{ids: ids}
		keep := func(_ int, kv *torch.Tensor) { read.layers = append(read.layers, m.weights.Keep(kv)) }
		tree := nn.NewPrefixTree([][]int{ids}, false)
		torch.Scope(func() { m.forward(m.filling(m.over(tree, tree.Lasts(), 0), keep)) })
		i = len(m.prefixes)
		m.prefixes = append(m.prefixes, read)
	}
	m.expected = nil
	if i >= 0 {
		m.expected = new(m.prefixes[i])
	}
}

// precedes reports whether all the prompts begin with the prefix, and go on after it.
func (known *prefix) precedes(prompts [][]int) bool {
	return known != nil && !slices.ContainsFunc(prompts, func(prompt []int) bool {
		return len(prompt) <= len(known.ids) || !slices.Equal(prompt[:len(known.ids)], known.ids)
	})
}

// skip gives the pass over a tree's prompts in which only attention meets the tokens of the prefix.
func (known *prefix) skip(p pass, tree nn.PrefixTree) pass {
	length := len(known.ids)
	var fresh []int                      // the tree's other tokens
	places := make([]int, len(tree.IDs)) // of each token among the prefix's, followed by those
	for token, position := range tree.Positions {
		places[token] = position
		if position >= length {
			places[token] = length + len(fresh)
			fresh = append(fresh, token)
		}
	}
	device := p.ids.Device()
	all, others := device.Ints(places), device.Ints(fresh)
	amongOthers := all.Offset(-length)
	queries := amongOthers.Max(device.Zeros(torch.Int64, 1)) // the prefix's are not used, so any will do
	attend := func(layer int, q, k, v *torch.Tensor) *torch.Tensor {
		kv := torch.Cat(0, known.layers[layer], torch.Cat(1, k, v)).Rows(all).Split(2)
		return p.attend(layer, q.Rows(queries), kv[0], kv[1]).Rows(others)
	}
	if device.HasKernels() && length+len(fresh) == len(tree.IDs) { // the tree has the prefix once, and so first
		attend = func(layer int, q, k, v *torch.Tensor) *torch.Tensor {
			kv := torch.Cat(0, known.layers[layer], torch.Cat(1, k, v)).Split(2)
			return p.attend(layer, q, kv[0], kv[1])
		}
	}
	return pass{p.ids.Rows(others), p.positions.Rows(others), amongOthers.Rows(p.wanted), attend}
}
