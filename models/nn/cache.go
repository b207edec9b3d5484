package nn

import (
	"slices"

	"reask/models/torch"
)

// slotAlignment is what libtorch's fused attention wants of a mask's length,
// which it would otherwise pad in every layer.
const slotAlignment = 16

// Cache is the KV cache of some prompts, and of the branches that continue them.
//
// Every token that a model reads takes a slot, and a branch is a list of slots. So no keys
// or values are copied when branches fork. Our kernel reads slots wherever they lie, and for it the
// cache is one row, in which prompts share their beginnings. libtorch's attention goes over a whole
// row under a mask, so for it each prompt has its own, and a step's cost does not grow with the batch.
//
// Its tensors belong to the scope in which it was made.
type Cache struct {
	backend torch.Backend
	oneRow  bool
	layers  []*torch.Tensor // [rows, slots, 2·width], keys before values
	prompts []int           // the prompt of each row, unless there is only one
	read    Grid            // places the prompts' tokens in those rows
	used    int             // slots of a row that are written or reserved

	slots    *torch.Tensor // [branches, n], padded on the left with repeats of the first
	branches Grid          // places the branches in the rows
	columns  *torch.Tensor // [branches], the column of each in that grid
	newest   *torch.Tensor // [columns], the slots of the last step
}

// NewCache has a branch for each sequence of the tree. Each layer must be given to Fill.
func NewCache(backend torch.Backend, layers int, tree PrefixTree) *Cache {
	device := backend.Device
	c := &Cache{backend: backend, oneRow: device.HasKernels(), used: len(tree.IDs)}
	for range layers {
		c.layers = append(c.layers, device.Empty(backend.Precision, 0))
	}
	if c.oneRow {
		c.slots = PadLeft(device, tree.Paths)
		return c
	}

	c.read = tree.Grid(device)
	c.used = c.read.Columns
	positions := IndicesBelow(c.read.Columns)
	slots := make([][]int, len(tree.Paths))
	for prompt, path := range tree.Paths {
		slots[prompt] = positions[:len(path)]
		c.prompts = append(c.prompts, prompt)
	}
	c.slots = PadLeft(device, slots)
	return c
}

// Fill gives a layer the keys and values [tokens, 2·width] of the tree's tokens.
func (c *Cache) Fill(layer int, kv *torch.Tensor) {
	if c.oneRow {
		c.layers[layer].Become(kv.Reshape(1, c.used, -1))
	} else {
		c.layers[layer].Become(c.read.Spread(kv))
	}
}

// Follow replaces the branches: the new branch i is a copy of the old one parents[i]. Unless
// every branch keeps its prompt by that, Reserve must come before the next step.
func (c *Cache) Follow(parents *torch.Tensor) { c.slots.Assign(c.slots.Rows(parents)) }

// Reserve takes the prompt of each branch, in ascending order, and makes room for this many
// steps. It lets go of the other prompts where it can.
func (c *Cache) Reserve(prompts []int, steps int) {
	device := c.backend.Device
	kept, sizes, columns := c.group(prompts)
	c.branches, c.columns = NewGrid(device, sizes), device.Ints(columns)

	var rows *torch.Tensor // of those that stay; nil if all do
	if len(kept) < len(c.prompts) {
		indices := make([]int, len(kept))
		for i, prompt := range kept {
			indices[i], _ = slices.BinarySearch(c.prompts, prompt)
		}
		rows, c.prompts = device.Ints(indices), kept
	}
	written := c.used
	c.used += steps * c.branches.Columns
	for _, layer := range c.layers {
		torch.Scope(func() { c.resize(layer, rows, written) })
	}

	c.newest = device.Range(written-c.branches.Columns, written)
	torch.Scope(func() {
		padding := c.slots.Narrow(1, 0, 1).Expand(-1, steps)
		c.slots.Become(torch.Cat(1, padding, c.slots))
	})
}

// group gives the prompt and the number of branches of each row, and each branch's place in its row.
func (c *Cache) group(prompts []int) (kept, sizes, columns []int) {
	for branch, prompt := range prompts {
		if branch == 0 || !c.oneRow && prompt != prompts[branch-1] {
			kept, sizes = append(kept, prompt), append(sizes, 0)
		}
		row := len(sizes) - 1
		columns = append(columns, sizes[row])
		sizes[row]++
	}
	return kept, sizes, columns
}

