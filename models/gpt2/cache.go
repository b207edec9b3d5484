package gpt2

import (
	"slices"

	"reask/models/nn"
	"reask/models/torch"
)

// cache holds the keys and values of a batch of prompts and of everything
// generated from them.
//
// All continuations of a prompt, beams or samples, share one row. The row holds
// the prompt once, and then one slot for each continuation and step. A mask
// shows each continuation the prompt and its own ancestors, so nothing is
// copied when beams branch or die.
type cache struct {
	layers []*torch.Tensor // each [prompts, 2·heads, capacity, d], keys before values
	used   int
}

// extend stores a pass's keys and values, and returns all that the layer now has.
func (c *cache) extend(layer int, kv *torch.Tensor) *torch.Tensor {
	added := kv.Shape()[2]
	c.layers[layer].Narrow(2, c.used, added).Set(kv)
	return c.layers[layer].Narrow(2, 0, c.used+added)
}

// branch is one continuation of a prompt.
type branch struct {
	prompt int
	tokens []int
	slots  []int // in the cache, of those tokens that the model has read
}

// grow returns the branch with one more token, leaving b as it is.
func (b branch) grow(token int) branch {
	return branch{b.prompt, append(slices.Clip(b.tokens), token), slices.Clip(b.slots)}
}

// decoder feeds the model one token a branch at a time.
type decoder struct {
	*Model
	prompts [][]int
	breadth int // most branches of one prompt
	cache   cache
}

// start reads the prompts. It returns a decoder for up to steps tokens, and the
// logits of the first one, [prompts, vocabulary].
func (m *Model) start(prompts [][]int, breadth, steps int) (*decoder, *torch.Tensor) {
	d := &decoder{Model: m, prompts: prompts, breadth: breadth}
	p := m.whole(prompts)
	for range m.Blocks {
		d.cache.layers = append(d.cache.layers,
			m.backend.Device.Empty(m.backend.Precision, len(prompts), 2*m.Heads, p.grid.Columns+breadth*steps, m.Width/m.Heads))
	}
	p.cache = &d.cache

	last, end := make([]int, len(prompts)), 0
	for i, prompt := range prompts {
		end += len(prompt)
		last[i] = end - 1
	}
	logits := torch.Compute(func() *torch.Tensor { return m.Logits(m.forward(p).Rows(m.backend.Device.Ints(last))) })
	d.cache.used = p.grid.Columns
	return d, logits
}

// step reads the last token of each branch, and returns the logits of the next,
// [branches, vocabulary]. Branches are in the order of their prompts.
func (d *decoder) step(branches []branch) *torch.Tensor {
	keys := d.cache.used + d.breadth
	mask := slices.Repeat([]float32{nn.Masked}, len(d.prompts)*d.breadth*keys)
	p := pass{cache: &d.cache}
	var cells []int
	taken := make([]int, len(d.prompts)) // columns of each prompt's row
	for i := range branches {
		b := &branches[i]
		column, length := taken[b.prompt], len(d.prompts[b.prompt])
		taken[b.prompt]++
		cell := b.prompt*d.breadth + column
		b.slots = append(b.slots, d.cache.used+column)

		visible := mask[cell*keys:][:keys]
		clear(visible[:length])
		for _, slot := range b.slots {
			visible[slot] = 0
		}
		cells = append(cells, cell)
		p.ids = append(p.ids, b.tokens[len(b.tokens)-1])
		p.positions = append(p.positions, length+len(b.tokens)-1)
	}
	logits := torch.Compute(func() *torch.Tensor {
		p.grid = nn.NewGrid(d.backend.Device, len(d.prompts), d.breadth, cells)
		p.mask = d.backend.Device.Floats(mask, len(d.prompts), 1, d.breadth, keys).To(d.backend.Precision)
		return d.Logits(d.forward(p))
	})
	d.cache.used = keys
	return logits
}
