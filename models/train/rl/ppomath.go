package rl

import (
	"math"

	"reask/models/torch"
	"reask/schemas"
)

// rollout is one sampled rewrite. Each slice has a number for each of its tokens
// and no more: there is no padding here to mask.
type rollout struct {
	logProbs, referenceLogProbs, values []float64 // when it was sampled
	score                               float64

	advantages, returns []float64
}

// kl estimates the divergence of the policy from the reference on this prompt, in nats.
func (r *rollout) kl() (sum float64) {
	for i := range r.logProbs {
		sum += r.logProbs[i] - r.referenceLogProbs[i]
	}
	return sum
}

// rewards charges each token for straying from the reference, and pays the score on the last.
func (r *rollout) rewards(beta float64) []float64 {
	rewards := make([]float64, len(r.logProbs))
	for i := range rewards {
		rewards[i] = -beta * (r.logProbs[i] - r.referenceLogProbs[i])
	}
	rewards[len(rewards)-1] += r.score
	return rewards
}

// gae is generalised advantage estimation (Schulman et al. 2016). Nothing is
// expected after the last token.
func gae(rewards, values []float64, gamma, lambda float64) (advantages, returns []float64) {
	advantages, returns = make([]float64, len(rewards)), make([]float64, len(rewards))
	advantage, nextValue := 0.0, 0.0
	for i := len(rewards) - 1; i >= 0; i-- {
		advantage = rewards[i] + gamma*nextValue - values[i] + gamma*lambda*advantage
		advantages[i], returns[i], nextValue = advantage, advantage+values[i], values[i]
	}
	return advantages, returns
}

// estimate fills in returns, and advantages standardised over all tokens of the batch.
func estimate(rollouts []*rollout, beta float64, s schemas.PPO) {
	count, sum, squares := 0.0, 0.0, 0.0
	for _, r := range rollouts {
		r.advantages, r.returns = gae(r.rewards(beta), r.values, s.Gamma, s.Lambda)
		for _, a := range r.advantages {
			count, sum, squares = count+1, sum+a, squares+a*a
		}
	}
	mean := sum / count
	deviation := math.Sqrt(squares/count - mean*mean + 1e-8)
	for _, r := range rollouts {
		for i, a := range r.advantages {
			r.advantages[i] = (a - mean) / deviation
		}
	}
}

// adapt steers β towards the target divergence (Ziegler et al. 2019, section 2.2).
func adapt(beta, kl float64, rollouts int, s schemas.PPO) float64 {
	if s.TargetKL == 0 {
		return beta
	}
	excess := min(max(kl/s.TargetKL-1, -0.2), 0.2)
	return beta * (1 + excess*min(1, float64(rollouts)/float64(s.Horizon)))
}

// losses gives the clipped policy and value losses, each summed over the
// rollouts' tokens. logProbs and values are the model's present ones, [tokens].
func losses(logProbs, values *torch.Tensor, rollouts []*rollout, s schemas.PPO) (policy, value *torch.Tensor) {
	column := func(of func(*rollout) []float64) *torch.Tensor {
		var all []float32
		for _, r := range rollouts {
			for _, x := range of(r) {
				all = append(all, float32(x))
			}
		}
		return logProbs.Device().Floats(all)
	}
	oldLogProbs := column(func(r *rollout) []float64 { return r.logProbs })
	oldValues := column(func(r *rollout) []float64 { return r.values })
	costs := column(func(r *rollout) []float64 { return r.advantages }).Scale(-1)
	returns := column(func(r *rollout) []float64 { return r.returns })

	ratio := logProbs.Sub(oldLogProbs).Exp()
	policy = costs.Mul(ratio).Max(costs.Mul(ratio.Clamp(1-s.ClipRatio, 1+s.ClipRatio))).Sum()

	miss := values.Sub(returns)
	clippedMiss := oldValues.Add(values.Sub(oldValues).Clamp(-s.ClipValue, s.ClipValue)).Sub(returns)
	value = miss.Mul(miss).Max(clippedMiss.Mul(clippedMiss)).Sum().Scale(0.5)
	return policy, value
}
