package models

import (
	"context"
	"iter"

	"reask/internal/ranking"
	"reask/schemas"
)

// Depth is how many passages a search returns in a test.
const Depth = 100

// Retriever searches for each query's question.
type Retriever interface {
	Search(ctx context.Context, request Request) (Found, error)
}

// RetrieverSpec opens as a Retriever.
type RetrieverSpec interface {
	Spec
	OpenRetriever(env Env) (Retriever, error)
}

// SearchFunc is a function that serves as a Retriever.
type SearchFunc func(ctx context.Context, request Request) (Found, error)

// Search implements Retriever.
func (search SearchFunc) Search(ctx context.Context, request Request) (Found, error) {
	return search(ctx, request)
}

// Request asks for hits, ranks or both.
type Request struct {
	Queries  []schemas.Query
	Depth    int        // how many hits each query wants; 0 for none
	Relevant [][]string // for each query, the ids whose rank is wanted; nil for none
}

// Found has an item for each query, of what the request asked for.
type Found struct {
	Hits  [][]schemas.Hit // best first, so their scores never rise
	Ranks []int           // as ranking.FirstRank gives them: from 1, and 0 if nothing relevant is found
}

// Texts returns the question of each query.
func (r Request) Texts() []string {
	texts := make([]string, len(r.Queries))
	for i, query := range r.Queries {
		texts[i] = query.Question
	}
	return texts
}

// Among answers the request from each query's first hits, and so knows no rank below them.
func (r Request) Among(hits [][]schemas.Hit) Found {
	found := Found{Hits: hits, Ranks: make([]int, len(r.Relevant))}
	for i, relevant := range r.Relevant {
		found.Ranks[i] = ranking.FirstRank(ranking.IDs(hits[i]), relevant)
	}
	for i := range hits {
		found.Hits[i] = hits[i][:min(len(hits[i]), r.Depth)]
	}
	return found
}

// Index is a field of a spec that needs something made from the corpus of the data that it is used on.
// The zero Index stands for the passages themselves.
type Index struct {
	By Stored[Indexer] `json:"by,omitzero"`
}

// Indexer makes an Index. A stage of its own runs it, once for each corpus.
type Indexer interface {
	Spec
	// ByBlock is true if each block of the corpus is indexed alone, so that workers can share the blocks out.
	ByBlock() bool
	// WriteIndex writes one file: for a block if ByBlock is true, and otherwise for the whole corpus.
	WriteIndex(ctx context.Context, env Env, passages iter.Seq2[schemas.Passage, error], path string) error
}
