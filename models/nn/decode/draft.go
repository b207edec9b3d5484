package decode

import (
	"math"
	"slices"

	"reask/models/torch"
)

// A CPU's step takes as long for a few tokens as for one, since it mostly waits for the weights. And a rewrite
// mostly copies from its prompt. So with few prompts, a step also reads a draft of the next tokens, and keeps as
// many of them as the model would have written itself. That is prompt lookup decoding, and it changes no text.
const (
	stepTokens   = 12 // that a step reads for all prompts together
	longestDraft = 5
	longestMatch = 4 // tokens at the end of a text that are looked up
)

// worthDrafting reports whether greedy decoding has room for drafts.
// A GPU's steps are recorded, and so keep their shapes.
func worthDrafting(device torch.Device, prompts int, limits Limits) bool {
	return device.HasKernels() && 2*prompts <= stepTokens && !limits.penalisesRepeats()
}

// drafter is greedy decoding with drafts. Its state is on the host, as its texts grow at different rates.
type drafter struct {
	Beginning
	Limits
	prompts, texts [][]int
	open           []int // the prompts whose texts go on; the caches have a branch for each
}

// row is a token that a step reads.
type row struct {
	prompt, token int
	written       int // the length of the text that ends with it
}

func greedyWithDrafts(begun Beginning, prompts [][]int, limits Limits) [][]int {
	d := &drafter{Beginning: begun, Limits: limits, prompts: prompts, texts: make([][]int, len(prompts))}
	rows := make([]row, len(prompts))
	for prompt := range rows {
		rows[prompt].prompt = prompt
	}
	torch.Scope(func() { d.accept(rows, d.best(rows, d.Logits)) })
	for len(d.open) > 0 {
		torch.Scope(d.step)
	}
	return d.texts
}

// step reads the last token of each open text, with a draft after it.
func (d *drafter) step() {
	var rows []row
	var counts, ids, positions, parents []int
	for branch, prompt := range d.open {
		text := d.texts[prompt]
		room := min(longestDraft, stepTokens/len(d.open)-1, d.MaxTokens-len(text)-1)
		tokens := append([]int{text[len(text)-1]}, draft(d.prompts[prompt], text, room)...)
		for i, token := range tokens {
			rows = append(rows, row{prompt, token, len(text) + i})
			ids = append(ids, token)
			positions = append(positions, len(d.Tokens[prompt])+len(text)+i-1)
			parents = append(parents, branch)
		}
		counts = append(counts, len(tokens))
	}
	d.Cache.Chain(counts)
	if d.Source != nil {
		d.Source.Keep(parents)
	}
	d.accept(rows, d.best(rows, d.Next(torch.CPU.Ints(ids), torch.CPU.Ints(positions))))
}

// best gives the likeliest token after each row that the limits allow.
func (d *drafter) best(rows []row, logits *torch.Tensor) []int {
	if len(d.Banned) > 0 {
		banned := torch.CPU.Ints(d.Banned)
		logits.SetAt(1, banned, torch.CPU.Full(math.Inf(-1), torch.Float32, len(rows), len(d.Banned)))
	}
	if len(d.Withheld) > 0 {
		var allowed [][]int
		for _, r := range rows {
			allowed = append(allowed, d.Allowed[r.prompt])
		}
		logits = withhold(logits, torch.CPU.Ints(d.Withheld).Reshape(1, -1), d.penaltiesOf(torch.CPU, allowed))
	}
	for i, r := range rows {
		if r.written < d.MinTokens {
			logits.Select(0, i).Narrow(0, d.End, 1).Fill(math.Inf(-1))
		}
	}
	scores, ids := logits.TopK(1)
	if sum := scores.Sum().Item(); math.IsNaN(sum) || math.IsInf(sum, 0) {
		torch.Failf("%w", ErrNotNumbers)
	}
	return ids.Ints()
}

// accept extends each text for as long as its draft was right, and by the token after that.
func (d *drafter) accept(rows []row, best []int) {
	var kept []int
	d.open = nil
	for i := 0; i < len(rows); {
		prompt := rows[i].prompt
		drafted := func() bool { return i+1 < len(rows) && rows[i+1].prompt == prompt }
		text := append(d.texts[prompt], best[i])
		for drafted() && rows[i+1].token == best[i] && !d.finished(text) {
			i++
			text = append(text, best[i])
		}
		d.texts[prompt] = text
		if !d.finished(text) {
			d.open, kept = append(d.open, prompt), append(kept, i)
		}
		for drafted() {
			i++
		}
		i++
	}
	if len(kept) == 0 {
		return
	}
	d.Cache.Keep(kept)
	if d.Source != nil {
		d.Source.Keep(kept)
	}
}

// draft gives at most so many of the tokens that follow the text's end in the prompt. The longest
// match wins, and among those the latest, since a prompt ends with the question.
func draft(prompt, text []int, most int) []int {
	for length := min(longestMatch, len(text)); length > 0; length-- {
		for after := len(prompt) - 1; after >= length; after-- {
			if slices.Equal(prompt[after-length:after], text[len(text)-length:]) {
				return prompt[after:min(len(prompt), after+most)]
			}
		}
	}
	return nil
}
