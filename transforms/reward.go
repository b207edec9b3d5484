package transforms

import (
	"cmp"
	"slices"
	"strings"

	"reask/models"
	"reask/models/train/reward"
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
func CheckReward(c Consumer, data *Data) error { return CheckData(c, data.Reward(), data.Validation()) }

// reward also returns the inputs that a task needs for it. The parts are of one split.
func (s Scope) reward(c Consumer, signal string, parts ...Part) (Reward, stage.Inputs) {
	inputs := stage.Inputs{}
	if s.Failed() || s.Refuse("", CheckReady(c)) ||
		s.Refuse("reward", c.consumer().checkRewritable()) || s.Refuse("data", CheckData(c, parts...)) {
		return Reward{}, inputs
	}
	spec := c.consumer().on(s, parts[0], ownPassages, inputs)
	metric, turns := parts[0].scoredBy(MetricOf(c), c.consumer())
	inputs[schemas.DataInput] = turns
	return Reward{Consumer: models.Store(spec), Signal: s.signal(signal, c), Scoring: scoringBy(metric)}, inputs
}

// open returns the reward at work.
func (r Reward) open(w *stage.Work) (reward.Reward, models.Consumer, error) {
	consumer, err := r.Consumer.Spec.OpenConsumer(w.Env(schemas.ConsumerInput))
	if err != nil {
		return nil, nil, err
	}
	metric, err := r.Scoring.open(w)
	return reward.Of(consumer, metric), consumer, err
}

func (r Reward) about(method string) Trained {
	return Trained{Method: method, Signal: r.Signal, Metric: r.Metric().Kind().Name}
}

// DefaultSignal is the reward that suits a consumer best.
func DefaultSignal(c Consumer) string {
	if MetricOf(c).Kind().Ranks {
		return schemas.RankSignal
	}
	return schemas.ScoreSignal
}

// signal checks a signal. It returns nothing for the score, so that both its names give one key.
func (s Scope) signal(signal string, c Consumer) string {
	signal = cmp.Or(signal, DefaultSignal(c))
	offered := []string{schemas.ScoreSignal, schemas.NoSignal}
	if dense := c.consumer().spec.Kind().Signal; dense != "" {
		offered = append(offered, dense)
	}
	if signal == schemas.ScoreSignal || signal == schemas.F1Signal && !MetricOf(c).Kind().Ranks {
		return ""
	}
	if !slices.Contains(offered, signal) {
		s.Failf("signal", "%s gives no %s: use one of %s", c.consumer().name, signal, strings.Join(offered, ", "))
	}
	return signal
}
