package transforms

import (
	"cmp"
	"context"
	"maps"

	"reask/models/rewriter"
	"reask/models/torch"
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

// DefaultGRPOTraining returns the defaults of an experiment file.
func DefaultGRPOTraining() GRPOTraining {
	return GRPOTraining{Train: schemas.DefaultRewriterTraining(schemas.MethodGRPO), GRPO: schemas.DefaultGRPO()}
}

// DefaultPPOTraining returns the defaults of an experiment file.
func DefaultPPOTraining() PPOTraining {
	return PPOTraining{Train: schemas.DefaultRewriterTraining(schemas.MethodPPO), PPO: schemas.DefaultPPO()}
}

// DefaultRLOOTraining returns the defaults of an experiment file.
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
	task := ReinforceTask{Fit: s.fit(settings.Train), PPO: &settings.PPO}
	task.Signal = settings.Signal
	return s.reinforce(task, nil, start, consumer, data)
}

// RLOO trains a network on a consumer's reward, with several rollouts of each question.
func RLOO(s Scope, settings RLOOTraining, start Network, consumer Consumer, data *Data) Network {
	task := ReinforceTask{Fit: s.fit(settings.Train), RLOO: &settings.RLOO}
	task.Signal = settings.Signal
	return s.reinforce(task, nil, start, consumer, data)
}

// GRPO is RLOO with rewards that are standardised within each question.
func GRPO(s Scope, settings GRPOTraining, start Network, consumer Consumer, data *Data) Network {
	task := ReinforceTask{Fit: s.fit(settings.Train), GRPO: &settings.GRPO}
	task.Signal = settings.Signal
	return s.reinforce(task, nil, start, consumer, data)
}

// reinforce completes a task that has its objective, its training and its signal, and adds it with any further inputs.
func (s Scope) reinforce(task ReinforceTask, more stage.Inputs, start Network, c Consumer, data *Data) Network {
	if s.Failed() {
		return Network{}
	}
	reward, inputs := s.reward(c, task.Signal, data.Reward(), data.Validation())
	if s.Refuse("", start.CheckSettings()) {
		return Network{}
	}
	maps.Copy(inputs, more)
	task.Spec = start.Spec
	task.Reward = reward
	task.Parts = []string{data.Reward().Name}
	method, rollouts := task.method()
	output := s.addAs(method, task, inputs)
	s.willReward(output, reward, task.rewarded(data, rollouts))
	about := reward.about(method)
	about.BeamRollouts = task.PPO != nil && task.PPO.BeamRollouts
	return s.record(start.trainedAs(s, output), output, about)
}

// rewarded is the most rewrites that training has rewarded, with so many rollouts of each question.
func (f Fit) rewarded(data *Data, rollouts int) int {
	perEpoch, steps := train.Steps(f.Train, data.Reward().turns())
	every := cmp.Or(f.Train.ValidateEvery, perEpoch)
	validations := 1 + (steps+every-1)/every // the first is of the starting model
	return steps*f.Train.Batch*rollouts + validations*data.Validation().turns()
}

// ReinforceTask trains a network on a consumer's reward, by the one objective whose settings it has.
type ReinforceTask struct {
	Fit
	rewriter.Spec
	Reward
	PPO  *schemas.PPO  `json:"ppo,omitempty"`
	RLOO *schemas.RLOO `json:"rloo,omitempty"`
	GRPO *schemas.GRPO `json:"grpo,omitempty"`
	// DPO learns from so many of the first candidates of each turn. Its consumer only validates.
	DPO        *schemas.DPO `json:"dpo,omitempty"`
	Candidates int          `json:"candidates,omitempty"`
}

func init() { stage.Register(ReinforceTask{}) }

// Kind implements stage.Task.
func (ReinforceTask) Kind() (string, int) { return "reinforce", 1 }

// method names the task's objective, and says how many rollouts it draws of each question.
func (t ReinforceTask) method() (name string, rollouts int) {
	switch {
	case t.PPO != nil:
		return schemas.MethodPPO, 1
	case t.RLOO != nil:
		return schemas.MethodRLOO, t.RLOO.Samples
	case t.GRPO != nil:
		return schemas.MethodGRPO, t.GRPO.Samples
	}
	return schemas.MethodDPO, 0
}

// Run implements stage.Task. It opens the consumer, and the starting rewriter both to be trained and as the reference.
func (t ReinforceTask) Run(ctx context.Context, w *stage.Work) error {
	return t.run(ctx, w, t.Reward, func(job train.Job) (steps []schemas.Step, err error) {
		trainer := rl.Trainer{Job: job, Signal: cmp.Or(t.Signal, schemas.ScoreSignal)}
		err = torch.Yield(func() (err error) {
			trainer.Reward, _, err = t.open(w)
			return err
		})
		if err == nil && t.Train.LoRA == nil {
			trainer.Reference, err = openReference(w, t.Spec)
		}
		if err == nil {
			trainer.Policy, err = t.load(w.Env(schemas.RewriterInput), t.Spec, rewriter.Parts{Value: t.PPO != nil})
		}
		if err != nil {
			return nil, err
		}
		defer trainer.Policy.Free()
		switch {
		case t.PPO != nil:
			return trainer.PPO(ctx, *t.PPO)
		case t.RLOO != nil:
			return trainer.RLOO(ctx, *t.RLOO)
		case t.GRPO != nil:
			return trainer.GRPO(ctx, *t.GRPO)
		}
		return t.prefer(ctx, w, trainer)
	})
}
