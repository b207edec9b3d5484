package t5

import (
	"slices"

	"reask/models/decode"
	"reask/models/nn"
	"reask/models/torch"
)

// packed is sequences one after another.
type packed struct {
	ids   []int
	paths [][]int // for each sequence, the indices of its tokens
	nn.Grid
}

func (m *Model) pack(sequences [][]int) (p packed) {
	var sizes []int
	for _, sequence := range sequences {
		path := make([]int, len(sequence))
		for i := range path {
			path[i] = len(p.ids) + i
		}
		p.ids, p.paths, sizes = append(p.ids, sequence...), append(p.paths, path), append(sizes, len(sequence))
	}
	p.Grid = nn.NewGrid(m.backend.Device, sizes)
	return p
}

// within is a pass in which tokens see those of their own sequence.
func (m *Model) within(s Stack, p packed, bothWays bool, dropout float64) pass {
	bias := m.bias(s, p.Columns, bothWays).Add(p.Padding.Reshape(p.Rows, 1, 1, p.Columns)) // [rows, heads, queries, keys]
	return pass{ids: m.backend.Device.Ints(p.ids), dropout: dropout, self: func(_ int, q, k, v *torch.Tensor) *torch.Tensor {
		return p.AttendTo(q, p.Spread(k), p.Spread(v), m.Heads, bias, dropout)
	}}
}

// memory is what the decoder's layers see of some sources.
type memory struct {
	packed
	keys []*torch.Tensor // for each layer [tokens, 2·heads·head width], keys before values
}

func (m *Model) encode(sources [][]int, dropout float64) memory {
	mem := memory{packed: m.pack(sources)}
	states := torch.Compute(func() *torch.Tensor {
		return m.forward(m.Encoder, m.within(m.Encoder, mem.packed, true, dropout)).To(m.backend.Precision)
	})
	for _, block := range m.Decoder.Blocks {
		mem.keys = append(mem.keys, torch.Compute(func() *torch.Tensor {
			return torch.Cat(1, block.Cross.Key.Forward(states), block.Cross.Value.Forward(states))
		}))
	}
	return mem
}

// over prepares the decoder's pass over whole texts. sources has the row of each in the memory.
func (m *Model) over(texts packed, mem memory, sources *torch.Tensor, dropout float64) pass {
	p, width := m.within(m.Decoder, texts, false, dropout), m.Heads*m.HeadWidth
	padding := mem.Padding.Rows(sources).Reshape(texts.Rows, 1, 1, mem.Columns)
	p.cross = func(layer int, q *torch.Tensor) *torch.Tensor {
		kv := mem.Spread(mem.keys[layer]).Rows(sources) // [texts, longest source, 2·width]
		return texts.AttendTo(q, kv.Narrow(2, 0, width), kv.Narrow(2, width, width), m.Heads, padding, dropout)
	}
	return p
}

// States implements decode.Model. Neighbours with the same source share its encoding,
// unless each is to have dropout of its own.
func (m *Model) States(examples []decode.Example, dropout float64) (states *torch.Tensor, targets []int) {
	var sources, texts [][]int
	var rows, predicting []int
	for _, e := range examples {
		source, begun := m.split(e.Prompt)
		if len(sources) == 0 || dropout > 0 || !slices.Equal(source, sources[len(sources)-1]) {
			sources = append(sources, source)
		}
		rows, texts, targets = append(rows, len(sources)-1), append(texts, append(begun, e.Target[:len(e.Target)-1]...)), append(targets, e.Target...)
	}
	p, device := m.pack(texts), m.backend.Device
	for i, e := range examples {
		predicting = append(predicting, p.paths[i][len(texts[i])-len(e.Target):]...)
	}
	return m.forward(m.Decoder, m.over(p, m.encode(sources, dropout), device.Ints(rows), dropout)).Rows(device.Ints(predicting)), targets
}

// Start implements decode.Model.
func (m *Model) Start(prompts [][]int, branches int) *decode.Decoder {
	sources, texts := make([][]int, len(prompts)), make([][]int, len(prompts))
	for i, prompt := range prompts {
		sources[i], texts[i] = m.split(prompt)
	}
	mem, begun, device := m.encode(sources, 0), m.pack(texts), m.backend.Device
	var last, padding []int
	for _, path := range begun.paths {
		last, padding = append(last, path[len(path)-1]), append(padding, begun.Columns-len(path))
	}
	sourceSlots, firstColumns := decode.Padded(device, mem.paths), device.Ints(padding, len(prompts), 1)

	first := func(d *decode.Decoder) *torch.Tensor {
		p := m.over(begun, mem, device.Range(0, len(prompts)), 0)
		attend := p.self
		p.self = func(layer int, q, k, v *torch.Tensor) *torch.Tensor {
			d.Store(layer, torch.Cat(1, k, v))
			return attend(layer, q, k, v)
		}
		return m.Logits(m.forward(m.Decoder, p).Rows(device.Ints(last)))
	}
	next := func(d *decode.Decoder, s decode.Step) *torch.Tensor {
		n := begun.Columns + s.Written + 1 // slots of a branch, of which the query's is the last
		buckets := make([]int, n)
		for key := range n {
			buckets[key] = m.bucket(key-(n-1), false)
		}
		columns := device.Range(0, n).Max(firstColumns.Rows(s.Origins)) // padding repeats the first slot, and so its bias
		own := s.Seen.Biased(m.Decoder.Distances.Forward(device.Ints(buckets).Rows(columns.Reshape(-1))).Reshape(-1, n, m.Heads))
		source := nn.NewRecollection(m.backend, sourceSlots.Rows(s.Origins), len(mem.ids))
		return m.Logits(m.forward(m.Decoder, pass{
			ids: s.IDs,
			self: func(layer int, q, k, v *torch.Tensor) *torch.Tensor {
				return own.Attend(q, d.Store(layer, torch.Cat(1, k, v)), m.Heads)
			},
			cross: func(layer int, q *torch.Tensor) *torch.Tensor { return source.Attend(q, mem.keys[layer], m.Heads) },
		}))
	}
	return decode.NewDecoder(m.backend, m.DecoderLayers, m.Heads*m.HeadWidth, branches,
		decode.Beginning{Tokens: texts, Slots: begun.paths, Used: len(begun.ids)}, first, next)
}
