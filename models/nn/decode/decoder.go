// Package decode has the ways to write a text with a model: greedily, by beam search
// and by sampling. Everything here runs inside torch.Do.
package decode

import (
	"errors"
	"math"
	"slices"

	"reask/models/nn"
	"reask/models/torch"
)

// Model is a network that continues prompts.
type Model interface {
	// States gives, for every target token in turn, the state from which it is
	// predicted: fp32 [targets, width]. It also returns those tokens.
	States(examples []Example, dropout float64) (states *torch.Tensor, targets []int)
	// Logits maps states [n, width] to fp32 [n, vocabulary].
	Logits(states *torch.Tensor) *torch.Tensor
	// Start reads the prompts. What it gives lives in the current scope.
	Start(prompts [][]int) Beginning
}

// Expecter is a Model that can read what all prompts begin with, such as a chat's examples, once for all batches.
type Expecter interface {
	// Expect names the tokens that the next prompts are likely to begin with.
	Expect(prefix []int)
}

// Example is a prompt with its continuation. Neither is empty.
type Example struct{ Prompt, Target []int }

// Len counts the example's tokens.
func (e Example) Len() int { return len(e.Prompt) + len(e.Target) }

// Teach lays examples out for a model without an encoder. predicting has the token before each of the targets.
func Teach(examples []Example, dropout float64) (tree nn.PrefixTree, predicting, targets []int) {
	var sequences [][]int
	for _, e := range examples {
		sequences = append(sequences, slices.Concat(e.Prompt, e.Target[:len(e.Target)-1]))
		targets = append(targets, e.Target...)
	}
	tree = nn.NewPrefixTree(sequences, dropout == 0) // with dropout, each example has noise of its own
	for i, e := range examples {
		predicting = append(predicting, tree.Paths[i][len(e.Prompt)-1:]...)
	}
	return tree, predicting, targets
}

// Beginning is a model that has read some prompts. Each is a branch so far.
type Beginning struct {
	Tokens [][]int       // for each prompt, those that the decoding network has read
	Logits *torch.Tensor // of the first token to write, [prompts, vocabulary]
	Cache  *nn.Cache
	Source *nn.Cache // of an encoder's output, which does not grow; nil without an encoder
	// Next reads one more token for each branch, and gives logits [branches, vocabulary].
	// It is a torch.Replay's step, so it uploads and reads nothing.
	Next func(ids, positions *torch.Tensor) *torch.Tensor
}

// ErrNotNumbers is the failure of a model with broken weights, which would otherwise pass for one that writes nonsense.
var ErrNotNumbers = errors.New("the rewriter's scores are not numbers: download or train it again")

// strategy is a way to choose tokens.
type strategy interface {
	// choose extends the decoder's branches, given their logits. It is part of a torch.Replay's step.
	choose(logits *torch.Tensor)
	// unfinished waits for the device, and reports whether any text goes on.
	unfinished() bool
	// harvest waits for the device, and keeps the texts that are finished. It gives the
	// branches that go on, in order, and the prompt of each.
	harvest() (branches, prompts []int)
}

// decoder feeds a model one token a branch at a time. A branch is a prompt with what has been
// written after it. Its state is tensors, so that a GPU takes steps without waiting for the host.
type decoder struct {
	Beginning
	Limits
	device torch.Device

	tokens    *torch.Tensor // [branches, prompt + MaxTokens], padded on both sides with repeats of the first
	prompt    int           // columns of tokens before the text
	positions *torch.Tensor // [branches], of each one's last token
	written   *torch.Tensor // [1], the tokens of a text
	checksum  *torch.Tensor // [1], of scores; it is NaN if any was
	banned    *torch.Tensor // [vocabulary], true of Banned; nil without any
	withheld  *torch.Tensor // [1, withheld], the ids of Withheld; nil without any
	penalties *torch.Tensor // [branches, withheld], of those tokens
}

func newDecoder(begun Beginning, limits Limits) *decoder {
	d := &decoder{Beginning: begun, Limits: limits}
	d.device = d.Logits.Device()
	positions := make([]int, len(d.Tokens))
	for i, tokens := range d.Tokens {
		positions[i] = len(tokens) - 1
	}
	read := nn.PadLeft(d.device, d.Tokens)
	d.prompt = read.Shape()[1]
	d.tokens = torch.Cat(1, read, read.Narrow(1, 0, 1).Expand(-1, limits.MaxTokens))
	d.positions = d.device.Ints(positions)
	d.written = d.device.Zeros(torch.Int64, 1)
	d.checksum = d.device.Zeros(torch.Float32, 1)
	if len(limits.Banned) > 0 {
		marks := make([]float32, d.Logits.Shape()[1])
		for _, id := range limits.Banned {
			marks[id] = 1
		}
		d.banned = d.device.Floats(marks).Equals(1)
	}
	if len(limits.Withheld) > 0 {
		d.withheld = d.device.Ints(limits.Withheld).Reshape(1, -1)
		d.penalties = limits.penaltiesOf(d.device, limits.Allowed)
	}
	return d
}

