package main

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"reask/internal/openai/openaitest"
	"reask/models/httpapi/httpapitest"
	"reask/pipelines/pipelinetest"
	"reask/schemas"
)

// ownSearch is a team that has a log of 20 chats and a search, and neither a corpus nor labels.
func ownSearch(t *testing.T) (p project, search *httpapitest.Server) {
	p = newProject(t, 1)
	p.must(pipelinetest.WriteChats(p.dir, 20))
	byWords := httpapitest.ByWords(httpapitest.ReadPassages(t, p.path("docs.jsonl")))
	return p, httpapitest.NewServer(t, "/search", httpapitest.Searching(byWords))
}

func resolving(messages []schemas.Message) string {
	return resolves(shipName.FindString(fmt.Sprint(messages)))
}

func systemOf(results schemas.Results, name string) (found schemas.SystemResult) {
	for _, s := range results.Systems {
		if s.Name == name {
			found = s
		}
	}
	return found
}

func TestALogASearchAndAJudgeAreAllThatAVerdictNeeds(t *testing.T) {
	p, search := ownSearch(t)
	judge := openaitest.NewServer(t, pipelinetest.GradeShips)
	llm := openaitest.NewServer(t, func(chat []schemas.Message) string { return resolving(chat[len(chat)-1:]) })
	said := p.decode(new(any), "init", "chats.jsonl", "--search", search.URL,
		"--judge", judge.URL, "--judge-model", "m", "--endpoint", llm.URL, "--model", "m")
	plan := p.start("plan", "experiment.yaml")
	p.finish(plan, 0)
	if !strings.Contains(said, "with reask's prompt") ||
		!strings.Contains(plan.stdout.String(), "requests to the judge") {
		t.Errorf("init said %s\nand plan %s", said, &plan.stdout)
	}
	if asked := len(judge.Received()) + len(search.Received()); asked > 0 {
		t.Errorf("init and plan sent %d requests", asked)
	}
	s := systemOf(p.run("experiment.yaml"), "rewritten")
	if s.Score != 100 || *s.Verdict != schemas.Helps || s.Metric != schemas.JudgedNDCGMetric {
		t.Errorf("got %+v", s)
	}
	// The page shows the passage that moved, though there is no corpus.
	if page := p.read("out/report.html"); !strings.Contains(page, "It was built by yard") {
		t.Error("the report quotes no passage")
	}
}

func TestPeopleGradeASheetOfWhichOnlyFinishedTurnsCount(t *testing.T) {
	p, search := ownSearch(t)
	production := httpapitest.NewServer(t, "/rewrite", httpapitest.Rewriting(resolving))
	p.decode(new(any), "init", "chats.jsonl", "--search", search.URL, "--rewriter", production.URL)
	p.fails(p.start("run", "experiment.yaml"), 2, "judge", "reask label")
	p.decode(new(any), "label", "--out", "sheet.csv")
	p.fails(p.start("label", "--out", "sheet.csv"), 2, "may hold grades")

	rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(p.read("sheet.csv"), "\ufeff"))).ReadAll()
	p.must(err)
	// They finish 15 dialogues, and the first row of the next.
	graded, begun := 0, map[string]bool{}
	for _, row := range rows[1:] {
		if len(begun) <= 15 {
			begun[shipName.FindString(row[0]+row[1])] = true
			row[3] = pipelinetest.GradeShip(row[0], row[1], row[2])
			graded++
		}
	}
	var saved strings.Builder
	excel := csv.NewWriter(&saved)
	excel.Comma, excel.UseCRLF = ';', true
	p.must(excel.WriteAll(rows))
	p.write("sheet.csv", saved.String())

	searched := len(search.Received())
	s := systemOf(p.run("experiment.yaml", "--set", "data.mine.qrels=sheet.csv"), "paste-questions")
	if s.Counted != 30 || s.Metric != schemas.LabelledNDCGMetric || *s.Verdict != schemas.Helps || s.Score != 100 {
		t.Errorf("got %+v", s)
	}
	var second struct{ Rows, Ungraded int }
	p.decode(&second, "label", "--out", "second.xlsx", "--set", "data.mine.qrels=sheet.csv")
	if second.Rows != len(rows)-1 || second.Ungraded != second.Rows-graded || len(search.Received()) != searched {
		t.Errorf("after %d of %d rows, the second sheet has %+v", graded, len(rows)-1, second)
	}

	judge := openaitest.NewServer(t, pipelinetest.GradeShips)
	beside := p.run("experiment.yaml", "--set", "data.mine.qrels=second.xlsx", "--set", "data.mine.judge=j",
		"--set", "judges.j.endpoint="+judge.URL, "--set", "judges.j.model=m")
	if a := beside.Gradings[0].Agreement; a == nil || a.Percent != 100 || a.Both != 30 || *a.Kappa != 1 {
		t.Errorf("the judge agrees by %+v", a)
	}
}

