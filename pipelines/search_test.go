package pipelines_test

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reask/internal/ranking"
	"reask/internal/report"
	"reask/models/modeltest/tiny"
	"reask/pipelines"
	"reask/pipelines/pipelinetest"
	"reask/pipelines/run"
	"reask/schemas"
	"reask/transforms"
)

const searching = `
precision: fp32
data:
  chats: {test: chats.jsonl, corpus: docs.jsonl, qrels: judged.tsv}
retrievers:
  words: {from: bm25}
rewriters:
  questions: {rule: questions}
systems:
  plain: {retriever: words}
  questions: {retriever: words, rewriter: questions}
`

const ships = 20

func newSearch(t *testing.T) project {
	p := newProject(t, 1, searching)
	p.must(pipelinetest.WriteChats(p.dir, ships))
	t.Chdir(p.dir) // which paths after --set start from
	return p
}

// plainNDCG is that of the unchanged questions: each first turn finds its
// passage first, and the follow-ups find theirs at the ranks from 1 to ships.
func plainNDCG() float64 {
	sum := float64(ships)
	for rank := 1; rank <= 10; rank++ {
		sum += 1 / math.Log2(1+float64(rank))
	}
	return 100 * sum / (2 * ships)
}

func (p project) scores(s schemas.SystemResult, want float64) {
	p.Helper()
	if math.Abs(s.Score-want) > 1e-9 {
		p.Errorf("%s scores %v, want %v", s.Name, s.Score, want)
	}
}

func (p project) says(texts []string, want ...string) {
	p.Helper()
	for _, part := range want {
		if !strings.Contains(strings.Join(texts, "\n"), part) {
			p.Errorf("%q is not in %q", part, texts)
		}
	}
}

func TestASearchGetsAVerdictARunAndAReportOfMovedPassages(t *testing.T) {
	p := newSearch(t)
	results := p.run()
	plain, pasted := system(results, "plain"), system(results, "questions")
	p.scores(plain, plainNDCG())
	p.scores(pasted, 100)
	if *pasted.Verdict != schemas.Helps || plain.Metric != "ndcg@10" || plain.Metrics["recall@5"] != 62.5 {
		t.Errorf("got %+v and %+v", plain, pasted)
	}
	run, _, err := ranking.ReadRun(plain.Predictions)
	p.must(err)
	judgements, _, err := ranking.ReadJudgements("judged.tsv")
	p.must(err)
	p.scores(plain, ranking.Mean(run, judgements).Metrics["ndcg@10"])
	p.says([]string{p.read("out/report.html")}, "ship0000-builder", "from rank 20 to rank 1", "built by yard0000")
}

func TestAPartOfSeveralBatchesScoresAsItsWholeRunDoes(t *testing.T) {
	const many = 40 * transforms.BlockDialogues // the first batch has 32 blocks
	p := newSearch(t)
	p.must(pipelinetest.WriteChats(p.dir, many))
	plain := system(p.run(), "plain")
	run, _, err := ranking.ReadRun(plain.Predictions)
	p.must(err)
	judgements, _, err := ranking.ReadJudgements("judged.tsv")
	p.must(err)
	if len(run) != 2*many || len(plain.Metrics) < 2 {
		t.Fatalf("the run has %d turns, and the measures are %v", len(run), plain.Metrics)
	}
	whole := ranking.Mean(run, judgements).Metrics
	p.scores(plain, whole["ndcg@10"])
	for name, got := range plain.Metrics {
		if math.Abs(got-whole[name]) > 1e-9 {
			t.Errorf("%s is %v, and %v over the whole run", name, got, whole[name])
		}
	}
}

func TestWhatCannotBeFoundScoresZeroAndIsNamed(t *testing.T) {
	p := newSearch(t)
	p.write("chats.jsonl", strings.Replace(p.read("chats.jsonl"), "Tell me about ship0019.", "Hello!", 1))
	judged := strings.Replace(p.read("judged.tsv"), "ship0018-route", "lost", 1)
	p.write("judged.tsv", judged+"elsewhere#1\tship0001-route\t1\n")
	results := p.run()
	p.scores(system(results, "plain"), plainNDCG()-2*100.0/(2*ships))
	p.says(results.Notes, `1 of 41 judged turns are not in the data, and are left out: "elsewhere#1"`)
	p.says(results.Warnings, `not in the corpus, so no search finds them: "lost"`, "1 judged turns have no results")
}

