package dense

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"reask/internal/parallel"
	"reask/internal/ranking"
	"reask/models/torch"
	"reask/schemas"
)

// The scores of one matrix product, which take 4 MB.
const (
	chunkPassages = 4096
	chunkQueries  = 256
)

// Index searches vectors exactly, by inner product. It holds them in the host's memory, at four bytes a dimension.
// The zero Index is empty and ready, and it is safe for concurrent use.
//
// How a matrix product rounds depends on its shape and on an element's place in it. So the product only rules
// passages out, and the few that it cannot are scored again in float64. Equal vectors then tie, Search
// agrees with Ranks, and no result depends on which blocks or queries came together.
type Index struct {
	mutex   sync.RWMutex
	ids     []string
	places  map[string]int // in ids
	chunks  [][]float32    // [chunkPassages, width] each, but for the last
	width   int
	longest float64 // of the vectors' norms

	parts map[string][]int // by document, the places of the passages whose ids are DOCUMENT#N
}

// Add copies a block of rows into the index. After an error, the index holds those before the one at fault.
func (x *Index) Add(rows []Row) error {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	if len(x.ids) == 0 && len(rows) > 0 {
		x.places, x.width = map[string]int{}, len(rows[0].Vector)
		x.parts = map[string][]int{}
	}
	for _, row := range rows {
		length, err := x.checkedNorm(row.Vector)
		if err != nil {
			return fmt.Errorf("passage %q: %w", row.ID, err)
		}
		if _, taken := x.places[row.ID]; taken {
			return fmt.Errorf("two passages have the id %q: give each its own", row.ID)
		}
		if len(x.ids)%chunkPassages == 0 {
			x.chunks = append(x.chunks, make([]float32, 0, chunkPassages*x.width))
		}
		last := len(x.chunks) - 1
		x.chunks[last] = append(x.chunks[last], row.Vector...)
		x.places[row.ID] = len(x.ids)
		if document := ranking.DocumentOf(row.ID); document != row.ID {
			x.parts[document] = append(x.parts[document], len(x.ids))
		}
		x.ids = append(x.ids, row.ID)
		x.longest = max(x.longest, length)
	}
	return nil
}

func (x *Index) checkedNorm(vector []float32) (float64, error) {
	length := norm(vector)
	switch {
	case len(vector) == 0:
		return 0, errors.New("its vector is empty: embed it again")
	case len(vector) != x.width:
		return 0, fmt.Errorf("its vector has %d dimensions, and the index has %d: embed all texts with one model",
			len(vector), x.width)
	case math.IsNaN(length) || math.IsInf(length, 0):
		return 0, errors.New("its vector is not finite: check the model's weights, or use the precision fp32")
	}
	return length, nil
}

