package gpuway

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"reask/internal/seeded"
	"reask/models/modeltest/tiny"
	"reask/models/nn"
	"reask/models/reader"
	"reask/models/rewriter"
	"reask/models/torch"
	"reask/models/train"
	"reask/models/train/reward"
	"reask/models/train/rl"
	"reask/schemas"
)

var words = strings.Fields("who what where red green blue cat dog owl ran sat slept Question Rewrite")

// questions have passages of up to three windows.
func questions(count int) []schemas.Question {
	all := make([]schemas.Question, count)
	for i := range all {
		stream := seeded.Stream(1, "question", i)
		text := func(length int) string {
			drawn := make([]string, length)
			for j := range drawn {
				drawn[j] = words[stream.IntN(len(words))]
			}
			return strings.Join(drawn, " ")
		}
		answer := text(2)
		all[i].Turn = schemas.Turn{
			ID: fmt.Sprint(i), Format: schemas.QuAC, Question: text(2 + i%5), Rewrite: text(3 + i%4),
			Passage: answer + " " + text(20+stream.IntN(200)),
			Answer:  answer, References: []string{answer}, End: len(answer),
		}
	}
	return all
}

func readerFolder(t *testing.T) string {
	return tiny.Folder(t, tiny.Spec{Type: "roberta", Words: words, Gain: 6, SpanHead: true})
}

// byLength is a reward that needs no model.
func byLength(_ context.Context, attempts []reward.Attempt) ([]reward.Outcome, error) {
	outcomes := make([]reward.Outcome, len(attempts))
	for i, attempt := range attempts {
		outcomes[i].Score = float64(len(attempt.Rewrite.Text)%7) / 7
	}
	return outcomes, nil
}

// trainer is a way to train, with the most that one of its steps may take on a GPU.
type trainer struct {
	name, model       string
	updates           int
	waits, operations int
}

// A wait for each update, and one to observe PPO's rollouts. Writing 12 tokens takes five.
var trainers = []trainer{
	{"reader", "roberta", 1, 1, 450},
	{"supervised", "gpt2", 1, 1, 350},
	{"supervised", "t5-1.1", 1, 1, 1000},
	{"supervised", "qwen3", 1, 1, 500},
	{"lora", "llama", 1, 1, 500},
	{"ppo", "gpt2", 2, 8, 3200},
	{"rloo", "gpt2", 1, 6, 2600},
}

// run takes three steps of 16 questions. It gives them, what the second took, and the count of the model's matrices.
func (tr trainer) run(
	t *testing.T, backend torch.Backend, change func(*schemas.Training),
) (steps []schemas.Step, second torch.Counts, matrices int) {
	dir := tiny.Folder(t, tiny.Spec{
		Type: tr.model, HeadWidth: 8, Words: words, Seed: 1, Gain: 6, Noise: 0.3, Stop: 1.2,
	})
	job := train.Job{
		Settings: schemas.DefaultReaderTraining(), Seed: 1,
		Train: questions(48), Validation: questions(2), Out: t.TempDir(),
	}
	job.Settings.Epochs, job.Settings.LearningRate = 1, 1e-3
	change(&job.Settings)
	job.Progress = func(done, _ int) {
		if done == 2 {
			second = torch.Counted
		}
		torch.Counted = torch.Counts{}
	}
	tiny.DoClean(t, func() (err error) {
		steps, matrices, err = tr.train(t.Context(), job, dir, backend)
		return err
	})
	return steps, second, matrices
}

