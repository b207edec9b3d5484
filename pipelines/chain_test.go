package pipelines_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"reask/internal/store"
	"reask/models"
	"reask/models/metric"
	"reask/models/rewriter"
	"reask/pipelines"
	"reask/pipelines/pipelinetest"
	"reask/pipelines/run"
	"reask/schemas"
	"reask/transforms"
	"reask/transforms/stage"
)

func TestARewritersOutputIsComputedOnceUnlessTheHistoryIsASystemsOwn(t *testing.T) {
	p := newProject(t, 20, pipelinetest.EveryStage)
	graph := p.load("readers.other={from: base, history: 1}",
		"rewriters.ppo.reward=base", "rewriters.augmented.reward=base",
		"systems.other={reader: other, rewriter: supervised}",
		"systems.own={reader: other, rewriter: supervised, answers: own}",
		"robustness.base={reader: base, rewriters: [supervised]}")
	taught := graph.Trained[1].Stage
	var users []string
	for _, s := range graph.Stages {
		if s.Kind == "predict" && s.Inputs[schemas.RewriterInput].Stage == taught {
			users = append(users, s.Name)
		}
	}
	want := "predict/supervised/rewrites rewrite/supervised/vague/test predict/own"
	if strings.Join(users, " ") != want {
		t.Errorf("it writes in %v, want %s", users, want)
	}
}

func TestDecodingTrainsNothingAgainAndTheFolderRemembersIt(t *testing.T) {
	p := newProject(t, 20, pipelinetest.EveryStage)
	withoutRL := []string{"rewriters.ppo=null", "systems.rl=null"}
	p.run(withoutRL...)
	results := p.run(append(withoutRL, "rewriters.supervised.decoding.beams=3")...)
	for _, name := range ran(results.Stages) {
		kind, _, _ := strings.Cut(name, "/")
		if !slices.Contains([]string{"configure", "rewrite", "predict", "evaluate"}, kind) {
			t.Errorf("other beams ran %s", name)
		}
	}
	for _, model := range results.Models[1:] {
		if settings, _, err := rewriter.Describe(model.Path); err != nil || settings.Decoding.Beams != 3 {
			t.Errorf("%s remembers %+v (%v)", model.Name, settings, err)
		}
	}
}

// service is a consumer that is no network. It calls the hook of the test that is running.
type service struct{}

var onService func(ctx context.Context, queries []schemas.Query) error

func init() { models.Register(service{}) }

func (service) Kind() models.Kind                                  { return models.Kind{Name: "service", Version: 1} }
func (s service) OpenConsumer(models.Env) (models.Consumer, error) { return s, nil }

func (service) Consume(ctx context.Context, queries []schemas.Query) ([]schemas.Output, error) {
	return make([]schemas.Output, len(queries)), onService(ctx, queries)
}

// chain is a graph over the project's vague questions, with a rewriter that needs no training.
type chain struct {
	*pipelines.Graph
	data    *transforms.Data
	network transforms.Network
	service transforms.Reader
}

func (p project) chain() chain {
	g := pipelines.NewGraph(p.Context(), "chain", transforms.Settings{Seed: 1, Precision: "fp32"})
	locations := transforms.Locations{Train: p.path("train.jsonl"), Test: p.path("test.jsonl")}
	files := transforms.ReadFiles(g.Scope, locations)
	network := transforms.LoadRewriter(g.Scope, p.path("rewriter")).WithTemplate("{question}")
	network.Spec.Decoding.MaxTokens = 8
	consumer := transforms.Reader{Name: "service", Spec: service{}, Metric: metric.F1{}}
	return chain{g, transforms.Split(g.Scope, transforms.Parts{}, files), network, consumer}
}

// await gives something far longer to happen than it needs.
func await(ctx context.Context, happened func() bool) error {
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(10 * time.Millisecond) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return errors.New("nothing else went on while the service was waiting")
		}
	}
	return nil
}

