package transforms

import (
	"cmp"
	"context"

	"reask/models/rewriter"
	"reask/models/train"
	"reask/models/train/rl"
	"reask/schemas"
	"reask/transforms/stage"
)

// PPOTraining says how PPO trains.
type PPOTraining struct {
	Train  schemas.Training
	PPO    schemas.PPO
	Signal string // rank for a retriever, and else the score, if it is empty
}

// RLOOTraining says how RLOO trains.
type RLOOTraining struct {
	Train  schemas.Training
	RLOO   schemas.RLOO
	Signal string // as for PPO
}

// GRPOTraining says how GRPO trains.
type GRPOTraining struct {
	Train  schemas.Training
	GRPO   schemas.GRPO
	Signal string // as for PPO
}

// DefaultGRPOTraining is that of an experiment file.
func DefaultGRPOTraining() GRPOTraining {
	return GRPOTraining{Train: schemas.DefaultRewriterTraining(schemas.MethodGRPO), GRPO: schemas.DefaultGRPO()}
}

// DefaultPPOTraining is that of an experiment file.
func DefaultPPOTraining() PPOTraining {
	return PPOTraining{Train: schemas.DefaultRewriterTraining(schemas.MethodPPO), PPO: schemas.DefaultPPO()}
}

// DefaultRLOOTraining is that of an experiment file.
func DefaultRLOOTraining() RLOOTraining {
	return RLOOTraining{Train: schemas.DefaultRewriterTraining(schemas.MethodRLOO), RLOO: schemas.DefaultRLOO()}
}

// PPO trains a network on a consumer's reward, with one rollout of each question.
func PPO(s Scope, settings PPOTraining, start Network, consumer Consumer, data *Data) Network {
	if mixer := settings.PPO.Mixer; mixer != nil {
		if mixer.Tokens >= start.Spec.Decoding.MaxTokens {
			s.Failf("ppo.mixer", "it leaves no tokens to the reward: keep its tokens below decoding.max_tokens")
		}
		settings.PPO.Mixer = &schemas.Mixer{Tokens: mixer.Tokens, Every: s.scaled(mixer.Every)}
	}
	reward, inputs := s.reward(consumer, settings.Signal, data.Reward(), data.Validation())
	task := PPOTask{s.fit(settings.Train, data.Reward().Name), start.Spec, settings.PPO, reward}
	about := reward.about(schemas.MethodPPO)
	about.BeamRollouts = settings.PPO.BeamRollouts
	return s.reinforce(task, inputs, start, reward, about, task.rewarded(s, data, 1))
}

// RLOO trains a network on a consumer's reward, with several rollouts of each question.
func RLOO(s Scope, settings RLOOTraining, start Network, consumer Consumer, data *Data) Network {
	reward, inputs := s.reward(consumer, settings.Signal, data.Reward(), data.Validation())
	task := RLOOTask{s.fit(settings.Train, data.Reward().Name), start.Spec, settings.RLOO, reward}
	rewarded := task.rewarded(s, data, settings.RLOO.Samples)
	return s.reinforce(task, inputs, start, reward, reward.about(schemas.MethodRLOO), rewarded)
}

// GRPO is RLOO with rewards that are standardised within each question.
func GRPO(s Scope, settings GRPOTraining, start Network, consumer Consumer, data *Data) Network {
	reward, inputs := s.reward(consumer, settings.Signal, data.Reward(), data.Validation())
	task := GRPOTask{s.fit(settings.Train, data.Reward().Name), start.Spec, settings.GRPO, reward}
	rewarded := task.rewarded(s, data, settings.GRPO.Samples)
	return s.reinforce(task, inputs, start, reward, reward.about(schemas.MethodGRPO), rewarded)
}

// rewarded is the most rewrites that training has rewarded, with so many rollouts of each question.
func (f Fit) rewarded(s Scope, data *Data, rollouts int) int {
	if s.Failed() {
		return 0
	}
	perEpoch, steps := train.Steps(f.Train, data.Reward().turns())
	every := cmp.Or(f.Train.ValidateEvery, perEpoch)
	validations := 1 + (steps+every-1)/every // the first is of the starting model
	return steps*f.Train.Batch*rollouts + validations*data.Validation().turns()
}

func (s Scope) reinforce(
	task stage.Task, inputs stage.Inputs, start Network, reward Reward, about Trained, rewarded int,
) Network {
	if s.Failed() || s.Refuse("", start.CheckSettings()) {
		return Network{}
	}
	output := s.Add(task, inputs)
	s.willReward(output, reward, rewarded)
	return s.record(start.trainedAs(s, output), output, about)
}

// PPOTask is PPO's.
type PPOTask struct {
	Fit
	rewriter.Spec
	PPO schemas.PPO `json:"ppo"`
	Reward
}

// RLOOTask is RLOO's.
type RLOOTask struct {
	Fit
	rewriter.Spec
	RLOO schemas.RLOO `json:"rloo"`
	Reward
}

// GRPOTask is GRPO's.
type GRPOTask struct {
	Fit
	rewriter.Spec
	GRPO schemas.GRPO `json:"grpo"`
	Reward
}

func init() {
	stage.Register(GRPOTask{})
	stage.Register(PPOTask{})
	stage.Register(RLOOTask{})
}

// Kind implements stage.Task.
func (PPOTask) Kind() (string, int) { return "ppo", 3 }

// Kind implements stage.Task.
func (RLOOTask) Kind() (string, int) { return "rloo", 3 }

// Run implements stage.Task.
func (t PPOTask) Run(ctx context.Context, w *stage.Work) error {
	parts := rewriter.Parts{Value: true}
	return t.train(ctx, w, t.Fit, t.Spec, parts, func(trainer rl.Trainer) ([]schemas.Step, error) {
		return trainer.PPO(ctx, t.PPO)
	})
}

// Run implements stage.Task.
func (t RLOOTask) Run(ctx context.Context, w *stage.Work) error {
	return t.train(ctx, w, t.Fit, t.Spec, rewriter.Parts{}, func(trainer rl.Trainer) ([]schemas.Step, error) {
		return trainer.RLOO(ctx, t.RLOO)
	})
}

// Kind implements stage.Task.
func (GRPOTask) Kind() (string, int) { return "grpo", 2 }

// Run implements stage.Task.
func (t GRPOTask) Run(ctx context.Context, w *stage.Work) error {
	return t.train(ctx, w, t.Fit, t.Spec, rewriter.Parts{}, func(trainer rl.Trainer) ([]schemas.Step, error) {
		return trainer.GRPO(ctx, t.GRPO)
	})
}
