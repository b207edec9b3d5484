package tokenizer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// pipeline is tokenizer.json.
type pipeline struct {
	AddedTokens   []addedToken `json:"added_tokens"`
	Normalizer    step         `json:"normalizer"`
	PreTokenizer  step         `json:"pre_tokenizer"`
	PostProcessor step         `json:"post_processor"`
	Decoder       step         `json:"decoder"`
	Model         struct {
		Type         string          `json:"type"`  // old files have none
		Vocabulary   json.RawMessage `json:"vocab"` // its shape depends on the type
		Merges       []pair          `json:"merges"`
		Dropout      float64         `json:"dropout"`
		IgnoreMerges bool            `json:"ignore_merges"`
		ByteFallback bool            `json:"byte_fallback"`
		Prefix       string          `json:"continuing_subword_prefix"`
		Suffix       string          `json:"end_of_word_suffix"`
		MaxWord      int             `json:"max_input_chars_per_word"`
		Unknown      string          `json:"unk_token"`
		UnknownID    *int            `json:"unk_id"`
	} `json:"model"`
}

// step has the options of every kind of step that we know. An absent step has no Type.
type step struct {
	Type           string `json:"type"`
	AddPrefixSpace bool   `json:"add_prefix_space"`
	TrimOffsets    bool   `json:"trim_offsets"`
	UseRegex       *bool  `json:"use_regex"`
	CleanText      bool   `json:"clean_text"`
	Chinese        bool   `json:"handle_chinese_chars"`
	Lowercase      bool   `json:"lowercase"`
	StripAccents   *bool  `json:"strip_accents"`
	Steps          []step `json:"normalizers"` // of a Sequence
	Rules          []byte `json:"precompiled_charsmap"`

	PreTokenizers []step `json:"pretokenizers"` // of a Sequence
	Decoders      []step `json:"decoders"`
	Processors    []step `json:"processors"`

	Pattern     struct{ Regex, String string } `json:"pattern"` // of Split and Replace
	Behavior    string                         `json:"behavior"`
	Invert      bool                           `json:"invert"`
	Content     string                         `json:"content"` // of Replace and Strip
	Start       int                            `json:"start"`
	Stop        int                            `json:"stop"`
	EachDigit   bool                           `json:"individual_digits"`
	Prepend     string                         `json:"prepend"`
	Replacement string                         `json:"replacement"` // of Metaspace
	Scheme      string                         `json:"prepend_scheme"`
	Split       *bool                          `json:"split"`

	// Of post-processors.
	CLS      namedID                        `json:"cls"`
	SEP      namedID                        `json:"sep"`
	Single   template                       `json:"single"`
	Pair     template                       `json:"pair"`
	Specials map[string]struct{ IDs []int } `json:"special_tokens"`
}

// members lists the steps of a Sequence, or else the step itself.
func (s step) members() []step {
	switch s.Type {
	case "":
		return nil
	case "Sequence":
		return slices.Concat(s.Steps, s.PreTokenizers, s.Decoders, s.Processors)
	}
	return []step{s}
}

// types names the members, with spaces between them.
func (s step) types() string {
	var types []string
	for _, member := range s.members() {
		types = append(types, member.Type)
	}
	return strings.Join(types, " ")
}

// scheme says which texts a Metaspace starts with a space. Older files have add_prefix_space in its place.
func (s step) scheme() string {
	if s.AddPrefixSpace {
		return cmp.Or(s.Scheme, prependAlways)
	}
	return cmp.Or(s.Scheme, prependNever)
}

func unsupported(what string) error {
	return fmt.Errorf("%s is not supported: use a model with the tokenizer of "+
		"GPT-2, Llama, Qwen, T5, BERT, RoBERTa, XLM-R or DeBERTa-v3", what)
}

func (p *pipeline) require(ok bool, what string) error {
	if ok {
		return nil
	}
	return unsupported(pipelineFile + ": " + what)
}

func (p *pipeline) requireStep(role string, s step, ok bool) error {
	return p.require(ok, fmt.Sprintf("%s with the %s %s", p.algorithm(), role, cmp.Or(s.types(), s.Type, "left out")))
}

func (p *pipeline) isByteLevel() bool { return strings.Contains(p.PreTokenizer.types(), "ByteLevel") }

// hasPlainPost reports whether the post-processor leaves offsets as they are.
func (p *pipeline) hasPlainPost() bool {
	return slices.Contains([]string{"", "TemplateProcessing", "BertProcessing"}, p.PostProcessor.Type)
}

// flatten makes one post-processor of Llama 3's two, of which the first only trims offsets.
func (p *pipeline) flatten() {
	if p.PostProcessor.types() == "ByteLevel TemplateProcessing" {
		both := p.PostProcessor.members()
		both[1].TrimOffsets, both[1].AddPrefixSpace = both[0].TrimOffsets, both[0].AddPrefixSpace
		p.PostProcessor = both[1]
	}
}

func (p *pipeline) algorithm() string {
	switch {
	case p.Model.Type != "":
		return p.Model.Type
	case p.Model.Merges != nil:
		return bpeAlgorithm
	case p.Model.MaxWord != 0:
		return wordPieceAlgorithm
	case p.Model.UnknownID != nil:
		return unigramAlgorithm
	}
	return "WordLevel"
}

// check refuses the steps and options that this package does not carry out.
// The models that know several sequences of steps refuse the others when they are built.
func (p *pipeline) check() error {
	require, requireStep := p.require, p.requireStep
	post := p.PostProcessor.Type
	knownPost := p.hasPlainPost()

	switch model := p.Model; p.algorithm() {
	case bpeAlgorithm:
		byteLevelPost := post == "ByteLevel" || post == "RobertaProcessing"
		return cmp.Or(
			requireStep("post-processor", p.PostProcessor, knownPost || byteLevelPost),
			require(model.Dropout == 0, "BPE with dropout"),
			require(model.Prefix == "" && model.Suffix == "", "BPE with a subword prefix or suffix"),
		)
	case wordPieceAlgorithm:
		return cmp.Or(
			requireStep("normalizer", p.Normalizer, p.Normalizer.Type == "BertNormalizer"),
			requireStep("pre-tokenizer", p.PreTokenizer, p.PreTokenizer.Type == "BertPreTokenizer"),
			requireStep("post-processor", p.PostProcessor, knownPost),
			requireStep("decoder", p.Decoder, p.Decoder.Type == "" || p.Decoder.Type == "WordPiece"),
			require(p.Normalizer.CleanText, "BertNormalizer without clean_text"),
			require(model.Prefix == continuation, fmt.Sprintf("WordPiece with the prefix %q", model.Prefix)),
			require(model.MaxWord == maxWordLength,
				fmt.Sprintf("WordPiece with words of up to %d characters", model.MaxWord)),
		)
	case unigramAlgorithm:
		return nil // see checkUnigram
	}
	return require(false, "the "+p.algorithm()+" model")
}

func valueOr(option *bool, otherwise bool) bool {
	if option == nil {
		return otherwise
	}
	return *option
}
