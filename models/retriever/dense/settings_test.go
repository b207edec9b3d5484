package dense_test

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"reask/internal/modelfiles"
	"reask/internal/store"
	"reask/models/modeltest/tiny"
	"reask/models/retriever/dense"
)

func TestDescribeFollowsTheFolderWithoutWeights(t *testing.T) {
	const embedder = modelfiles.EmbedderConfig
	type settings = dense.Settings
	for _, c := range []struct {
		file, keys string
		change     func(*settings)
	}{
		{modelfiles.TokenizerConfig, `{"model_max_length": 1e30}`, func(*settings) {}},
		{modelfiles.TokenizerConfig, `{"model_max_length": 64}`, func(s *settings) { s.MaxTokens = 64 }},
		{sentenceFile, `{"max_seq_length": 9999, "do_lower_case": true}`, func(s *settings) { s.Lowercase = true }},
		{modelfiles.SentenceConfigs[2], `{"max_seq_length": 20}`, func(s *settings) { s.MaxTokens = 20 }},
		{sentenceFile, `{"transformer_task": "feature-extraction", "module_output_name": "token_embeddings",
			"modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
			"query_length": null, "model_args": {}}`, func(*settings) {}},
		{poolingFile, `{"pooling_mode": "cls"}`, func(s *settings) { s.Pooling = []string{"cls"} }},
		{poolingFile, `{"pooling_mode_mean_tokens": true, "pooling_mode_max_tokens": true,
			"pooling_mode_cls_token": false}`, func(s *settings) { s.Pooling, s.Dimensions = modes[1:3], 64 }},
		{embedder, `{"prompts": {"query": "q: ", "document": "", "passage": "p: "}}`,
			func(s *settings) { s.QueryPrefix, s.PassagePrefix = "q: ", "p: " }},
		{embedder, `{"prompts": {"any": "a: ", "document": ""}, "default_prompt_name": "any"}`,
			func(s *settings) { s.QueryPrefix = "a: " }},
		{embedder, `{"similarity_fn_name": "dot", "truncate_dim": 8, "default_prompt_name": null}`,
			func(s *settings) { s.Similarity, s.Dimensions = dense.Dot, 8 }},
	} {
		dir := folder(t, "bert", "Normalize")
		must(t, os.Remove(filepath.Join(dir, modelfiles.Safetensors)))
		tiny.Set(t, dir, c.file, c.keys)
		want := settings{
			MaxTokens: 130, Pooling: []string{"mean"}, Normalize: true, Dimensions: 32, Similarity: dense.Cosine,
		}
		c.change(&want)
		got, err := dense.Describe(dir)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v (%v), want %+v", c.keys, got, err, want)
		}
	}
}

func TestDescribeRefusesByName(t *testing.T) {
	for _, c := range []struct{ file, content, want string }{
		{modelfiles.Modules, "", "there is no modules.json"},
		{modelfiles.Modules, `[]`, "must list a Transformer"},
		{modelfiles.Modules, `[{"type": "custom_st.Transformer"}]`, `"custom_st.Transformer"`},
		{modelfiles.Modules, `[{"path": "../other"}]`, `"../other" is not the name of a folder`},
		{modelfiles.Config, `{"model_type": "mpnet"}`, `dense retriever must be`},
		{poolingFile, "", "with its subfolders"},
		{poolingFile, `{"pooling_mode": "median"}`, `the pooling mode "median"`},
		{poolingFile, `{"pooling_mode_median_tokens": true}`, "pooling_mode_median_tokens"},
		{poolingFile, `{"pooling_mode": "cls", "include_prompt": false}`, "include_prompt"},
		{sentenceFile, `{"query_length": 32}`, "query_length = 32"},
		{sentenceFile, `{"transformer_task": "fill-mask"}`, "fill-mask"},
		{sentenceFile, `{"max_seq_length": "long"}`, sentenceFile},
		{"2_Normalize/config.json", `{"module_input_name": "token_embeddings"}`, "module_input_name"},
		{modelfiles.EmbedderConfig, `{"similarity_fn_name": "manhattan"}`, `"manhattan"`},
		{modelfiles.EmbedderConfig, `{"model_type": "SparseEncoder"}`, `"SparseEncoder"`},
	} {
		dir := folder(t, "bert", "Normalize")
		path := filepath.Join(dir, c.file)
		must(t, store.RemoveAll(path))
		if c.content != "" {
			must(t, store.WriteBytes(path, []byte(c.content)))
		}
		_, err := dense.Describe(dir)
		wantError(t, err, c.want)
	}
	_, err := dense.Describe(folder(t, "bert", "Dense", "Normalize"))
	wantError(t, err, `the module "Dense" in place 3`)
}
