package rerank

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"reask/internal/modelfiles"
	"reask/models/nn/encoder"
	"reask/models/retriever/sbert"
)

// Example is a cross-encoder that messages suggest.
const Example = "cross-encoder/ms-marco-MiniLM-L6-v2"

// Settings say how a cross-encoder reads a pair and what it gives, as CrossEncoder finds them in the model's folder.
type Settings struct {
	QueryPrefix string // the model's default prompt
	MaxTokens   int    // of a pair, with its prefix and special tokens
	Lowercase   bool   // whether or not the tokenizer does so
	Sigmoid     bool   // a score is the sigmoid of the network's logit, and otherwise the logit itself
}

// Describe reads the settings of a model's folder. It refuses a model that is no cross-encoder, or that this package
// would get wrong. It needs no weights.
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
	saved, err := readSaved(dir)
	if err != nil {
		return s, err
	}
	s.QueryPrefix = saved.Prompt()
	if s.Sigmoid, err = readActivation(dir, saved.Activation); err != nil {
		return s, err
	}
	if s.MaxTokens, s.Lowercase, err = sbert.ReadTransformer(dir, sbert.Scoring, config.MaxTokens()); err != nil {
		return s, err
	}
	return s, checkTokenizer(dir, config, s.MaxTokens)
}

func readEncoder(dir string) (encoder.Config, error) {
	config, err := encoder.ReadConfig(dir)
	var fault string
	switch {
	case config.ModelType != "" && !encoder.Supports(config.ModelType):
		fault = fmt.Sprintf("a reranker must be a %s model, and this is of type %q", encoder.Types, config.ModelType)
	case err != nil, config.ScoresPairs():
		return config, err
	case config.Classifies():
		fault = fmt.Sprintf("it picks one of %d labels, and a reranker must give one score", len(config.Labels))
	default:
		fault = "it has no head that scores a query with a passage"
	}
	return config, fmt.Errorf("%s: name a cross-encoder, such as %s", fault, Example)
}

// savedConfig is config_sentence_transformers.json.
type savedConfig struct {
	sbert.Config
	Activation string `json:"activation_fn"`
}

// readSaved gives nothing for a model without a list of modules, as the library then ignores that file too.
func readSaved(dir string) (saved savedConfig, err error) {
	modules, err := sbert.ReadModules(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return saved, nil
	}
	if err != nil {
		return saved, err
	}
	for i, module := range modules {
		if i > 0 || module.Class() != "Transformer" || module.Path != "" {
			return saved, sbert.Unsupported(modelfiles.Modules, "the module %q in place %d", module.Class(), i+1)
		}
	}
	if err := sbert.ReadOptional(dir, modelfiles.EmbedderConfig, &saved); err != nil {
		return saved, err
	}
	if saved.Kind != "CrossEncoder" {
		return saved, sbert.Unsupported(modelfiles.EmbedderConfig, "the model_type %q", saved.Kind)
	}
	return saved, nil
}

// readActivation looks in the places where versions of the library have kept its name, the latest first.
func readActivation(dir, saved string) (sigmoid bool, err error) {
	var config struct {
		Later struct {
			Activation string `json:"activation_fn"`
		} `json:"sentence_transformers"`
		Earliest string `json:"sbert_ce_default_activation_function"`
	}
	if err := sbert.ReadOptional(dir, modelfiles.Config, &config); err != nil {
		return false, err
	}
	name := cmp.Or(saved, config.Later.Activation, config.Earliest, "torch.nn.Sigmoid")
	class := name[strings.LastIndex(name, ".")+1:]
	if !strings.HasPrefix(name, "torch.") || class != "Sigmoid" && class != "Identity" {
		return false, sbert.Unsupported("activation_fn", "%q", name)
	}
	return class == "Sigmoid", nil
}

func checkTokenizer(dir string, config encoder.Config, maxTokens int) error {
	tokenizer, err := config.LoadTokenizer(dir)
	if err != nil {
		return err
	}
	if special := len(config.Pair(tokenizer, nil, nil).IDs); maxTokens < special+2 {
		return fmt.Errorf(
			"it reads %d tokens, which leaves no room for a query and a passage: raise its limit",
			maxTokens,
		)
	}
	var cutting struct {
		Side string `json:"truncation_side"`
	}
	err = sbert.ReadOptional(dir, modelfiles.TokenizerConfig, &cutting)
	if cutting.Side == "left" {
		return sbert.Unsupported(modelfiles.TokenizerConfig, "truncation_side = left")
	}
	return err
}
