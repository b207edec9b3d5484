package keywords

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"

	"reask/internal/seeded"
)

// Width is the size of a term's state in every layer.
const Width = 64

// Network is a small network's matrices. Each has Width columns.
// Package weigher holds the same matrices as tensors, and a test holds its forward pass to this one.
type Network[Matrix any] struct {
	Term, Question             Matrix // a row for each feature
	Word, Before, After, Asked Matrix // a row for each common word, after one for all other words

	Second, SecondBias Matrix

	Own, Previous, Next, Pooled, ThirdBias Matrix
	Out                                    Matrix // one row
}

// Slot is one matrix of a Network.
type Slot[Matrix any] struct {
	Name   string
	Rows   int
	Matrix *Matrix

	deviation float64 // of its values before training
}

// Slots lists the matrices of a network that has so many common words.
func (n *Network[Matrix]) Slots(words int) []Slot[Matrix] {
	return []Slot[Matrix]{
		{"keywords.term", TermFeatures, &n.Term, 0.1},
		{"keywords.question", QuestionFeatures, &n.Question, 0.05},
		{"keywords.word", 1 + words, &n.Word, 0},
		{"keywords.before", 1 + words, &n.Before, 0},
		{"keywords.after", 1 + words, &n.After, 0},
		{"keywords.asked", 1 + words, &n.Asked, 0},
		{"keywords.second", Width, &n.Second, 0.15},
		{"keywords.second_bias", 1, &n.SecondBias, 0},
		{"keywords.own", Width, &n.Own, 0.15},
		{"keywords.previous", Width, &n.Previous, 0.02},
		{"keywords.next", Width, &n.Next, 0.02},
		{"keywords.pooled", Width, &n.Pooled, 0.02},
		{"keywords.third_bias", 1, &n.ThirdBias, 0},
		{"keywords.out", 1, &n.Out, 0.1},
	}
}

// Offset is added before the softplus, so that a term weighs little until the network has a reason.
const Offset = -2

// forward gives the weight of each term. Every weight is at least 0.
func forward(n *Network[[]float32], in Input) []float32 {
	terms := len(in.Word)
	if terms == 0 {
		return nil
	}
	question := make([]float32, Width)
	addProduct(question, in.Question, n.Question)
	for _, word := range in.Asked {
		add(question, row(n.Asked, word))
	}

	first := slices.Repeat(question, terms) // [terms, Width]
	addProduct(first, in.Terms, n.Term)
	for i := range terms {
		add(row(first, i), row(n.Word, in.Word[i]))
		add(row(first, i), row(n.Before, in.Before[i]))
		add(row(first, i), row(n.After, in.After[i]))
	}
	relu(first)

	second := slices.Repeat(n.SecondBias, terms)
	addProduct(second, first, n.Second)
	relu(second)

	// The third layer sees a term beside its neighbours, and beside the largest of each value over all terms.
	pooled, shared := make([]float32, Width), slices.Clone(n.ThirdBias)
	for i, value := range second {
		if value > pooled[i%Width] {
			pooled[i%Width] = value
		}
	}
	addProduct(shared, pooled, n.Pooled)
	third := slices.Repeat(shared, terms)
	addProduct(third, second, n.Own)
	addProduct(third, gather(first, second, in.Previous), n.Previous) // first is no longer needed
	addProduct(third, gather(first, second, in.Next), n.Next)
	relu(third)

	weights := make([]float32, terms)
	for i := range weights {
		x := float64(blas32.Dot(vector(row(third, i)), vector(n.Out))) + Offset
		weights[i] = float32(max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))))
	}
	return weights
}

func row(matrix []float32, i int) []float32 { return matrix[i*Width:][:Width] }

func vector(values []float32) blas32.Vector {
	return blas32.Vector{N: len(values), Inc: 1, Data: values}
}

func add(sum, values []float32) { blas32.Axpy(1, vector(values), vector(sum)) }

// addProduct adds x [n, k] times matrix [k, Width] to sum [n, Width]. It skips the zeros of x, which are most of it.
func addProduct(sum, x, matrix []float32) {
	general := func(values []float32, columns int) blas32.General {
		return blas32.General{Rows: len(values) / columns, Cols: columns, Stride: columns, Data: values}
	}
	inner := len(matrix) / Width
	blas32.Gemm(blas.NoTrans, blas.NoTrans, 1, general(x, inner), general(matrix, Width), 1, general(sum, Width))
}

func relu(values []float32) {
	for i, value := range values {
		values[i] = max(value, 0)
	}
}

// gather overwrites into with the listed rows of a matrix, and returns it.
func gather(into, matrix []float32, rows []int) []float32 {
	for i, from := range rows {
		copy(row(into, i), row(matrix, from))
	}
	return into
}

// Untrained returns a model with random weights and no vocabulary.
func Untrained(seed uint64) *Model {
	m := &Model{Settings: Settings{Features: featuresVersion}}
	for _, slot := range m.Network.Slots(0) {
		stream := seeded.Stream(seed, "initialise", slot.Name)
		*slot.Matrix = make([]float32, slot.Rows*Width)
		for i := range *slot.Matrix {
			(*slot.Matrix)[i] = float32(slot.deviation * stream.NormFloat64())
		}
	}
	return m
}

// Extended returns a copy of the model that also has rows for the words which are common in some data sets.
// The new rows are copies of that for all other words, or zeros for the question's words, so no weight changes.
func (m *Model) Extended(sets []Usage) *Model {
	longer := &Model{Settings: m.Settings, Network: m.Network}
	longer.Vocabulary = m.extended(sets)
	added, n := len(longer.Common)-len(m.Common), &longer.Network
	for _, table := range []*[]float32{&n.Word, &n.Before, &n.After} {
		*table = slices.Concat(*table, slices.Repeat(row(*table, 0), added))
	}
	n.Asked = slices.Concat(n.Asked, make([]float32, added*Width))
	return longer
}
