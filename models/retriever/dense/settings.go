package dense

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"reask/internal/modelfiles"
	"reask/internal/store"
	"reask/models/nn/encoder"
	"reask/models/retriever/sbert"
)

// The similarity functions. Vectors for Cosine are given a length of 1, so that both are inner products.
const (
	Cosine = "cosine"
	Dot    = "dot"
)

// Settings say how a model makes a vector of a text.
type Settings struct {
	// The prefixes go before each text. Some models, such as E5, need ones that their folders do not name.
	QueryPrefix   string `json:"query_prefix"`
	PassagePrefix string `json:"passage_prefix"`

	MaxTokens  int      `json:"max_tokens"`  // of an input, with its prefix and special tokens
	Lowercase  bool     `json:"lowercase"`   // whether or not the tokenizer does so
	Pooling    []string `json:"pooling"`     // modes, whose results are concatenated
	SkipPrefix bool     `json:"skip_prefix"` // in pooling
	Normalize  bool     `json:"normalize"`
	Dimensions int      `json:"dimensions"` // the first of the pooled vector, which are kept
	Similarity string   `json:"similarity"`
}

// Describe reads the settings of a model's folder, and refuses a model that this package would get wrong.
// It needs no weights.
func Describe(dir string) (Settings, error) {
	s, err := describe(dir)
	if err != nil {
		return Settings{}, fmt.Errorf("%s: %w", dir, err)
	}
	return s, nil
}

func describe(dir string) (s Settings, err error) {
	config, err := readEncoder(dir)
	if err != nil {
		return s, err
	}
	modules, err := readModules(dir)
	if err != nil && config.ScoresPairs() {
		return s, errors.New("it is a cross-encoder, which cannot search by itself: have it rerank another retriever")
	}
	if err != nil {
		return s, err
	}
	if _, err := config.LoadTokenizer(dir); err != nil {
		return s, err
	}
	s.MaxTokens, s.Lowercase, err = sbert.ReadTransformer(dir, sbert.Embedding, config.MaxTokens())
	if err != nil {
		return s, err
	}
	if err := s.readPooling(dir, modules[1].ConfigFile()); err != nil {
		return s, err
	}
	for _, module := range modules[2:] {
		s.Normalize = true
		if err := sbert.CheckKeys(dir, module.ConfigFile(), usualNormalize); err != nil {
			return s, err
		}
	}
	s.Dimensions = config.Width * len(s.Pooling)
	err = s.readEmbedder(dir)
	return s, err
}

func readEncoder(dir string) (encoder.Config, error) {
	config, err := encoder.ReadConfig(dir)
	if config.ModelType != "" && !encoder.Supports(config.ModelType) {
		err = fmt.Errorf("a dense retriever must be a %s model, such as "+
			"sentence-transformers/all-MiniLM-L6-v2, and this is of type %q", encoder.Types, config.ModelType)
	}
	return config, err
}

// readModules gives a Transformer, a Pooling, and any number of Normalize.
func readModules(dir string) ([]modelfiles.Module, error) {
	modules, err := sbert.ReadModules(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s, which says how to pool: name a model that sentence-transformers saved",
			modelfiles.Modules)
	}
	if err != nil {
		return nil, err
	}
	classes := []string{"Transformer", "Pooling", "Normalize"}
	for i, module := range modules {
		if module.Class() != classes[min(i, len(classes)-1)] {
			return nil, sbert.Unsupported(modelfiles.Modules, "the module %q in place %d", module.Class(), i+1)
		}
	}
	if len(modules) < 2 || modules[0].Path != "" || modules[1].Path == "" {
		return nil, fmt.Errorf("%s must list a Transformer in the model's own folder, and a Pooling in a subfolder: "+
			"save the model again with sentence-transformers", modelfiles.Modules)
	}
	return modules, nil
}

// usualNormalize has the keys of that module which are followed only if they have these values.
var usualNormalize = map[string]any{
	"module_input_name":  "sentence_embedding",
	"module_output_name": "sentence_embedding",
}

// flaggedModes are the keys with which older files choose modes, in the order of their results.
var flaggedModes = []struct{ key, mode string }{
	{"pooling_mode_cls_token", poolFirst},
	{"pooling_mode_max_tokens", poolMax},
	{"pooling_mode_mean_tokens", poolMean},
	{"pooling_mode_mean_sqrt_len_tokens", poolRoot},
	{"pooling_mode_weightedmean_tokens", poolWeighted},
	{"pooling_mode_lasttoken", poolLast},
}

func (s *Settings) readPooling(dir, file string) error {
	var keys map[string]any
	module := struct {
		Modes         store.OneOrMany[string] `json:"pooling_mode"`
		IncludePrompt bool                    `json:"include_prompt"`
	}{IncludePrompt: true}
	path := filepath.Join(dir, file)
	if err := cmp.Or(store.ReadJSON(path, &module), store.ReadJSON(path, &keys)); err != nil {
		return fmt.Errorf("%w: copy the model's whole folder, with its subfolders", err)
	}
	known := []string{"pooling_mode", "include_prompt", "embedding_dimension", "word_embedding_dimension"}
	s.Pooling, s.SkipPrefix = module.Modes, !module.IncludePrompt
	for _, flag := range flaggedModes {
		known = append(known, flag.key)
		if len(module.Modes) == 0 && keys[flag.key] == true {
			s.Pooling = append(s.Pooling, flag.mode)
		}
	}
	if len(s.Pooling) == 0 {
		s.Pooling = []string{poolMean}
	}
	for _, mode := range s.Pooling {
		if !slices.Contains(poolingModes, mode) {
			return sbert.Unsupported(file, "the pooling mode %q", mode)
		}
		// Versions of sentence-transformers differ in which token is then the first.
		if mode == poolFirst && s.SkipPrefix {
			return sbert.Unsupported(file, "include_prompt = false with the pooling mode %q", mode)
		}
	}
	return sbert.CheckKeys(dir, file, nil, known...)
}

// embedderConfig is config_sentence_transformers.json.
type embedderConfig struct {
	sbert.Config
	Similarity string `json:"similarity_fn_name"`
	Dimensions int    `json:"truncate_dim"`
}

func (s *Settings) readEmbedder(dir string) error {
	const file = modelfiles.EmbedderConfig
	var config embedderConfig
	if err := sbert.ReadOptional(dir, file, &config); err != nil {
		return err
	}
	if config.Kind != "" && config.Kind != "SentenceTransformer" {
		return sbert.Unsupported(file, "the model_type %q", config.Kind)
	}
	s.Similarity = cmp.Or(config.Similarity, Cosine)
	if s.Similarity != Cosine && s.Similarity != Dot {
		return sbert.Unsupported(file, "the similarity function %q", s.Similarity)
	}
	if config.Dimensions > 0 {
		s.Dimensions = min(s.Dimensions, config.Dimensions)
	}
	s.QueryPrefix = config.Prompt("query")
	s.PassagePrefix = config.Prompt("document", "passage", "corpus")
	return nil
}
