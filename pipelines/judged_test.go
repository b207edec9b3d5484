package pipelines_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"reask/internal/openai/openaitest"
	"reask/internal/ranking"
	"reask/internal/report"
	"reask/internal/runs"
	"reask/models/httpapi/httpapitest"
	"reask/pipelines"
	"reask/pipelines/pipelinetest"
	"reask/pipelines/run"
	"reask/schemas"
)

// judged is the ships without any labels, and with a judge whose model can be exchanged.
type judged struct {
	project
	judge *openaitest.Server
	model *atomic.Value
}

type judging = func([]schemas.Message) string

func newJudged(t *testing.T) judged {
	j := judged{project: newSearch(t), model: new(atomic.Value)}
	j.model.Store(pipelinetest.GradeShips)
	j.judge = openaitest.NewServer(t, func(chat []schemas.Message) string { return j.model.Load().(judging)(chat) })
	j.write("experiment.yaml", strings.Replace(searching, "qrels: judged.tsv", "judge: referee", 1)+
		fmt.Sprintf("judges: {referee: {endpoint: %q, model: m, price: {input: 1, output: 2}}}\n", j.judge.URL))
	return j
}

// asks runs the experiment in a round, and returns how many requests the judge got.
func (j judged) asks(round schemas.Round, o run.Options, overrides ...string) (*schemas.Results, int) {
	j.Helper()
	before := len(j.judge.Received())
	graph, err := pipelines.LoadInRound(j.Context(), j.path("experiment.yaml"), overrides, nil, round)
	j.must(err)
	results, err := run.Run(j.Context(), graph, o)
	j.must(err)
	return results, len(j.judge.Received()) - before
}

func (j judged) next(overrides ...string) (*schemas.Results, int) {
	j.Helper()
	return j.asks(run.LatestRound(j.options().Out), j.options(), overrides...)
}

func (j judged) gated(gate, pin string, overrides ...string) (*schemas.Results, int) {
	j.Helper()
	o := j.options()
	o.Gate, o.Pin = gate, pin
	return j.asks(run.Round(o.Out), o, overrides...)
}

func (j judged) planned(overrides ...string) schemas.PlannedStage {
	j.Helper()
	stages, err := run.Plan(j.load(overrides...), j.options().Out)
	j.must(err)
	return named(&schemas.Results{Stages: stages}, "grade/chats/test")
}

// plainAtFive is plainNDCG for the first five results.
func plainAtFive() float64 {
	sum := float64(ships)
	for rank := 1; rank <= 5; rank++ {
		sum += 1 / math.Log2(1+float64(rank))
	}
	return 100 * sum / (2 * ships)
}

func TestAJudgeGivesAVerdictAndANewSystemPaysOnlyForItsNewPassages(t *testing.T) {
	j := newJudged(t)
	plan := j.planned()
	results, sent := j.next()
	plain, pasted := system(results, "plain"), system(results, "questions")
	j.scores(plain, plainAtFive())
	j.scores(pasted, 100)
	grading := results.Gradings[0]
	if pasted.Metric != "judged ndcg@5" || *pasted.Verdict != schemas.Helps || grading.Relevant != 2*ships {
		t.Errorf("got %+v by %+v", pasted, grading)
	}
	likely := plan.Likely
	if sent != grading.Passages || plan.Requests < sent || likely.Requests > 2*sent || 2*likely.Requests < sent ||
		*likely.Cost < float64(likely.Tokens)/1e6 {
		t.Errorf(
			"%d requests graded %d passages, after a plan of %d and %+v",
			sent,
			grading.Passages,
			plan.Requests,
			likely,
		)
	}

	// The grades are qrels, which find what the real judgements find.
	qrels, _, err := ranking.ReadJudgements(grading.Qrels)
	j.must(err)
	if relevant := ranking.Relevant(qrels["ship0003#2"]); !slices.Equal(relevant, []string{"ship0003-builder"}) {
		t.Errorf("the qrels have %v", qrels["ship0003#2"])
	}

	if again, sent := j.next(); sent != 0 || len(ran(again.Stages)) > 0 || again.StoredSince != nil {
		t.Errorf("a second run sent %d requests, ran %v, and is dated %v", sent, ran(again.Stages), again.StoredSince)
	}
	another := []string{"retrievers.dense.from=dense", "systems.dense.retriever=dense"}
	if most := j.planned(another...).Requests; most != 5*2*ships {
		t.Errorf("the plan for one more system has %d requests", most)
	}
	more, sent := j.next(another...)
	if added := more.Gradings[0].Passages - grading.Passages; sent != added || added == 0 {
		t.Errorf("%d new passages took %d requests", added, sent)
	}
	if verdict := *system(more, "dense").Verdict; verdict != schemas.Hurts {
		t.Errorf("an untrained retriever is %s", verdict)
	}
}

