package pipelines_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"reask/internal/openai/openaitest"
	"reask/models/exported"
	"reask/models/httpapi/httpapitest"
	"reask/pipelines"
	"reask/pipelines/export"
	"reask/pipelines/pipelinetest"
	"reask/pipelines/run"
	"reask/schemas"
)

// assistant is a team's own search and rewriter for the ships, and an experiment on them that has no corpus.
type assistant struct {
	project
	search, rewriter *httpapitest.Server
}

func newAssistant(t *testing.T) assistant {
	a := assistant{project: newSearch(t)}
	byWords := httpapitest.ByWords(httpapitest.ReadPassages(t, a.path("docs.jsonl")))
	a.search = httpapitest.NewServer(t, "/search", httpapitest.Searching(byWords))
	a.rewriter = httpapitest.NewServer(t, "/rewrite", httpapitest.Rewriting(func(messages []schemas.Message) string {
		if len(messages) == 1 {
			return messages[0].Content
		}
		return "Who built " + strings.TrimPrefix(messages[0].Content, "Tell me about ")
	}))
	a.write("experiment.yaml", fmt.Sprintf(`
precision: fp32
data: {chats: {test: chats.jsonl, qrels: judged.tsv}}
retrievers: {ours: {http: %q, price: {per_1000_requests: 5}}}
rewriters: {production: {http: %q}}
systems: {plain: {retriever: ours}, production: {retriever: ours, rewriter: production}}
`, a.search.URL, a.rewriter.URL))
	return a
}

func TestATeamsSearchAndRewriterGetAVerdictWithoutACorpus(t *testing.T) {
	a := newAssistant(t)
	results := a.run()
	production := system(results, "production")
	a.scores(system(results, "plain"), plainNDCG())
	a.scores(production, 100)
	// Each ship has a first question and a rewrite of its own, and all have the same follow-up.
	if *production.Verdict != schemas.Helps || len(a.search.Received()) != 2*ships+1 {
		t.Errorf("%d searches gave %+v", len(a.search.Received()), production)
	}
	for _, cost := range results.Costs {
		priced := cost.Cost != nil && *cost.Cost == 5*2*ships/1000.0
		if cost.Requests != 2*ships || cost.Milliseconds <= 0 || priced != (cost.Role == schemas.ConsumerInput) {
			t.Errorf("spent %+v", cost)
		}
	}

	// The experiment as a run records it names the same stages, and a header does not make another corpus.
	a.write("experiment.yaml", string(a.load().Resolved))
	if again := ran(a.run().Stages); len(again) > 0 || len(results.Costs) != 3 {
		t.Errorf("%v ran again, after costs of %+v", again, results.Costs)
	}
	other := a.load("retrievers.ours.headers={X-Team: help}", "retrievers.ours.key_env=OUR_KEY")
	if other.System("plain").Scores[0].Corpus != production.Corpus {
		t.Error("other access settings count as another corpus")
	}
}

func TestAReaderGetsTheTextsThatTheSearchGave(t *testing.T) {
	a := newAssistant(t)
	reader := openaitest.NewServer(t, func([]schemas.Message) string { return "A yard." })
	reading := []string{
		fmt.Sprintf("readers.bot={endpoint: %q, model: m}", reader.URL), "data.chats.sample.test=1",
		"systems={read: {retriever: ours, rewriter: production, reader: bot, passages: 1}}",
	}
	a.run(reading...)
	a.says([]string{fmt.Sprint(reader.Received())}, "It was built by yard", "It sails to port")

	_, err := pipelines.Load(t.Context(), "experiment.yaml", append(reading, `retrievers.ours.text=""`), nil)
	a.says([]string{fmt.Sprint(err)}, "has no corpus")

	a.search.Deploy(httpapitest.Replying(http.StatusOK, `{"results": [{"id": "ship0003-route"}]}`))
	reading = append(reading, "retrievers.ours.top_k=5")
	_, err = run.Run(t.Context(), a.load(reading...), a.options())
	a.says([]string{fmt.Sprint(err)}, "gave no text for it")
	a.run(append(reading, "data.chats.corpus=docs.jsonl")...)
	last := reader.Received()[len(reader.Received())-1]
	a.says([]string{fmt.Sprint(last)}, "port0003")
}

