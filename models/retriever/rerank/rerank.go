// Package rerank reorders the first hits of any retriever by a cross-encoder, which reads a query and a passage
// together (Nogueira and Cho 2019). Its scores are those of sentence-transformers' CrossEncoder.
package rerank

import (
	"context"
	"fmt"
	"slices"

	"reask/internal/ranking"
	"reask/models"
	"reask/models/nn/loaded"
	"reask/models/retriever"
	"reask/schemas"
)

// DefaultDepth is how many hits are reranked unless the user says.
const DefaultDepth = 30

// Spec is a retriever with a cross-encoder after it.
type Spec struct {
	// Retriever comes before Model, so that a run has fetched the child's models when it first opens this spec.
	Retriever models.Stored[models.RetrieverSpec] `json:"retriever"`
	Model     models.File                         `json:"model" role:"reranker"`
	Depth     int                                 `json:"depth"`
	Corpus    *models.Index                       `json:"corpus,omitempty"` // nil if the child gives texts
}

func init() { models.Register(Spec{}) }

// CheckDepth refuses a depth that a search does not reach.
func CheckDepth(depth int) error {
	if depth < 1 || depth > models.Depth {
		return fmt.Errorf("a search gives %d passages, so the depth must be from 1 to %[1]d", models.Depth)
	}
	return nil
}

// SpecOf returns the spec of a model after a child. It refuses the model unless dir describes a cross-encoder.
func SpecOf(child models.RetrieverSpec, depth int, model models.File, dir string) (Spec, error) {
	spec := Spec{Retriever: models.Store(child), Model: model, Depth: depth}
	if !child.Kind().Texts {
		spec.Corpus = new(models.Index)
	}
	_, err := Describe(dir)
	return spec, err
}

// Kind implements models.Spec. Its hits have the texts that its child gave, and none from the corpus.
func (s Spec) Kind() models.Kind {
	return models.Kind{Name: "reranker", Version: 1, Tensors: true, Texts: s.Corpus == nil}
}

// OpenRetriever implements models.RetrieverSpec.
func (s Spec) OpenRetriever(env models.Env) (models.Retriever, error) {
	child, err := s.Retriever.Spec.OpenRetriever(env)
	if err != nil {
		return nil, err
	}
	model, err := loaded.Get(env, "reranker", s.Model, Load)
	return reranker{s, env, child, model}, err
}

type reranker struct {
	Spec
	env   models.Env
	child models.Retriever
	model *Model
}

// Search implements models.Retriever. The child searches first, off the tensor thread.
func (r reranker) Search(ctx context.Context, request models.Request) (models.Found, error) {
	hits, err := retriever.Candidates(ctx, r.child, request)
	if err != nil {
		return models.Found{}, err
	}
	heads := r.headsOf(hits, request)
	pairs, err := r.pairsOf(request.Queries, heads)
	if err != nil {
		return models.Found{}, err
	}
	scores, err := r.model.Score(ctx, pairs)
	if err != nil {
		return models.Found{}, err
	}
	for query, head := range heads {
		own := scores[:len(head)]
		scores = scores[len(head):]
		r.countCut(own)
		reorder(hits[query], own)
	}
	return request.Among(hits), nil
}

// headsOf gives the hits of each query that are to be scored. Where only a rank is wanted, and no relevant passage
// lies within the depth, there are none: no order of those hits could change the rank.
func (r reranker) headsOf(hits [][]schemas.Hit, request models.Request) [][]schemas.Hit {
	heads := make([][]schemas.Hit, len(hits))
	for query := range hits {
		heads[query] = hits[query][:min(len(hits[query]), r.Depth)]
	}
	if request.Depth > 0 {
		return heads
	}
	for query, rank := range request.Among(slices.Clone(heads)).Ranks {
		if rank == 0 {
			heads[query] = nil
		}
	}
	return heads
}

// pairsOf lists each query with each of its hits. A hit's own text comes before the corpus's.
func (r reranker) pairsOf(queries []schemas.Query, hits [][]schemas.Hit) (pairs []Pair, err error) {
	var corpus map[string]schemas.Passage
	if r.Corpus != nil {
		if corpus, err = retriever.PassagesByID(r.env, *r.Corpus); err != nil {
			return nil, err
		}
	}
	for i, query := range queries {
		for _, hit := range hits[i] {
			passage, inCorpus := corpus[hit.ID]
			switch {
			case hit.Text != "":
				pairs = append(pairs, Pair{query.Question, hit.Text})
			case inCorpus:
				pairs = append(pairs, Pair{query.Question, passage.Whole()})
			case r.Corpus == nil:
				return nil, fmt.Errorf("the search gave %.80q without its text, which the reranker needs: "+
					`have it give every text, or set its text to "" and name a corpus`, hit.ID)
			default:
				return nil, fmt.Errorf("the search found %.80q, which the corpus lacks, so the reranker has no text "+
					"for it: name the corpus that it searches", hit.ID)
			}
		}
	}
	return pairs, nil
}

// countCut takes the scores of one query.
func (r reranker) countCut(scores []Scored) {
	queries, passages := 0, 0
	for _, scored := range scores {
		if scored.QueryCut {
			queries = 1
		}
		if scored.PassageCut {
			passages++
		}
	}
	r.env.Count("queries are too long for the reranker beside some passage, so it sees only their start", queries)
	r.env.Count("hits are too long for the reranker beside their query, so it sees only their start", passages)
}

// reorder gives the first hits these scores, and sorts them. The other hits follow in their old order, so that recall
// and a reward still see them. Their scores fall from the lowest new one, since a run is read by its scores.
func reorder(hits []schemas.Hit, scores []Scored) {
	if len(scores) == 0 {
		return
	}
	for i, scored := range scores {
		hits[i].Score = float64(scored.Score)
	}
	ranking.Sort(hits[:len(scores)])
	for i := len(scores); i < len(hits); i++ {
		hits[i].Score = hits[i-1].Score - 1
	}
}
