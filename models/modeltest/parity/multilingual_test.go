//go:build acceptance

package parity_test

import (
	"testing"

	"reask/models/modeltest/parity"
	"reask/models/nn/encoder"
	"reask/schemas"
)

// The published model has no span head, so it is given a fresh one, as training would.
func TestParityOfPublishedXLMR(t *testing.T) {
	saved := saveReader(t, fetch(t, "FacebookAI/xlm-roberta-base"), schemas.SpanHeads)
	config, err := encoder.ReadConfig(saved)
	must(t, err)
	tok, err := config.LoadTokenizer(saved)
	must(t, err)
	var b batch
	for _, pair := range [][2]string{
		{"Où est né Molière ?", "Molière, baptisé le 15 janvier 1622, est né à Paris."},
		{"日本の首都はどこですか", "東京は日本の首都であり、最大の都市でもある。"},
		{"Где это?", "ประเทศไทยมีกรุงเทพมหานครเป็นเมืองหลวง"},
	} {
		input := config.Pair(tok, tok.IDs(pair[0]), tok.IDs(pair[1]))
		b.sequences, b.seconds = append(b.sequences, input.IDs), append(b.seconds, input.Second)
	}
	var complaints []string
	parity.Ask(t, "complaints", parity.Arguments{"folder": saved}, &complaints)
	if len(complaints) > 0 {
		t.Errorf("transformers complains of %q", complaints)
	}
	ours, _ := open(t, saved, config.ModelType)
	matchLogits(t, ours, saved, b, 1e-3)
}
