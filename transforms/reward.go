package transforms

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"reask/models"
	"reask/models/rewriter"
	"reask/models/torch"
	"reask/models/train"
	"reask/models/train/reward"
	"reask/models/train/rl"
	"reask/schemas"
	"reask/transforms/stage"
)

// Reward is where a task's rewards come from.
type Reward struct {
	Consumer models.Stored[models.ConsumerSpec] `json:"reader"`
	Signal   string                             `json:"signal,omitempty"` // the score if it is empty
	Scoring
}

// CheckReward refuses data on which a consumer cannot reward a rewriter.
func (c Consumer) CheckReward(data *Data) error { return c.CheckData(data.Reward(), data.Validation()) }

// reward also gives the inputs that a task needs for it. The parts are of one split.
func (s Scope) reward(consumer Consumer, signal string, parts ...Part) (Reward, stage.Inputs) {
	spec := consumer.on(s, parts...)
	if s.Failed() || s.Refuse("reward", consumer.checkHears()) || s.Refuse("data", consumer.CheckData(parts...)) {
		return Reward{}, stage.Inputs{}
	}
	metric, turns := parts[0].scoredBy(consumer.Metric)
	reward := Reward{Consumer: spec, Signal: s.signal(signal, consumer), Scoring: scoringBy(metric)}
	return reward, consumer.inputs(parts[0].Data, stage.Inputs{schemas.DataInput: turns})
}

func (r Reward) about(method string) Trained {
	metric, _ := r.Metric().Kind()
	return Trained{Method: method, Signal: r.Signal, Metric: metric}
}

// DefaultSignal is the reward that suits the consumer best.
func (c Consumer) DefaultSignal() string {
	if c.IsRetriever() {
		return schemas.RankSignal
	}
	return schemas.ScoreSignal
}

// signal checks one, and spells it as keys do.
func (s Scope) signal(signal string, consumer Consumer) string {
	signal = cmp.Or(signal, consumer.DefaultSignal())
	offered := []string{schemas.ScoreSignal, schemas.NoSignal}
	if spec, dense := consumer.Spec.(models.DenseSpec); dense {
		offered = append(offered, spec.DenseSignal())
	}
	if signal == schemas.ScoreSignal || signal == schemas.F1Signal && !consumer.IsRetriever() {
		return ""
	}
	if !slices.Contains(offered, signal) {
		s.Failf("signal", "%s gives no %s: use one of %s", consumer.Name, signal, strings.Join(offered, ", "))
	}
	return signal
}

// train opens the consumer, and the starting rewriter: with these parts to be trained, and frozen as the reference.
func (r Reward) train(
	ctx context.Context, w *stage.Work, fit Fit, start rewriter.Spec, parts rewriter.Parts,
	objective func(rl.Trainer) ([]schemas.Step, error),
) error {
	return fit.run(ctx, w, r, func(job train.Job) (steps []schemas.Step, err error) {
		trainer := rl.Trainer{Job: job, Signal: cmp.Or(r.Signal, schemas.ScoreSignal)}
		err = torch.Yield(func() error {
			consumer, consumerErr := openConsumer(w, r.Consumer.Spec)
			metric, err := r.open(w)
			trainer.Reward = reward.Of(consumer, metric)
			return cmp.Or(consumerErr, err)
		})
		if err == nil && fit.Train.LoRA == nil {
			trainer.Reference, err = openReference(w, start)
		}
		if err == nil {
			trainer.Policy, err = fit.load(w, start, parts)
		}
		if err != nil {
			return nil, err
		}
		defer trainer.Policy.Free()
		return objective(trainer)
	})
}
