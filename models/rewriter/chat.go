package rewriter

import (
	"errors"
	"slices"
	"strings"

	"reask/models/nn"
	"reask/models/nn/decode"
	"reask/models/rewriter/chat"
	"reask/models/rewriter/prompt"
	"reask/schemas"
)

// chatting gives the settings of a chat model that remembers none.
func chatting(positions int) schemas.Rewriting {
	s := schemas.Rewriting{Prompt: prompt.Chat(), Decoding: schemas.DefaultRewriting().Decoding}
	s.Decoding.Beams = 1
	s.Decoding.MinTokens = 0
	s.Decoding.MaxTokens = 64
	s.Decoding.Keep = 0.5 // a small model sometimes answers the question
	s.Decoding.Grounded = true
	// Left alone, it copies half of the follow-ups. Where such a word refers to nothing, the question stands.
	s.Decoding.Avoid = strings.Fields("he she him his her it its they them their this these those that there here")
	s.Prompt.MaxTokens = min(s.Prompt.MaxTokens, positions-s.Decoding.MaxTokens)
	return s
}

// prepareChat tries the model's chat template, and finds the tokens that all prompts begin with.
func (r *Rewriter) prepareChat() error {
	r.opening = nil
	if !r.Settings.Prompt.Chat {
		return nil
	}
	if !chats(r.dir, r.network) {
		return errors.New("prompt.chat is for a Llama or a Qwen with a chat template: name such a model, or remove it")
	}
	var err error
	if r.chat, err = chat.Load(r.dir, r.tokenizer); err != nil {
		return err
	}
	turn := schemas.Exchange{Question: "a", Answer: "a"}
	for i, d := range []prompt.Dialogue{
		{Question: "a"}, {Question: "0"}, {Titles: []string{"a"}, Question: "a"}, {Turns: []schemas.Exchange{turn}},
	} {
		ids, err := r.chat.IDs(prompt.Messages(r.Settings.Prompt, d))
		if err != nil {
			return err
		}
		if i == 0 {
			r.opening = ids
		}
		r.opening = r.opening[:nn.SharedLength(r.opening, ids)]
	}
	// The last may join up with what a question begins with.
	r.opening = r.opening[:max(0, len(r.opening)-1)]
	return nil
}

// chatTokens counts a dialogue that the chat template refuses as too long, which makes it a fallback.
func (r *Rewriter) chatTokens(d prompt.Dialogue) []int {
	ids, err := r.chat.IDs(prompt.Messages(r.Settings.Prompt, d))
	if err != nil {
		return slices.Repeat([]int{r.tokenizer.EOS}, r.Settings.Prompt.MaxTokens+1)
	}
	return ids
}

// expect lets a frozen model read the examples once for all questions. Call it inside torch.Do.
func (r *Rewriter) expect() {
	if model, can := r.Model.(decode.Expecter); can {
		model.Expect(r.opening)
	}
}

// shared is how many tokens of each prompt take no room in a batch's KV cache but once.
func (r *Rewriter) shared() int {
	if r.Device.IsGPU() { // where each prompt has a row of its own
		return 0
	}
	return len(r.opening)
}
