package pipelines_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"reask/internal/openai/openaitest"
	"reask/models"
	"reask/pipelines"
	"reask/schemas"
)

// sentBy gives the messages that the rewriter llm sends for a query, each as "role|content".
func sentBy(p project, server *openaitest.Server, graph *pipelines.Graph, q schemas.Query) (sent []string) {
	p.Helper()
	rewriter, err := graph.Deployable["llm"].OpenRewriter(models.LocalEnv())
	p.must(err)
	_, err = rewriter.Rewrite(p.Context(), []schemas.Query{q})
	p.must(err)
	for _, message := range server.Received()[len(server.Received())-1].Messages {
		sent = append(sent, message.Role+"|"+message.Content)
	}
	return sent
}

func TestATeamsOwnPromptIsSentAsProductionSendsIt(t *testing.T) {
	p := newSearch(t)
	server := openaitest.NewServer(t, func([]schemas.Message) string { return "Why is it so?" })
	long := "Steps:\n1. " + strings.Repeat("word ", 300) + "{question}"
	q := schemas.Query{Question: "Why\nthat?"}
	var messages []string
	var pasted string
	for i := range 12 {
		q.History = append(q.History, schemas.Exchange{Question: fmt.Sprint("q", i), Answer: long})
		messages = append(messages, fmt.Sprint("user|q", i), "assistant|"+long)
		pasted += fmt.Sprintf("\nHuman: q%d\nAssistant: %s", i, long)
	}
	const turn = `turn: "\nHuman: {question}\nAssistant: {answer}"`
	asked := "user|" + q.Question
	for _, c := range []struct {
		base, prompt string
		want         []string
	}{
		{`{}`, `{system: Condense., messages: true}`,
			slices.Concat([]string{"system|Condense."}, messages, []string{asked})},
		{`{}`, `{messages: true, after: Write a query.}`,
			slices.Concat(messages, []string{asked, "user|Write a query."})},
		{`{}`, `{template: "Chat:{history}\nNext: {question}", ` + turn + `}`,
			[]string{"user|Chat:" + pasted + "\nNext: " + q.Question}},
		{`{}`, `{system: "Chat:{history}", ` + turn + `}`, []string{"system|Chat:" + pasted, asked}},
		{`{history: 1, answer_words: 2}`, `{system: Condense., messages: true}`,
			[]string{"system|Condense.", "user|q11", "assistant|Steps: 1.", asked}},
	} {
		p.write("experiment.yaml", searching)
		graph := p.load(fmt.Sprintf("rewriters.base={endpoint: %q, model: m, prompt: %s}", server.URL, c.base),
			"rewriters.llm={from: base, prompt: "+c.prompt+"}")
		p.write("experiment.yaml", string(graph.Resolved)) // which must mean the same
		for _, graph := range []*pipelines.Graph{graph, p.load()} {
			if sent := sentBy(p, server, graph, q); !slices.Equal(sent, c.want) {
				t.Errorf("%s sent %.60q", c.prompt, sent)
			}
		}
	}

	// The stored replies to reask's own prompt still serve, since it is cut and flattened as it always was.
	sent := sentBy(p, server, p.load(fmt.Sprintf("rewriters.llm={endpoint: %q, model: m}", server.URL)), q)
	last := sent[len(sent)-1]
	if len(sent) != 26 || !strings.HasPrefix(last, "user|Q: q2\nA: Steps: 1. word") ||
		strings.Count(last, "word") != 10*198 {
		t.Errorf("reask's own prompt has %d messages, and ends with %.80q", len(sent), last)
	}

	for setting, want := range map[string]string{
		`rewriters.llm.prompt.template="{history}{question}"`:        "not pasted too",
		`rewriters.local={from: rewriter, prompt: {messages: true}}`: "only for an endpoint",
	} {
		_, err := pipelines.Load(t.Context(), "experiment.yaml", []string{setting}, nil)
		p.says([]string{fmt.Sprint(err)}, want)
	}
}
