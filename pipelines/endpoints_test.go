package pipelines_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"reask/internal/openai/openaitest"
	"reask/internal/report"
	"reask/internal/secret/secrettest"
	"reask/pipelines"
	"reask/pipelines/run"
	"reask/schemas"
)

var shipName = regexp.MustCompile(`ship\d+`)

func last(messages []schemas.Message) string { return messages[len(messages)-1].Content }

// resolving is a model that puts the ship's name into a follow-up.
func resolving(messages []schemas.Message) string {
	return "Who built " + shipName.FindString(last(messages)) + "?"
}

// withLLM is the search, with a system whose rewriter is an endpoint.
func withLLM(t *testing.T, answer func([]schemas.Message) string) (project, *openaitest.Server) {
	p, server := newSearch(t), openaitest.NewServer(t, answer)
	llm := fmt.Sprintf("rewriters:\n  llm: {endpoint: %q, model: m, price: {input: 2, output: 10}}\n", server.URL)
	text := strings.Replace(searching, "rewriters:\n", llm, 1) + "  llm: {retriever: words, rewriter: llm}\n"
	p.write("experiment.yaml", text)
	return p, server
}

func (p project) requests(overrides ...string) (count int) {
	stages, err := run.Plan(p.load(overrides...), p.path("out"))
	p.must(err)
	for _, stage := range stages {
		count += stage.Requests
	}
	return count
}

