// Package rewriter turns a question that leans on its dialogue into one that
// stands alone, and learns to from examples.
// A model is loaded, trained and freed inside torch.Do. To write, it enters that by itself.
package rewriter

import (
	"cmp"
	"errors"
	"fmt"

	"reask/internal/store"
	"reask/models/nn"
	"reask/models/nn/decode"
	"reask/models/nn/tokenizer"
	"reask/models/nn/writer"
	"reask/models/rewriter/chat"
	"reask/models/rewriter/prompt"
	"reask/models/torch"
	"reask/schemas"
)

// Rewriter is a network that writes, and the settings that it is used with.
type Rewriter struct {
	Settings schemas.Rewriting
	*nn.Weights
	Model decode.Model
	Value *nn.Linear // maps a state to the reward expected from it; see Parts

	dir       string
	network   writer.Network
	tokenizer *tokenizer.Tokenizer // its EOS is the token with which Model ends a text
	chat      *chat.Template       // nil unless it is used
	opening   []int                // of all prompts of a chat
}

// Describe checks a model folder without loading its weights. It returns the
// settings that the model remembers or else the defaults, and the most tokens
// that a prompt and its rewrite may have together.
func Describe(dir string) (settings schemas.Rewriting, positions int, err error) {
	settings = schemas.DefaultRewriting()
	network, err := writer.Read(dir)
	if err != nil {
		return settings, 0, err
	}
	if network.HasEncoder {
		settings.Prompt.Template, settings.Prompt.MaxTokens = Instruction, 256
		if !store.Exists(store.Join(dir, nn.SettingsFile)) {
			settings.Decoding.Keep = instructedKeep
		}
	}
	if chats(dir, network) && !store.Exists(store.Join(dir, nn.SettingsFile)) {
		settings = chatting(network.Positions)
	}
	err = nn.Remembered(dir, &settings)
	return settings, network.Positions, err
}

func chats(dir string, network writer.Network) bool { return network.IsLlama() && chat.Has(dir) }

// ErrUnknownPrompt is why a model for which KnowsPrompt is false cannot be used without a template.
var ErrUnknownPrompt = errors.New("reask did not train this model, so it does not know reask's prompt")

// KnowsPrompt reports whether the model in a folder can be used with the settings that Describe gives.
// A T5 and a chat model are given an instruction, and a model with a reask.json remembers its prompt.
// Any other needs the template that it was trained with.
func KnowsPrompt(dir string) (bool, error) {
	network, err := writer.Read(dir)
	return network.HasEncoder || chats(dir, network) || store.Exists(store.Join(dir, nn.SettingsFile)), err
}

// Fits refuses settings that contradict each other, or ask for more tokens than a model has positions.
func Fits(s schemas.Rewriting, positions int) error {
	if s.Decoding.MinTokens >= s.Decoding.MaxTokens {
		return fmt.Errorf("decoding.min_tokens is %d: it must be below decoding.max_tokens, %d",
			s.Decoding.MinTokens, s.Decoding.MaxTokens)
	}
	if s.Decoding.Guesses > 0 && (!s.Prompt.Append || s.Decoding.Beams > 1) {
		return errors.New("decoding.guesses needs prompt.append, and a decoding.beams of 1: set those, or remove it")
	}
	if sum := s.Prompt.MaxTokens + s.Decoding.MaxTokens; sum > positions {
		return fmt.Errorf("prompt.max_tokens and decoding.max_tokens add up to %d, and the model holds %d: lower one",
			sum, positions)
	}
	return prompt.CheckLocal(s.Prompt)
}

// Load opens a rewriter. The caller must Free it.
func Load(dir string, settings schemas.Rewriting, backend torch.Backend) (*Rewriter, error) {
	return Parts{}.Load(dir, settings, backend)
}

