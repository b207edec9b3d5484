package tokenizer_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

func TestEncodersLoadFromSentencePiecesFileAlone(t *testing.T) {
	field := func(number protowire.Number, value []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
	}
	for _, c := range []struct {
		variant, file string
		skipped       int // XLM-R's file has one special token fewer
	}{{"deberta", "spm.model", 0}, {"xlmr", "sentencepiece.bpe.model", 1}} {
		dir, v := writeVariant(t, c.variant)
		var pipeline struct {
			Normalizer struct {
				Rules []byte `json:"precompiled_charsmap"`
			}
			Model struct{ Vocab [][2]any }
		}
		must(t, json.Unmarshal(v.Files["tokenizer.json"], &pipeline))
		model := field(3, field(2, pipeline.Normalizer.Rules))
		for _, entry := range pipeline.Model.Vocab[c.skipped:] {
			piece := protowire.AppendTag(field(1, []byte(entry[0].(string))), 2, protowire.Fixed32Type)
			piece = protowire.AppendFixed32(piece, math.Float32bits(float32(entry[1].(float64))))
			model = append(model, field(1, piece)...)
		}
		write(t, filepath.Join(dir, c.file), string(model))
		must(t, os.Remove(filepath.Join(dir, "tokenizer.json")))
		v.check(t, load(t, dir), awkwardTexts(t))
	}
}
