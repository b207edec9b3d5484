package tokenizer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	bpeAlgorithm       = "BPE"
	wordPieceAlgorithm = "WordPiece"
	unigramAlgorithm   = "Unigram"
)

// The classes whose steps their algorithm does not settle.
const (
	qwenFamily    = "Qwen2"
	llamaFamily   = "Llama"
	t5Family      = "T5"
	xlmrFamily    = "XLM-R"
	debertaFamily = "DeBERTa"
)

// class is a tokenizer class of transformers. It takes only the vocabulary from
// tokenizer.json, and its options from tokenizer_config.json. The zero class is
// the generic one, which follows tokenizer.json throughout.
type class struct {
	algorithm string
	family    string
	roberta   bool
	segmented bool              // it gives a model token types
	specials  map[string]string // defaults, by role
}

// roles are in the order in which transformers gives ids to those that have none.
var roles = []string{"bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"}

var (
	robertaSpecials = map[string]string{
		"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "sep_token": "</s>",
		"pad_token": "<pad>", "cls_token": "<s>", "mask_token": "<mask>",
	}
	bertSpecials = map[string]string{
		"unk_token": "[UNK]", "sep_token": "[SEP]", "pad_token": "[PAD]", "cls_token": "[CLS]", "mask_token": "[MASK]",
	}
)

// findClass takes a tokenizer_class or a model_type.
func findClass(name string) (class, error) {
	family := strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(name, "Fast"), "Tokenizer"))
	switch family {
	case "qwen2", "qwen3":
		const end = "<|endoftext|>"
		return class{algorithm: bpeAlgorithm, family: qwenFamily, specials: map[string]string{
			"eos_token": end, "unk_token": end, "pad_token": end,
		}}, nil
	case "llama":
		return class{algorithm: bpeAlgorithm, family: llamaFamily, specials: map[string]string{
			"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>",
		}}, nil
	case "gpt2":
		const end = "<|endoftext|>"
		return class{algorithm: bpeAlgorithm, specials: map[string]string{
			"bos_token": end, "eos_token": end, "unk_token": end,
		}}, nil
	case "roberta":
		return class{algorithm: bpeAlgorithm, roberta: true, specials: robertaSpecials}, nil
	case "xlm-roberta", "xlmroberta":
		return class{algorithm: unigramAlgorithm, family: xlmrFamily, specials: robertaSpecials}, nil
	case "deberta-v2", "debertav2":
		specials := map[string]string{"bos_token": "[CLS]", "eos_token": "[SEP]"}
		maps.Copy(specials, bertSpecials)
		return class{algorithm: unigramAlgorithm, family: debertaFamily, segmented: true, specials: specials}, nil
	case "bert", "distilbert", "electra":
		return class{algorithm: wordPieceAlgorithm, segmented: family != "distilbert", specials: bertSpecials}, nil
	case "t5":
		return class{algorithm: unigramAlgorithm, family: t5Family, specials: map[string]string{
			"eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>",
		}}, nil
	case "", "pretrained", "tokenizersbackend":
		return class{}, nil
	}
	return class{}, unsupported(fmt.Sprintf("the tokenizer of %q", name))
}

// settings is tokenizer_config.json, completed from the other small files.
type settings struct {
	ClassName        string             `json:"tokenizer_class"`
	Legacy           bool               `json:"legacy"` // Llama's
	AddPrefixSpace   *bool              `json:"add_prefix_space"`
	TrimOffsets      *bool              `json:"trim_offsets"`
	Lowercase        *bool              `json:"do_lower_case"`
	StripAccents     *bool              `json:"strip_accents"`
	Chinese          *bool              `json:"tokenize_chinese_chars"`
	SplitPunctuation bool               `json:"split_by_punct"` // DeBERTa's
	Tidy             bool               `json:"clean_up_tokenization_spaces"`
	Sentinels        int                `json:"extra_ids"` // T5's
	Added            map[int]addedToken `json:"added_tokens_decoder"`
	Inputs           []string           `json:"model_input_names"`
	AddBOS           bool               `json:"add_bos_token"` // this and the next count only without tokenizer.json
	AddEOS           bool               `json:"add_eos_token"`

	class  class
	post   *step             // the post-processor of tokenizer.json; nil without that file
	named  map[string]string // special tokens by role
	extras []string          // and those without one
}

