package parity_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"reask/internal/seeded"
	"reask/models/modeltest/parity"
	"reask/models/modeltest/tiny"
	"reask/models/nn"
	"reask/models/nn/decode"
	"reask/models/nn/encoder"
	"reask/models/torch"
)

var (
	writerTypes  = []string{"gpt2", "t5", "t5-1.1", "llama", "qwen2", "qwen3"}
	encoderTypes = []string{"roberta", "bert", "distilbert", "xlm-roberta", "electra", "deberta-v2"}
	modelTypes   = slices.Concat(writerTypes, encoderTypes)
)

const t5End = 1

func tinyFolder(t *testing.T, modelType string) string {
	return tiny.Folder(t, tiny.Spec{
		Type: modelType, Seed: 1, Gain: 10, Noise: 0.3, Stop: 1, SpanHead: true, Words: moreWords(modelType),
	})
}

// t5Words gives a tiny T5 as many ids as the other models have.
func t5Words(modelType string) (words []string) {
	for i := 0; strings.HasPrefix(modelType, "t5") && i < 60; i++ {
		words = append(words, fmt.Sprint("w", i))
	}
	return words
}

// batch is an input for any of the networks.
type batch struct {
	sequences [][]int
	seconds   []int // where an encoder's second text starts
}

// randomBatch draws ids that every tiny model has, and none treats as special.
func randomBatch(lengths ...int) (b batch) {
	stream := seeded.Stream(1, "batch")
	for _, length := range lengths {
		ids := make([]int, length)
		for i := range ids {
			ids[i] = 5 + stream.IntN(150)
		}
		b.sequences, b.seconds = append(b.sequences, ids), append(b.seconds, length/2)
	}
	return b
}

func (b batch) arguments(dir string) parity.Arguments {
	return parity.Arguments{"folder": dir, "sequences": b.sequences, "seconds": b.seconds}
}

func (b batch) inputs(modelType string) (inputs []encoder.Input) {
	for i, ids := range b.sequences {
		input := encoder.Input{IDs: ids, Second: b.seconds[i]}
		if modelType == "bert" || modelType == "electra" {
			input.Segments = append(make([]int, input.Second), slices.Repeat([]int{1}, len(ids)-input.Second)...)
		}
		inputs = append(inputs, input)
	}
	return inputs
}

// examples has GPT-2 predict something after every token.
func (b batch) examples() (examples []decode.Example) {
	for _, ids := range b.sequences {
		examples = append(examples, decode.Example{Prompt: ids[:1], Target: slices.Concat(ids[1:], []int{0})})
	}
	return examples
}

// translations has T5 read each sequence's second text, and write all of it.
func (b batch) translations() (examples []decode.Example) {
	for i, ids := range b.sequences {
		prompt := slices.Concat(ids[b.seconds[i]:], []int{t5End})
		examples = append(examples, decode.Example{Prompt: prompt, Target: ids})
	}
	return examples
}

func (b batch) examplesFor(modelType string) []decode.Example {
	if strings.HasPrefix(modelType, "t5") {
		return b.translations()
	}
	return b.examples()
}

// network gives the logits of a batch, packed: [tokens, vocabulary] or [tokens, 2].
type network func(batch) *torch.Tensor

func open(t *testing.T, dir, modelType string) (network, *nn.Weights) {
	if slices.Contains(writerTypes, modelType) {
		model, weights := tiny.Writer(t, dir, torch.Reference)
		return func(b batch) *torch.Tensor {
			states, _ := model.States(b.examplesFor(modelType), 0)
			return model.Logits(states)
		}, weights
	}
	model, span, weights := tiny.Encoder(t, dir, torch.Reference)
	return func(b batch) *torch.Tensor { return span.Forward(model.Forward(b.inputs(modelType), 0).States) }, weights
}

// rows cuts packed logits into those of each sequence.
func (b batch) rows(packed *torch.Tensor) (rows []*torch.Tensor) {
	start := 0
	for _, ids := range b.sequences {
		rows, start = append(rows, packed.Narrow(0, start, len(ids))), start+len(ids)
	}
	return rows
}

func TestParityOfTinyLogits(t *testing.T) {
	b := randomBatch(9, 40, 2, 17)
	for _, modelType := range modelTypes {
		t.Run(modelType, func(t *testing.T) {
			dir := tinyFolder(t, modelType)
			forward, _ := open(t, dir, modelType)
			got, want := parity.Sketches{}, parity.Sketches{}
			tiny.Do(t, func() {
				for i, row := range b.rows(forward(b)) {
					got[fmt.Sprint("sequence ", i)] = parity.NewSketch(row.Floats())
				}
			})
			parity.Expect(t, "logits", b.arguments(dir), &want)
			got.Match(t, "logits", want, 1e-5)
		})
	}
}
