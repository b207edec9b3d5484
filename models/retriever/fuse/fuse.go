// Package fuse makes one search of several, by reciprocal rank fusion (Cormack, Clarke and Büttcher 2009).
// Fusion reads only ranks, so the searches' scores need no common scale.
package fuse

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"reask/internal/ranking"
	"reask/models"
	"reask/models/retriever"
	"reask/schemas"
)

// DefaultK is the paper's constant, which ranx, OpenSearch and LangChain have too.
const DefaultK = 60

// Spec is the fusion of some retrievers.
type Spec struct {
	Retrievers []models.Stored[models.RetrieverSpec] `json:"retrievers"`
	K          int                                   `json:"k"` // the higher it is, the less the first ranks lead
}

func init() { models.Register(Spec{}) }

// Of returns the fusion of these retrievers.
func Of(k int, retrievers ...models.RetrieverSpec) Spec {
	spec := Spec{K: k}
	for _, child := range retrievers {
		spec.Retrievers = append(spec.Retrievers, models.Store(child))
	}
	return spec
}

// Kind implements models.Spec. Every hit of a fusion has a text only if every search gives texts.
func (s Spec) Kind() models.Kind {
	lacksTexts := func(child models.Stored[models.RetrieverSpec]) bool { return !child.Spec.Kind().Texts }
	return models.Kind{Name: "fusion", Version: 1, Free: true, Texts: !slices.ContainsFunc(s.Retrievers, lacksTexts)}
}

// OpenRetriever implements models.RetrieverSpec.
func (s Spec) OpenRetriever(env models.Env) (models.Retriever, error) {
	f := fusion{k: s.K, count: env.Count}
	for _, child := range s.Retrievers {
		search, err := child.Spec.OpenRetriever(env)
		if err != nil {
			return nil, err
		}
		f.searches = append(f.searches, search)
	}
	return f, nil
}

type fusion struct {
	searches []models.Retriever
	k        int
	count    func(phrase string, count int)
}

// Search implements models.Retriever.
func (f fusion) Search(ctx context.Context, request models.Request) (models.Found, error) {
	rankings, err := f.searchAll(ctx, request)
	if err != nil {
		return models.Found{}, err
	}
	fused := make([][]schemas.Hit, len(rankings))
	for query := range fused {
		fused[query] = ReciprocalRanks(rankings[query], f.k)
	}
	f.countMisfits(rankings, fused)
	return request.Among(fused), nil
}

// searchAll gives the hits by query, and then by search. The searches run at once, so that none waits for a service.
func (f fusion) searchAll(ctx context.Context, request models.Request) ([][][]schemas.Hit, error) {
	rankings := make([][][]schemas.Hit, len(request.Queries))
	for query := range rankings {
		rankings[query] = make([][]schemas.Hit, len(f.searches))
	}
	group, ctx := errgroup.WithContext(ctx)
	for i, search := range f.searches {
		group.Go(func() error {
			found, err := retriever.Candidates(ctx, search, request)
			for query, hits := range found {
				rankings[query][i] = hits
			}
			return err
		})
	}
	return rankings, group.Wait()
}

// countMisfits tells of searches that fuse without an error, but not as their user may think. Searches that name
// the same passages by different ids never agree. So do any two on some query, which is why a whole batch must show it.
func (f fusion) countMisfits(rankings [][][]schemas.Hit, fused [][]schemas.Hit) {
	partial, agree := 0, false
	for query, ofQuery := range rankings {
		if slices.ContainsFunc(ofQuery, func(hits []schemas.Hit) bool { return len(hits) == 0 }) {
			partial++
		}
		total := 0
		for _, hits := range ofQuery {
			total += len(hits)
		}
		agree = agree || len(fused[query]) < total
	}
	f.count("queries have no results from one of the searches that are fused", partial)
	if !agree {
		f.count("queries have no passage that two of the fused searches found: check that those use the same ids",
			len(rankings)-partial)
	}
}

// ReciprocalRanks scores each passage by the sum of 1 / (k + rank) over the rankings that have it, with ranks from 1.
// A passage keeps the first text that a ranking gives it. If a ranking repeats a passage, only its first rank counts.
func ReciprocalRanks(rankings [][]schemas.Hit, k int) []schemas.Hit {
	var fused []schemas.Hit
	places := map[string]int{} // in fused
	for _, hits := range rankings {
		ranked := make(map[string]bool, len(hits))
		for above, hit := range hits {
			if _, known := places[hit.ID]; !known {
				places[hit.ID] = len(fused)
				fused = append(fused, schemas.Hit{ID: hit.ID})
			}
			passage := &fused[places[hit.ID]]
			passage.Text = cmp.Or(passage.Text, hit.Text)
			if !ranked[hit.ID] {
				passage.Score += 1 / float64(k+above+1)
			}
			ranked[hit.ID] = true
		}
	}
	// The same ranks, added in another order, differ in their last bits. They tie in trec_eval's float32.
	for i, hit := range fused {
		fused[i].Score = float64(float32(hit.Score))
	}
	ranking.Sort(fused)
	return fused
}