func TestMistakesInAnHTTPEntryAreRefused(t *testing.T) {
	a := newAssistant(t)
	for setting, want := range map[string]string{
		`retrievers.ours.request={q: {query}}`:                                         "put it in quotes",
		`retrievers.ours={http: "http://localhost", top_k: 5, params: {q: "{query}"}}`: "does not send it",
		`retrievers.ours.k1=1`:                                                         "not for a search behind HTTP",
		`rewriters.production.request={q: "{query}"}`:                                  "{question}",
	} {
		_, err := pipelines.Load(t.Context(), "experiment.yaml", []string{setting}, nil)
		a.says([]string{fmt.Sprint(err)}, want)
	}
}

func TestATeamsRewriterTeachesAndIsRoutedToAndExported(t *testing.T) {
	a := newAssistant(t)
	a.must(pipelinetest.WriteMixedChats(a.dir, 40))
	a.search.Deploy(httpapitest.Searching(httpapitest.ByWords(httpapitest.ReadPassages(t, "docs.jsonl"))))
	t.Setenv("OUR_KEY", "sk-ours")
	results := a.run(
		"data.chats={train: chats.jsonl, test: 0.25, validation: 0.25, qrels: judged.tsv}",
		"rewriters.production.key_env=OUR_KEY",
		"rewriters.sparing={from: production, method: route}",
		"rewriters.student={from: rewriter, method: supervised, teacher: production, train: {epochs: 1}}",
		"systems.sparing={retriever: ours, rewriter: sparing}",
		"systems.student={retriever: ours, rewriter: student}")
	// Production spoils each third turn, which the router has learned from the search.
	a.scores(system(results, "sparing"), 100)
	lessons := table[schemas.Turn](a.project, named(results, "teach/student"), "train/*")
	a.says([]string{lessons[1].Rewrite}, "Who built "+lessons[1].DialogueID)

	_, err := export.Export{From: "out", Name: "sparing", Out: "release"}.Run(t.Context())
	a.must(err)
	_, err = exported.Open(t.Context(), "release/sparing", exported.Options{})
	a.says([]string{fmt.Sprint(err)}, "may not choose")
	rewriter, err := exported.Open(t.Context(), "release/sparing", exported.Options{KeyEnv: "OUR_KEY"})
	a.must(err)
	defer rewriter.Close()
	got, err := rewriter.Rewrite(t.Context(), []schemas.Message{
		{Role: "user", Content: "Tell me about ship0077."}, {Role: "assistant", Content: "It is a ship."},
		{Role: "user", Content: "Who built it?"},
	})
	a.must(err)
	last := a.rewriter.Received()[len(a.rewriter.Received())-1]
	a.says([]string{got.Rewrite, last.Header.Get("Authorization")}, "Who built ship0077", "Bearer sk-ours")
}

func TestATeamsSearchRewardsTraining(t *testing.T) {
	p := newProject(t, 40, `
precision: fp32
data: {vague: {train: train.jsonl, test: test.jsonl, validation: 0.2, qrels: qrels.tsv}}
rewriters:
  taught:
    from: rewriter
    method: supervised
    teacher: pasted
    prompt: {max_tokens: 32}
    decoding: {max_tokens: 24}
    train: {epochs: 6, learning_rate: 0.005}
  pasted: {rule: questions, turns: 1}
  tuned: {from: taught, method: rloo, train: {steps: 2}}
systems: {tuned: {retriever: ours, rewriter: tuned}}
`)
	// This search gives every passage for any query, so that each rewrite that the model finishes earns a reward.
	passages := httpapitest.ReadPassages(t, p.path("corpus.jsonl"))
	everything := func(string) []schemas.Passage { return passages }
	search := httpapitest.NewServer(t, "/search", httpapitest.Searching(everything))
	results := p.run(fmt.Sprintf("retrievers.ours={http: %q}", search.URL))
	for _, step := range table[schemas.Step](p, named(results, "rloo/tuned"), schemas.StepsFile) {
		if !(*step.Dense > 0 && *step.Dense < 100) {
			t.Errorf("step %d has the reward %v", step.Step, *step.Dense)
		}
	}
	if last := results.Costs[len(results.Costs)-1]; last.Stage != "rloo/tuned" || last.Requests == 0 {
		t.Errorf("training spent %+v", last)
	}
}
