//go:build acceptance

package pipelines_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"reask/internal/hub"
	"reask/internal/openai/llamacpp"
	"reask/internal/report"
)

// llamaServer runs a small chat model until the test ends.
func (p project) llamaServer() (url string) {
	model, err := hub.Resolve(p.Context(), "HuggingFaceTB/SmolLM2-135M-Instruct")
	p.must(err)
	dir, err := hub.Fetch(p.Context(), model, nil)
	p.must(err)
	gguf := filepath.Join(p.dir, "model.gguf")
	p.must(llamacpp.Convert(dir, gguf, "q8_0"))
	url, stop, err := llamacpp.Start(gguf, "--parallel", "1")
	p.must(err)
	p.Cleanup(stop)
	return url
}

// So small a model is no judge. The test shows that a real server takes the requests, and that its replies are read.
func TestAcceptanceLlamaServerGradesEveryPassage(t *testing.T) {
	url := project{t, t.TempDir()}.llamaServer() // before the project puts the hub out of reach
	p := newSearch(t)
	judge := fmt.Sprintf("judges.referee={endpoint: %q, model: smol, body: {grammar: 'root ::= [0-3]'}}", url)
	results := p.run(judge, "data.chats.judge=referee", "data.chats.sample.test=5")
	t.Log(report.Of(results))
	grading, cost := results.Gradings[0], results.Costs[len(results.Costs)-1]
	if grading.Failed > 0 || grading.Passages < 30 || cost.Requests != grading.Passages || cost.PromptTokens == 0 {
		t.Errorf("got %+v for %+v", grading, cost.Usage)
	}
	if s := system(results, "questions"); s.Verdict == nil || s.Counted != 10 {
		t.Errorf("got %+v", s)
	}
}

func TestAcceptanceAVerdictThroughLlamaServer(t *testing.T) {
	p := project{t, t.TempDir()}
	url := p.llamaServer()

	table := "dialogue_id,passage,question,answer\n"
	for i, name := range []string{"Ada", "Boris", "Chen", "Dara", "Emil", "Farah", "Gus", "Hana", "Ivo", "Jun"} {
		table += fmt.Sprintf("%d,%s is a baker and lives in Oslo.,Who is %[2]s?,a baker\n", i, name)
		table += fmt.Sprintf("%d,,Where do they live?,Oslo\n", i)
	}
	p.write("dialogues.csv", table)
	p.write("experiment.yaml", fmt.Sprintf(`
data: {mine: {test: dialogues.csv}}
readers: {bot: {endpoint: %q, model: smol}}
rewriters: {llm: {endpoint: %[1]q, model: smol}}
systems:
  plain: {reader: bot}
  rewritten: {reader: bot, rewriter: llm}
`, url))
	results := p.run()
	t.Log(report.Of(results))
	if s := system(results, "rewritten"); s.Verdict == nil || s.Unusable() || s.Score == 0 || s.Changed == 0 {
		t.Errorf("got %+v", s)
	}
	for _, cost := range results.Costs {
		if cost.Usage == nil || cost.PromptTokens == 0 || cost.CompletionTokens == 0 || cost.Milliseconds == 0 {
			t.Errorf("got %+v", cost)
		}
	}
}
