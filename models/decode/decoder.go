// Package decode has the ways to write a text with a model: greedily, by beam search
// and by sampling. Everything here runs inside torch.Do.
package decode

import (
	"slices"

	"reask/models/nn"
	"reask/models/torch"
)

// Model is a network that continues prompts.
type Model interface {
	// States gives, for every target token in turn, the state from which it is
	// predicted: fp32 [targets, width]. It also returns those tokens.
	States(examples []Example, dropout float64) (states *torch.Tensor, targets []int)
	// Logits maps states [n, width] to fp32 [n, vocabulary].
	Logits(states *torch.Tensor) *torch.Tensor
	// Start reads the prompts, which become a Decoder's branches. They may grow to be this many.
	Start(prompts [][]int, branches int) *Decoder
}

// Example is a prompt with its continuation. Neither is empty.
type Example struct{ Prompt, Target []int }

// Len counts the example's tokens.
func (e Example) Len() int { return len(e.Prompt) + len(e.Target) }

// Decoder feeds a model one token a branch at a time. A branch is a prompt with
// what has been written after it.
//
// Every token that the model reads takes the next slot of the cache, and a branch
// is a list of slots. So no keys or values are copied when branches fork or end.
// The state is tensors, so that a GPU can take steps without waiting for the host.
type Decoder struct {
	backend torch.Backend
	read    func(Step) *torch.Tensor
	cache   []*torch.Tensor // for each layer [slots, 2·width], keys before values
	used    int             // slots
	written int             // tokens after each prompt

	// These have a row for each branch.
	slots, tokens *torch.Tensor // [branches, n], padded on the left with repeats of the first
	origins       *torch.Tensor // [branches], the index of its prompt
	logits        *torch.Tensor // of the next token, [branches, vocabulary]
}

// Step is one more token for each branch.
type Step struct {
	IDs, Origins *torch.Tensor   // [branches]: the token, and the index of the branch's prompt
	Written      int             // tokens between the prompt and this one
	Seen         nn.Recollection // the branch's slots, this token's included
}

// stepsAhead is for how many steps the cache makes room at once. Most texts are shorter than
// their limit, so room for all of that would be most of the process's memory.
const stepsAhead = 16

// Beginning is what a model reads before the first step.
type Beginning struct {
	Tokens, Slots [][]int // for each prompt
	Used          int     // slots in all
}

// NewDecoder has a cache for layers of this width. first reads the beginning, and
// next reads a step. Both call Store for each layer, and give logits [branches, vocabulary].
func NewDecoder(backend torch.Backend, layers, width, branches int, b Beginning, first func(*Decoder) *torch.Tensor, next func(*Decoder, Step) *torch.Tensor) *Decoder {
	device := backend.Device
	d := &Decoder{backend: backend, slots: Padded(device, b.Slots), tokens: Padded(device, b.Tokens), origins: device.Range(0, len(b.Tokens))}
	for range layers {
		d.cache = append(d.cache, device.Empty(backend.Precision, b.Used+branches*stepsAhead, 2*width))
	}
	d.logits = torch.Compute(func() *torch.Tensor { return first(d) })
	d.used, d.read = b.Used, func(s Step) *torch.Tensor { return next(d, s) }
	return d
}

// Padded makes a matrix of rows, which it pads on the left with repeats of their first element.
func Padded(device torch.Device, rows [][]int) *torch.Tensor {
	var all []int
	longest := len(slices.MaxFunc(rows, func(a, b []int) int { return len(a) - len(b) }))
	for _, row := range rows {
		all = append(append(all, slices.Repeat(row[:1], longest-len(row))...), row...)
	}
	return device.Ints(all, len(rows), longest)
}

// Store writes a pass's keys and values, and returns all that the layer now has.
func (d *Decoder) Store(layer int, kv *torch.Tensor) *torch.Tensor {
	added := kv.Shape()[0]
	d.cache[layer].Narrow(0, d.used, added).Set(kv)
	return d.cache[layer].Narrow(0, 0, d.used+added)
}

// step replaces the branches: the new branch i is the old one parents[i], and then the token ids[i].
func (d *Decoder) step(parents, ids *torch.Tensor) {
	device, branches := d.backend.Device, ids.Len()
	for layer, full := range d.cache {
		if shape := full.Shape(); d.used+branches > shape[0] {
			d.cache[layer] = torch.Replace(full, func() *torch.Tensor {
				return torch.Cat(0, full, device.Empty(d.backend.Precision, branches*stepsAhead, shape[1]))
			})
		}
	}
	d.slots = torch.Replace(d.slots, func() *torch.Tensor {
		return torch.Cat(1, d.slots.Rows(parents), device.Range(d.used, d.used+branches).Reshape(-1, 1))
	})
	d.tokens = torch.Replace(d.tokens, func() *torch.Tensor { return torch.Cat(1, d.tokens.Rows(parents), ids.Reshape(-1, 1)) })
	d.origins = torch.Replace(d.origins, func() *torch.Tensor { return d.origins.Rows(parents) })

	d.logits.Free()
	d.logits = torch.Compute(func() *torch.Tensor {
		return d.read(Step{ids, d.origins, d.written, nn.NewRecollection(d.backend, d.slots, d.used+branches)})
	})
	d.used, d.written = d.used+branches, d.written+1
}

// advance is step, from the host.
func (d *Decoder) advance(parents, ids []int) {
	d.step(d.backend.Device.Ints(parents), d.backend.Device.Ints(ids))
}
