package encoder

import (
	"math"
	"slices"

	"reask/models/nn"
	"reask/models/torch"
)

// This file is the attention of He et al. 2021, "DeBERTa: Decoding-enhanced BERT with Disentangled
// Attention", as version 3 has it. Tokens carry no positions. Instead each distance has a vector, of
// which a layer makes a query and a key as it does of a token. Token i then gives token j the score
//
//	(query(i)·key(j) + query(i)·key(i-j) + query(i-j)·key(j)) / √(3·head width)

// Distances has a vector for each bucket of a query's position less a key's. All layers share it.
type Distances struct {
	Table nn.Embedding // [2·buckets, width]
	Norm  nn.LayerNorm
}

func (c Config) takeDistances(w *nn.Weights) *Distances {
	encoder := c.family().base + ".encoder."
	return &Distances{
		Table: w.Embedding(encoder+"rel_embeddings", 2*c.buckets.count, c.Width),
		Norm:  w.LayerNorm(encoder+"LayerNorm", c.Width, c.Epsilon),
	}
}

// buckets sort the distances in one direction. Half of them have one distance
// each, and the rest grow in width up to maxDistance.
type buckets struct{ count, maxDistance int }

// grow reports whether there are buckets of both kinds, without which row has no meaning.
func (b buckets) grow() bool { return b.count >= 2 && b.count/2 < b.maxDistance-1 }

// row is that of Distances.Table for a query's position less a key's.
func (b buckets) row(offset int) int {
	bucket, exact := max(offset, -offset), b.count/2
	if bucket > exact {
		// This rounds to fp32 wherever transformers does, which decides a distance at a bucket's edge.
		log := func(distance int) float32 { return float32(math.Log(float64(float32(distance) / float32(exact)))) }
		share := log(bucket) / log(b.maxDistance-1)
		bucket = exact + int(math.Ceil(float64(share*float32(exact-1))))
	}
	if offset < 0 {
		return max(b.count-bucket, 0)
	}
	return min(b.count+bucket, 2*b.count-1)
}

// disentangled is what the layers need to attend within one batch.
type disentangled struct {
	distances *torch.Tensor // [distances, width]: only the rows of the table that the batch reaches
	pairs     *torch.Tensor // [queries, keys] of the longest input: for each pair, its row of distances
	groups    []group
	heads     int
	dropout   float64
}

// group is neighbouring inputs, whose scores are computed together.
type group struct {
	nn.Grid
	start, tokens int // in the packed batch
}

func (m *Model) disentangle(sizes []int, dropout float64) disentangled {
	device, longest := m.backend.Device, slices.Max(sizes)
	first, last := m.buckets.row(1-longest), m.buckets.row(longest-1)
	byOffset := make([]int, 2*longest-1)
	for i := range byOffset {
		byOffset[i] = m.buckets.row(i+1-longest) - first
	}
	places := device.Range(0, longest)
	offsets := places.Reshape(longest, 1).Sub(places) // [queries, keys]
	vectors := m.Distances.Table.Forward(device.Range(first, last+1))
	return disentangled{
		distances: m.Distances.Norm.Forward(vectors).To(m.backend.Precision),
		pairs:     device.Ints(byOffset).Rows(offsets.Offset(longest-1).Reshape(-1)).Reshape(longest, longest),
		groups:    groupInputs(device, sizes),
		heads:     m.Heads,
		dropout:   dropout,
	}
}

// groupInputs lets padding add at most half to a group's tokens. The scores of all pairs are held
// in memory, so in a single grid, one long input among many short ones would take gigabytes.
func groupInputs(device torch.Device, sizes []int) (groups []group) {
	for start := 0; len(sizes) > 0; {
		rows, tokens, longest := 0, 0, 0
		for _, size := range sizes {
			longest = max(longest, size)
			if 2*(rows+1)*longest > 3*(tokens+size) {
				break
			}
			rows++
			tokens += size
		}
		groups = append(groups, group{nn.NewGrid(device, sizes[:rows]), start, tokens})
		start += tokens
		sizes = sizes[rows:]
	}
	return groups
}

// attend is one layer's attention. q, k, v and the result are [tokens, width].
func (d disentangled) attend(block Block, q, k, v *torch.Tensor) *torch.Tensor {
	headWidth := q.Shape()[1] / d.heads
	distances := d.distances.Dropout(d.dropout)
	project := func(layer nn.Linear) *torch.Tensor { // [heads, head width, distances]
		projected := layer.Forward(distances).Scale(1 / math.Sqrt(float64(3*headWidth)))
		return projected.Transpose(0, 1).Reshape(d.heads, headWidth, -1)
	}
	distanceQueries, distanceKeys := project(block.Query), project(block.Key)

	attended := make([]*torch.Tensor, len(d.groups))
	for i, g := range d.groups {
		attended[i] = torch.Compute(func() *torch.Tensor {
			q, k, v := g.of(q), g.of(k), g.of(v)
			pairs := d.pairs.Narrow(0, 0, g.Columns).Narrow(1, 0, g.Columns)
			bias := torch.Compute(func() *torch.Tensor { // [rows, heads, queries, keys]
				contentToPosition := g.scores(q, distanceKeys, pairs)
				positionToContent := g.scores(k, distanceQueries, pairs.Transpose(0, 1)).Transpose(2, 3)
				padding := g.Padding.Reshape(g.Rows, 1, 1, g.Columns).To(q.DType())
				return contentToPosition.Add(positionToContent).Add(padding)
			})
			// Package nn divides by √(head width) alone.
			return g.AttendTo(q.Scale(1/math.Sqrt(3)), g.Spread(k), g.Spread(v), d.heads, bias, d.dropout)
		})
	}
	return torch.Cat(0, attended...)
}

// of gives the group's part of a batch [tokens, width].
func (g group) of(x *torch.Tensor) *torch.Tensor { return x.Narrow(0, g.start, g.tokens) }

// scores multiplies each token of x [tokens, width] with all distances [heads, head width, distances], and keeps
// the products that pairs [columns, columns] lists for its column. The result is [rows, heads, columns, columns].
func (g group) scores(x, distances, pairs *torch.Tensor) *torch.Tensor {
	return torch.Compute(func() *torch.Tensor {
		heads := distances.Shape()[0]
		byHead := g.Spread(x).Reshape(g.Rows, g.Columns, heads, -1).Transpose(1, 2)
		return byHead.MatMul(distances).Gather(pairs.Expand(g.Rows, heads, -1, -1))
	})
}
