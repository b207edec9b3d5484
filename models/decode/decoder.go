package gpt2

import (
	"slices"

	"reask/models/nn"
	"reask/models/torch"
)

// decoder feeds the model one token a branch at a time. A branch is a prompt with
// what has been written after it.
//
// Every token that the model reads takes the next slot of the cache, and a branch
// is a list of slots. So no keys or values are copied when branches fork or end.
// The state is tensors, so that a GPU can take steps without waiting for the host.
type decoder struct {
	*Model
	cache   []*torch.Tensor // for each layer [slots, 2·width], keys before values
	used    int             // slots
	written int             // tokens after each prompt

	// These have a row for each branch.
	slots, tokens *torch.Tensor // [branches, n], padded on the left with repeats of the first
	lengths       *torch.Tensor // [branches]
	logits        *torch.Tensor // of the next token, [branches, vocabulary]
}

// stepsAhead is for how many steps the cache makes room at once. Most texts are shorter than
// their limit, so room for all of that would be most of the process's memory.
const stepsAhead = 16

// start reads the prompts, which become the branches. They may grow to be this many.
func (m *Model) start(prompts [][]int, branches int) *decoder {
	f, device := plant(prompts, true), m.backend.Device
	d := &decoder{Model: m}
	for range m.Blocks {
		d.cache = append(d.cache, device.Empty(m.backend.Precision, len(f.ids)+branches*stepsAhead, 2*m.Width))
	}
	var last, lengths []int
	for _, path := range f.paths {
		last, lengths = append(last, path[len(path)-1]), append(lengths, len(path))
	}
	padded := func(rows [][]int) *torch.Tensor {
		var all []int
		longest := slices.Max(lengths)
		for _, row := range rows {
			all = append(append(all, slices.Repeat(row[:1], longest-len(row))...), row...)
		}
		return device.Ints(all, len(rows), longest)
	}
	d.slots, d.tokens, d.lengths = padded(f.paths), padded(prompts), device.Ints(lengths)
	d.logits = torch.Compute(func() *torch.Tensor {
		p := m.over(f, last, 0)
		attend := p.attend
		p.attend = func(layer int, q, kv *torch.Tensor) *torch.Tensor {
			d.store(layer, kv)
			return attend(layer, q, kv)
		}
		return m.Logits(m.forward(p))
	})
	d.used = len(f.ids)
	return d
}

// store writes a pass's keys and values, and returns all that the layer now has.
func (d *decoder) store(layer int, kv *torch.Tensor) *torch.Tensor {
	added := kv.Shape()[0]
	d.cache[layer].Narrow(0, d.used, added).Set(kv)
	return d.cache[layer].Narrow(0, 0, d.used+added)
}

// step replaces the branches: the new branch i is the old one parents[i], and then the token ids[i].
func (d *decoder) step(parents, ids *torch.Tensor) {
	branches := ids.Len()
	for layer, full := range d.cache {
		if d.used+branches > full.Shape()[0] {
			d.cache[layer] = torch.Replace(full, func() *torch.Tensor {
				return torch.Cat(0, full, d.backend.Device.Empty(d.backend.Precision, branches*stepsAhead, 2*d.Width))
			})
		}
	}
	d.slots = torch.Replace(d.slots, func() *torch.Tensor {
		return torch.Cat(1, d.slots.Rows(parents), d.backend.Device.Range(d.used, d.used+branches).Reshape(-1, 1))
	})
	d.tokens = torch.Replace(d.tokens, func() *torch.Tensor { return torch.Cat(1, d.tokens.Rows(parents), ids.Reshape(-1, 1)) })
	d.lengths = torch.Replace(d.lengths, func() *torch.Tensor { return d.lengths.Rows(parents).Offset(1) })

	d.logits.Free()
	d.logits = torch.Compute(func() *torch.Tensor {
		seen := nn.NewRecollection(d.backend, d.slots, d.used+branches)
		return d.Logits(d.forward(pass{ids: ids, positions: d.lengths.Offset(-1), attend: func(layer int, q, kv *torch.Tensor) *torch.Tensor {
			return seen.Attend(q, d.store(layer, kv), d.Heads)
		}}))
	})
	d.used, d.written = d.used+branches, d.written+1
}

// advance is step, from the host.
func (d *decoder) advance(parents, ids []int) {
	d.step(d.backend.Device.Ints(parents), d.backend.Device.Ints(ids))
}
