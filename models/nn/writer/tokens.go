package writer

import (
	"fmt"
	"path/filepath"
	"slices"

	"reask/internal/modelfiles"
	"reask/internal/store"
	"reask/models/nn"
	"reask/models/nn/decode"
	"reask/models/torch"
)

// Tokens is the part of transformers' generation settings that belongs to the model.
// The rest of them says how to decode, for which reask has its own settings.
type Tokens struct {
	Ends  store.OneOrMany[int] `json:"eos_token_id"`           // any of them ends a text
	Start int                  `json:"decoder_start_token_id"` // T5's
	BOS   *int                 `json:"bos_token_id,omitempty"`
	Pad   *int                 `json:"pad_token_id,omitempty"`
}

// readTokens lays generation_config.json over config.json.
func readTokens(dir string, defaultEnd, vocabulary int) (Tokens, error) {
	tokens := Tokens{Ends: []int{defaultEnd}}
	for _, name := range []string{modelfiles.Config, modelfiles.Generation} {
		if err := store.ReadOptionalJSON(filepath.Join(dir, name), &tokens); err != nil {
			return tokens, err
		}
	}
	if tokens.Start < 0 || tokens.Start >= vocabulary {
		return tokens, fmt.Errorf("the decoder_start_token_id %d is outside the vocabulary: correct it", tokens.Start)
	}
	var ends []int
	for _, id := range tokens.Ends {
		// A small vocabulary often keeps GPT-2's 50256, which it can never write.
		if id >= 0 && id < vocabulary && !slices.Contains(ends, id) {
			ends = append(ends, id)
		}
	}
	tokens.Ends = ends
	return tokens, nil
}

// Save writes generation_config.json, so that transformers starts and ends a text as reask does.
func (t Tokens) Save(dir string) error {
	return store.WriteJSON(store.Join(dir, modelfiles.Generation), t)
}

// oneEnd is a model with several end tokens, as decoding and training see it:
// the first has the probability of them all, and the others have none.
type oneEnd struct {
	decode.Model
	ends []int
}

// merge maps logits [n, vocabulary] to the same. It uploads nothing, as a torch.Replay needs.
func (m oneEnd) merge(logits *torch.Tensor) *torch.Tensor {
	ids := logits.Device().Range(0, logits.Shape()[1])
	total := logits.Narrow(1, m.ends[0], 1) // [n, 1]
	for _, end := range m.ends[1:] {
		total = total.Add(logits.Narrow(1, end, 1).Sub(total).Softplus()) // log(eᵃ + eᵇ)
		logits = logits.MaskedFill(ids.Equals(float64(end)), nn.Masked)
	}
	return torch.Where(ids.Equals(float64(m.ends[0])), total, logits)
}

// Logits implements decode.Model.
func (m oneEnd) Logits(states *torch.Tensor) *torch.Tensor { return m.merge(m.Model.Logits(states)) }

// Expect implements decode.Expecter.
func (m oneEnd) Expect(prefix []int) {
	if model, can := m.Model.(decode.Expecter); can {
		model.Expect(prefix)
	}
}

// Start implements decode.Model.
func (m oneEnd) Start(prompts [][]int) decode.Beginning {
	beginning := m.Model.Start(prompts)
	next := beginning.Next
	beginning.Logits = m.merge(beginning.Logits)
	beginning.Next = func(ids, positions *torch.Tensor) *torch.Tensor { return m.merge(next(ids, positions)) }
	return beginning
}
