package gpt2

import "slices"

// forest holds sequences as trees, so that a beginning which several share goes
// through the model once: the prompt of some samples, or the history that a turn
// has in common with the one before. Tokens are listed depth first.
type forest struct {
	ids, positions []int
	ends           []int   // for each token, the index after its last descendant
	sizes          []int   // of the groups, which share nothing
	paths          [][]int // for each sequence, the indices of its tokens
}

// plant puts neighbours into one group if half of the shorter is shared. Less would
// not pay for attention, whose cost grows with the square of a group's size.
func plant(sequences [][]int, share bool) forest {
	f := forest{paths: make([][]int, len(sequences))}
	var group []int
	for i, sequence := range sequences {
		group = append(group, i)
		if i+1 == len(sequences) || !share || 2*shared(sequence, sequences[i+1]) < min(len(sequence), len(sequences[i+1])) {
			f.add(sequences, group)
			group = nil
		}
	}
	return f
}

func (f *forest) add(sequences [][]int, group []int) {
	// In this order, a sequence shares the most with the one before it.
	slices.SortFunc(group, func(a, b int) int { return slices.Compare(sequences[a], sequences[b]) })
	start := len(f.ids)
	var before, path []int
	for _, i := range group {
		path = slices.Clone(path[:shared(before, sequences[i])])
		for position := len(path); position < len(sequences[i]); position++ {
			path = append(path, len(f.ids))
			f.ids, f.positions, f.ends = append(f.ids, sequences[i][position]), append(f.positions, position), append(f.ends, 0)
		}
		for _, token := range path {
			f.ends[token] = len(f.ids)
		}
		before, f.paths[i] = sequences[i], path
	}
	f.sizes = append(f.sizes, len(f.ids)-start)
}

// shared is the length of the beginning that a and b have in common.
func shared(a, b []int) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
