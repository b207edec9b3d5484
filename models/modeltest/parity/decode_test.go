package parity_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"reask/models/modeltest/parity"
	"reask/models/modeltest/tiny"
	"reask/models/nn/decode"
	"reask/models/torch"
)

// way is a way of decoding, as transformers' generate takes it.
type way struct {
	Beams     int     `json:"num_beams"`
	MinTokens int     `json:"min_new_tokens"`
	MaxTokens int     `json:"max_new_tokens"`
	Penalty   float64 `json:"repetition_penalty"`
	Length    float64 `json:"length_penalty"`
}

// matchTexts decodes all prompts in one batch, and compares with transformers' texts.
func matchTexts(t *testing.T, model decode.Model, prompts [][]int, end int, ways []way, want [][][]int) {
	t.Helper()
	for i, w := range ways {
		limits := decode.Limits{
			End: end, MinTokens: w.MinTokens, MaxTokens: w.MaxTokens,
			RepetitionPenalty: w.Penalty, LengthPenalty: w.Length,
		}
		var got [][]int
		tiny.Do(t, func() {
			if w.Beams == 1 {
				got = decode.Greedy(model, prompts, limits)
			} else {
				got = decode.Beam(model, prompts, w.Beams, limits)
			}
		})
		for j := range prompts {
			if !slices.Equal(got[j], want[i][j]) {
				t.Errorf("%+v, prompt %d: got %v, want %v", w, j, got[j], want[i][j])
			}
		}
	}
}

func TestParityOfTinyDecoding(t *testing.T) {
	dir := tiny.Folder(t, tiny.Spec{Type: "gpt2", Seed: 1, Gain: 15, Noise: 0.3, Stop: 1.35})
	matchWays(t, dir, randomBatch(9, 30, 1, 17, 5, 12, 3, 22, 7, 14, 2, 11).sequences, tinyVocabulary-1)
}

func TestParityOfTinyT5Decoding(t *testing.T) {
	dir := tiny.Folder(t, tiny.Spec{Type: "t5-1.1", Seed: 1, Gain: 15, Noise: 0.3, Stop: 1.5, Words: t5Words("t5")})
	prompts := randomBatch(9, 30, 1, 17, 5, 12, 3, 22, 7, 14, 2, 11).sequences
	for i := range prompts {
		prompts[i] = append(prompts[i], t5End)
	}
	matchWays(t, dir, prompts, t5End)
}

// tinyVocabulary is GPT-2's: all bytes, and the end token.
const tinyVocabulary = 257

func matchWays(t *testing.T, dir string, prompts [][]int, end int) {
	model, _ := tiny.Writer(t, dir, torch.Reference)
	var ways []way
	for _, beams := range []int{1, 2, 5} {
		ways = append(ways, way{beams, 0, 10, 1, 1}, way{beams, 4, 10, 1, 1},
			way{beams, 0, 10, 1.5, 1}, way{beams, 4, 10, 1.5, 1})
	}
	ways = append(ways, way{5, 0, 10, 1, 1}, way{5, 0, 10, 1, 0.5}, way{5, 4, 10, 1, 0.5}, way{5, 4, 10, 1, 0})
	var want [][][]int
	parity.Expect(t, "generate", parity.Arguments{"folder": dir, "prompts": prompts, "end": end, "ways": ways}, &want)
	matchTexts(t, model, prompts, end, ways, want)

	for i, texts := range want {
		ended := 0
		for _, text := range texts {
			if slices.Contains(text, end) {
				ended++
			}
		}
		if ended == 0 || ended == len(texts) {
			t.Errorf("%+v: %d texts end by themselves, which leaves one way of stopping untested", ways[i], ended)
		}
		if i%4 != 0 && slices.EqualFunc(texts, want[i-i%4], slices.Equal) {
			t.Errorf("%+v: the limits change nothing, which leaves them untested", ways[i])
		}
	}
}

// uniform is a source from which Float32 always draws this number.
type uniform float64

func (u uniform) Uint64() uint64 { return uint64(u*(1<<24)) << 32 }

// Sampling inverts the distribution function. So evenly spaced uniforms give each
// token its probability to within one draw, with no chance involved.
func TestParityOfTinySampling(t *testing.T) {
	const draws = 4000
	dir := tinyFolder(t, "gpt2")
	model, _ := tiny.Writer(t, dir, torch.Reference)
	prompts := randomBatch(9).sequences
	samplings := []decode.Sampling{
		{Temperature: 1, TopP: 1},
		{Temperature: 1, TopK: 10, TopP: 1},
		{Temperature: 0.7, TopP: 0.8},
		{Temperature: 1.6, TopK: 20, TopP: 0.7},
		{Temperature: 1, TopK: 1000, TopP: 0.001},
	}
	var ways []parity.Arguments
	for _, s := range samplings {
		ways = append(ways, parity.Arguments{"temperature": s.Temperature, "top_k": s.TopK, "top_p": s.TopP})
	}
	var want [][]float64
	parity.Expect(t, "distributions", parity.Arguments{"folder": dir, "prompt": prompts[0], "ways": ways}, &want)

	streams := []*rand.Rand{rand.New(uniform(0)), rand.New(uniform(1 - 1.0/(1<<24)))} // the extremes
	for i := range draws {
		streams = append(streams, rand.New(uniform((float64(i)+0.5)/draws)))
	}
	for i, s := range samplings {
		var samples [][]int
		tiny.Do(t, func() {
			samples = decode.Sample(model, prompts, [][]*rand.Rand{streams}, s, decode.Limits{MaxTokens: 1})[0]
		})
		counts := make([]float64, tinyVocabulary)
		for j, sample := range samples {
			if want[i][sample[0]] == 0 {
				t.Fatalf("%+v: drew %d, which transformers excludes", s, sample[0])
			}
			if j >= 2 {
				counts[sample[0]]++
			}
		}
		for token, p := range want[i] {
			if math.Abs(counts[token]-p*draws) > 1.25 { // p has four digits
				t.Errorf("%+v: drew %d %v times, want %.1f", s, token, counts[token], p*draws)
			}
		}
	}
}
