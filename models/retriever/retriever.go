// Package retriever makes any retriever the consumer of rewritten questions, and reads corpora for it.
// Its subpackages have the ways to search.
package retriever

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"reask/internal/ranking"
	"reask/models"
	"reask/schemas"
)

// rewardDepth is enough for the score of a rollout or a candidate, which is stored with it.
const rewardDepth = 10

// Searching is the spec of a retriever as a consumer.
type Searching struct {
	Retriever models.Stored[models.RetrieverSpec] `json:"retriever"`
}

func init() { models.Register(Searching{}) }

// Kind implements models.Spec.
func (Searching) Kind() models.Kind {
	return models.Kind{Name: "searching", Version: 1, Free: true, Signal: schemas.RankSignal}
}

// OpenConsumer implements models.ConsumerSpec.
func (s Searching) OpenConsumer(env models.Env) (models.Consumer, error) {
	search, err := s.Retriever.Spec.OpenRetriever(env)
	return Consumer{search}, err
}

// Consumer is an open retriever as a consumer.
type Consumer struct{ models.Retriever }

// Consume implements models.Consumer.
func (c Consumer) Consume(ctx context.Context, queries []schemas.Query) ([]schemas.Output, error) {
	found, err := c.Search(ctx, models.Request{Queries: queries, Depth: models.Depth})
	if err != nil {
		return nil, err
	}
	return outputsOf(found)
}

// ConsumeWithReward implements models.Dense.
func (c Consumer) ConsumeWithReward(
	ctx context.Context, queries []schemas.Query, gold []schemas.Turn,
) ([]schemas.Output, []float64, error) {
	request := models.Request{Queries: queries, Depth: rewardDepth, Relevant: make([][]string, len(gold))}
	for i, turn := range gold {
		request.Relevant[i] = ranking.Relevant(turn.Judgements)
		if slices.ContainsFunc(request.Relevant[i], ranking.NamesFile) {
			request.Depth = models.Depth // the first ten files may have many passages each
		}
	}
	found, err := c.Search(ctx, request)
	if err != nil {
		return nil, nil, err
	}
	rewards := make([]float64, len(found.Ranks))
	for i, rank := range found.Ranks {
		rewards[i] = Reward(rank)
	}
	outputs, err := outputsOf(found)
	return outputs, rewards, err
}

// outputsOf refuses scores that contradict the order, since another scorer would order the run by them.
// It also refuses an id that a table, which has one on each line, would take for two.
func outputsOf(found models.Found) ([]schemas.Output, error) {
	outputs := make([]schemas.Output, len(found.Hits))
	for i, hits := range found.Hits {
		if !slices.IsSortedFunc(hits, func(a, b schemas.Hit) int { return cmp.Compare(b.Score, a.Score) }) {
			return nil, errors.New("a retriever gave hits whose scores rise: it must put its highest score first")
		}
		if slices.ContainsFunc(hits, func(hit schemas.Hit) bool { return strings.Contains(hit.ID, "\n") }) {
			return nil, errors.New("a retriever gave an id that holds a line break: give that passage another")
		}
		ranking.Sort(hits) // which orders equal scores as trec_eval does
		outputs[i].Hits = hits
	}
	return outputs, nil
}

// Reward is nDCG's discount of a rank, at any depth. nDCG@10 itself is zero for most raw follow-ups, and
// so cannot tell a rewrite that comes nearer from one that does not.
func Reward(rank int) float64 {
	if rank == 0 {
		return 0
	}
	return 1 / math.Log2(1+float64(rank))
}

// Candidates asks a child for the hits that a retriever around it works on. They are those that a test of the child
// alone would score, in that order, so they do not depend on how many the request wants.
func Candidates(ctx context.Context, child models.Retriever, request models.Request) ([][]schemas.Hit, error) {
	inner := models.Request{Queries: request.Queries, Depth: max(request.Depth, models.Depth)}
	if request.Relevant != nil { // no rank is wanted, but a service knows training by this, and stores no replies
		inner.Relevant = make([][]string, len(request.Relevant))
	}
	found, err := child.Search(ctx, inner)
	if err != nil {
		return nil, err
	}
	if err := models.OnePerQuery(found.Hits, request.Queries); err != nil {
		return nil, err
	}
	outputs, err := outputsOf(found)
	hits := make([][]schemas.Hit, len(outputs))
	for i, output := range outputs {
		hits[i] = output.Hits
	}
	return hits, err
}