func TestOtherJudgementsOrSettingsRepeatOnlyWhatTheyBearOn(t *testing.T) {
	p := newSearch(t)
	p.run()
	kinds := func(results *schemas.Results) string {
		var all []string
		for _, name := range ran(results.Stages) {
			kind, _, _ := strings.Cut(name, "/")
			all = append(all, kind)
		}
		slices.Sort(all)
		return strings.Join(slices.Compact(all), " ")
	}
	if got := kinds(p.run("retrievers.words.k1=1.2")); got != "evaluate predict" {
		t.Errorf("another k1 ran %s", got)
	}
	p.write("judged.tsv", p.read("judged.tsv")+"ship0001#1\tship0001-builder\t2\n")
	if got := kinds(p.run()); got != "evaluate judge" {
		t.Errorf("another judgement ran %s", got)
	}
}

func TestJudgementsAreDerivedFromAnswersAndCalledSo(t *testing.T) {
	p := newSearch(t)
	results := p.run("data.chats.qrels=null")
	plain := system(results, "plain")
	p.scores(plain, plainNDCG()) // each answer has a word of its passage alone
	p.says([]string{plain.Metric}, "derived ndcg@10")
	p.says([]string{report.Of(results).String()}, "derived nDCG@10")
}

func TestAModelIsSetAgainstTheBestRule(t *testing.T) {
	p := newSearch(t)
	var rewrites string
	for i := range ships / 2 {
		rewrites += fmt.Sprintf(`{"id": "ship%04d#2", "rewrite": "Who built ship%04[1]d?"}`+"\n", i)
	}
	p.write("half.jsonl", rewrites)
	results := p.run("rewriters.half={rewrites: half.jsonl}", "systems.half={retriever: words, rewriter: half}",
		"rewriters.history={rule: history}", "systems.history={retriever: words, rewriter: history}")
	against := system(results, "half").AgainstRule
	if against == nil || against.System != "questions" || system(results, "history").AgainstRule != nil {
		t.Fatalf("got %+v", against)
	}
	p.scores(system(results, "half"), 100+against.Delta)
	p.says([]string{report.Of(results).Headline()}, "The rewriter half loses to the best free rule, questions")
}

func TestARunFromElsewhereScoresAsItsSearchDid(t *testing.T) {
	p := newSearch(t)
	made := system(p.run(), "questions").Predictions
	p.scores(system(p.run("retrievers.theirs={run: "+made+"}", "systems.theirs={retriever: theirs}"), "theirs"), 100)
}

func TestADenseRetrieverEmbedsBlockByBlockAndFindsAPassageByItsOwnText(t *testing.T) {
	p := newSearch(t)
	p.must(pipelinetest.WriteChats(p.dir, 600))
	var rewrites string
	for i := range 600 {
		rewrites += fmt.Sprintf(`{"id": "ship%04d#1", "rewrite": "ship%04[1]d It sails to port%04[1]d."}`+"\n", i)
		rewrites += fmt.Sprintf(`{"id": "ship%04d#2", "rewrite": "ship%04[1]d It was built by yard%04[1]d."}`+"\n", i)
	}
	p.write("whole.jsonl", rewrites)
	results := p.run("retrievers.words.from=dense", "data.chats.sample.test=30",
		"rewriters.questions={rewrites: whole.jsonl}")
	p.scores(system(results, "questions"), 100)
	blocks, _ := filepath.Glob(filepath.Join(named(results, "embed/words/chats").Path, "*", "*.parquet"))
	if plain := system(results, "plain"); len(blocks) != 2 || plain.Score > 50 {
		t.Errorf("there are %d blocks of vectors, and the questions alone score %v", len(blocks), plain.Score)
	}
}

