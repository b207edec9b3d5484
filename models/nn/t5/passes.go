package t5

import (
	"slices"

	"reask/models/nn"
	"reask/models/nn/decode"
	"reask/models/torch"
)

// packed is sequences one after another.
type packed struct {
	nn.PrefixTree
	grid nn.Grid
}

func (m *Model) pack(sequences [][]int) packed {
	tree := nn.NewPrefixTree(sequences, false)
	return packed{tree, tree.Grid(m.backend.Device)}
}

// within is a pass in which tokens see those of their own sequence.
func (m *Model) within(s Stack, p packed, bothWays bool, dropout float64) pass {
	g := p.grid
	bias := m.bias(s, g.Columns, bothWays)
	bias = bias.Add(g.Padding.Reshape(g.Rows, 1, 1, g.Columns)) // [rows, heads, queries, keys]
	self := func(_ int, q, k, v *torch.Tensor) *torch.Tensor {
		return g.AttendTo(q, g.Spread(k), g.Spread(v), m.Heads, bias, dropout)
	}
	return pass{ids: m.backend.Device.Ints(p.IDs), dropout: dropout, self: self}
}

// reading is the encoder's pass for decoding, which needs no gradient. Our kernel then spends nothing on padding.
func (m *Model) reading(p packed) pass {
	if !m.backend.Device.HasKernels() {
		return m.within(m.Encoder, p, true, 0)
	}
	sizes := make([]int, len(p.Paths))
	for i, path := range p.Paths {
		sizes[i] = len(path)
	}
	layout := nn.NewLayout(m.backend, sizes)
	bias := m.Encoder.Distances.Forward(m.buckets(layout.Columns, true)).Transpose(0, 1).Clone() // [heads, offsets]
	self := func(_ int, q, k, v *torch.Tensor) *torch.Tensor { return layout.AttendBiased(q, k, v, bias) }
	return pass{ids: m.backend.Device.Ints(p.IDs), self: self}
}

// memory is what the decoder's layers see of some sources.
type memory struct {
	packed
	keys []*torch.Tensor // for each layer [tokens, 2·heads·head width], keys before values
}

func (m *Model) encode(sources packed, prepare func(packed) pass) memory {
	mem := memory{packed: sources}
	states := torch.Compute(func() *torch.Tensor {
		return m.forward(m.Encoder, prepare(sources)).To(m.backend.Precision)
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
	p := m.within(m.Decoder, texts, false, dropout)
	padding := mem.grid.Padding.Rows(sources).Reshape(texts.grid.Rows, 1, 1, mem.grid.Columns)
	p.cross = func(layer int, q *torch.Tensor) *torch.Tensor {
		kv := mem.grid.Spread(mem.keys[layer]).Rows(sources).Split(2) // each [texts, longest source, width]
		return texts.grid.AttendTo(q, kv[0], kv[1], m.Heads, padding, dropout)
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
		rows = append(rows, len(sources)-1)
		texts = append(texts, append(begun, e.Target[:len(e.Target)-1]...))
		targets = append(targets, e.Target...)
	}
	p, device := m.pack(texts), m.backend.Device
	for i, e := range examples {
		predicting = append(predicting, p.Paths[i][len(texts[i])-len(e.Target):]...)
	}
	mem := m.encode(m.pack(sources), func(p packed) pass { return m.within(m.Encoder, p, true, dropout) })
	return m.forward(m.Decoder, m.over(p, mem, device.Ints(rows), dropout)).Rows(device.Ints(predicting)), targets
}

// Start implements decode.Model.
func (m *Model) Start(prompts [][]int) decode.Beginning {
	sources, texts := make([][]int, len(prompts)), make([][]int, len(prompts))
	for i, prompt := range prompts {
		sources[i], texts[i] = m.split(prompt)
	}
	device, read, begun := m.backend.Device, m.pack(sources), m.pack(texts)
	source := nn.NewCache(m.backend, m.DecoderLayers, read.PrefixTree)
	own := nn.NewCache(m.backend, m.DecoderLayers, begun.PrefixTree)

	logits := torch.Compute(func() *torch.Tensor {
		mem := m.encode(read, m.reading)
		for layer, kv := range mem.keys {
			source.Fill(layer, kv)
		}
		p := m.over(begun, mem, device.Range(0, len(prompts)), 0)
		if device.HasKernels() && len(begun.IDs) == len(prompts) { // with one token each, no source need be copied
			p.cross = source.Attention(m.Heads, nil)
		}
		attend := p.self
		p.self = func(layer int, q, k, v *torch.Tensor) *torch.Tensor {
			own.Fill(layer, torch.Cat(1, k, v))
			return attend(layer, q, k, v)
		}
		return m.Logits(m.forward(m.Decoder, p).Rows(device.Ints(begun.Lasts())))
	})

	byDistance := m.Decoder.Distances.Forward(m.pastBuckets()) // [distances, heads]
	next := func(ids, positions *torch.Tensor) *torch.Tensor {
		// The query has the last slot. Padding repeats the first, and so its distance.
		n := own.Length()
		distances := device.Range(1-n, 1).Abs().Min(positions.Reshape(-1, 1)) // [branches, n]
		distances = distances.Min(device.Full(float64(m.MaxDistance), torch.Int64, 1))
		attendOwn := own.Attention(m.Heads, byDistance.Rows(distances.Reshape(-1)).Reshape(-1, n, m.Heads))
		self := func(layer int, q, k, v *torch.Tensor) *torch.Tensor {
			own.Store(layer, torch.Cat(1, k, v))
			return attendOwn(layer, q)
		}
		return m.Logits(m.forward(m.Decoder, pass{ids: ids, self: self, cross: source.Attention(m.Heads, nil)}))
	}
	return decode.Beginning{Tokens: texts, Logits: logits, Cache: own, Source: source, Next: next}
}

// pastBuckets lists the decoder's buckets by distance, up to MaxDistance. All beyond share the last.
func (m *Model) pastBuckets() *torch.Tensor {
	buckets := make([]int, m.MaxDistance+1)
	for distance := range buckets {
		buckets[distance] = m.bucket(-distance, false)
	}
	return m.backend.Device.Ints(buckets)
}
