package reward_test

import (
	"context"
	"slices"
	"testing"

	"reask/models/metric"
	"reask/models/train/reward"
	"reask/schemas"
)

// parrot answers with the question, so a rewrite of NOREPLY stands for a reader that failed.
type parrot struct{}

func (parrot) Consume(_ context.Context, queries []schemas.Query) (outputs []schemas.Output, _ error) {
	for _, query := range queries {
		outputs = append(outputs, schemas.Output{Text: query.Question})
	}
	return outputs, nil
}

func asking(id, question string) schemas.Question {
	return schemas.Question{Turn: schemas.Turn{ID: id, Question: question, Answer: "right"}}
}

func TestARolloutWithoutAReplyHasNoAdvantage(t *testing.T) {
	var attempts []reward.Attempt
	for _, text := range []string{"right", "wrong", schemas.NoReply} {
		attempts = append(attempts, reward.Attempt{Of: asking("a", "?"), Rewrite: schemas.Rewrite{Text: text}})
	}
	score := reward.Of(parrot{}, metric.Accuracy{})
	rewards, err := score.Rewards(t.Context(), attempts, schemas.ScoreSignal, new(schemas.Step))
	if err != nil || !slices.Equal(rewards, []float64{1, 0, 0.5}) {
		t.Errorf("got %v and %v", rewards, err)
	}
	if _, err := score.Rewards(t.Context(), attempts[2:], schemas.ScoreSignal, new(schemas.Step)); err == nil {
		t.Error("a step without any reply was rewarded")
	}
}

func TestACandidateWithoutAReplyNeitherWinsNorIsBeaten(t *testing.T) {
	questions := []schemas.Question{asking("a", "wrong"), asking("b", schemas.NoReply)}
	samples := [][]schemas.Rewrite{{{Text: schemas.NoReply}}, {{Text: "right"}}}
	candidates, err := reward.Of(parrot{}, metric.Accuracy{}).Candidates(t.Context(), questions, samples)
	if err != nil || len(candidates) != 2 || candidates[1].Fallback != schemas.FallbackUnscored {
		t.Errorf("got %+v and %v", candidates, err)
	}
}
