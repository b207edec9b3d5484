package parity_test

import (
	"fmt"
	"testing"

	"reask/models/modeltest/parity"
	"reask/models/modeltest/tiny"
	"reask/models/torch"
)

// moreWords is t5Words for all models whose tokenizer is of T5's kind.
func moreWords(modelType string) []string {
	if modelType == "xlm-roberta" || modelType == "deberta-v2" {
		return t5Words("t5")
	}
	return t5Words(modelType)
}

// A tiny DeBERTa has few buckets. Here it has those of published ones, and an input that reaches every distance.
func TestParityOfTinyDeBERTaAtAllDistances(t *testing.T) {
	const table = "deberta.encoder.rel_embeddings.weight"
	dir := tinyFolder(t, "deberta-v2")
	configured(`{"position_buckets": 256, "max_relative_positions": -1, "max_position_embeddings": 512,
		"pos_att_type": ["p2c", "c2p"]}`)(t, dir)
	tiny.EditTensors(t, dir, func(tensors tiny.Tensors) { tensors[table] = tiny.Random(t, table, 1, 512, width) })

	b := randomBatch(512, 300, 3, 130)
	forward, _ := open(t, dir, "deberta-v2")
	got, want := parity.Sketches{}, parity.Sketches{}
	tiny.Do(t, func() {
		for i, row := range b.rows(forward(b)) {
			got[fmt.Sprint("sequence ", i)] = parity.NewSketch(row.Floats())
		}
	})
	parity.Expect(t, "logits", b.arguments(dir), &want)
	got.Match(t, "logits", want, 1e-5)
}

// The other tests hold fp32 to transformers.
func TestEncodersInBF16HaveTheGradientsOfFP32(t *testing.T) {
	b, targets := randomBatch(9, 24, 4, 17), [][]int{{3, 5}, {14, 23}, {0, 0}, {9, 9}}
	for _, modelType := range encoderTypes {
		dir := tiny.Folder(t, tiny.Spec{
			Type: modelType, Seed: 1, Gain: 5, Noise: 0.3, SpanHead: true, Words: moreWords(modelType),
		})
		gradients := func(precision torch.DType) (sketches parity.Sketches) {
			model, span, weights := tiny.Encoder(t, dir, torch.Backend{Device: torch.CPU, Precision: precision})
			tiny.Do(t, func() {
				for _, p := range weights.Parameters {
					p.Value.Trainable()
				}
				torch.Record(func() {
					logits := span.Forward(model.Forward(b.inputs(modelType), 0).States)
					targetLoss(modelType, b, b.rows(logits), targets).Backward()
				})
				sketches = parity.Gradients(weights.Parameters)
			})
			return sketches
		}
		// bf16 rounds to 0.4%, and a gradient passes through some twenty roundings.
		gradients(torch.BFloat16).Match(t, modelType, gradients(torch.Float32), 0.08)
	}
}
