package bm25_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"reask/internal/seeded"
	"reask/models/retriever/bm25"
	"reask/schemas"
)

// denseLoss is Loss from a matrix with the score of every passage for every word.
func denseLoss(matrix [][]float64, weights []float64, relevant []uint32) float64 {
	var all, found float64
	for passage := range matrix[0] {
		score := 0.0
		for word, weight := range weights {
			score += weight * matrix[word][passage]
		}
		all += math.Exp(score)
		if slices.Contains(relevant, uint32(passage)) {
			found += math.Exp(score)
		}
	}
	return -math.Log(found / all)
}

func TestTheLossAndItsGradientAreThoseOfADenseComputation(t *testing.T) {
	random := seeded.Stream(1, "gradient")
	passages := randomCorpus(random, 150, 12)
	index, err := bm25.BuildInMemory(t.Context(), stream(passages), 1.2, 0.75)
	must(t, err)
	scoreAll := plainScorer(passages, 1.2, 0.75)
	for range 40 {
		byStem := map[string]string{"unheard": "unheard"}
		words, _ := bm25.Words(randomText(random, 10), 99)
		for _, word := range words {
			byStem[word.Stem] = word.Text
		}
		delete(byStem, "")
		stems := slices.Sorted(maps.Keys(byStem))
		matrix, weights := make([][]float64, len(stems)), make([]float64, len(stems))
		narrow := make([]float32, len(stems))
		for i, stem := range stems {
			scores := scoreAll(byStem[stem])
			for _, passage := range passages {
				matrix[i] = append(matrix[i], scores[passage.ID])
			}
			narrow[i] = []float32{0, 0.3, 1, 6}[random.IntN(4)]
			weights[i] = float64(narrow[i])
		}
		var relevant []uint32
		for _, passage := range random.Perm(len(passages))[:1+random.IntN(3)] {
			relevant = append(relevant, uint32(passage))
		}

		loss, gradient := index.Loss(stems, narrow, relevant)
		want := denseLoss(matrix, weights, relevant)
		if math.Abs(loss-want) > 1e-4 {
			t.Errorf("the loss of %v is %v, want %v", stems, loss, want)
		}
		for i := range stems {
			const step = 1e-6
			moved := slices.Clone(weights)
			moved[i] += step
			slope := (denseLoss(matrix, moved, relevant) - want) / step
			if math.Abs(float64(gradient[i])-slope) > 1e-4 {
				t.Errorf("the gradient for %s is %v, want %v", stems[i], gradient[i], slope)
			}
		}
	}
	must(t, index.Close())
}

func TestAnIDNamesItsPassageOrThePiecesOfItsDocument(t *testing.T) {
	var passages []schemas.Passage
	for id := range strings.FieldsSeq("a.md#1 a.md#10 a.md#intro a.md# a.mdx#1 b b#2 a.md#1#x") {
		passages = append(passages, schemas.Passage{ID: id, Text: "gull"})
	}
	index, err := bm25.BuildInMemory(t.Context(), stream(passages), 1, 1)
	must(t, err)
	for id, want := range map[string]string{"a.md": "[0 1]", "a.md#1": "[0]", "b": "[5 6]", "a": "[]", "z": "[]"} {
		if got := fmt.Sprint(index.Passages(id)); got != want {
			t.Errorf("%s names %s, want %s", id, got, want)
		}
	}
}

func FuzzLocatedWords(f *testing.F) {
	for _, text := range []string{"", "The gull's  C++ a-a", "l’hôtel ﬁn\n東京タワー x\xff"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		words, whole := bm25.Words(text, math.MaxInt32)
		var stems []string
		for _, word := range words {
			if word.Start < 0 || word.Start >= word.End || word.End > len(text) {
				t.Fatalf("%+v lies outside %q", word, text)
			}
			if word.Stem != "" {
				stems = append(stems, word.Stem)
			}
		}
		if want := bm25.Terms(text); !whole || !slices.Equal(stems, want) {
			t.Errorf("%q has the stems %q, want %q", text, stems, want)
		}
	})
}