func TestAJudgeSeesNeitherTheAnswerNorTheRewriteNorTheSystem(t *testing.T) {
	j := newJudged(t)
	j.write("chats.jsonl", strings.ReplaceAll(j.read("chats.jsonl"), "That was", "SECRET That was"))
	j.next("rewriters.mangler.perturb=upc", "systems.mangled.retriever=words", "systems.mangled.rewriter=mangler")
	for _, request := range j.judge.Received() {
		history, question, _ := pipelinetest.Asked(request.Messages)
		whole := fmt.Sprint(request.Messages)
		isFirst := history == "" && strings.HasPrefix(question, "Tell me about ship")
		isFollowUp := strings.Contains(history, "Assistant: It sails to port") && question == "Who built it?"
		if !isFirst && !isFollowUp || strings.Contains(whole, "SECRET") || strings.Contains(whole, "mangle") {
			t.Fatalf("the judge was asked %q", whole)
		}
	}
}

func TestAFailedGradeIsNeverIrrelevantAndIsAskedForAgain(t *testing.T) {
	j := newJudged(t)
	j.model.Store(func(chat []schemas.Message) string {
		history, _, passage := pipelinetest.Asked(chat)
		if strings.Contains(history, "ship0003") && strings.Contains(passage, "yard0003") {
			return "It is hard to say."
		}
		return pipelinetest.GradeShips(chat)
	})
	results, _ := j.next()
	pasted := system(results, "questions")
	j.scores(pasted, 100)
	j.says(results.Warnings, "1 passages got no grade")
	if pasted.Failed != 1 || system(results, "plain").Failed != 0 || results.Gradings[0].Failed != 1 {
		t.Errorf("got %+v by %+v", pasted, results.Gradings)
	}
	if qrels := j.read("out/stages/" + named(results, "grade/chats/test").Key + "/qrels.tsv"); strings.Contains(qrels,
		"ship0003#2\tship0003-builder") {
		t.Error("the qrels have the grade that failed")
	}

	j.model.Store(pipelinetest.GradeShips)
	if mended, sent := j.next(); sent != 1 || system(mended, "questions").Failed != 0 {
		t.Errorf("the next run sent %d requests, and has %+v", sent, mended.Gradings)
	}
}

func TestAJudgeThatTellsNoPassagesApartGivesNoVerdict(t *testing.T) {
	for _, grade := range []string{"0", "3"} {
		j := newJudged(t)
		j.model.Store(func([]schemas.Message) string { return grade })
		results, _ := j.next("data.chats.sample.test=4")
		if s := system(results, "questions"); *s.Verdict != schemas.Unjudged || s.Unjudged != schemas.UniformGrades {
			t.Errorf("all grades are %s, and %s", grade, report.Of(results).Headline())
		}
	}
}

