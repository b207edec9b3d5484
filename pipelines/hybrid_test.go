package pipelines_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"reask/internal/ranking"
	"reask/models"
	"reask/models/httpapi/httpapitest"
	"reask/models/modeltest/tiny"
	"reask/models/retriever/fuse"
	"reask/models/torch"
	"reask/pipelines"
	"reask/pipelines/pipelinetest"
	"reask/pipelines/run"
	"reask/schemas"
)

// runOf reads the hits that a system was scored by.
func (p project) runOf(results *schemas.Results, name string) map[string][]schemas.Hit {
	p.Helper()
	hits, _, err := ranking.ReadRun(system(results, name).Predictions)
	p.must(err)
	return hits
}

// wantReranked checks that a run has another's hits, in another order down to the depth and in the same below it.
func (p project) wantReranked(got, from map[string][]schemas.Hit, depth int) {
	p.Helper()
	moved := 0
	for turn := range from {
		before, after := ranking.IDs(from[turn]), ranking.IDs(got[turn])
		if !slices.Equal(before, after) {
			moved++
		}
		slices.Sort(before[:min(depth, len(before))])
		slices.Sort(after[:min(depth, len(after))])
		if !slices.Equal(before, after) {
			p.Fatalf("%s has %v, after %v", turn, got[turn], from[turn])
		}
	}
	if moved == 0 {
		p.Error("no hit has moved")
	}
}

func TestAFusionOfTwoModelsARunAndAFusionIsThatOfTheirOwnRunsAndCanBeReranked(t *testing.T) {
	p := newSearch(t)
	p.must(pipelinetest.WriteDense(p.path("other"), 1))
	p.write("theirs.run", "ship0000#2 Q0 ship0000-builder 1 2 theirs\nship0000#2 Q0 ship0007-route 2 1 theirs\n")
	overrides := []string{`retrievers={words: {}, dense: {from: dense}, other: {from: other}, theirs: {run: theirs.run},
		vectors: {fuse: [dense, other], k: 5}, all: {fuse: [words, vectors, theirs]},
		best: {from: reranker, rerank: all, depth: 4}}`, "systems={}"}
	for name := range strings.FieldsSeq("words dense other theirs all best") {
		overrides = append(overrides, fmt.Sprintf("systems.%s={retriever: %[1]s}", name))
	}
	results := p.run(overrides...)
	runs := map[string]map[string][]schemas.Hit{}
	for _, s := range results.Systems {
		runs[s.Name] = p.runOf(results, s.Name)
	}
	for turn, got := range runs["all"] {
		vectors := fuse.ReciprocalRanks([][]schemas.Hit{runs["dense"][turn], runs["other"][turn]}, 5)
		want := fuse.ReciprocalRanks([][]schemas.Hit{runs["words"][turn], vectors, runs["theirs"][turn]}, 60)
		if !slices.Equal(got, want[:min(len(want), models.Depth)]) {
			t.Fatalf("%s has %v, want %v", turn, got, want)
		}
	}
	if len(runs["all"]) != 2*ships || maps.EqualFunc(runs["dense"], runs["other"], slices.Equal) {
		t.Error("turns are missing, or the two models have one index")
	}
	p.wantReranked(runs["best"], runs["all"], 4)
	p.says(results.Warnings, "39 queries have no results from one of the searches")
	p.says([]string{system(results, "all").RetrieverFrom}, "fusion of words, vectors and theirs")
	for _, row := range table[schemas.Prediction](p, named(results, "predict/best"), "test/*") {
		if len(row.HitTexts) > 0 {
			t.Fatalf("%s stores the corpus's texts", row.ID)
		}
	}

	p.write("experiment.yaml", string(p.load(overrides...).Resolved))
	if again := ran(p.run().Stages); len(again) > 0 {
		t.Errorf("%v ran again for the experiment as it was recorded", again)
	}
}