func TestNetworksWorkWhileATrainerWaitsForAService(t *testing.T) {
	p := newProject(t, 20, "")
	c := p.chain()
	transforms.RLOO(c.Scope, transforms.DefaultRLOOTraining(), c.network, c.service, c.data)
	// The network's stage cannot begin until the trainer is waiting, which then waits for that stage to end.
	held := transforms.Predict(c.Scope, nil, c.service, c.data.Test())
	later := c.Add(transforms.PredictTask{
		Part: schemas.TestPart, Rewriter: models.Stored[models.RewriterSpec]{Spec: c.network.Spec},
	}, stage.Inputs{
		schemas.DataInput: c.data.Test().Ref(), schemas.RewriterInput: c.network.Model.Ref, "after": held.Ref,
	})

	var waiting atomic.Bool
	onService = func(ctx context.Context, queries []schemas.Query) error {
		if len(queries) > 0 && strings.HasPrefix(queries[0].ID, "test") {
			return await(ctx, waiting.Load)
		}
		waiting.Store(true)
		return await(ctx, func() bool { return store.Exists(p.path("out/stages/" + later.Key() + "/manifest.json")) })
	}
	_, err := run.Run(t.Context(), c.Graph, p.options())
	p.must(err)
}

func TestTheBlocksOfAServiceOverlap(t *testing.T) {
	p := newProject(t, 20, "")
	c := p.chain()
	transforms.Predict(c.Scope, c.network, c.service, c.data.Test())
	var calls atomic.Int32
	onService = func(ctx context.Context, _ []schemas.Query) error {
		calls.Add(1)
		return await(ctx, func() bool { return calls.Load() == 3 }) // 48 dialogues
	}
	_, err := run.Run(t.Context(), c.Graph, p.options())
	p.must(err)
}

type unregistered struct{ service }

func (unregistered) Kind() models.Kind { return models.Kind{Name: "unregistered", Version: 1} }

func TestAChainThatCannotWorkIsRefusedWithTheRemedy(t *testing.T) {
	p := newProject(t, 20, "")
	for want, build := range map[string]func(c chain){
		"call models.Register": func(c chain) {
			c.service.Spec = unregistered{}
			transforms.Predict(c.Scope, nil, c.service, c.data.Test())
		},
		"service gives no probability": func(c chain) {
			candidates := transforms.Candidates(c.Scope, schemas.DefaultSampling(), c.network, c.service, c.data)
			transforms.Select(c.Scope, transforms.Rule{Signal: schemas.ProbabilitySignal}, candidates)
		},
		"the predictions are of data test, and not of data validation": func(c chain) {
			predictions := transforms.Predict(c.Scope, nil, c.service, c.data.Test())
			transforms.Evaluate(c.Scope, metric.F1{}, predictions, c.data.Validation())
		},
		"split every set first": func(c chain) {
			transforms.Predict(c.Scope, nil, c.service, c.data.Validation())
			files := transforms.ReadFiles(c.Scope, transforms.Locations{Test: p.path("train.jsonl")})
			transforms.Split(c.Named("late"), transforms.Parts{}, files)
		},
		"start from the defaults": func(c chain) {
			transforms.RLOO(c.Scope, transforms.RLOOTraining{}, c.network, c.service, c.data)
		},
		`the baseline of a is "b"`: func(c chain) {
			predictions := transforms.Predict(c.Scope, nil, c.service, c.data.Test())
			c.AddSystem("a", "b", transforms.Evaluate(c.Scope, metric.F1{}, predictions, c.data.Test()))
		},
		// Whatever follows a refusal does nothing, and leaves its reason.
		"there is no config.json": func(c chain) {
			s := c.Scope
			reader := transforms.LoadReader(s, p.path("nowhere"))
			reader = transforms.TrainReader(s, transforms.DefaultReaderTraining(), reader, c.data)
			candidates := transforms.Candidates(s, schemas.DefaultSampling(), c.network, reader, c.data)
			winners := transforms.Select(s, transforms.Rule{}, candidates)
			taught := transforms.TrainRewriter(s, schemas.DefaultRewriterTraining("best-of"), c.network, winners)
			tuned := transforms.PPO(s, transforms.DefaultPPOTraining(), taught, reader, c.data)
			transforms.MeasureHeadroom(s, schemas.DefaultSampling(), tuned, reader, c.data.Test())
			transforms.Evaluate(s, reader.Metric, transforms.Predict(s, tuned, reader, c.data.Test()), c.data.Test())
		},
	} {
		c := p.chain()
		build(c)
		if _, err := run.Run(t.Context(), c.Graph, p.options()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
