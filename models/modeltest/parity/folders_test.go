package parity_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reask/internal/modelfiles"
	"reask/models/modeltest/parity"
	"reask/models/modeltest/tiny"
	"reask/models/nn"
	"reask/models/nn/encoder"
	"reask/models/nn/writer"
	"reask/models/torch"
)

const (
	gpt2Table   = "transformer.wte.weight"
	outputTable = "lm_head.weight"
	width       = 32
)

// variant is a tiny model in a folder of another form than reask saves.
type variant struct {
	name, modelType string
	change          func(t *testing.T, dir string)
}

func ownOutput(t *testing.T, dir string) {
	tiny.EditTensors(t, dir, func(tensors tiny.Tensors) {
		table, found := tensors[gpt2Table]
		if !found {
			table = tensors["shared.weight"]
		}
		tensors[outputTable] = tiny.Random(t, outputTable, 0.2, int(table.Shape()[0]), width)
	})
}

func renamed(from, to string) func(*testing.T, string) {
	return func(t *testing.T, dir string) {
		tiny.EditTensors(t, dir, func(tensors tiny.Tensors) {
			tensors[to] = tensors[from]
			delete(tensors, from)
		})
	}
}

func configured(object string) func(*testing.T, string) {
	return func(t *testing.T, dir string) { tiny.Set(t, dir, modelfiles.Config, object) }
}

func sharded(t *testing.T, dir string) {
	tensors, files := tiny.ReadTensors(t, dir), map[string]string{}
	shards := map[string]tiny.Tensors{}
	for i, name := range slices.Sorted(maps.Keys(tensors)) {
		file := fmt.Sprintf("model-%05d-of-00003.safetensors", 1+i%3)
		if shards[file] == nil {
			shards[file] = tiny.Tensors{}
		}
		shards[file][name], files[name] = tensors[name], file
	}
	for file, shard := range shards {
		shard.Write(t, dir, file)
	}
	index, err := json.Marshal(map[string]any{"metadata": struct{}{}, "weight_map": files})
	must(t, err)
	tiny.Set(t, dir, modelfiles.SafetensorsIndex, string(index))
	must(t, os.Remove(filepath.Join(dir, modelfiles.Safetensors)))
}

// gpt2Modules has a square matrix, whose update fits either way round, and two that are not.
var gpt2Modules = map[string][2]int{
	"transformer.h.0.attn.c_attn": {width, 3 * width},
	"transformer.h.0.attn.c_proj": {width, width},
	"transformer.h.1.mlp.c_proj":  {4 * width, width},
}

func adapted(modules map[string][2]int, options string) func(*testing.T, string) {
	return func(t *testing.T, dir string) { tiny.Adapter(t, dir, modules, nil, options) }
}

var variants = []variant{
	{"sharded", "gpt2", sharded},
	{"own-output", "gpt2", ownOutput},
	{"untied", "gpt2", func(t *testing.T, dir string) {
		ownOutput(t, dir)
		configured(`{"tie_word_embeddings": false}`)(t, dir)
	}},
	{"table-as-output", "gpt2", renamed(gpt2Table, outputTable)},
	{"lora", "gpt2", adapted(gpt2Modules, `{}`)},
	{"lora-scaled", "gpt2", adapted(gpt2Modules, `{"use_rslora": true, "alpha_pattern": {"attn.c_proj": 1}}`)},
	{"lora-on-embedding", "gpt2", adapted(map[string][2]int{"transformer.wte": {tinyVocabulary, width}}, `{}`)},
	{"lora-on-output", "gpt2", adapted(map[string][2]int{"lm_head": {width, tinyVocabulary}}, `{}`)},
	{"lora-with-embedding", "gpt2", func(t *testing.T, dir string) {
		whole := tiny.Tensors{gpt2Table: tiny.Random(t, gpt2Table, 0.2, tinyVocabulary, width)}
		tiny.Adapter(t, dir, gpt2Modules, whole, `{"modules_to_save": ["wte"]}`)
	}},
	{"t5-own-output", "t5", ownOutput},
	{"t5-table-as-encoders", "t5", renamed("shared.weight", "encoder.embed_tokens.weight")},
	{"t5-activation", "t5-1.1", configured(`{"dense_act_fn": "relu"}`)},
	{"t5-lora", "t5-1.1", adapted(map[string][2]int{"decoder.block.0.layer.1.EncDecAttention.v": {width, 24}}, `{}`)},
	{"bert-lora", "bert", func(t *testing.T, dir string) {
		head := tiny.Tensors{
			"qa_outputs.weight": tiny.Random(t, "head", 0.2, 2, width),
			"qa_outputs.bias":   tiny.ReadTensors(t, dir)["qa_outputs.bias"],
		}
		modules := map[string][2]int{"bert.encoder.layer.0.attention.self.value": {width, width}}
		tiny.Adapter(t, dir, modules, head, `{"task_type": "QUESTION_ANS", "modules_to_save": ["qa_outputs"]}`)
	}},
	{"roberta-padding-in-text", "roberta", func(t *testing.T, dir string) {
		configured(fmt.Sprintf(`{"pad_token_id": %d}`, paddingInText))(t, dir)
	}},
}