func TestSystemsShareTheScoresOfTheQuestionsThatARewriterKeeps(t *testing.T) {
	p := newSearch(t)
	p.write("one.jsonl", `{"id": "ship0000#2", "rewrite": "Who built ship0000?"}`)
	reranked := []string{
		"retrievers.best={from: reranker, rerank: words, depth: 2}", "systems={plain: {retriever: best}}",
	}
	before := torch.Counted.Work
	p.run(reranked...)
	alone := torch.Counted.Work - before

	before = torch.Counted.Work
	p.run(append(reranked, "retrievers.words.k1=1", // which finds the same, in new stages
		"rewriters.one={rewrites: one.jsonl}", "systems.one={retriever: best, rewriter: one}")...)
	if both := torch.Counted.Work - before; both <= alone || both > 1.1*alone {
		t.Errorf("two systems took %.2f times the work of one", both/alone)
	}
}

func TestARerankerOverFusedServicesNeedsNoCorpusAndItsGateSeesThemBreak(t *testing.T) {
	a := newAssistant(t)
	byWords := httpapitest.ByWords(httpapitest.ReadPassages(t, a.path("docs.jsonl")))
	second := httpapitest.NewServer(t, "/search", httpapitest.Searching(byWords))
	overrides := []string{
		fmt.Sprintf("retrievers.second={http: %q, top_k: 1}", second.URL), "retrievers.both={fuse: [ours, second]}",
		"retrievers.best={from: reranker, rerank: both, depth: 2}", "systems.plain.retriever=best",
		"systems.production.retriever=best", "systems.fused={retriever: both, rewriter: production}",
	}
	results := a.run(overrides...)
	a.wantReranked(a.runOf(results, "production"), a.runOf(results, "fused"), 2)
	if production := system(results, "production"); *production.Verdict != schemas.Helps {
		t.Errorf("got %+v", production)
	}
	rows := table[schemas.Prediction](a.project, named(results, "predict/production"), "test/*")
	a.says(rows[0].HitTexts, "It sails to port")

	reversed := httpapitest.Searching(httpapitest.Reversed(byWords))
	a.search.Deploy(reversed)
	second.Deploy(reversed)
	options := a.options()
	options.Gate = options.Out
	graph, err := pipelines.LoadInRound(t.Context(), "experiment.yaml", overrides, nil, run.Round(options.Out))
	a.must(err)
	gated, err := run.Run(t.Context(), graph, options)
	if a.must(err); gated.Gate.Passed || gated.Gate.Verdict != schemas.Hurts {
		t.Errorf("got %+v", gated.Gate)
	}
}

func TestABlockThatWaitsForAServiceKeepsNoOtherFromTheReranker(t *testing.T) {
	a := newAssistant(t)
	byWords := httpapitest.ByWords(httpapitest.ReadPassages(t, a.path("docs.jsonl")))
	// The chats fill two blocks. The first opening question is answered only once those of all chats have arrived.
	var openings atomic.Int32
	allArrived, arrive := context.WithCancel(t.Context())
	defer arrive()
	a.search.Deploy(httpapitest.Searching(func(query string) []schemas.Passage {
		if !strings.HasPrefix(query, "Tell") {
			return byWords(query)
		}
		switch openings.Add(1) {
		case 1:
			<-allArrived.Done()
		case ships:
			arrive()
		}
		return byWords(query)
	}))
	options := a.options()
	options.Shards = 1
	results, err := run.Run(t.Context(), a.load("retrievers.ours.requests={timeout: 20, retries: 0}",
		"retrievers.best={from: reranker, rerank: ours, depth: 1}", "systems={plain: {retriever: best}}"), options)
	a.must(err)
	a.scores(system(results, "plain"), plainNDCG())
}

