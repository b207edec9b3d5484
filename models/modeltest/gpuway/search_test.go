package gpuway

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"reask/models"
	"reask/models/metric"
	"reask/models/modeltest/parity"
	"reask/models/modeltest/tiny"
	"reask/models/retriever"
	"reask/models/retriever/bm25"
	"reask/models/retriever/dense"
	"reask/models/retriever/rerank"
	"reask/models/rewriter"
	"reask/models/rewriter/keywords"
	"reask/models/rewriter/keywords/weigher"
	"reask/models/torch"
	"reask/models/train"
	"reask/models/train/reward"
	"reask/pipelines/pipelinetest"
	"reask/schemas"
)

func passagesOf(asked []schemas.Question) (passages []schemas.Passage) {
	for _, q := range asked {
		passages = append(passages, schemas.Passage{ID: q.ID, Text: q.Passage})
	}
	return passages
}

// followUps gives each question an earlier turn, and its own passage as the relevant one.
func followUps(count int) []schemas.Question {
	asked := questions(count)
	for i := range asked {
		q := &asked[i]
		q.History = []schemas.Exchange{{Question: q.Rewrite, Answer: q.Answer}}
		q.Judgements = []schemas.Judgement{{Passage: q.ID, Grade: 1}}
	}
	return asked
}

// matchesTheKernels holds what a frozen model computes to the CPU's values.
func matchesTheKernels(t *testing.T, compute func(torch.Backend) ([]float32, error)) {
	values := func(backend torch.Backend) (all []float32) {
		tiny.DoClean(t, func() (err error) {
			all, err = compute(backend)
			return err
		})
		return all
	}
	want := values(torch.Reference)
	if slices.Max(want)-slices.Min(want) < 0.01 {
		t.Fatalf("the values say too little: %v", want)
	}
	for precision, tolerance := range map[string]float64{"fp32": 1e-4, "bf16": 0.05} {
		t.Run(precision, func(t *testing.T) {
			if apart := parity.Distance(values(onGPU(t, precision)), want); !(apart < tolerance) {
				t.Errorf("the values are %v apart", apart)
			}
		})
	}
}

func TestEmbeddingGivesTheKernelsVectors(t *testing.T) {
	dir := t.TempDir()
	if err := pipelinetest.WriteDense(dir, 1); err != nil {
		t.Fatal(err)
	}
	matchesTheKernels(t, func(backend torch.Backend) (values []float32, err error) {
		settings, err := dense.Describe(dir)
		if err != nil {
			return nil, err
		}
		model, err := dense.Load(dir, settings, backend)
		if err != nil {
			return nil, err
		}
		defer model.Free()
		model.Freeze()
		rows, err := model.EmbedPassages(t.Context(), passagesOf(questions(20)))
		for _, row := range rows {
			values = append(values, row.Vector...)
		}
		return values, err
	})
}

func TestRerankingGivesTheKernelsScores(t *testing.T) {
	spec := pipelinetest.CrossEncoder()
	spec.Words = words
	dir := tiny.Folder(t, spec)
	matchesTheKernels(t, func(backend torch.Backend) (values []float32, err error) {
		model, err := rerank.Load(dir, backend)
		if err != nil {
			return nil, err
		}
		defer model.Free()
		model.Freeze()
		model.Settings.Sigmoid = false // which would hide differences
		var pairs []rerank.Pair
		for _, q := range questions(40) {
			pairs = append(pairs, rerank.Pair{Query: q.Question, Passage: q.Passage})
		}
		scores, err := model.Score(t.Context(), pairs)
		for _, scored := range scores {
			values = append(values, scored.Score)
		}
		return values, err
	})
}

func TestAChatModelWritesTheKernelsTexts(t *testing.T) {
	spec := pipelinetest.ChatModel()
	spec.Gain, spec.Noise = 15, 0.3
	dir := tiny.Folder(t, spec)
	write := func(backend torch.Backend) (texts [][]int) {
		tiny.DoClean(t, func() error {
			settings, _, err := rewriter.Describe(dir)
			if err != nil {
				return err
			}
			settings.Prompt.Examples, settings.Decoding.MaxTokens = settings.Prompt.Examples[:2], 24
			model, err := rewriter.Load(dir, settings, backend)
			if err != nil {
				return err
			}
			defer model.Free()
			model.Freeze()
			rollouts, err := model.RollOut(t.Context(), schemas.Queries(followUps(8)), rewriter.Rollouts{Decode: true})
			for _, ofOne := range rollouts {
				texts = append(texts, ofOne[0].Target)
			}
			return err
		})
		return texts
	}
	want := write(torch.Reference)
	if got := write(onGPU(t, "fp32")); len(want[0]) == 0 || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRankingTakesTheKernelsSteps(t *testing.T) {
	asked := followUps(52)
	for i := range asked { // each passage has a word of its own, which only the history names
		asked[i].History[0].Answer += fmt.Sprint(" name", i)
		asked[i].Passage += fmt.Sprint(" name", i)
	}
	index, err := bm25.BuildInMemory(t.Context(), retriever.Each(passagesOf(asked)), 0.9, 0.4)
	if err != nil {
		t.Fatal(err)
	}
	search := models.SearchFunc(func(ctx context.Context, request models.Request) (models.Found, error) {
		hits, err := index.Search(ctx, request.Texts(), request.Depth)
		return request.Among(hits), err
	})
	sets := []weigher.Set{{
		Train: asked[:48], Validation: asked[48:], Index: index,
		Reward: reward.Of(retriever.Consumer{Retriever: search}, metric.NDCG{}),
	}}
	encoder := &weigher.Encoder{
		Dir: tiny.Folder(t, tiny.Spec{Type: "bert", Words: words, Gain: 6}), Encoding: schemas.DefaultEncoding(),
	}
	fit := func(backend torch.Backend) (steps []schemas.Step) {
		job := train.Job{Settings: schemas.DefaultRankingTraining(true), Seed: 1, Out: t.TempDir()}
		job.Settings.Epochs, job.Settings.Batch = 1, 16
		tiny.DoClean(t, func() error {
			model, err := weigher.New(keywords.Untrained(1).Extended(weigher.Usage(sets)), encoder, backend)
			if err != nil {
				return err
			}
			defer model.Free()
			steps, err = model.Train(t.Context(), job, sets, schemas.Forms)
			return err
		})
		return steps
	}
	want := fit(torch.Reference)
	got, learnt := fit(onGPU(t, "fp32")), false
	for i := range want {
		learnt = learnt || want[i].GradNorm > 0
		if math.Abs(got[i].Loss-want[i].Loss) > 2e-3 || math.Abs(got[i].GradNorm-want[i].GradNorm) > 2e-3 {
			t.Errorf("step %d: got %+v, want %+v", i+1, got[i], want[i])
		}
	}
	if !learnt {
		t.Error("no step had a gradient")
	}
}
