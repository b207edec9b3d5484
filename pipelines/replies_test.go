package pipelines_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"reask/internal/openai/openaitest"
	"reask/internal/secret/secrettest"
	"reask/schemas"
)

func TestWhatIsNoRewriteIsCountedAndNeverSearchedFor(t *testing.T) {
	for name, c := range map[string]struct {
		reply     string // around the right rewrite, or else around the ship's name
		fallbacks int
		warning   string
	}{
		"a thought without an opening tag": {reply: "It must be SHIP.\n</think>\n\nWho built it?"},
		"an apology":                       {reply: "I'm sorry, but I can't help with SHIP.", fallbacks: ships},
		"a notice in another language":     {reply: "Palvelu on ruuhkautunut.", fallbacks: ships},
		"JSON without a known field": {
			reply: `{"topic": "SHIP", "wish": "builder"}`, fallbacks: ships, warning: "name it in reply_field",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p, _ := withLLM(t, func(messages []schemas.Message) string {
				return strings.ReplaceAll(c.reply, "SHIP", shipName.FindString(last(messages)))
			})
			results := p.run()
			llm := system(results, "llm")
			p.scores(llm, plainNDCG())
			p.equal("changed", llm.Changed, 0)
			p.equal("fallbacks", llm.ByCause[schemas.FallbackNoRewrite], c.fallbacks)
			if c.warning != "" {
				p.says(results.Warnings, c.warning)
			} else {
				p.equal("unsettled", results.Costs[0].Unsettled, c.fallbacks)
				p.equal("planned for a new stage", p.requests("rewriters.llm.reply_field=x"), c.fallbacks)
			}
		})
	}
}

func TestAWrappedRewriteIsSearchedForWithoutItsWrapper(t *testing.T) {
	p, server := withLLM(t, func(messages []schemas.Message) string {
		return fmt.Sprintf("Sure!\n```json\n{\"query\": %q, \"other\": \"Who built it?\"}\n```", resolving(messages))
	})
	results := p.run()
	p.scores(system(results, "llm"), 100)
	p.says(results.Warnings, "20 of the rewriter's replies were taken out of JSON")
	p.scores(system(p.run("rewriters.llm.reply_field=other"), "llm"), plainNDCG())
	p.equal("sent", len(server.Received()), ships)
}

func TestWhatAServerLeavesOutIsShown(t *testing.T) {
	p, server := withLLM(t, resolving)
	server.Imitate(openaitest.Ways{Unmetered: true})
	cost := p.run().Costs[0]
	p.equal("unmetered", cost.Unmetered, ships)
	p.equal("has no age", cost.Oldest.IsZero(), false)

	server.Imitate(openaitest.Ways{Keeps: 2048})
	results := p.run("rewriters.llm.prompt.system=" + strings.Repeat("Rewrite it. ", 1500))
	p.says(results.Warnings, "20 prompts were counted as far fewer tokens")
}

func TestAnUnclearVerdictIsAskedAgainAndNeverStored(t *testing.T) {
	p := newProject(t, 20, "")
	var stubborn atomic.Bool
	judge := openaitest.NewServer(t, func(messages []schemas.Message) string {
		unsure := stubborn.Load() && strings.Contains(last(messages), "Question: what is it ?")
		if strings.HasSuffix(last(messages), "yes or no.") && !unsure {
			return `**Verdict:** No. The right answer is "yes".`
		}
		return "It is hard to say."
	})
	reader := openaitest.NewServer(t, func([]schemas.Message) string { return "Sorry, I don't know." })
	p.write("experiment.yaml", fmt.Sprintf(`
data: {explicit: {test: explicit.jsonl}}
judges: {referee: {endpoint: %q, model: j}}
readers: {bot: {endpoint: %q, model: r, judge: referee}}
systems: {plain: {reader: bot}}
`, judge.URL, reader.URL))
	unsettled := func(results *schemas.Results) (count int) {
		for _, cost := range results.Costs {
			count += cost.Unsettled
		}
		return count
	}
	results := p.run()
	p.scores(system(results, "plain"), 0)
	p.equal("unsettled", unsettled(results), 0)
	twice := len(judge.Received())
	reminded := 0
	for _, request := range judge.Received() {
		if strings.HasSuffix(last(request.Messages), "yes or no.") {
			reminded++
		}
	}
	p.equal("sent", twice, 2*reminded)

	stubborn.Store(true)
	results = p.run("judges.referee.model=stubborn")
	p.equal("unsettled", unsettled(results), 20)
	p.says(results.Warnings, "20 of the judge's replies were neither yes nor no")
}

func TestTwoEndpointsWithOneVariableEachGetTheirOwnSecrets(t *testing.T) {
	const first, second = "projects/p/secrets/first/versions/1", "projects/p/secrets/second/versions/1"
	secrettest.Serve(t, map[string]string{first: "first-key-0123", second: "second-key-0123"})
	t.Setenv("OUR_KEY", "")
	t.Setenv("GATEWAY", "gateway-key-0123")
	p, bearer := withLLM(t, resolving)
	bearer.RequireKey("first-key-0123")
	azure := openaitest.NewServer(t, resolving)
	azure.Imitate(openaitest.Ways{KeyHeader: "api-key"})
	azure.RequireKey("second-key-0123")
	results := p.run("rewriters.llm.key_env=OUR_KEY", "rewriters.llm.key_secret="+first,
		fmt.Sprintf("rewriters.azure={endpoint: %q, model: m, key_env: OUR_KEY, key_secret: %s, key_header: api-key, "+
			"headers: {X-Team: search}, secret_headers: {X-Gateway: {env: GATEWAY}}}", azure.URL, second),
		"systems.azure={retriever: words, rewriter: azure}")
	p.scores(system(results, "llm"), 100)
	p.scores(system(results, "azure"), 100)
	for server, want := range map[*openaitest.Server]string{
		bearer: "[Bearer first-key-0123] [] []", azure: "[] [search] [gateway-key-0123]",
	} {
		sent := server.Received()[0].Header
		p.equal("headers", fmt.Sprint(sent["Authorization"], sent["X-Team"], sent["X-Gateway"]), want)
	}
}
