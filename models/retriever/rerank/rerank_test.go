package rerank_test

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reask/internal/modelfiles"
	"reask/internal/ranking"
	"reask/internal/store"
	"reask/models"
	"reask/models/modeltest/tiny"
	"reask/models/nn/loaded"
	"reask/models/retriever"
	"reask/models/retriever/rerank"
	"reask/models/retriever/retrievertest"
	"reask/models/torch"
	"reask/schemas"
)

var corpus = []schemas.Passage{
	{ID: "a", Title: "cats", Text: "purr loudly"}, {ID: "b", Text: "dogs bark"}, {ID: "c", Title: "night"},
	{ID: "empty"}, {ID: "long", Text: first(140)},
}

// after opens the model in a folder after a child. The corpus is there only if the spec asks for it.
func after(t *testing.T, dir string, child models.RetrieverSpec, depth int) (models.Retriever, retrievertest.Counts) {
	spec, err := rerank.SpecOf(child, depth, models.FileAt(dir), dir)
	must(t, err)
	env := loaded.LocalEnv(torch.Reference)
	if len(models.TreeOf(spec).Indexes) > 0 {
		stage := t.TempDir()
		must(t, store.WriteTable(filepath.Join(stage, schemas.PassagesFolder, "0.parquet"), corpus))
		env.Index = func(models.Index) string { return stage }
	}
	t.Cleanup(func() {
		loaded.DeviceOf(env).Lease.Release()
		tiny.Do(t, loaded.Clear)
	})
	return retrievertest.Open(t, env, spec)
}

func asking(questions ...string) (queries []schemas.Query) {
	for _, question := range questions {
		queries = append(queries, schemas.Query{Question: question})
	}
	return queries
}

func TestTheFirstHitsAreReorderedAndTheOthersFollowAsTheyWere(t *testing.T) {
	dir := folder(t, "bert")
	found := retrievertest.Hits("a", "b", "c", "empty", "only-below", "the-depth", "unknown")
	found[1].Text = "sleep all day" // which is read in place of the corpus's
	search, _ := after(t, dir, retrievertest.Finding(found...), 4)
	questions := []string{"cats purr", "dogs"}
	outputs, err := retriever.Consumer{Retriever: search}.Consume(t.Context(), asking(questions...))
	must(t, err)

	for i, question := range questions {
		want := slices.Clone(found)
		for j, text := range []string{"cats\npurr loudly", "sleep all day", "night\n", ""} {
			want[j].Score = float64(score(t, open(t, dir), pair(question, text))[0].Score)
		}
		ranking.Sort(want[:4])
		if slices.Equal(ranking.IDs(want), ranking.IDs(found)) {
			t.Fatal("the model must change the order for this test to show anything")
		}
		for j := 4; j < len(want); j++ {
			want[j].Score = want[j-1].Score - 1
		}
		same := func(a, b schemas.Hit) bool {
			return a.ID == b.ID && a.Text == b.Text && max(a.Score-b.Score, b.Score-a.Score) < 1e-5
		}
		if !slices.EqualFunc(outputs[i].Hits, want, same) {
			t.Errorf("got %v, want %v", outputs[i].Hits, want)
		}
	}
}

func TestARankIsTheTestsAndCostsNothingWhereNoOrderCouldChangeIt(t *testing.T) {
	search, _ := after(t, folder(t, "bert"), retrievertest.Finding(retrievertest.Hits("a", "b", "c", "empty")...), 3)
	ranks := func(ids ...string) []int {
		request := models.Request{}
		for _, id := range ids {
			request.Queries = append(request.Queries, asking("cats purr")...)
			request.Relevant = append(request.Relevant, []string{id})
		}
		found, err := search.Search(t.Context(), request)
		must(t, err)
		return found.Ranks
	}
	before := torch.Counted.Work
	if got := ranks("empty", "unknown"); !slices.Equal(got, []int{4, 0}) || torch.Counted.Work != before {
		t.Errorf("got %v for %v of work", got, torch.Counted.Work-before)
	}
	tested, err := search.Search(t.Context(), models.Request{Queries: asking("cats purr"), Depth: models.Depth})
	must(t, err)
	order := ranking.IDs(tested.Hits[0])
	slices.Reverse(order)
	if got := ranks(order...); !slices.Equal(got, []int{4, 3, 2, 1}) {
		t.Errorf("%v have the ranks %v", order, got)
	}
}

func TestAHitWhoseTextIsNowhereIsAnError(t *testing.T) {
	dir := folder(t, "bert")
	for want, texts := range map[string]bool{
		`found "x", which the corpus lacks`: false,
		`gave "x" without its text`:         true,
	} {
		child := retrievertest.Finding(schemas.Hit{ID: "y", Score: 2, Text: "dogs"}, schemas.Hit{ID: "x", Score: 1})
		child.Texts = texts
		search, _ := after(t, dir, child, 2)
		_, err := search.Search(t.Context(), models.Request{Queries: asking("cats"), Depth: 1})
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAChildWithTextsNeedsNoCorpusAndPassesThemOn(t *testing.T) {
	dir := folder(t, "bert")
	for _, texts := range []bool{true, false} {
		spec, err := rerank.SpecOf(retrievertest.Spec{Texts: texts}, 1, models.FileAt(dir), dir)
		needsCorpus := len(models.TreeOf(spec).Indexes) > 0
		if err != nil || needsCorpus == texts || spec.Kind().Texts != texts {
			t.Errorf("after a child whose Texts is %v, got %+v (%v)", texts, spec, err)
		}
	}
}

func TestWhatIsCutIsCountedWheneverItIsAsked(t *testing.T) {
	dir := folder(t, "bert")
	tiny.Set(t, dir, modelfiles.TokenizerConfig, `{"model_max_length": 24}`)
	search, counts := after(t, dir, retrievertest.Finding(retrievertest.Hits("a", "long", "b")...), 30)
	for round := 1; round <= 2; round++ {
		_, err := search.Search(t.Context(), models.Request{Queries: asking("cats", first(40)), Depth: 10})
		if err != nil || counts.Of("queries are too long") != round || counts.Of("hits are too long") != 2*round {
			t.Errorf("got %v (%v) in round %d", counts, err, round)
		}
	}
}

func TestOtherNetworksWorkWhileTheChildWaits(t *testing.T) {
	dir := folder(t, "bert")
	other := open(t, dir)
	waits := func(ctx context.Context, request models.Request) (models.Found, error) {
		done := make(chan error)
		go func() { // which would never end if the reranker held the tensor thread
			_, err := other.Score(ctx, tinyPairs[:1])
			done <- err
		}()
		return request.Among(make([][]schemas.Hit, 1)), <-done
	}
	search, _ := after(t, dir, retrievertest.Spec{Search: waits}, 5)
	found, err := search.Search(t.Context(), models.Request{Queries: asking("cats"), Depth: 10})
	if err != nil || len(found.Hits) != 1 || len(found.Hits[0]) != 0 {
		t.Errorf("got %v (%v)", found, err)
	}
}