// readSettings takes a nil pipeline if the folder has none.
func readSettings(dir string, p *pipeline) (*settings, error) {
	var (
		s     = settings{Sentinels: 100}
		keys  map[string]json.RawMessage
		model struct {
			ClassName string `json:"tokenizer_class"`
			Type      string `json:"model_type"`
		}
	)
	err := cmp.Or(readJSON(dir, settingsFile, &s), readJSON(dir, settingsFile, &keys), readJSON(dir, modelFile, &model))
	if err != nil {
		return nil, err
	}
	s.class, err = findClass(className(cmp.Or(s.ClassName, model.ClassName), model.Type, p))
	if err != nil {
		return nil, err
	}

	if p != nil {
		s.post = new(p.PostProcessor)
	}
	s.named = map[string]string{}
	maps.Copy(s.named, s.class.specials)
	if err := s.findSpecials(keys); err != nil {
		return nil, damaged(settingsFile, err)
	}
	s.Sentinels = min(s.Sentinels, maxID)
	if s.class.family == t5Family {
		for i := range s.Sentinels {
			s.extras = append(s.extras, sentinel(i))
		}
	}

	// added_tokens_decoder replaces the older files, which are then ignored.
	listed := s.Added != nil
	if !listed {
		if err := s.readOlderFiles(dir); err != nil {
			return nil, err
		}
	}
	if p != nil && (!listed || s.class.algorithm == "") {
		for _, token := range p.AddedTokens {
			s.Added[token.ID] = token
		}
	}
	return &s, nil
}

// className makes the exceptions that transformers makes for folders that are known to name a wrong class.
func className(stated, modelType string, p *pipeline) string {
	switch {
	case modelType == "qwen2":
		return modelType
	case p != nil && stated == "" && modelType == "llama",
		p != nil && strings.HasPrefix(stated, "LlamaTokenizer") && p.isByteLevel():
		return ""
	}
	return cmp.Or(stated, modelType)
}

func (s *settings) readOlderFiles(dir string) error {
	var keys map[string]json.RawMessage
	var ids map[string]int
	if err := cmp.Or(readJSON(dir, specialsFile, &keys), readJSON(dir, addedFile, &ids)); err != nil {
		return err
	}
	// This comes first because transformers 5 does not let the additional tokens
	// of special_tokens_map.json make one of added_tokens.json special.
	s.Added = map[int]addedToken{}
	for content, id := range ids {
		s.Added[id] = addedToken{Content: content, Special: slices.Contains(s.extras, content)}
	}
	if err := s.findSpecials(keys); err != nil {
		return damaged(specialsFile, err)
	}
	return nil
}

func (s *settings) findSpecials(keys map[string]json.RawMessage) error {
	for _, role := range roles {
		if value, ok := keys[role]; ok {
			var token addedToken // null leaves it empty, which unsets the default
			if err := json.Unmarshal(value, &token); err != nil {
				return err
			}
			s.named[role] = token.Content
		}
	}
	for _, key := range []string{"extra_special_tokens", "additional_special_tokens"} {
		var list []addedToken
		var byName map[string]addedToken
		if value, ok := keys[key]; ok && json.Unmarshal(value, &list) != nil {
			if err := json.Unmarshal(value, &byName); err != nil {
				return err
			}
		}
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			list = append(list, byName[name])
		}
		for _, token := range list {
			s.extras = append(s.extras, token.Content)
		}
	}
	return nil
}

// addedTokens lists the added and special tokens, in the order of their ids.
func (s *settings) addedTokens() []addedToken {
	var named []string
	for _, role := range roles {
		named = append(named, s.named[role])
	}
	var tokens []addedToken
	seen := map[string]bool{"": true}
	add := func(token addedToken) {
		if !seen[token.Content] {
			seen[token.Content] = true
			token.Special = token.Special || slices.Contains(named, token.Content)
			tokens = append(tokens, token)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(s.Added)) {
		add(s.Added[id])
	}
	for _, content := range slices.Concat(named, s.extras) {
		add(addedToken{Content: content, Special: true})
	}
	return tokens
}
