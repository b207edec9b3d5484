package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"time"

	"reask/internal/store"
	"reask/models"
	"reask/models/metric"
	"reask/models/nn"
	"reask/models/nn/loaded"
	"reask/models/reader"
	"reask/models/rewriter"
	"reask/models/system"
	"reask/models/torch"
	"reask/models/train"
	"reask/models/train/reward"
	"reask/models/train/rl"
	"reask/schemas"
)

// lap is what a side says after a round.
type lap struct {
	Seconds float64  `json:"seconds"`
	Outputs []string `json:"outputs,omitempty"`
	Server  int      `json:"server,omitempty"` // the process whose memory counts, if the side is only its client
	// Only reask says these.
	Work float64 `json:"work,omitempty"` // see torch.Counts
	Load float64 `json:"load,omitempty"` // the seconds that it took to load the models of a job that does not train
	Read int     `json:"read,omitempty"` // rewrites that were put to the reader
}

// server is reask's side. It calls what the stages call.
type server struct {
	plan
	backend torch.Backend
	models  loaded.Lease
	orders  *bufio.Scanner
	started time.Time
	loading time.Duration
	lap     lap
}

func serve(ctx context.Context, path, side string) (err error) {
	s := &server{orders: bufio.NewScanner(os.Stdin)}
	if err := store.ReadJSON(path, &s.plan); err != nil {
		return err
	}
	if s.backend, err = torch.NewBackend(s.Device, s.Settings[side].Precision); err != nil {
		return err
	}
	return torch.Do(func() error {
		if jobNamed(s.Job).learns {
			return s.learn(ctx)
		}
		return s.infer(ctx)
	})
}

// turn reports the round that has ended, if any, and waits to be told to begin the next.
func (s *server) turn() {
	if !s.started.IsZero() {
		s.backend.Device.Zeros(torch.Float32, 1).Item() // waits for a GPU
		s.lap.Seconds, s.lap.Work = time.Since(s.started).Seconds(), torch.Counted.Work
		if err := json.NewEncoder(os.Stdout).Encode(s.lap); err != nil {
			torch.Failf("%w", err)
		}
	}
	if !s.orders.Scan() {
		os.Exit(0)
	}
	s.started, s.lap, torch.Counted = time.Now(), lap{Load: s.loading.Seconds()}, torch.Counts{}
}

func own(questions []question) (all []schemas.Question) {
	for _, q := range questions {
		all = append(all, q.Own)
	}
	return all
}

func (s *server) reader() (*reader.Reader, error) {
	return reader.Spec{Reading: s.reading(), Model: models.FileAt(s.Reader)}.Open(s.env())
}

func (s *server) rewriter() (*rewriter.Rewriter, error) {
	return rewriter.Spec{Rewriting: s.Rewriting, Model: models.FileAt(s.Rewriter)}.Open(s.env())
}

func (s *server) env() models.Env {
	env := models.LocalEnv()
	env.Device = loaded.Device{Backend: s.backend, Lease: &s.models}
	return env
}

// counting is a reader that counts the rewrites that it is rewarding.
type counting struct {
	*reader.Reader
	read *int
}

func (c counting) ConsumeWithReward(
	ctx context.Context, queries []schemas.Query, gold []schemas.Turn,
) ([]schemas.Output, []float64, error) {
	*c.read += len(queries)
	return c.Reader.ConsumeWithReward(ctx, queries, gold)
}

func (s *server) reward(r *reader.Reader) reward.Reward {
	return reward.Of(counting{r, &s.lap.Read}, metric.F1{})
}

func (s *server) infer(ctx context.Context) (err error) {
	var r *reader.Reader
	var w *rewriter.Rewriter
	began := time.Now()
	parts := system.System{AtOnce: nn.QuestionsAtOnce(s.backend.Device)}
	if s.Job == "reader" || jobNamed(s.Job).rewarded {
		if r, err = s.reader(); err != nil {
			return err
		}
		parts.Consumer = r
	}
	if s.Job != "reader" {
		if w, err = s.rewriter(); err != nil {
			return err
		}
		parts.Rewriter = w
	}
	s.loading = time.Since(began)
	for _, round := range s.Rounds {
		s.turn()
		if s.Job == "candidates" {
			err = s.choose(ctx, w, r, own(round))
		} else {
			err = s.predict(ctx, parts, own(round))
		}
		if err != nil {
			return err
		}
	}
	s.turn()
	return nil
}