func (p project) equal(what string, got, want any) {
	p.Helper()
	if got != want {
		p.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestAnEndpointRewritesAndOnlyWhatIsNewIsPaidFor(t *testing.T) {
	p, server := withLLM(t, resolving)
	p.equal("planned", p.requests(), ships) // no first turn is sent
	results := p.run()
	p.scores(system(results, "llm"), 100)
	p.equal("sent", len(server.Received()), ships)
	p.equal("asked to rewrite", system(results, "llm").Asked, ships)

	cost := results.Costs[0]
	p.equal("completion tokens", cost.CompletionTokens, 3*ships)
	p.equal("cost", *cost.Cost, float64(2*cost.PromptTokens+10*3*ships)/1e6)
	if cost.System != "llm" || cost.Milliseconds <= 0 || cost.PromptTokens < 100*ships {
		t.Errorf("got %+v and %+v", cost, cost.Usage)
	}
	p.says([]string{report.Of(results).String()}, "ms a request", "m (endpoint)")

	// Limits enter no key, and a new dialogue gives every stage a new one.
	p.equal("planned again", p.requests("rewriters.llm.requests={parallel: 1}"), 0)
	chats := p.read("chats.jsonl")
	p.write("chats.jsonl", strings.ReplaceAll(chats[:strings.Index(chats, "\n")+1], "0000", "9999")+chats)
	p.equal("planned for a new dialogue", p.requests(), 1)
	p.equal("cached", p.run().Costs[0].Cached, ships)
	p.equal("sent in all", len(server.Received()), ships+1)
}

func TestFaultsAreRetriedAndRefusalsAreCounted(t *testing.T) {
	p, server := withLLM(t, resolving)
	server.Script(openaitest.RateLimited, openaitest.ServerError, openaitest.Stall, openaitest.Cut,
		openaitest.Malformed, openaitest.Refusal, openaitest.Length, openaitest.Length, openaitest.TooLong)
	results := p.run("rewriters.llm.requests={timeout: 2}", "rewriters.llm.body={max_tokens: 99}")
	fallbacks := system(results, "llm").ByCause
	p.equal("fallbacks", fmt.Sprint(fallbacks), "map[beyond_context:1 cut_off:2 refused:1]")

	server.Close()
	_, err := run.Run(t.Context(), p.load("rewriters.llm.prompt.system=Another."), p.options())
	p.says([]string{fmt.Sprint(err)}, "rewrite/llm", server.URL)
}

func TestATeamsPromptIsSentAsItIsAndADialogueStaysText(t *testing.T) {
	p, server := withLLM(t, resolving)
	p.write("chats.jsonl", strings.Replace(p.read("chats.jsonl"), "It sails to port0000.", "{question} {{ 1 }}", 1))
	p.run("rewriters.own={from: llm, prompt: {system: '', examples: [], template: '{history}=> {question}'}}",
		"rewriters.own.body={temperature: 0.5, max_completion_tokens: 9, Seed: 1}", "systems.llm.rewriter=own")
	i := slices.IndexFunc(server.Received(), func(r openaitest.Request) bool {
		return strings.Contains(last(r.Messages), "ship0000")
	})
	request := server.Received()[i]
	p.equal("messages", fmt.Sprint(request.Messages),
		"[{user Q: Tell me about ship0000.\nA: {question} {{ 1 }}\n=> Who built it?}]")
	body := request.Body
	p.equal("body", fmt.Sprint(body["temperature"], body["max_tokens"], body["Seed"]), "0.5 <nil> 1")

	// The file that the run stored means the same.
	stored, _ := filepath.Glob(p.path("out/runs/*/experiment.yaml"))
	graph, err := pipelines.Load(t.Context(), stored[0], nil, nil)
	p.must(err)
	stages, err := run.Plan(graph, p.path("out"))
	p.must(err)
	p.equal("stages to run", len(ran(stages)), 0)
}

func TestAKeyGoesToItsEndpointAndNowhereElse(t *testing.T) {
	const key = "sk-very-secret-0123456789"
	p, server := withLLM(t, resolving)
	server.RequireKey(key)
	named := "rewriters.llm.key_env=OUR_KEY"
	t.Setenv("OUR_KEY", "")
	_, err := run.Run(t.Context(), p.load(named), p.options())
	p.says([]string{fmt.Sprint(err)}, "OUR_KEY")

	// As on Dataflow, the key comes from Secret Manager.
	secrettest.Serve(t, map[string]string{"projects/p/secrets/s/versions/latest": key + "\n"})
	p.scores(system(p.run(named, "rewriters.llm.key_secret=projects/p/secrets/s/versions/latest"), "llm"), 100)
	p.must(filepath.WalkDir(p.path("out"), func(path string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); strings.Contains(string(content), key) {
			t.Errorf("%s has the key", path)
		}
		return err
	}))
}

func TestAPinAndAGateNeedARoundOfTheirOwn(t *testing.T) {
	p, server := withLLM(t, resolving)
	options := p.options()
	options.Pin = "live"
	_, err := run.Run(t.Context(), p.load(), options)
	p.says([]string{fmt.Sprint(err)}, "run.Round")
	p.equal("sent", len(server.Received()), 0)
}

func TestAStudentIsSetBesideItsTeacher(t *testing.T) {
	p := newProject(t, 160, `
precision: fp32
data:
  vague: {train: train.jsonl, test: test.jsonl, validation: 0.2, corpus: corpus.jsonl, qrels: qrels.tsv}
retrievers:
  words: {from: bm25}
rewriters:
  student:
    from: rewriter
    method: supervised
    teacher: llm
    prompt: {max_tokens: 32}
    decoding: {beams: 1, max_tokens: 8}
    train: {epochs: 12, patience: 12, learning_rate: 0.005, dropout: 0}
  tuned: {from: student, method: rloo, train: {steps: 1}}
systems:
  plain: {retriever: words}
  llm: {retriever: words, rewriter: llm}
  student: {retriever: words, rewriter: student}
  tuned: {retriever: words, rewriter: tuned}
`)
	title := regexp.MustCompile(`Title: (\w+)`)
	server := openaitest.NewServer(t, func(messages []schemas.Message) string {
		return "what is the " + title.FindStringSubmatch(last(messages))[1] + " ?"
	})
	results := p.run(fmt.Sprintf("rewriters.llm={endpoint: %q, model: m}", server.URL))
	for _, name := range []string{"student", "tuned"} {
		s := system(results, name)
		if s.Score != 100 || s.AgainstTeacher == nil || s.AgainstTeacher.System != "llm" {
			t.Errorf("%s scores %v, and against its teacher %+v", name, s.Score, s.AgainstTeacher)
		}
	}
	p.says([]string{report.Of(results).String()}, "against its teacher", "ms a question", "rewrite/llm/vague/train")
}

// The reader replies in a sentence, which F1 marks down and the judge accepts.
func TestAnEndpointReadsJudgesAndRewards(t *testing.T) {
	p := newProject(t, 20, "")
	passage := regexp.MustCompile(`Passage: (.*)`)
	reader := openaitest.NewServer(t, func(messages []schemas.Message) string {
		if strings.HasSuffix(last(messages), "what is it ?") {
			return "Unknown."
		}
		return "It is one of " + passage.FindStringSubmatch(last(messages))[1]
	})
	answers := regexp.MustCompile(`Right answer: (.*)\nAssistant's answer: (.*)`)
	judge := openaitest.NewServer(t, func(messages []schemas.Message) string {
		found := answers.FindStringSubmatch(last(messages))
		return map[bool]string{true: "Yes.", false: "They differ, so no"}[strings.Contains(found[2], found[1])]
	})
	var stored string
	for i := range 10 {
		stored += fmt.Sprintf(`{"id": "explicit%d#1", "answer": "unknown"}`+"\n", i)
	}
	p.write("stored.jsonl", stored)
	p.write("experiment.yaml", fmt.Sprintf(`
precision: fp32
data:
  explicit: {test: explicit.jsonl}
  vague: {train: train.jsonl, validation: 0.2}
judges:
  referee: {endpoint: %q, model: j}
readers:
  bot: {endpoint: %q, model: r}
  judged: {from: bot, judge: referee}
rewriters:
  rl:
    {from: t5, method: grpo, reward: judged, data: vague,
     decoding: {beams: 1, max_tokens: 8, keep: 0}, train: {steps: 1}}
systems:
  by-f1: {reader: bot, data: explicit}
  judged: {reader: judged, data: explicit}
  stored: {predictions: stored.jsonl, judge: referee, data: explicit}
  stored-by-f1: {predictions: stored.jsonl, data: explicit}
`, judge.URL, reader.URL))

	planned := p.requests()
	results := p.run()
	p.scores(system(results, "by-f1"), 20+80*2.0/9) // one word of eight is the answer
	p.scores(system(results, "judged"), 100)
	p.scores(system(results, "stored"), 10)
	p.scores(system(results, "stored-by-f1"), 10) // a missing answer is wrong even where there is none
	p.equal("the baseline of stored answers", system(results, "stored").Baseline, "judged")
	p.says(results.Notes, "90 of 100 test questions of explicit have no answer there")
	if sent := len(reader.Received()) + len(judge.Received()); sent > planned || sent < 100 {
		t.Errorf("%d requests were sent, and %d planned", sent, planned)
	}
	inTraining := func(c schemas.Spending) bool { return c.Stage == "grpo/rl" && c.Role == "judge" }
	if !slices.ContainsFunc(results.Costs, inTraining) {
		t.Errorf("training did not ask the judge: %+v", results.Costs)
	}

	reader.FaultBy(func(r openaitest.Request) openaitest.Fault {
		if strings.HasSuffix(last(r.Messages), "what is it ?") {
			return openaitest.Refusal
		}
		return openaitest.None
	})
	results = p.run("readers.bot.model=shy", "rewriters=null")
	p.scores(system(results, "by-f1"), 100*2.0/9) // the turns that were refused have no score
	p.scores(system(results, "judged"), 100)
	p.says(results.Warnings, "20 of the reader's replies were refused")

	judge.FaultBy(func(openaitest.Request) openaitest.Fault { return openaitest.Refusal })
	_, err := run.Run(t.Context(), p.load("judges.referee.model=other", "rewriters=null"), p.options())
	p.says([]string{fmt.Sprint(err)}, "none of its 100 turns got a usable reply")
}

func TestMistakesAboutEndpointsAreRefused(t *testing.T) {
	p, server := withLLM(t, resolving)
	twin := fmt.Sprintf("{endpoint: %q, model: m}", server.URL)
	for override, want := range map[string]string{
		"rewriters.llm.model=null":                                 "model",
		"rewriters.llm.method=rloo":                                "it is not for an endpoint",
		"rewriters.llm.prompt.max_tokens=99":                       "only for a model that reask runs itself",
		"rewriters.llm.prompt.template='{passage}'":                "has no {question}",
		"rewriters.llm.body={stream: true}":                        `field "stream"`,
		"rewriters.llm.key_secret=abc":                             "projects/PROJECT/secrets",
		"rewriters.x={from: llm, method: rloo}":                    "name it as the teacher",
		"rewriters.x={from: t5, model: m}":                         "not trained, but for an endpoint",
		"rewriters.questions=" + twin:                              "is named twice",
		"readers.x={from: reader, prompt: {turn: x}}":              "reask runs, but for an endpoint",
		"systems.stored={predictions: chats.jsonl, judge: absent}": `"absent" is not among the judges`,
		"systems.plain.predictions=chats.jsonl":                    "a file of predictions has none",
	} {
		overrides := []string{override}
		if key, _, _ := strings.Cut(override, "="); key == "rewriters.questions" {
			overrides = []string{key + "=null", override}
		}
		_, err := pipelines.Load(t.Context(), p.path("experiment.yaml"), overrides, nil)
		p.says([]string{fmt.Sprint(err)}, want)
	}
}