// run takes steps until every text is finished.
func (d *decoder) run(s strategy) {
	torch.Scope(func() { s.choose(d.Logits) })
	d.Logits.Free()
	for written := 1; ; {
		branches, prompts := s.harvest()
		if len(branches) == 0 {
			break
		}
		steps := min(d.stretch(len(branches)), d.MaxTokens-written)
		torch.Scope(func() { d.follow(d.device.Ints(branches)) })
		d.Cache.Reserve(prompts, steps)
		if d.Source != nil {
			d.Source.Reserve(prompts, 0)
		}

		replay := torch.Replay{Device: d.device, Step: func() { s.choose(d.read()) }}
		for end := written + steps; written < end; {
			replay.Run()
			written++
			if written%lookEvery == 0 && written > d.MinTokens && written < end && !s.unfinished() {
				break
			}
		}
	}
	if math.IsNaN(d.checksum.Item()) {
		torch.Failf("%w", ErrNotNumbers)
	}
}

// lookEvery is after how many steps of a stretch the host sees whether all texts have ended.
const lookEvery = 4

// stretch is how many steps are taken with the same branches, finished or not. A CPU gains by dropping
// those at every step. A GPU must then record its step anew, which pays only where it has many.
func (d *decoder) stretch(branches int) int {
	switch {
	case !d.device.IsGPU():
		return 1
	case branches > 128:
		return 16
	default:
		return 64
	}
}

// read has the model read each branch's last token, and gives the logits of the next.
func (d *decoder) read() *torch.Tensor {
	d.Cache.Extend()
	last := d.tokens.Gather(d.column(-1, d.positions.Len()))
	return d.Next(last.Reshape(-1), d.positions)
}

// column is an index [rows, 1] into tokens, at an offset from the end of the text.
func (d *decoder) column(offset, rows int) *torch.Tensor {
	return d.written.Offset(d.prompt+offset).Reshape(1, 1).Expand(rows, 1)
}

// appended gives a copy of rows of tokens, with the token ids[i] after the text of row i.
func (d *decoder) appended(rows, ids *torch.Tensor) *torch.Tensor {
	return rows.Scatter(d.column(0, ids.Len()), ids.Reshape(-1, 1))
}

// continued gives the tokens of the branches parents[i], each with the token ids[i] after them.
func (d *decoder) continued(parents, ids *torch.Tensor) *torch.Tensor {
	return d.appended(d.tokens.Rows(parents.Reshape(-1)), ids)
}

// follow replaces the branches: the new branch i is the old one parents[i].
func (d *decoder) follow(parents *torch.Tensor) {
	d.tokens.Assign(d.tokens.Rows(parents))
	d.positions.Assign(d.positions.Rows(parents))
	if d.penalties != nil {
		d.penalties.Assign(d.penalties.Rows(parents))
	}
	d.Cache.Follow(parents)
	if d.Source != nil {
		d.Source.Follow(parents)
	}
}

// extend is follow, and then adds the token ids[i] to branch i.
func (d *decoder) extend(parents, ids *torch.Tensor) {
	d.follow(parents.Reshape(-1))
	d.tokens.Set(d.appended(d.tokens, ids))
	d.positions.Set(d.positions.Offset(1))
	d.written.Set(d.written.Offset(1))
}

// watch notes whether any of the scores is NaN. None may be infinite.
func (d *decoder) watch(scores *torch.Tensor) { d.checksum.Set(d.checksum.Add(scores.Sum())) }

// texts reads what rows of tokens have after their prompts, each up to and with its end token.
func (d *decoder) texts(tokens *torch.Tensor) (texts [][]int) {
	var all []int
	torch.Scope(func() { // in one wait
		all = torch.Cat(0, d.written, tokens.Narrow(1, d.prompt, d.MaxTokens).Reshape(-1)).Ints()
	})
	written := all[0]
	for row := range slices.Chunk(all[1:], d.MaxTokens) {
		text := row[:written:written]
		if end := slices.Index(text, d.End); end >= 0 {
			text = text[: end+1 : end+1]
		}
		texts = append(texts, text)
	}
	return texts
}
