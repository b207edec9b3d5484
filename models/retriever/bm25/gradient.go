package bm25

import (
	"bytes"
	"context"
	"encoding/binary"
	"iter"
	"math"

	"reask/schemas"
)

// BuildInMemory indexes passages without a file. The index needs no Close.
func BuildInMemory(ctx context.Context, passages iter.Seq2[schemas.Passage, error], k1, b float64) (*Index, error) {
	var file bytes.Buffer
	if err := Build(ctx, passages, &file); err != nil {
		return nil, err
	}
	index, err := load(file.Bytes(), k1, b)
	if err == nil {
		index.inMemory = true
	}
	return index, err
}

// Shares gives each term of the corpus with the share of the passages that have it.
func (x *Index) Shares() iter.Seq2[string, float64] {
	return func(yield func(string, float64) bool) {
		for i := range x.file.terms.len() {
			count, _ := binary.Uvarint(x.file.postings.at(i))
			if !yield(string(x.file.terms.at(i)), float64(count)/float64(x.Len())) {
				return
			}
		}
	}
}

// Passages returns the numbers of the passages that an id names: the passage with that id, and the pieces of the
// document with that id, which are called ID#1, ID#2 and so on.
func (x *Index) Passages(id string) (passages []uint32) {
	places, _ := x.placesOf([]string{id})
	for _, place := range places {
		passages = append(passages, x.passages[place])
	}
	return passages
}

// sums is the memory in which one goroutine scores a whole corpus.
type sums struct {
	values  []float32 // by passage; all 0 between queries
	touched []uint32  // the passages whose value is not 0
}

// Loss scores the corpus for a query whose terms have these weights, which are at least 0. It returns minus the log
// of the relevant passages' share of a softmax over all scores, and the gradient of that for each weight.
// relevant has distinct numbers from Passages, and at least one. The index must be open.
//
// A score is linear in the weights: score(d) = Σ weight(t) bm25(t, d). So the gradient for a term is the mean of
// bm25(t, d) under the softmax, less its mean under a softmax over the relevant passages alone.
// Only the terms' postings are read, since every other passage scores 0.
func (x *Index) Loss(stems []string, weights []float32, relevant []uint32) (loss float64, gradient []float32) {
	s, _ := x.sums.Get().(*sums)
	if s == nil {
		s = &sums{values: make([]float32, x.Len())}
	}
	defer x.sums.Put(s)
	terms := make([]*term, len(stems))
	for i, stem := range stems {
		if terms[i] = x.term(stem); terms[i] == nil {
			terms[i] = &term{}
		}
		s.add(terms[i].postings, weights[i])
	}

	shares := make([]float64, len(relevant))
	logRelevant := math.Inf(-1)
	for i, passage := range relevant {
		shares[i] = float64(s.values[passage])
		logRelevant = max(logRelevant, shares[i]) + math.Log1p(math.Exp(-math.Abs(logRelevant-shares[i])))
	}
	for i, score := range shares {
		shares[i] = math.Exp(score - logRelevant)
	}
	logAll, total := s.exponentiate()

	gradient = make([]float32, len(stems))
	for i, t := range terms {
		var overAll float32
		for _, p := range t.postings {
			overAll += s.values[p.passage] * p.weight
		}
		var overRelevant float64
		for j, passage := range relevant {
			overRelevant += shares[j] * float64(t.weight(passage))
		}
		gradient[i] = float32(float64(overAll)/total - overRelevant)
	}
	for _, passage := range s.touched {
		s.values[passage] = 0
	}
	s.touched = s.touched[:0]
	return logAll - logRelevant, gradient
}

// add keeps every sum that it touches above 0, so that touched lists each passage once.
func (s *sums) add(postings []posting, weight float32) {
	const least = 1e-20
	if weight < least {
		weight = least
	}
	for _, p := range postings {
		if s.values[p.passage] == 0 {
			s.touched = append(s.touched, p.passage)
		}
		s.values[p.passage] += weight * p.weight
	}
}

// exponentiate replaces each touched score by exp(score - best). It returns the log of the sum of exp(score) over the
// whole corpus, and the sum of exp(score - best).
func (s *sums) exponentiate() (logSum, total float64) {
	const floor = -40 // below which a product would be a denormal number, and slow
	var best float32
	for _, passage := range s.touched {
		if s.values[passage] > best {
			best = s.values[passage]
		}
	}
	total = float64(len(s.values)-len(s.touched)) * math.Exp(-float64(best))
	for _, passage := range s.touched {
		value := math.Exp(float64(max(floor, s.values[passage]-best)))
		s.values[passage] = float32(value)
		total += value
	}
	return float64(best) + math.Log(total), total
}