// Parts are what a trainer may add to a network.
type Parts struct {
	Value bool          // a head: the folder's, or else one that expects nothing
	LoRA  *schemas.LoRA // an adapter, which is then trained in place of the network
	Seed  uint64        // of a new adapter
}

// withoutWeights can lay out prompts.
func withoutWeights(dir string, settings schemas.Rewriting) (*Rewriter, error) {
	network, err := writer.Read(dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	t, err := tokenizer.Load(dir)
	if err != nil {
		return nil, err
	}
	if t.Size() > network.Vocabulary {
		return nil, fmt.Errorf("%s: the tokenizer is not this model's: copy its own into the folder", dir)
	}
	if t.EOS >= 0 {
		network.AddEnd(t.EOS)
	}
	if len(network.Tokens.Ends) == 0 {
		return nil, fmt.Errorf("%s: the model has no end token: set eos_token_id in its config.json", dir)
	}
	t.EndWith(network.Tokens.Ends[0])
	return Rewriter{dir: dir, network: network, tokenizer: t}.With(settings)
}

// With gives the same network under other settings.
func (r Rewriter) With(settings schemas.Rewriting) (*Rewriter, error) {
	r.Settings = settings
	if err := Fits(settings, r.network.Positions); err != nil {
		return nil, fmt.Errorf("%s: %w", r.dir, err)
	}
	if err := r.prepareChat(); err != nil {
		return nil, fmt.Errorf("%s: %w", r.dir, err)
	}
	if settings.Prompt.Template != "" && !r.fitsPrompt(prompt.Dialogue{Question: "who did that?"}) {
		return nil, fmt.Errorf("%s: prompt.template leaves a question no room: "+
			"raise prompt.max_tokens, or shorten it", r.dir)
	}
	return &r, nil
}

// Load opens a rewriter with these parts. The caller must Free it.
func (p Parts) Load(dir string, settings schemas.Rewriting, backend torch.Backend) (*Rewriter, error) {
	r, err := withoutWeights(dir, settings)
	if err != nil {
		return nil, err
	}
	build := func(w *nn.Weights) {
		r.Model = r.network.New(w)
		if p.Value {
			// A few of GPT-2's state dimensions are in the hundreds, so random
			// weights would give values far outside the range of any reward.
			w.Initialising(0, func() { r.Value = new(w.Head(nn.HeadPrefix+"value", nn.Zero, r.network.Width, 1)) })
		}
	}
	if p.LoRA != nil {
		r.Weights = nn.LoadWithLoRA(dir, backend, *p.LoRA, p.Seed, build)
	} else {
		r.Weights = nn.Load(dir, backend, build)
	}
	return r, nil
}

// Save writes a folder that Load and transformers open.
func (r *Rewriter) Save(dir string) error {
	return cmp.Or(
		r.saveWeights(dir),
		r.network.Tokens.Save(dir),
		tokenizer.Copy(r.dir, dir),
		store.WriteJSON(store.Join(dir, nn.SettingsFile), r.Settings),
	)
}

func (r *Rewriter) saveWeights(dir string) error {
	if r.HasLoRA() {
		task := "CAUSAL_LM"
		if r.network.HasEncoder {
			task = "SEQ_2_SEQ_LM"
		}
		config := store.Copy(store.Join(r.dir, nn.ConfigFile), store.Join(dir, nn.ConfigFile))
		return cmp.Or(config, r.SaveAdapter(dir, task))
	}
	// To transformers, untying a T5 would also mean another scale for its outputs.
	untie := !r.network.HasEncoder && r.Has("lm_head.weight")
	return cmp.Or(r.Weights.Save(dir), nn.CopyConfig(r.dir, dir, r.network.Class, untie))
}

// Copy copies a rewriter's folder, and has the copy remember these settings.
func Copy(from, to string, settings schemas.Rewriting) error {
	if err := store.CopyModel(from, to); err != nil {
		return err
	}
	return store.WriteJSON(store.Join(to, nn.SettingsFile), settings)
}
