package encoder_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reask/models/modeltest/tiny"
	"reask/models/nn"
	"reask/models/nn/encoder"
	"reask/models/torch"
)

func TestADeBERTaUnlikeVersion3IsRefused(t *testing.T) {
	dir := tiny.Folder(t, tiny.Spec{Type: "deberta-v2"})
	usual, err := os.ReadFile(filepath.Join(dir, nn.ConfigFile))
	if err != nil {
		t.Fatal(err)
	}
	for _, change := range []string{
		`"relative_attention": false`, `"position_biased_input": true`, `"share_att_key": false`,
		`"pos_att_type": "c2p"`, `"pos_att_type": ["p2c"]`, `"pos_att_type": null`, `"norm_rel_ebd": "none"`,
		`"position_buckets": -1`, `"position_buckets": 26`, `"conv_kernel_size": 3`,
		`"embedding_size": 16`, `"attention_head_size": 64`, `"pooler_hidden_act": "swish"`,
	} {
		changed := t.TempDir()
		tiny.Set(t, changed, nn.ConfigFile, string(usual))
		tiny.Set(t, changed, nn.ConfigFile, "{"+change+"}")
		_, err := encoder.ReadConfig(changed)
		key := strings.Split(change, `"`)[1]
		if err == nil || !strings.Contains(err.Error(), key) || !strings.Contains(err.Error(), "use a model") {
			t.Errorf("%s: got %v", change, err)
		}
	}
}

func TestDeBERTaDoesNotPadShortInputsToALongOne(t *testing.T) {
	t.Cleanup(torch.ImitateGPU(tiny.GPUMemory)) // which counts scores
	dir := tiny.Folder(t, tiny.Spec{Type: "deberta-v2", SpanHead: true})
	model, _, _ := tiny.Encoder(t, dir, torch.Reference)
	const long, short, count = 128, 4, 100
	inputs := slices.Repeat([]encoder.Input{{IDs: slices.Repeat([]int{9}, short)}}, count)
	inputs = slices.Insert(inputs, count/2, encoder.Input{IDs: slices.Repeat([]int{9}, long)})
	tiny.Do(t, func() {
		torch.Counted = torch.Counts{}
		model.Forward(inputs, 0)
		if want := model.Layers * (long*long + count*short*short); torch.Counted.Scores != want {
			t.Errorf("it computed %d scores for each head, want %d", torch.Counted.Scores, want)
		}
	})
}
