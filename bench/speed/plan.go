package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"reask/internal/datasets"
	"reask/internal/seeded"
	"reask/models/reader"
	"reask/models/rewriter"
	"reask/models/rewriter/prompt"
	"reask/schemas"
)

// model is the rewriter of a job.
type model int

const (
	gpt2 model = iota // which comes with RoBERTa as the reader
	chatModel
	t5Model
)

// job is what the sides race at.
type job struct {
	name      string
	model     model
	questions int  // in a round: some twenty seconds of the default peer on two cores, or more with a chat model
	onGPU     int  // the same there: enough to fill it, or a step of the default size
	trial     int  // questions to tune a peer with on a CPU, where a whole round for each setting takes too long
	learns    bool // a round is a step, and there is no engine for it
	rewarded  bool // by the reader, which reads as it was tuned to for its own job
	inOrder   bool // whole dialogues, and not a sample of their turns
	rewrites  bool // on the data that has them
}

var jobs = []job{
	{name: "reader", questions: 24, onGPU: 192},
	{name: "rewriting", questions: 32, onGPU: 256, inOrder: true},
	{name: "candidates", questions: 4, onGPU: 32, rewarded: true},
	{name: "ppo", questions: 8, onGPU: 16, learns: true, rewarded: true},
	{name: "rloo", questions: 4, onGPU: 16, learns: true, rewarded: true},
	{name: "reader-training", questions: 8, onGPU: 16, learns: true},
	{name: "rewriter-training", questions: 16, onGPU: 16, learns: true, rewrites: true},
	{name: "chat", model: chatModel, questions: 24, onGPU: 192, trial: 12, inOrder: true},
	{name: "lora", model: chatModel, questions: 8, onGPU: 16, learns: true, rewrites: true},
	{name: "t5", model: t5Model, questions: 24, onGPU: 256, trial: 12, inOrder: true},
}

func jobNamed(name string) job {
	return jobs[slices.IndexFunc(jobs, func(j job) bool { return j.name == name })]
}

func jobNames() string {
	var names []string
	for _, j := range jobs {
		names = append(names, j.name)
	}
	return strings.Join(names, ",")
}

// plan is the file that tells every side what to do.
type plan struct {
	Job       string `json:"job"`
	Reader    string `json:"reader"`
	Rewriter  string `json:"rewriter"`
	Engines   string `json:"engines"`
	Device    string `json:"device"`
	Precision string `json:"precision"`
	Program   string `json:"program"` // this one, which starts llama-server for a peer

	Rewriting schemas.Rewriting `json:"rewriting"`

	Settings map[string]setting `json:"settings"` // by side
	Rounds   [][]question       `json:"rounds"`   // the first warms up
	Trial    []question         `json:"trial"`    // for tuning
}

// setting is how a peer runs fastest.
type setting struct {
	Precision string `json:"precision,omitempty"`
	Batch     int    `json:"batch,omitempty"`
	ReadBatch int    `json:"read_batch,omitempty"`
	Flash     string `json:"flash,omitempty"` // llama.cpp's --flash-attn
}

// question is a turn for reask, and the same as texts for the peers, which tokenize them.
type question struct {
	Own schemas.Question `json:"own"`

	Question   string   `json:"question"`
	History    string   `json:"history"` // follows the question in the reader's query
	Passage    string   `json:"passage"`
	Prompt     string   `json:"prompt"`
	Completion string   `json:"completion"` // the rewrite, as it follows the prompt
	References []string `json:"references"`
	NoAnswer   string   `json:"no_answer"`
	Start      int      `json:"start"`
	End        int      `json:"end"`
}

func (p plan) reading() schemas.Reading {
	settings := schemas.DefaultReading()
	settings.History = 1
	return settings
}

func readQuestions(path string) ([]schemas.Question, error) {
	dialogues, err := datasets.Read(path, "")
	if err != nil {
		return nil, fmt.Errorf("%w: set REASK_TEST_DATA, or give --dialogues and --rewrites", err)
	}
	return schemas.Questions(dialogues...), nil
}

// plan deals out the job's questions. None comes twice.
func (b *bench) plan(j job) (plan, error) {
	p, path, size := b.common[j.name], b.Dialogues, j.questions*b.Scale
	onGPU := b.backend.Device.IsGPU()
	if onGPU {
		size = j.onGPU * b.Scale
	}
	size = cmp.Or(b.Questions, size)
	p.Settings = map[string]setting{}
	if j.rewrites {
		path = b.Rewrites
	}
	all, err := readQuestions(path)
	if err != nil {
		return p, err
	}
	if !j.learns { // a skipped question costs no side any time, and would only lower the times a question
		skipped := func(q schemas.Question) bool { return prompt.Skips(p.Rewriting.Prompt, q.Query()) }
		all = slices.DeleteFunc(all, skipped)
	}
	needed := size * (b.Rounds + 2)
	if len(all) < needed {
		return p, fmt.Errorf("%s has %d questions, and %d are needed: lower --rounds or --scale",
			path, len(all), needed)
	}
	if !j.inOrder {
		seeded.Stream(seed, j.name).Shuffle(len(all), func(a, b int) { all[a], all[b] = all[b], all[a] })
	}
	layOut, err := rewriter.Prompter(p.Rewriter, p.Rewriting)
	if err != nil {
		return p, err
	}
	var questions []question
	for _, q := range all[:needed] {
		silent := q
		silent.Question = ""
		questions = append(questions, question{
			Own:        q,
			Question:   q.Question,
			History:    reader.Query(silent.Query(), p.reading().History),
			Passage:    q.Passage,
			Prompt:     layOut(q.Query()),
			Completion: rewriter.Completion(p.Rewriting.Prompt, q.Question, q.Rewrite),
			References: q.References,
			NoAnswer:   q.Format.NoAnswer(),
			Start:      q.Start,
			End:        q.End,
		})
	}
	p.Trial, p.Rounds = questions[:size], slices.Collect(slices.Chunk(questions[size:], size))
	if j.trial > 0 && !onGPU {
		p.Trial = p.Trial[:min(size, j.trial*b.Scale)]
	}
	if !j.learns && !onGPU { // a GPU loads its kernels and takes its memory by the size of a batch
		p.Rounds[0] = p.Rounds[0][:1]
	}
	return p, nil
}
