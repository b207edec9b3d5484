// Package writer opens any of the networks that write text.
package writer

import (
	"fmt"
	"slices"

	"reask/models/nn"
	"reask/models/nn/decode"
	"reask/models/nn/gpt2"
	"reask/models/nn/llama"
	"reask/models/nn/pretrained"
	"reask/models/nn/t5"
)

// t5Positions bounds memory, which grows with the square of a prompt. T5 itself has no limit.
const t5Positions = 2048

// The end tokens of transformers' configurations, for a folder that names none.
const (
	gpt2End  = 50256
	t5End    = 1
	llamaEnd = 2
	noEnd    = -1
)

// Network is what a rewriter needs to know of an architecture.
type Network struct {
	Class                        string // in transformers
	HasEncoder                   bool
	Vocabulary, Width, Positions int
	Tokens                       Tokens

	gpt2  gpt2.Config
	t5    t5.Config
	llama llama.Config
}

// Read reads a folder's config.json and generation_config.json.
func Read(dir string) (n Network, err error) {
	var config struct {
		ModelType string `json:"model_type"`
	}
	if err := pretrained.ReadConfig(dir, &config); err != nil {
		return n, err
	}
	var end int
	switch {
	case llama.Reads(config.ModelType):
		n.llama, err = llama.ReadConfig(dir)
		n.Class, end = n.llama.Class(), noEnd
		if config.ModelType == "llama" {
			end = llamaEnd
		}
		n.Vocabulary, n.Width, n.Positions = n.llama.Vocabulary, n.llama.Width, n.llama.Positions
	case config.ModelType == "gpt2":
		n.gpt2, err = gpt2.ReadConfig(dir)
		n.Class, end = gpt2.Class, gpt2End
		n.Vocabulary, n.Width, n.Positions = n.gpt2.Vocabulary, n.gpt2.Width, n.gpt2.Positions
	case config.ModelType == "t5":
		n.t5, err = t5.ReadConfig(dir)
		n.Class, n.HasEncoder, end = t5.Class, true, t5End
		n.Vocabulary, n.Width, n.Positions = n.t5.Vocabulary, n.t5.Width, t5Positions
	default:
		err = fmt.Errorf("a rewriter must be a Llama, Qwen2, Qwen3, GPT-2 or T5 model, and this is of type %q",
			config.ModelType)
	}
	if err != nil {
		return n, err
	}
	n.Tokens, err = readTokens(dir, end, n.Vocabulary)
	return n, err
}

// IsLlama is true of Qwen's networks too.
func (n Network) IsLlama() bool { return n.llama.ModelType != "" }

// AddEnd has the tokenizer's end token end a text too. A model is mostly trained with that
// one, also where its config.json still names its base's. A T5's prompts end in it, so there it comes first.
func (n *Network) AddEnd(id int) {
	ends := slices.Clone(n.Tokens.Ends)
	if n.HasEncoder {
		others := slices.DeleteFunc(ends, func(end int) bool { return end == id })
		n.Tokens.Ends = slices.Insert(others, 0, id)
	} else if !slices.Contains(ends, id) {
		n.Tokens.Ends = append(ends, id)
	}
}

// New builds the network from its weights. It ends every text with the first of Tokens.Ends.
func (n Network) New(w *nn.Weights) (model decode.Model) {
	switch {
	case n.IsLlama():
		model = llama.New(n.llama, w)
	case n.HasEncoder:
		n.t5.First = n.Tokens.Start
		if len(n.Tokens.Ends) > 0 {
			n.t5.End = n.Tokens.Ends[0]
		}
		model = t5.New(n.t5, w)
	default:
		model = gpt2.New(n.gpt2, w)
	}
	if len(n.Tokens.Ends) > 1 {
		return oneEnd{model, n.Tokens.Ends}
	}
	return model
}
