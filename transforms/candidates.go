package transforms

import (
	"context"
	"path"
	"slices"

	"reask/internal/perturb"
	"reask/internal/seeded"
	"reask/models"
	"reask/models/rewriter"
	"reask/schemas"
	"reask/transforms/stage"
)

// Sampled is rewrites of every question, and the question itself, each with what a consumer made of it.
type Sampled struct {
	stage.Ref
	Count int // of each question

	consumer Consumer
	data     *Data
	turns    stage.Ref
	scoring  Scoring
}

// Candidates samples rewrites on the parts that a rewriter is rewarded and validated on.
func Candidates(s Scope, sampling schemas.Sampling, sampler Network, consumer Consumer, data *Data) Sampled {
	if s.Failed() {
		return Sampled{}
	}
	return s.candidates(sampling, &sampler, consumer, data.Reward(), data.Validation())
}

// candidates without a sampler are meaningless edits of the question.
func (s Scope) candidates(sampling schemas.Sampling, sampler *Network, consumer Consumer, parts ...Part) Sampled {
	reward, inputs := s.reward(consumer, "", parts...)
	task := CandidatesTask{Reward: reward, Seed: s.seed}
	task.Signal = "" // every signal is stored
	if sampling.Candidates < 1 {
		s.Failf("candidates", "it must be at least 1")
	}
	if s.Failed() {
		return Sampled{}
	}
	turns := 0
	for _, part := range parts {
		task.Parts = append(task.Parts, part.Name)
		turns += part.turns()
	}
	if sampler != nil {
		s.Refuse("", sampler.CheckSettings())
		task.Sampling = &sampling
		task.Rewriter = new(sampler.Spec.ForSampling())
	}
	output := s.Add(task, inputs)
	s.NeedSamples(output, sampling.Candidates)
	s.willReward(output, reward, turns*(1+sampling.Candidates))
	return Sampled{
		Ref: output, Count: sampling.Candidates,
		consumer: consumer, data: parts[0].Data,
		turns: inputs[schemas.DataInput], scoring: task.Scoring,
	}
}

// Headroom is what picking the best of several rewrites would gain a consumer, beside what luck alone would.
type Headroom struct {
	Name               string
	Samples, Edits     stage.Ref
	Count              int
	Consumer, Rewriter string
	Metric             models.MetricSpec
	On                 Tested
}

// HeadroomPart is validation, since headroom decides whether to train. Data that
// is only a test file has nothing to train on.
func (d *Data) HeadroomPart() Part {
	if d.OnlyTested() {
		return d.Test()
	}
	return d.Validation()
}

// MeasureHeadroom samples rewrites of a part, and as many meaningless edits.
func MeasureHeadroom(s Scope, sampling schemas.Sampling, sampler Network, consumer Consumer, part Part) Headroom {
	s.Refuse("rewriter", sampler.CheckPrompt())
	s = s.testing()
	edits := s.Named(path.Join(s.name, "edits")).candidates(sampling, nil, consumer, part)
	samples := s.Named(path.Join(s.name, "headroom")).candidates(sampling, &sampler, consumer, part)
	on := part.tested()
	on.Split = samples.turns
	return Headroom{
		Name: s.name, Samples: samples.Ref, Edits: edits.Ref, Count: sampling.Candidates,
		Consumer: consumer.consumer().name, Rewriter: sampler.Name, Metric: samples.scoring.Metric(), On: on,
	}
}

// CandidatesTask is the task of Candidates. How many it draws is the stage's Samples, so that it also serves
// whoever wants fewer.
type CandidatesTask struct {
	// Without these two, the candidates are meaningless edits of the question.
	*schemas.Sampling
	Rewriter *rewriter.Spec `json:"rewriter,omitempty"`

	Seed  uint64   `json:"seed"`
	Parts []string `json:"parts"`
	Reward
}

func init() { stage.Register(CandidatesTask{}) }

// Kind implements stage.Task.
func (CandidatesTask) Kind() (string, int) { return "candidates", 4 }

// Blocks implements stage.Fanned.
func (t CandidatesTask) Blocks() (string, []string) { return schemas.DataInput, t.Parts }

// Run implements stage.Task. It samples first, so that the device is free while a consumer that is no network works.
func (t CandidatesTask) Run(ctx context.Context, w *stage.Work) error {
	dialogues, err := w.Dialogues()
	if err != nil {
		return err
	}
	questions := t.rewardable(w, schemas.Questions(dialogues...))
	var samples [][]schemas.Rewrite
	if t.Rewriter != nil {
		if samples, err = t.sample(ctx, w, schemas.Queries(questions)); err != nil {
			return err
		}
	}

	var rows []schemas.Candidate
	err = w.Using(ctx, func() error {
		reward, consumer, err := t.open(w)
		if err != nil {
			return err
		}
		if t.Rewriter == nil {
			samples = t.edit(questions, w.Stage.Samples, consumer)
		}
		for first := 0; first < len(questions); first += w.QuestionsAtOnce() {
			w.Progress(len(questions)+first, 2*len(questions))
			end := min(first+w.QuestionsAtOnce(), len(questions))
			scored, err := reward.Candidates(ctx, questions[first:end], samples[first:end])
			if err != nil {
				return err
			}
			rows = append(rows, scored...)
		}
		return nil
	}, t.Consumer.Spec)
	if err != nil {
		return err
	}
	return writeScored(w, w.Block, rows, t.Scoring)
}

func (t CandidatesTask) sample(
	ctx context.Context, w *stage.Work, queries []schemas.Query,
) (samples [][]schemas.Rewrite, err error) {
	sampling := *t.Sampling
	sampling.Candidates = w.Stage.Samples
	err = w.Using(ctx, func() error {
		sampler, err := t.Rewriter.Open(w.Env(schemas.RewriterInput))
		if err != nil {
			return err
		}
		for chunk := range slices.Chunk(queries, w.QuestionsAtOnce()) {
			w.Progress(len(samples), 2*len(queries))
			drawn, err := sampler.Sample(ctx, chunk, sampling, t.Seed)
			if err != nil {
				return err
			}
			samples = append(samples, drawn...)
		}
		return nil
	}, *t.Rewriter)
	return samples, err
}

// edit changes letter case for a consumer that says that it sees that, and otherwise doubles letters.
func (t CandidatesTask) edit(questions []schemas.Question, count int, consumer models.Consumer) [][]schemas.Rewrite {
	cased, says := consumer.(interface{ CaseCounts() bool })
	caseCounts := says && cased.CaseCounts()
	edits := make([][]schemas.Rewrite, len(questions))
	for i, q := range questions {
		for sample := range count {
			edit := perturb.Meaningless(q.Question, caseCounts, seeded.Stream(t.Seed, "edit", q.ID, sample))
			edits[i] = append(edits[i], schemas.Rewrite{Text: edit})
		}
	}
	return edits
}
