package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"reask/internal/datasets"
	"reask/internal/openai/openaitest"
	"reask/internal/store"
	"reask/models/httpapi/httpapitest"
	"reask/models/modeltest/tiny"
	"reask/pipelines/export"
	"reask/pipelines/pipelinetest"
	"reask/schemas"
)

// shipping tests every sort of rewriter that needs no training. The settings are not the defaults,
// so that a folder which lost them would give other rewrites.
const shipping = `
precision: fp32
data: {chats: {test: chats.jsonl, corpus: docs.jsonl, qrels: judged.tsv}}
retrievers: {words: {from: bm25}}
rewriters:
  rule: {rule: history, turns: 1}
  keywords: {from: keywords, form: appended}
  hub:
    from: ours/writer
    prompt: {template: "{history} then {question}"}
    decoding: {beams: 1, min_tokens: 2, max_tokens: 40}
  folder: {from: writer, prompt: {template: "{question} after {history}"}, decoding: {beams: 2, max_tokens: 40}}
  llm: {endpoint: %q, model: m, key_env: OUR_KEY, prompt: {system: Name the ship.}, price: {input: 1, output: 1}}
  team: {http: %q}
  unused: {from: distilbert/distilgpt2}
systems:
  plain: {retriever: words}
  rule: {retriever: words, rewriter: rule}
  keywords: {retriever: words, rewriter: keywords}
  hub: {retriever: words, rewriter: hub}
  folder: {retriever: words, rewriter: folder}
  llm: {retriever: words, rewriter: llm}
  team: {retriever: words, rewriter: team}
`

// rewritesOf returns the rewrite of each turn in a system, by its id.
func (p project) rewritesOf(results schemas.Results, system string) map[string]string {
	p.Helper()
	rows, err := store.ReadTable[schemas.Score](systemOf(results, system).Scores)
	p.must(err)
	rewrites := map[string]string{}
	for _, row := range rows {
		rewrites[row.ID] = row.Rewrite
	}
	return rewrites
}

// servesAsTested starts the command that export printed, and requires these rewrites of it and of reask rewrite.
func (p project) servesAsTested(command string, tested map[string]string) {
	p.Helper()
	flags := strings.Fields(strings.TrimPrefix(command, "reask serve "))
	p.finish(p.start(append([]string{"rewrite", "--data", "chats.jsonl", "--out", "all.jsonl"}, flags...)...), 0)
	written := map[string]string{}
	for line := range strings.Lines(p.read("all.jsonl")) {
		var row schemas.Prediction
		p.must(json.Unmarshal([]byte(line), &row))
		written[row.ID] = row.Rewrite
	}
	dialogues, err := datasets.Read(p.path("chats.jsonl"), "")
	p.must(err)
	url, stop := p.serve(append([]string{"serve"}, flags...)...)
	for _, q := range schemas.Questions(dialogues...) {
		served, err := ask(url, q)
		if want := tested[q.ID]; err != nil || served.Rewrite != want || written[q.ID] != want {
			p.Errorf("%s: %s is served as %q (%v) and written as %q, want %q",
				command, q.ID, served.Rewrite, err, written[q.ID], want)
			break
		}
	}
	http.DefaultClient.CloseIdleConnections()
	stop()
}