// resize keeps these rows of a layer, and gives them the slots that are reserved.
func (c *Cache) resize(layer, rows *torch.Tensor, written int) {
	if rows != nil {
		layer.Become(layer.Rows(rows))
	}
	shape := layer.Shape()
	var larger *torch.Tensor
	switch {
	case c.oneRow && c.used > shape[1]:
		// Here steps are reserved one by one. Memory costs nothing until it is written.
		const stepsAhead = 16
		larger = c.backend.Device.Empty(c.backend.Precision, 1, c.used+stepsAhead*c.branches.Columns, shape[2])
	case !c.oneRow && (c.used > shape[1] || shape[1]%slotAlignment != 0):
		// Masked slots are multiplied by zero, so they must hold numbers.
		slots := roundUp(c.used, slotAlignment)
		larger = c.backend.Device.Zeros(c.backend.Precision, shape[0], slots, shape[2])
	default:
		return
	}
	larger.Narrow(1, 0, written).Set(layer.Narrow(1, 0, written))
	layer.Become(larger)
}

// Extend gives every branch a slot for one more token, out of those that are reserved. Its list
// loses a repeat at the front for that, so no tensor changes its shape.
func (c *Cache) Extend() {
	c.newest.Set(c.newest.Offset(c.branches.Columns))
	added := c.newest.Rows(c.columns).Reshape(-1, 1)
	c.slots.Set(torch.Cat(1, c.slots.Narrow(1, 1, c.Length()-1), added))
}

// Keep is Follow for a cache of one row, whose branches the host chooses, in any number.
func (c *Cache) Keep(branches []int) { c.slots.Become(c.slots.Rows(c.backend.Device.Ints(branches))) }

// Chain is Reserve and Extend for a step in which branch i reads counts[i] tokens. In its place come that many
// branches, each one token longer than the one before. The cache must be of one row.
func (c *Cache) Chain(counts []int) {
	device, written := c.backend.Device, c.used
	var chains [][]int
	for i, slots := range slices.Collect(slices.Chunk(c.slots.Ints(), c.Length())) {
		for range counts[i] {
			slots = append(slices.Clip(slots), c.used)
			chains = append(chains, slots)
			c.used++
		}
	}
	c.slots.Become(PadLeft(device, chains))
	c.branches, c.newest = NewGrid(device, []int{len(chains)}), device.Range(written, c.used)
	for _, layer := range c.layers {
		torch.Scope(func() { c.resize(layer, nil, written) })
	}
}

// Length is that of a branch's list of slots, with its padding.
func (c *Cache) Length() int { return c.slots.Shape()[1] }

// Store writes the keys and values [branches, 2·width] of the tokens that Extend gave slots.
func (c *Cache) Store(layer int, kv *torch.Tensor) {
	c.layers[layer].SetAt(1, c.newest, c.branches.Spread(kv))
}

// Attention gives a step's attention from q [branches, width] to each branch's slots in a layer. The
// bias, fp32 [branches, Length, heads] or nil, is added to the scores. Repeats of a slot must have the same.
func (c *Cache) Attention(heads int, bias *torch.Tensor) func(layer int, q *torch.Tensor) *torch.Tensor {
	if c.oneRow {
		return func(layer int, q *torch.Tensor) *torch.Tensor {
			return torch.AttendCached(q, c.layers[layer].Select(0, 0), heads, c.slots, bias)
		}
	}
	mask := c.mask(bias)
	return func(layer int, q *torch.Tensor) *torch.Tensor {
		kv := c.layers[layer].Split(2)
		return c.branches.attend(q, kv[0], kv[1], heads, mask, false, 0)
	}
}

// GroupedAttention is Attention for a cache whose keys have fewer heads than the queries.
func (c *Cache) GroupedAttention(heads, keyHeads int) func(layer int, q *torch.Tensor) *torch.Tensor {
	if c.oneRow || heads == keyHeads {
		return c.Attention(heads, nil)
	}
	rows, columns, sharing := c.branches.Rows, c.branches.Columns, heads/keyHeads
	mask := c.mask(nil).Reshape(rows, columns, 1, -1).Expand(-1, -1, sharing, -1).Reshape(rows, 1, columns*sharing, -1)
	return func(layer int, q *torch.Tensor) *torch.Tensor {
		kv := c.layers[layer].Split(2)
		return c.branches.attendGrouped(q, kv[0], kv[1], keyHeads, mask)
	}
}

// mask is [rows, heads or 1, columns, slots]: the bias at each branch's slots, and Masked at the others of its row.
func (c *Cache) mask(bias *torch.Tensor) *torch.Tensor {
	device, precision := c.backend.Device, c.backend.Precision
	branches, slots := c.slots.Shape()[0], c.layers[0].Shape()[1]
	if bias == nil {
		bias = device.Zeros(precision, branches, c.Length(), 1)
	}
	heads := bias.Shape()[2]
	places := c.slots.Reshape(branches, 1, -1).Expand(-1, heads, -1)
	mask := device.Full(Masked, precision, branches, heads, slots).Scatter(places, bias.Transpose(1, 2).To(precision))
	return c.branches.Spread(mask).Reshape(c.branches.Rows, c.branches.Columns, heads, slots).Transpose(1, 2)
}