func TestAReaderAnswersFromWhatWasFound(t *testing.T) {
	p := newSearch(t)
	p.must(tiny.Write(p.path("ready"), tiny.Spec{Type: "roberta", SpanHead: true, Gain: 5}))
	results := p.run("readers.ready={from: ready, threshold: 1000}",
		"systems.whole={retriever: words, reader: ready, rewriter: questions, passages: 1}")
	whole := system(results, "whole")
	for _, row := range table[schemas.Score](p, named(results, "evaluate/whole"), schemas.ScoresFile) {
		number := row.DialogueID[len("ship"):]
		passage := "It sails to port" + number + "."
		if strings.HasSuffix(row.ID, "#2") {
			passage = "It was built by yard" + number + "."
		}
		if answer := row.Output().Text; answer == "" || !strings.Contains(passage, answer) {
			t.Errorf("%s is answered by %q, which is not from %q", row.ID, answer, passage)
		}
	}
	if whole.Metric != schemas.F1Metric || whole.Retriever != "words" || whole.Reader != "ready" {
		t.Errorf("got %+v", whole)
	}
}

func TestARetrieverHasHeadroomSweepsAndRobustness(t *testing.T) {
	p := newProject(t, 40, `
precision: fp32
data:
  vague: {train: train.jsonl, test: test.jsonl, validation: 0.2, corpus: corpus.jsonl, qrels: qrels.tsv}
retrievers: {words: {}}
rewriters:
  guided:
    from: rewriter
    method: guided
    train: {epochs: 30, patience: 30}
    sweep: {train.learning_rate: [1e-9, 0.005]}
  upc: {perturb: upc}
systems: {guided: {retriever: words, rewriter: guided}}
headroom: {guided: {retriever: words, rewriter: guided, candidates: 3}}
robustness: {words: {retriever: words}}
`)
	results := p.run()
	sweep := results.Sweeps[0]
	if sweep.Metric != schemas.NDCGMetric || !sweep.Variants[1].Chosen || system(results, "guided").Score < 90 {
		t.Errorf("got %+v and %+v", sweep, results.Systems)
	}
	headroom, robustness := results.Headroom[0], results.Robustness[0]
	if headroom.Metric != schemas.NDCGMetric || slices.Max(headroom.Samples) < 90 ||
		robustness.Perturbations[0].Delta != 0 {
		t.Errorf("got %+v and %+v", headroom, robustness)
	}
}

func TestMistakesInASearchAreRefused(t *testing.T) {
	p := newSearch(t)
	p.write("foreign.tsv", "q1 0 ship0000-route 1\n")
	p.write("foreign.run", "q1 Q0 ship0000-route 1 1 theirs\n")
	p.write("own.run", "ship0000#1 Q0 ship0000-route 1 1 theirs\n")
	p.write("bare.csv", "dialogue_id,question\n1,Who?\n")
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	for overrides, want := range map[string]string{
		"data.chats.corpus=null":                                "has no corpus",
		"data.chats.qrels=foreign.tsv":                          "they judge none of the turns",
		"data.chats={test: bare.csv, corpus: docs.jsonl}":       "nor test answers to derive judgements from",
		"retrievers.words={run: foreign.run}":                   "has no turn to test that the run",
		"retrievers.words={run: own.run}":                       "which no rewrite can change",
		"retrievers.words={from: dense, k1: 1}":                 "it is not for a model",
		"retrievers.words={opensearch: '" + server.URL + "/x'}": "retrievers.words.opensearch: ",
		"rewriters.questions={rule: questions, from: rewriter}": "it is not for a rule",
		"systems.plain.passages=2":                              "only for a system with both",
	} {
		_, err := pipelines.Load(t.Context(), p.path("experiment.yaml"), []string{overrides}, nil)
		p.says([]string{fmt.Sprint(err)}, want)
	}

	p.write("docs.jsonl", `{"_id": "other", "text": "Who built it?"}`)
	_, err := run.Run(t.Context(), p.load(), p.options())
	p.says([]string{fmt.Sprint(err)}, "the corpus has none of the relevant passages")
}

func TestIDsWithSpacesAreScoredAndWrittenToTheRun(t *testing.T) {
	p := newSearch(t)
	p.write("docs.jsonl", strings.NewReplacer("-route", " route", "-builder", " builder").Replace(p.read("docs.jsonl")))
	results := p.run("data.chats.qrels=null")
	p.scores(system(results, "questions"), 100)
	written, err := os.ReadFile(system(results, "questions").Predictions)
	p.says([]string{string(written), fmt.Sprint(err)}, "%20route")
}