// The reranker is untrained, and reorders only the first two hits. A query that names its topic finds the relevant
// passage among those, and the vague question does not.
func TestARerankerOverAFusionGuidesAndRewardsTraining(t *testing.T) {
	p := newProject(t, 24, `
precision: fp32
data:
  vague: {train: train.jsonl, test: test.jsonl, validation: 0.2, corpus: corpus.jsonl, qrels: qrels.tsv}
retrievers:
  words: {from: bm25}
  flat: {from: bm25, b: 0}
  both: {fuse: [words, flat]}
  best: {from: reranker, rerank: both, depth: 2}
rewriters:
  guided: {from: rewriter, method: guided, reward: best, train: {epochs: 30, patience: 30, learning_rate: 0.005}}
  rloo: {from: guided, method: rloo, reward: best, train: {steps: 2}}
  best-of: {from: guided, method: best-of, reward: both, candidates: 2, train: {epochs: 1}}
systems:
  plain: {retriever: best}
  guided: {retriever: best, rewriter: guided}
  rloo: {retriever: best, rewriter: rloo}
  best-of: {retriever: best, rewriter: best-of}
`)
	p.must(tiny.Write(p.path("reranker"), pipelinetest.CrossEncoder()))
	results := p.run()
	for _, s := range results.Systems[1:] {
		if *s.Delta < 30 || *s.Verdict != schemas.Helps {
			t.Errorf("%s gains %.1f, and %s", s.Name, *s.Delta, *s.Verdict)
		}
	}
	if step := table[schemas.Step](p, named(results, "rloo/rloo"), schemas.StepsFile)[0]; *step.Dense < 30 {
		t.Errorf("rollouts that name their topic have a reward of %v", *step.Dense)
	}
}

func TestMistakesInAFusionOrARerankerAreRefused(t *testing.T) {
	p := newSearch(t)
	p.write("own.run", "ship0000#1 Q0 ship0000-route 1 1 theirs\n")
	doubling := "words: {fuse: [a9, b9]}, a0: {}, b0: {}"
	for i := range 9 {
		doubling += fmt.Sprintf(", a%d: {fuse: [a%d, b%[2]d]}, b%[1]d: {fuse: [b%[2]d, a%[2]d]}", i+1, i)
	}
	for _, c := range [][2]string{
		{"words: {fuse: [a, bm52]}, a: {}, bm25: {}", `words.fuse: "bm52" is not among the retrievers`},
		{"words: {fuse: [a]}, a: {}", "at least two"},
		{"words: {fuse: [a, A]}, a: {}", "a is named twice"},
		{"words: {fuse: [a, words]}, a: {}", "words is made from itself"},
		{"words: {fuse: [a, b]}, a: {}, b: {from: x, rerank: words}", "b.rerank: words is made from itself"},
		{"words: {fuse: [a, b], k: -1}, a: {}, b: {}", "words.k"},
		{"words: {fuse: [a, b]}, a: {run: own.run}, b: {run: own.run}", "which no rewrite can change"},
		{doubling, "the limit is 64"},
		{"words: {rerank: a}, a: {}", "words.from: it is missing"},
		{"words: {from: dense, rerank: a}, a: {}", "name a cross-encoder"},
		{"words: {from: reranker, rerank: a, depth: 101}, a: {}", "words.depth"},
		{"words: {from: reranker}", "have it rerank another retriever"},
		{"words: {from: dense, depth: 5}", "but for a reranker"},
	} {
		_, err := pipelines.Load(t.Context(), "experiment.yaml", []string{"retrievers={" + c[0] + "}"}, nil)
		p.says([]string{fmt.Sprint(err)}, c[1])
	}

	// A rewrite can change the order of a run that is reranked, but the passages must come from somewhere.
	reranked := "retrievers={words: {from: reranker, rerank: a}, a: {run: own.run}}"
	p.load(reranked)
	_, err := pipelines.Load(t.Context(), "experiment.yaml", []string{reranked, "data.chats.corpus=null"}, nil)
	p.says([]string{fmt.Sprint(err)}, "has no corpus")
}