// Search gives the best k passages for each query, by descending score and then by descending id, as trec_eval does.
func (x *Index) Search(ctx context.Context, queries [][]float32, k int) ([][]schemas.Hit, error) {
	if k < 1 {
		return nil, fmt.Errorf("cannot search for %d passages: ask for at least one", k)
	}
	x.mutex.RLock()
	defer x.mutex.RUnlock()
	best := make([][]schemas.Hit, len(queries))
	floors := slices.Repeat([]float64{math.Inf(-1)}, len(queries)) // k passages are known to reach each
	trim := func(query int) {
		slices.SortFunc(best[query], compareHits)
		if len(best[query]) >= k {
			best[query] = best[query][:k]
			floors[query] = best[query][k-1].Score
		}
	}
	err := x.scan(ctx, queries, func(query, first int, estimates []float32, slack float64) {
		for i, estimate := range estimates {
			if float64(estimate)+slack < floors[query] {
				continue
			}
			best[query] = append(best[query], x.hit(queries[query], first+i))
			if len(best[query])/2 >= k {
				trim(query)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	parallel.Each(len(queries), trim)
	return best, nil
}

// Ranks gives, for each query, the rank from 1 at which a search of any depth finds the first of its ids.
// It is 0 if the index has none of them. If an id names a whole document, the rank is among documents.
func (x *Index) Ranks(ctx context.Context, queries [][]float32, ids [][]string) ([]int, error) {
	if len(ids) != len(queries) {
		return nil, fmt.Errorf("%d queries came with %d lists of ids", len(queries), len(ids))
	}
	x.mutex.RLock()
	defer x.mutex.RUnlock()
	ranks, targets := make([]int, len(queries)), make([]schemas.Hit, len(queries))
	ahead := make([]ranking.Documents, len(queries)) // nil for a query whose passages each take up a rank
	err := x.scan(ctx, queries, func(query, first int, estimates []float32, slack float64) {
		if first == 0 {
			targets[query], ranks[query] = x.bestOf(queries[query], ids[query])
			if slices.ContainsFunc(ids[query], func(id string) bool { return x.parts[id] != nil }) {
				ahead[query] = ranking.Documents{}
			}
		}
		if ranks[query] > 0 {
			ranks[query] += x.countAhead(targets[query], queries[query], first, estimates, slack, ahead[query])
		}
	})
	if err != nil {
		return nil, err
	}
	return ranks, nil
}

// bestOf gives the best of these passages, and its rank among them: 1, or 0 if there is none.
func (x *Index) bestOf(query []float32, ids []string) (best schemas.Hit, rank int) {
	var hits []schemas.Hit
	for _, id := range ids {
		if place, found := x.places[id]; found {
			hits = append(hits, x.hit(query, place))
		}
		for _, place := range x.parts[id] {
			hits = append(hits, x.hit(query, place))
		}
	}
	if len(hits) == 0 {
		return best, 0
	}
	return slices.MinFunc(hits, compareHits), 1
}

// countAhead counts the passages of a chunk that come before the target.
// Given the documents that are ahead already, it counts only the first passage of each further one.
func (x *Index) countAhead(
	target schemas.Hit, query []float32, first int, estimates []float32, slack float64, ahead ranking.Documents,
) int {
	count := 0
	for i, estimate := range estimates {
		lead := float64(estimate) - target.Score
		isAhead := lead > slack || lead >= -slack && compareHits(x.hit(query, first+i), target) < 0
		if isAhead && (ahead == nil || ahead.Add(x.ids[first+i])) {
			count++
		}
	}
	return count
}

func compareHits(a, b schemas.Hit) int {
	return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(b.ID, a.ID))
}

func (x *Index) hit(query []float32, place int) schemas.Hit {
	vector := x.chunks[place/chunkPassages][place%chunkPassages*x.width:][:x.width]
	return schemas.Hit{ID: x.ids[place], Score: dot(query, vector)}
}

// visitor sees one query's estimated scores for the passages from first on. None is off by more than the slack.
type visitor func(query, first int, estimates []float32, slack float64)

// scan shows each query every chunk in order. Several queries are visited at once, off the tensor thread.
func (x *Index) scan(ctx context.Context, queries [][]float32, visit visitor) error {
	if len(x.ids) == 0 {
		return errors.New("the index has no passages: give a corpus that has some")
	}
	slacks := make([]float64, len(queries))
	for i, query := range queries {
		length, err := x.checkedNorm(query)
		if err != nil {
			return fmt.Errorf("query %d: %w", i+1, err)
		}
		// A float32 sum of n products, in any order, is off by at most about n·2⁻²⁴·|q|·|p|. This is twice that.
		slacks[i] = float64(x.width) * 0x1p-23 * length * x.longest
	}
	for start := 0; start < len(queries); start += chunkQueries {
		count := min(chunkQueries, len(queries)-start)
		matrix := slices.Concat(queries[start:][:count]...)
		for c, chunk := range x.chunks {
			estimates, err := x.multiply(ctx, matrix, chunk)
			if err != nil {
				return err
			}
			passages := len(chunk) / x.width
			parallel.Each(count, func(i int) {
				visit(start+i, c*chunkPassages, estimates[i*passages:][:passages], slacks[start+i])
			})
		}
	}
	return nil
}

// multiply gives [queries, passages].
func (x *Index) multiply(ctx context.Context, queries, passages []float32) (scores []float32, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	matrix := func(values []float32) *torch.Tensor { return torch.CPU.Floats(values, len(values)/x.width, x.width) }
	err = torch.Do(func() error {
		scores = matrix(queries).MatMul(matrix(passages).Transpose(0, 1)).Floats()
		return nil
	})
	return scores, err
}
