// Package models has the interfaces of the parts that plug into an experiment: what rewrites questions, what
// searches for them or answers them, and what scores the outputs. It does not link libtorch.
//
// Each part has a spec, which is the part as data, and opens as the part at work. A spec may hold other specs,
// so a router, a fusion or a reranker is an ordinary part.
//
// An open part is called from several goroutines at once. A network enters the tensor thread by itself,
// and only for its tensors, so that a slow call to a service holds no network up.
package models

import (
	"context"
	"fmt"

	"reask/schemas"
)

// Rewriter makes each question stand alone. Where it cannot, it returns the question with the reason.
type Rewriter interface {
	Rewrite(ctx context.Context, queries []schemas.Query) ([]schemas.Rewrite, error)
}

// RewriterSpec opens as a Rewriter.
type RewriterSpec interface {
	Spec
	OpenRewriter(env Env) (Rewriter, error)
}

// RewriteSome gives a rewriter only the queries that settle does not settle by itself.
func RewriteSome(
	ctx context.Context, rewriter Rewriter, queries []schemas.Query,
	settle func(schemas.Query) (rewrite schemas.Rewrite, settled bool),
) ([]schemas.Rewrite, error) {
	rewrites := make([]schemas.Rewrite, len(queries))
	var rest []schemas.Query
	var places []int
	for i, query := range queries {
		var settled bool
		if rewrites[i], settled = settle(query); !settled {
			rest = append(rest, query)
			places = append(places, i)
		}
	}
	if len(rest) == 0 {
		return rewrites, nil
	}
	written, err := rewriter.Rewrite(ctx, rest)
	if err != nil {
		return nil, err
	}
	if err := OnePerQuery(written, rest); err != nil {
		return nil, err
	}
	for i, place := range places {
		rewrites[place] = written[i]
	}
	return rewrites, nil
}

// Consumer is whatever a rewritten question is for, such as a reader. It returns an output for each query.
type Consumer interface {
	Consume(ctx context.Context, queries []schemas.Query) ([]schemas.Output, error)
}

// ConsumerSpec opens as a Consumer.
type ConsumerSpec interface {
	Spec
	OpenConsumer(env Env) (Consumer, error)
}

// Dense is a Consumer that also rewards each query from 0 to 1, by how near it came to its turn's gold output.
// That reward rises before the score does. The consumer's Kind names it as its Signal.
type Dense interface {
	ConsumeWithReward(
		ctx context.Context, queries []schemas.Query, gold []schemas.Turn,
	) (outputs []schemas.Output, rewards []float64, err error)
}

// OnePerQuery refuses the results of a part unless there is one for each query.
func OnePerQuery[Item any](items []Item, queries []schemas.Query) error {
	if len(items) != len(queries) {
		return fmt.Errorf("a model gave %d results for %d queries: it must give one for each", len(items), len(queries))
	}
	return nil
}