func (s *server) predict(ctx context.Context, parts system.System, questions []schemas.Question) error {
	predictions, err := parts.Predict(ctx, questions, func(int, int) {})
	for _, p := range predictions {
		if parts.Consumer == nil {
			p.Prediction = p.Rewrite
		}
		s.lap.Outputs = append(s.lap.Outputs, p.Prediction)
	}
	return err
}

func (s *server) choose(
	ctx context.Context, sampler *rewriter.Rewriter, r *reader.Reader, questions []schemas.Question,
) error {
	sampling := schemas.DefaultSampling()
	samples, err := sampler.Sample(ctx, schemas.Queries(questions), sampling, seed)
	if err != nil {
		return err
	}
	candidates, err := s.reward(r).Candidates(ctx, questions, samples)
	for rivals := range slices.Chunk(candidates, sampling.Candidates+1) {
		s.lap.Outputs = append(s.lap.Outputs, reward.Best(rivals, "", schemas.ScoreSignal).Rewrite)
	}
	return err
}

func (s *server) learn(ctx context.Context) error {
	// The questions are placed so that the trainer's shuffle gives the rounds. The process ends in a turn, before the
	// second epoch. Only the start of training with a reward is validated and saved, which is not timed.
	questions := own(slices.Concat(s.Rounds...))
	job := train.Job{Seed: seed, Train: slices.Clone(questions), Validation: questions[:1], Out: s.Engines + "-start"}
	job.Progress = func(int, int) { s.turn() }
	for i, place := range train.Order(seed, 1, len(questions)) {
		job.Train[place] = questions[i]
	}
	with := func(t schemas.Training) train.Job {
		t.Batch, t.Epochs, t.ValidateEvery = len(s.Rounds[0]), 2, 2*len(s.Rounds)
		job.Settings = t
		return job
	}

	switch s.Job {
	case "reader-training":
		r, err := reader.LoadForTraining(s.Reader, s.reading(), s.backend, seed)
		if err == nil {
			_, err = r.Train(ctx, with(schemas.DefaultReaderTraining()))
		}
		return err
	case "rewriter-training":
		r, err := rewriter.Load(s.Rewriter, s.Rewriting, s.backend)
		if err == nil {
			_, err = r.Train(ctx, with(schemas.DefaultRewriterTraining(schemas.MethodSupervised)))
		}
		return err
	case "lora":
		settings := schemas.DefaultRewriterTraining(schemas.MethodSupervised)
		settings.LearningRate *= schemas.LoRARateFactor
		settings.Dropout = 0
		r, err := rewriter.Parts{LoRA: new(schemas.DefaultLoRA()), Seed: seed}.Load(s.Rewriter, s.Rewriting, s.backend)
		if err == nil {
			_, err = r.Train(ctx, with(settings))
		}
		return err
	}
	load := rewriter.Load
	if s.Job == schemas.MethodPPO {
		load = rewriter.Parts{Value: true}.Load
	}
	reference, frozenErr := s.rewriter()
	r, readerErr := s.reader()
	policy, err := load(s.Rewriter, s.Rewriting, s.backend)
	if err := errors.Join(frozenErr, readerErr, err); err != nil {
		return err
	}
	trainer := rl.Trainer{
		Job:       with(schemas.DefaultRewriterTraining(s.Job)),
		Policy:    policy,
		Reference: reference,
		Reward:    s.reward(r),
		Signal:    schemas.ScoreSignal,
	}
	if s.Job == schemas.MethodPPO {
		_, err = trainer.PPO(ctx, schemas.DefaultPPO())
	} else {
		_, err = trainer.RLOO(ctx, schemas.DefaultRLOO())
	}
	return err
}