func (p project) has(text string, parts ...string) {
	p.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			p.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func TestEverySortOfRewriterShipsAsItWasTested(t *testing.T) {
	p := newProject(t, 1)
	p.onHub()
	writer := tiny.Spec{Type: "gpt2", Gain: 10, Noise: 0.3, Stop: 2.5} // which ends its texts
	p.must(pipelinetest.PutOnHub(p.path("hub"), "ours/writer", writer), tiny.Write(p.path("writer"), writer))
	p.must(pipelinetest.WriteChats(p.dir, 26))
	llm := openaitest.NewServer(t, func(messages []schemas.Message) string {
		if messages[0].Content != "Name the ship." {
			return misleads("")
		}
		return resolving(messages)
	})
	llm.RequireKey("sk-ours")
	t.Setenv("OUR_KEY", "sk-ours")
	team := httpapitest.NewServer(t, "/rewrite", httpapitest.Rewriting(resolving))
	p.write("ship.yaml", fmt.Sprintf(shipping, llm.URL, team.URL))
	results := p.run("ship.yaml", "--out", "our runs")

	// The recommended command runs as it is printed, and ends with the command that serves its folder.
	advice := results.Recommendations[0]
	if advice.Action != schemas.UseAction {
		t.Fatalf("got %+v", advice)
	}
	p.has(p.shell(0, advice.Command), "to serve it:\n  reask serve --rewriter release/"+advice.System)
	p.fails(p.start("export", advice.System, "--from", "our runs", "--out", "release"), 2, "exists already")
	p.fails(p.start("export", "unused", "--from", "our runs", "--out", "release"), 2, "give it a system")

	// The hub's cache is elsewhere on the machine that exports.
	p.must(os.Rename(p.path("hub"), p.path("other-hub")))
	t.Setenv("HF_HUB_CACHE", p.path("other-hub"))
	flags := map[string]string{
		"rule": "", "keywords": "", "team": "",
		"hub": " --precision fp32", "folder": " --precision fp32", "llm": " --key-env OUR_KEY",
	}
	again := []string{"ship.yaml"}
	for name, flag := range flags {
		var out export.Exported
		p.decode(&out, "export", name, "--from", "our runs", "--out", "all")
		if want := "reask serve --rewriter all/" + name + flag; out.Command != want {
			t.Errorf("got %q, want %q", out.Command, want)
		}
		tested := p.rewritesOf(results, name)
		if systemOf(results, name).Changed == 0 {
			t.Errorf("%s changed nothing, so this test says nothing of it: %v", name, systemOf(results, name).Fallbacks)
		}
		p.servesAsTested(out.Command, tested)
		card := p.read("all/" + name + "/README.md")
		for _, s := range results.Systems {
			p.has(card, fmt.Sprintf("| %s | %.1f |", s.Name, s.Score))
		}
		p.has(card, "| helps |", "95% interval", "seconds /1,000", "cost /1,000", "(qrels)")
		p.has(card, "This rewriter is in: "+name)
		if regexp.MustCompile(`127\.0\.0\.1|ship0|trained it`).MatchString(card) {
			t.Errorf("the card has an address, the data's text or a false origin:\n%s", card)
		}
		again = append(again, "--set", fmt.Sprintf("rewriters.live-%s={from: all/%[1]s}", name),
			"--set", fmt.Sprintf("systems.live-%s={retriever: words, rewriter: live-%[1]s}", name))
	}

	// A folder names its key's variable, and yet only the user chooses what is sent.
	if spec := p.read("all/llm/rewriter.json"); strings.Contains(spec, "sk-ours") {
		t.Errorf("the key is in %s", spec)
	}
	p.fails(p.start("serve", "--rewriter", "all/llm", "--listen", "127.0.0.1:0"), 2, "may not choose", "--key-env")
	p.fails(p.start(append([]string{"plan"}, again...)...), 2, "may not choose", "live-llm.key_env")
	live := p.run(append(again, "--out", "our runs", "--set", "rewriters.live-llm.key_env=OUR_KEY")...)
	for name := range flags {
		got, want := fmt.Sprint(p.rewritesOf(live, "live-"+name)), fmt.Sprint(p.rewritesOf(results, name))
		if got != want {
			t.Errorf("an experiment gets from all/%s\n%s, want\n%s", name, got, want)
		}
	}
}

func TestTheServicesOfAStoredRunShipWithTheirKeys(t *testing.T) {
	p := storedSearch(t)
	var out export.Exported
	p.decode(&out, "export", "llm", "--out", "release")
	p.has(out.Command, "--rewriter release/llm --key-env OUR_KEY")
	card := p.read("release/llm/README.md")
	p.has(card, "| sparing |", "stored no time or cost")
	if strings.Contains(card, "seconds /1,000") {
		t.Errorf("the card has times that nobody measured:\n%s", card)
	}
}