func TestRequireFailsANightWhoseLatencyOrCostIsTenTimesAsHigh(t *testing.T) {
	p, search := ownSearch(t)
	reply := func(wait time.Duration, tokens int, text func([]schemas.Message) string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			var request struct{ Messages []schemas.Message }
			_ = json.NewDecoder(r.Body).Decode(&request)
			time.Sleep(wait)
			fmt.Fprintf(w, `{"choices": [{"message": {"content": %q}, "finish_reason": "stop"}],
				"usage": {"prompt_tokens": %d, "completion_tokens": 0}}`,
				text(request.Messages[len(request.Messages)-1:]), tokens)
		}
	}
	llm := httpapitest.NewServer(t, "/v1", reply(0, 1000, resolving))
	p.write("nightly.yaml", fmt.Sprintf(`
data: {chats: {test: chats.jsonl, qrels: judged.tsv}}
retrievers: {ours: {http: %q}}
rewriters: {llm: {endpoint: %q, model: m, price: {input: 2, output: 2}, requests: {parallel: 32}}}
systems: {plain: {retriever: ours}, production: {retriever: ours, rewriter: llm}}
require: {production: {gain: 2, fallback_rate: 10, p95_ms: 60000, cost_per_1000: 1.5}}
`, search.URL, llm.URL))
	unmet := func(status int, args ...string) (measures string) {
		t.Helper()
		for _, check := range p.night(status, args...).Unmet() {
			measures += check.Measure + " "
		}
		return measures
	}

	// Half of the questions are follow-ups, each of which takes 1,000 tokens at 2 for a million.
	first := p.night(0)
	if cost := *first.Systems[1].CostPer1000; len(first.Required) != 4 || cost < 0.999 || cost > 1.001 {
		t.Errorf("1,000 questions cost %v, and the checks are %+v", cost, first.Required)
	}
	llm.Deploy(reply(0, 10_000, resolving))
	if got := unmet(3, "--pin", "live", "--summary", "summary.md"); got != "cost_per_1000 " {
		t.Errorf("ten times the tokens fail %q", got)
	}
	if summary := p.read("summary.md"); !strings.Contains(summary, "is 10, and must be at most 1.5") {
		t.Errorf("the summary is %s", summary)
	}
	p.fails(p.start("run", "nightly.yaml", "--gate", "live"), 2, "no pin")
	llm.Deploy(reply(200*time.Millisecond, 1000, resolving))
	if got := unmet(3, "--set", "require.production.p95_ms=150"); got != "p95_ms " {
		t.Errorf("a slow endpoint fails %q", got)
	}
	llm.Deploy(reply(0, 1000, func([]schemas.Message) string { return "" }))
	if got := unmet(3); !strings.HasPrefix(got, "gain fallback_rate ") {
		t.Errorf("an endpoint that says nothing fails %q", got)
	}

	p.fails(p.start("run", "nightly.yaml", "--set", "require.plain.gain=1"), 2, "no baseline")
	p.fails(p.start("run", "nightly.yaml", "--set", "require.prod.gain=1"), 2, "neither a system")
	p.fails(p.start("run", "nightly.yaml", "--set", "rewriters.llm.price={input: 0, output: 0}"), 2, "no price")
}