const paddingInText = 3

func (v variant) folder(t *testing.T) string {
	dir := tinyFolder(t, v.modelType)
	v.change(t, dir)
	return dir
}

func TestParityOfTinyFolders(t *testing.T) {
	b := randomBatch(9, 20)
	b.sequences[0][4] = paddingInText
	for _, v := range variants {
		t.Run(v.name, func(t *testing.T) {
			dir := v.folder(t)
			forward, _ := open(t, dir, v.modelType)
			got, want := parity.Sketches{}, parity.Sketches{}
			tiny.Do(t, func() {
				for i, row := range b.rows(forward(b)) {
					got[fmt.Sprint("sequence ", i)] = parity.NewSketch(row.Floats())
				}
			})
			parity.Expect(t, "logits", b.arguments(dir), &want)
			got.Match(t, "logits", want, 1e-4)
		})
	}
}

func TestATableThatIsStoredTwiceStaysOne(t *testing.T) {
	dir := tinyFolder(t, "gpt2")
	tiny.EditTensors(t, dir, func(tensors tiny.Tensors) { tensors[outputTable] = tensors[gpt2Table] })
	_, weights := tiny.Writer(t, dir, torch.Reference)
	if weights.Has(outputTable) {
		t.Error("training would move the output layer apart from the embedding")
	}
}

func TestAFolderThatWouldGiveSomethingElseIsRefusedByName(t *testing.T) {
	without := func(name string) func(*testing.T, string) {
		return func(t *testing.T, dir string) {
			tiny.EditTensors(t, dir, func(tensors tiny.Tensors) { delete(tensors, name) })
		}
	}
	for _, v := range []variant{
		{"lack lm_head.weight", "t5-1.1", without(outputTable)},
		{"lack shared.weight", "t5-1.1", without("shared.weight")},
		{"lack lm_head.weight", "gpt2", configured(`{"tie_word_embeddings": false}`)},
		{"decoder.embed_tokens.weight differs", "t5-1.1", func(t *testing.T, dir string) {
			tiny.EditTensors(t, dir, func(tensors tiny.Tensors) {
				tensors["decoder.embed_tokens.weight"] = tensors[outputTable]
			})
		}},
		{"cannot read model-00002-of-00003.safetensors", "gpt2", func(t *testing.T, dir string) {
			sharded(t, dir)
			must(t, os.Remove(filepath.Join(dir, "model-00002-of-00003.safetensors")))
		}},
		{`"../model.safetensors" is not the name of a shard`, "gpt2", func(t *testing.T, dir string) {
			sharded(t, dir)
			tiny.Set(t, dir, modelfiles.SafetensorsIndex, `{"weight_map": {"a": "../model.safetensors"}}`)
		}},
		{"use_dora = true", "gpt2", adapted(gpt2Modules, `{"use_dora": true}`)},
		{`init_lora_weights = "pissa"`, "gpt2", adapted(gpt2Modules, `{"init_lora_weights": "pissa"}`)},
		{`peft_type "PREFIX_TUNING"`, "gpt2", adapted(gpt2Modules, `{"peft_type": "PREFIX_TUNING"}`)},
		{"several values", "gpt2", adapted(gpt2Modules, `{"alpha_pattern": {"c_proj": 1, "mlp.c_proj": 2}}`)},
		{
			"transformer.h.7.mlp.c_fc.weight", "gpt2",
			adapted(map[string][2]int{"transformer.h.7.mlp.c_fc": {1, 1}}, `{}`),
		},
		{"for another model", "gpt2", adapted(map[string][2]int{"transformer.h.0.mlp.c_fc": {width, width}}, `{}`)},
		{"cannot read adapter_model.safetensors", "gpt2", func(t *testing.T, dir string) {
			tiny.Set(t, dir, modelfiles.AdapterConfig, `{"peft_type": "LORA"}`)
		}},
	} {
		dir := v.folder(t)
		network, err := writer.Read(dir)
		must(t, err)
		err = torch.Do(func() error {
			nn.Load(dir, torch.Reference, func(w *nn.Weights) { network.New(w) }).Free()
			return nil
		})
		if err == nil || !strings.Contains(err.Error(), v.name) {
			t.Errorf("got %v, want an error with %q", err, v.name)
		}
	}
}

func TestAnAdapterForAnswersMakesItsBaseAReader(t *testing.T) {
	dir := tiny.Folder(t, tiny.Spec{Type: "bert"})
	tiny.Adapter(t, dir, nil, nil, `{"task_type": "QUESTION_ANS"}`)
	config, err := encoder.ReadConfig(dir)
	if must(t, err); !slices.Equal(config.Architectures, []string{"BertForQuestionAnswering"}) {
		t.Errorf("it is a %v", config.Architectures)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