func TestAGateScoresBothRunsByTheSameGradesWhichOnlyARefreshAsksForAgain(t *testing.T) {
	j := newJudged(t)
	byWords := httpapitest.ByWords(httpapitest.ReadPassages(t, j.path("docs.jsonl")))
	search := httpapitest.NewServer(t, "/search", httpapitest.Searching(byWords))
	j.write("experiment.yaml", strings.NewReplacer("corpus: docs.jsonl, ", "", "from: bm25", "http: "+search.URL).
		Replace(j.read("experiment.yaml")))
	pinned, all := j.gated("", "live")

	searched := len(search.Received())
	same, sent := j.gated("live", "")
	if !same.Gate.Passed || sent != 0 || len(search.Received()) != 2*searched || same.StoredSince != nil {
		t.Errorf("an unchanged night sent %d requests to the judge, and has %+v", sent, same.Gate)
	}

	history, err := runs.History{Dir: j.path("out/history"), Experiment: same.Name}.Before("9")
	j.must(err)
	if len(history) != 4 || history[0].Test != history[3].Test {
		t.Errorf("the history of one test has %+v", history)
	}

	// By its own pool, a search that has lost the best passages would find all that there is.
	search.Deploy(httpapitest.Searching(httpapitest.Reversed(byWords)))
	reversed, _ := j.gated("live", "")
	change := reversed.Gate.Systems[1]
	if reversed.Gate.Verdict != schemas.Hurts || change.Compared != 2*ships ||
		math.Abs(change.Before-system(pinned, "questions").Score) > 1e-9 {
		t.Errorf("a reversed search has %+v", change)
	}

	// The ids and their order are as they were, but each has lost its text.
	search.Deploy(httpapitest.Searching(func(query string) []schemas.Passage {
		found := slices.Clone(byWords(query))
		for i := range found {
			found[i] = schemas.Passage{ID: found[i].ID, Text: "Page not found"}
		}
		return found
	}))
	if emptied, _ := j.gated("live", ""); emptied.Gate.Verdict != schemas.Hurts {
		t.Errorf("a search without its texts has %+v", emptied.Gate)
	}

	// A judge that has grown lenient moves both runs alike.
	search.Deploy(httpapitest.Searching(byWords))
	j.model.Store(func(chat []schemas.Message) string {
		return strings.Replace(pipelinetest.GradeShips(chat), "1", "2", 1)
	})
	o := j.options()
	o.Gate = "live"
	refreshed, sent := j.asks(run.RefreshedRound(o.Out), o)
	if sent != all || !refreshed.Gate.Passed || refreshed.Gate.Delta != 0 ||
		refreshed.Gradings[0].Relevant <= pinned.Gradings[0].Relevant {
		t.Errorf("a refresh sent %d of %d requests, and has %+v", sent, all, refreshed.Gate)
	}
	if later, sent := j.next(); sent != 0 || later.Gradings[0].Relevant != refreshed.Gradings[0].Relevant {
		t.Errorf("the run after a refresh sent %d requests, and has %+v", sent, later.Gradings)
	}
}

func TestTrainingAndARouterUseAJudgesGradesAndAnotherSystemTrainsNothingAgain(t *testing.T) {
	j := newJudged(t)
	j.must(pipelinetest.WriteChats(j.dir, 40))
	routed := []string{
		"data.chats.train=chats.jsonl", "data.chats.test=0.25", "data.chats.validation=0.25",
		"rewriters.routed.from=questions", "rewriters.routed.method=route", "rewriters.routed.reward=words",
		"systems.routed.retriever=words", "systems.routed.rewriter=routed",
	}
	results, _ := j.next(routed...)
	if s := system(results, "routed"); s.Score != 100 || len(results.Gradings) != 3 {
		t.Errorf("the router scores %v, after %+v", s.Score, results.Gradings)
	}
	more, _ := j.next(append(routed, "retrievers.dense.from=dense", "systems.dense.retriever=dense")...)
	if !named(more, "route/routed").Cached {
		t.Errorf("%v ran again", ran(more.Stages))
	}
}

func TestAJudgeIsCheckedAgainstTheDatasOwnJudgements(t *testing.T) {
	j := newJudged(t)
	j.write("some.tsv", "ship0019#2\tship0019-builder\t1\nship0019#2\tship0018-builder\t1\n"+
		"ship0019#2\tship0017-builder\t0\nship0019#2\tship0000-route\t1\n") // the last is in no pool
	results, _ := j.next("data.chats.qrels=some.tsv")
	j.scores(system(results, "plain"), plainAtFive())
	j.says(report.Of(results).GradingSentences(), "agrees with people on 67% of the 3 passages", "kappa 0.40")
}