func (tr trainer) train(
	ctx context.Context, job train.Job, dir string, backend torch.Backend,
) ([]schemas.Step, int, error) {
	if tr.name == "reader" {
		r, err := reader.LoadForTraining(dir, schemas.DefaultReading(), backend, 1)
		if err != nil {
			return nil, 0, err
		}
		defer r.Free()
		steps, err := r.Train(ctx, job)
		return steps, countMatrices(r.Weights), err
	}

	settings, _, err := rewriter.Describe(dir)
	if err != nil {
		return nil, 0, err
	}
	settings.Decoding.MaxTokens = 12
	settings.Prompt.Examples = nil
	parts := rewriter.Parts{Value: true}
	if tr.name == "lora" {
		parts = rewriter.Parts{LoRA: new(schemas.DefaultLoRA()), Seed: 1}
	}
	var models [2]*rewriter.Rewriter
	for i := range models {
		if models[i], err = parts.Load(dir, settings, backend); err != nil {
			return nil, 0, err
		}
		defer models[i].Free()
	}
	policy, reference := models[0], models[1]
	var steps []schemas.Step
	learner := rl.Trainer{
		Job: job, Policy: policy, Reference: reference, Reward: byLength, Signal: schemas.ScoreSignal,
	}
	switch tr.name {
	case "ppo":
		steps, err = learner.PPO(ctx, schemas.DefaultPPO())
	case "rloo":
		steps, err = learner.RLOO(ctx, schemas.DefaultRLOO())
	default:
		steps, err = policy.Train(ctx, job)
	}
	return steps, countMatrices(policy.Weights), err
}

func countMatrices(w *nn.Weights) (count int) {
	for _, p := range w.Trainable() {
		if len(p.Value.Shape()) > 1 {
			count++
		}
	}
	return count
}

func eachTrainer(t *testing.T, test func(*testing.T, trainer)) {
	for _, tr := range trainers {
		t.Run(tr.name+" "+tr.model, func(t *testing.T) { test(t, tr) })
	}
}

func TestTrainingTakesTheKernelsSteps(t *testing.T) {
	eachTrainer(t, func(t *testing.T, tr trainer) {
		calm := func(s *schemas.Training) { s.Dropout = 0 }
		want, _, _ := tr.run(t, torch.Reference, calm)
		got, _, _ := tr.run(t, onGPU(t, "fp32"), calm)
		near := func(a, b float64) bool { return math.Abs(a-b) <= 2e-3*(0.1+math.Abs(b)) }
		for i := range want {
			if !near(got[i].Loss, want[i].Loss) || !near(got[i].GradNorm, want[i].GradNorm) || want[i].GradNorm == 0 {
				t.Errorf("step %d: loss %v and norm %v, want %v and %v",
					i+1, got[i].Loss, got[i].GradNorm, want[i].Loss, want[i].GradNorm)
			}
		}
	})
}

func TestAStepIsOnePartAndPartsAddNoWaitsOrCasts(t *testing.T) {
	eachTrainer(t, func(t *testing.T, tr trainer) {
		backend := onGPU(t, "bf16")
		_, whole, matrices := tr.run(t, backend, func(*schemas.Training) {})
		_, unlimited, _ := tr.run(t, backend, func(s *schemas.Training) { s.BatchTokens = math.MaxInt32 })
		_, parts, _ := tr.run(t, backend, func(s *schemas.Training) { s.BatchTokens = 64 })
		if whole.Operations > tr.operations || whole.Operations > unlimited.Operations*21/20 ||
			parts.Operations < whole.Operations*5/4 {
			t.Errorf("operations: %d by default, %d without a limit, and %d with a low one",
				whole.Operations, unlimited.Operations, parts.Operations)
		}
		for _, counts := range []torch.Counts{whole, parts} {
			if counts.Waits > tr.waits || counts.Packed > tr.updates*matrices {
				t.Errorf("a step waits %d times, and casts %d matrices of %d", counts.Waits, counts.Packed, matrices)
			}
		}
	})
}

func TestAReaderWaitsOnceAndGivesTheKernelsAnswers(t *testing.T) {
	dir, asked := readerFolder(t), questions(200)
	answer := func(backend torch.Backend) (answers []schemas.Output, counts torch.Counts) {
		tiny.DoClean(t, func() error {
			r, err := reader.Load(dir, schemas.DefaultReading(), backend)
			if err != nil {
				return err
			}
			defer r.Free()
			r.Freeze()
			torch.Counted = torch.Counts{}
			answers, err = r.Consume(t.Context(), schemas.Queries(asked))
			counts = torch.Counted
			return err
		})
		return answers, counts
	}
	want, _ := answer(torch.Reference)
	got, counts := answer(onGPU(t, "fp32"))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if counts.Waits != 1 || counts.Operations > 400 {
		t.Errorf("%d questions take %+v", len(asked), counts)
	}
}
