package pipelines_test

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"reask/internal/openai/openaitest"
	"reask/models/exported"
	"reask/pipelines"
	"reask/pipelines/export"
	"reask/pipelines/pipelinetest"
	"reask/pipelines/run"
	"reask/schemas"
)

const routing = `
precision: fp32
data:
  chats: {train: chats.jsonl, test: 0.25, validation: 0.25, corpus: docs.jsonl, qrels: judged.tsv}
retrievers:
  words: {from: bm25}
rewriters:
  llm: {endpoint: %q, model: m, key_env: OUR_KEY}
  sparing: {from: llm, method: route}
systems:
  plain: {retriever: words}
  llm: {retriever: words, rewriter: llm}
  sparing: {retriever: words, rewriter: sparing}
`

const mixedChats = 80

// newRouting has an endpoint that mends each chat's second turn, and spoils its third.
func newRouting(t *testing.T) (project, *openaitest.Server) {
	server := openaitest.NewServer(t, resolving)
	t.Setenv("OUR_KEY", "sk-ours")
	server.RequireKey("sk-ours")
	p := newProject(t, 1, fmt.Sprintf(routing, server.URL))
	p.must(pipelinetest.WriteMixedChats(p.dir, mixedChats))
	t.Chdir(p.dir)
	return p, server
}

func TestARouterSendsOnlyTheTurnsThatGain(t *testing.T) {
	p, server := newRouting(t)
	p.equal("planned", p.requests(), 2*mixedChats)
	results := p.run()
	p.equal("sent", len(server.Received()), 2*mixedChats) // once for the router, the plot and both systems

	p.scores(system(results, "sparing"), 100)
	p.scores(system(results, "llm"), 100*2./3)
	p.equal("asked to rewrite", system(results, "sparing").Asked, mixedChats/4)
	test := results.Routers[0].Tests[0]
	if math.Abs(test.CallRate-50) > 1e-9 || math.Abs(test.Curve[10]-100) > 1e-9 || test.AgainstRandom.Low < 30 {
		t.Errorf("got %+v", test)
	}
	p.says([]string{p.read("out/report.html")}, "skips 50% of the follow-ups", "It beats skipping", "at random</span>")
	p.says(results.Warnings, "chosen on only 30 follow-ups")

	// Another threshold asks nothing again, and the file that a run stores means the same.
	p.equal("stages", fmt.Sprint(ran(p.run("rewriters.sparing.route.skip=0.1").Stages)),
		"[route/sparing predict/sparing evaluate/sparing]")
	stored, _ := filepath.Glob(p.path("out/runs/*/experiment.yaml"))
	for _, file := range stored {
		graph, err := pipelines.Load(t.Context(), file, nil, nil)
		p.must(err)
		stages, err := run.Plan(graph, p.path("out"))
		p.must(err)
		p.equal("stages to run", len(ran(stages)), 0)
	}
	p.says(p.run("rewriters.sparing.route.loss=50").Warnings, "sends no turn to llm")
}

func TestAnExportedRouterAsksItsEndpointOnlyWhenNeeded(t *testing.T) {
	p, server := newRouting(t)
	p.run()
	_, err := export.Export{From: "out", Name: "sparing", Out: "release"}.Run(t.Context())
	p.must(err)
	p.says([]string{p.read("release/sparing/README.md")}, "against skipping at random", "--key-env")
	if strings.Contains(p.read("release/sparing/rewriter.json"), "sk-ours") {
		t.Error("the key was exported")
	}

	rewriter, err := exported.Open(t.Context(), "release/sparing", exported.Options{KeyEnv: "OUR_KEY"})
	p.must(err)
	before := len(server.Received())
	for question, want := range map[string]exported.Result{
		"Who built it?":             {Rewrite: "Who built ship0007?", Changed: true},
		"Where does ship0009 sail?": {Rewrite: "Where does ship0009 sail?", Skipped: true},
	} {
		got, err := rewriter.Rewrite(t.Context(), []schemas.Message{
			{Role: "user", Content: "Tell me about ship0007."},
			{Role: "assistant", Content: "It is a ship."},
			{Role: "user", Content: question},
		})
		p.must(err)
		p.equal(question, got, want)
	}
	p.must(rewriter.Close())
	p.equal("sent", len(server.Received()), before+1)

	// An experiment takes the folder with its router, as a nightly test of production would.
	// It too must name the key, since whoever wrote the folder chose the address.
	live := []string{"rewriters.live={from: release/sparing}", "systems.live={retriever: words, rewriter: live}"}
	_, err = pipelines.Load(t.Context(), p.path("experiment.yaml"), live, nil)
	p.says([]string{fmt.Sprint(err)}, "rewriters.live.key_env", "may not choose")
	results := p.run(append(live, "rewriters.live.key_env=OUR_KEY")...)
	p.scores(system(results, "live"), 100)
	p.equal("its plot", fmt.Sprint(results.Routers[1].Tests[0].Curve), fmt.Sprint(results.Routers[0].Tests[0].Curve))
}

func TestARouterRefusesWhatItCannotUse(t *testing.T) {
	p, _ := newRouting(t)
	for override, want := range map[string]string{
		"rewriters.sparing.route={loss: 1, skip: 0.5}":        "remove one",
		"rewriters.sparing.prompt.history=1":                  "prompt: it is not for the method route",
		"rewriters.sparing.train.epochs=1":                    "train: it is not for the method route",
		"rewriters.again={from: sparing, method: route}":      "has a router itself",
		"rewriters.tuned={from: sparing, method: supervised}": "sparing is no model",
		"data.chats={validation: 0}":                          "validation",
	} {
		_, err := pipelines.Load(t.Context(), p.path("experiment.yaml"), []string{override}, nil)
		p.says([]string{fmt.Sprint(err)}, want)
	}
}
