// Package exported runs a rewriter inside a Go program: one that reask exported, with its router if it has one,
// or any that reask rewrite takes.
//
//	rewriter, err := exported.Open(ctx, "release/tuned", exported.Options{})
//	...
//	defer rewriter.Close()
//	result, err := rewriter.Rewrite(ctx, []schemas.Message{
//		{Role: "user", Content: "Who was Frank Zappa?"},
//		{Role: "assistant", Content: "An American composer."},
//		{Role: "user", Content: "When did he die?"},
//	})
//
// A Rewriter is safe to call from many goroutines. Questions that arrive together go through a network as one batch.
// docs/serving.md says how to build against this package from another module.
package exported

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"reask/internal/datasets"
	"reask/models"
	"reask/models/nn"
	"reask/models/torch"
	"reask/schemas"
)

// ErrClosed is the error of a call after Close.
var ErrClosed = errors.New("the rewriter is closed")

// Result is what became of a question.
type Result struct {
	// Rewrite is what to search with. Where nothing was changed, it is the question.
	Rewrite string `json:"rewrite"`
	Changed bool   `json:"changed"`
	// Skipped is true if no model was asked: the router did not send the question, or it has nothing to refer to.
	Skipped bool `json:"skipped"`
	// Fallback is why the model's text could not be used. It is empty if it could.
	Fallback schemas.Fallback `json:"fallback,omitempty"`
	// Keywords has the weights behind the text. It is nil unless the rewriter is keywords and was asked.
	Keywords *schemas.Keywords `json:"keywords,omitempty"`
}

// Rewriter is a model, an endpoint or a rule that is ready to rewrite, with its router if it has one.
type Rewriter struct {
	parts    Parts
	rewriter models.Rewriter // with its calls to a network batched
	batcher  *batcher        // nil unless it is a network

	open   sync.RWMutex // is held for reading by every call
	closed bool
}

// Open takes an exported folder, any other Hugging Face folder, a name on the hub, or "keywords" for the built-in
// rewriter of that name. An empty name is the default rewriter. The context is only for downloads. Each call reads
// the folder anew, and holds its own copy of the weights until Close.
func Open(ctx context.Context, name string, options Options) (*Rewriter, error) {
	parts, err := Load(ctx, name, options)
	if err != nil {
		return nil, err
	}
	r := &Rewriter{parts: parts, rewriter: parts.Rewriter()}
	if parts.network != nil {
		// The first question lays the weights out and reads a chat's examples, which no caller should wait for.
		if _, err := parts.network.Rewrite(ctx, []schemas.Query{warmUp}); err != nil {
			return nil, errors.Join(err, r.Close())
		}
		r.batcher = newBatcher(parts.network, nn.QuestionsAtOnce(parts.Backend.Device))
		r.rewriter = parts.around(batched{parts.network, r.batcher})
	}
	return r, nil
}

var warmUp = schemas.Query{Question: "Why?", History: []schemas.Exchange{{Question: "Is it?", Answer: "No."}}}

// Rewrite takes a conversation that ends with the user's question. As in a chat log, the messages of the system
// and of tools are left out.
func (r *Rewriter) Rewrite(ctx context.Context, messages []schemas.Message) (Result, error) {
	query, err := datasets.QueryOf(messages)
	if err != nil {
		return Result{}, err
	}
	return r.RewriteQuery(ctx, query)
}

// RewriteQuery is Rewrite for a question with its history, and perhaps the titles that a model was trained with.
// It returns as soon as the context ends.
func (r *Rewriter) RewriteQuery(ctx context.Context, query schemas.Query) (Result, error) {
	r.open.RLock()
	defer r.open.RUnlock()
	if r.closed {
		return Result{}, ErrClosed
	}
	queries := []schemas.Query{query}
	rewrites, err := r.rewriter.Rewrite(ctx, queries)
	if err := cmp.Or(err, models.OnePerQuery(rewrites, queries)); err != nil {
		return Result{}, err
	}
	rewrite := rewrites[0]
	return Result{
		Rewrite: rewrite.Text, Changed: rewrite.Text != query.Question,
		Skipped: rewrite.Skipped, Fallback: rewrite.Fallback, Keywords: rewrite.Keywords,
	}, nil
}

// batched is a network that takes the one query of each call together with those of other calls.
type batched struct {
	network network
	batcher *batcher
}

func (b batched) Rewrite(ctx context.Context, queries []schemas.Query) (_ []schemas.Rewrite, err error) {
	rewrite, settled := b.network.Settled(queries[0]) // such a query neither waits nor holds others up
	if !settled {
		rewrite, err = b.batcher.ask(ctx, queries[0])
	}
	return []schemas.Rewrite{rewrite}, err
}

// Batches says how well questions have been batched.
type Batches struct {
	Count     int64 // that a network has been given
	Questions int64 // in them
}

// Batches gives the counts since Open.
func (r *Rewriter) Batches() Batches {
	if r.batcher == nil {
		return Batches{}
	}
	return Batches{r.batcher.batches.Load(), r.batcher.questions.Load()}
}

// Close waits for the calls that are under way, and frees the model.
func (r *Rewriter) Close() error {
	r.open.Lock()
	defer r.open.Unlock()
	wasOpen := !r.closed
	r.closed = true
	if !wasOpen || r.parts.network == nil {
		return nil
	}
	if r.batcher != nil {
		r.batcher.close()
	}
	return torch.Do(func() error {
		r.parts.network.Free()
		torch.Trim()
		return nil
	})
}
