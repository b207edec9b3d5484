package pipelines_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"reask/models/exported"
	"reask/models/httpapi/httpapitest"
	"reask/models/modeltest/tiny"
	"reask/models/torch"
	"reask/pipelines"
	"reask/pipelines/export"
	"reask/pipelines/pipelinetest"
	"reask/pipelines/run"
	"reask/schemas"
)

const weighing = `
precision: fp32
data:
  chats: {train: chats.jsonl, test: 0.25, validation: 0.25, corpus: docs.jsonl, qrels: judged.tsv}
retrievers:
  words: {from: bm25}
rewriters:
  keywords: {from: keywords}
  adapted: {from: keywords, method: ranking, train: {epochs: 6, learning_rate: 0.01}}
systems:
  plain: {retriever: words, data: chats}
  keywords: {retriever: words, data: chats, rewriter: keywords}
  adapted: {retriever: words, data: chats, rewriter: adapted}
`

func newWeighing(t *testing.T) project {
	p := newProject(t, 1, weighing)
	p.must(pipelinetest.WriteMixedChats(p.dir, 32))
	t.Chdir(p.dir)
	return p
}

// servesAsTested exports a rewriter, and requires that it rewrites a follow-up of the test as its system did.
func (p project) servesAsTested(results *schemas.Results, name string) {
	p.Helper()
	_, err := export.Export{From: "out", Name: name, Out: "release-" + name, Backend: torch.Reference}.Run(p.Context())
	p.must(err)
	rewriter, err := exported.Open(
		p.Context(),
		filepath.Join("release-"+name, name),
		exported.Options{Precision: "fp32"},
	)
	p.must(err)
	row := table[schemas.Prediction](p, named(results, "predict/"+name), "test/*")[1]
	got, err := rewriter.Rewrite(p.Context(), []schemas.Message{
		{Role: "user", Content: "Tell me about " + row.DialogueID + "."},
		{Role: "assistant", Content: "It is a ship."},
		{Role: "user", Content: row.Question},
	})
	p.must(err)
	p.must(rewriter.Close())
	p.equal("the text of "+name, got.Rewrite, row.Rewrite)
	p.equal("the weights of "+name, fmt.Sprint(got.Keywords), fmt.Sprint(row.Keywords))
	p.says([]string{got.Rewrite}, row.DialogueID)
}

// isResolved requires that the file which the only run stored has nothing left to run.
func (p project) isResolved() {
	p.Helper()
	stored, _ := filepath.Glob(p.path("out/runs/*/experiment.yaml"))
	graph, err := pipelines.Load(p.Context(), stored[0], nil, nil)
	p.must(err)
	stages, err := run.Plan(graph, p.path("out"))
	p.must(err)
	p.equal("stages to run", fmt.Sprint(ran(stages)), "[]")
}

func TestKeywordsAreTestedTrainedRoutedAndExported(t *testing.T) {
	p := newWeighing(t)
	results := p.run("rewriters.sparing={from: adapted, method: route}",
		"systems.sparing={retriever: words, rewriter: sparing}")
	p.scores(system(results, "adapted"), 100)
	if builtIn := system(results, "keywords"); builtIn.Score <= system(results, "plain").Score || builtIn.Rule {
		t.Errorf("got %+v", builtIn)
	}
	p.says([]string{p.read("out/report.html")}, "<dt>Weights</dt>", `">ship00`)
	p.isResolved()
	p.servesAsTested(results, "adapted")
	p.servesAsTested(results, "sparing")
	p.says([]string{p.read("release-adapted/adapted/README.md")}, "Eiffel", "| adapted |", "CC BY-SA")

	results = p.run("rewriters.adapted={from: release-adapted/adapted}",
		"rewriters.keywords={from: release-sparing/sparing}")
	p.scores(system(results, "adapted"), 100)
	p.scores(system(results, "keywords"), 100)
}

func TestAnEncoderIsTrainedOnTwoSetsAndSweptBesideAForm(t *testing.T) {
	p := newWeighing(t)
	p.must(tiny.Write(p.path("encoder"), tiny.Spec{Type: "bert"}))
	for _, name := range []string{"chats.jsonl", "docs.jsonl", "judged.tsv"} { // with the same ids for other words
		p.write(
			"other-"+name,
			strings.NewReplacer(" ship00", " boat00", `"title":"ship`, `"title":"boat`).Replace(p.read(name)),
		)
	}
	results := p.run(
		"data.boats={train: other-chats.jsonl, validation: 0.25, corpus: other-docs.jsonl, qrels: other-judged.tsv}",
		"rewriters.adapted={from: encoder, method: ranking, data: [chats, boats], encoder: {tokens: 32}, "+
			"train: {epochs: 3, learning_rate: 0.001}, sweep: {encoder.layers: [1, 2]}}",
		"rewriters.keywords={from: keywords, data: boats, sweep: {form: [appended, repeated]}}")
	p.scores(system(results, "adapted"), 100)
	for _, sweep := range results.Sweeps {
		if sweep.Name == "adapted" && (sweep.Data != "chats, boats" || sweep.Variants[1].Score != 100) {
			t.Errorf("got %+v", sweep)
		}
	}
	p.equal("sweeps", len(results.Sweeps), 2)
	p.isResolved()
	p.servesAsTested(results, "adapted")
	p.servesAsTested(results, "keywords")
}

func TestKeywordsLearnFromAJudgeWhereThereIsNoCorpus(t *testing.T) {
	j := newJudged(t)
	search := httpapitest.ByWords(httpapitest.ReadPassages(t, "docs.jsonl"))
	server := httpapitest.NewServer(t, "/search", httpapitest.Searching(search))
	overrides := []string{
		"data.chats={train: chats.jsonl, test: 0.25, validation: 0.25, judge: referee}",
		fmt.Sprintf("retrievers.words={http: %q}", server.URL),
		"rewriters.questions={from: keywords, method: ranking, untrained: true, " +
			"train: {epochs: 12, learning_rate: 0.01, validate_every: 12}}",
	}
	results, _ := j.next(overrides...)
	j.scores(system(results, "questions"), 100)
	steps := table[schemas.Step](j.project, named(results, "ranking/questions"), schemas.StepsFile)
	if last := steps[len(steps)-1]; !last.Kept || last.Loss > steps[0].Loss/2 {
		t.Errorf("it went from %+v to %+v", steps[0], last)
	}
}

func TestKeywordsTeachAModelThatWrites(t *testing.T) {
	p := newWeighing(t)
	graph := p.load("rewriters.student={from: rewriter, method: supervised, teacher: keywords}")
	o := p.options()
	o.Until = "teach"
	results, err := run.Run(t.Context(), graph, o)
	p.must(err)
	lesson := table[schemas.Turn](p, named(results, "teach/student"), "train/*")[1]
	p.says([]string{lesson.Rewrite}, lesson.Question, lesson.DialogueID)
}

func TestKeywordsRefuseWhatTheyCannotUse(t *testing.T) {
	p := newWeighing(t)
	for override, want := range map[string]string{
		"rewriters.keywords.form=poem":                                       `unknown value "poem"`,
		"rewriters.keywords.data=chats":                                      "add method: ranking",
		"rewriters.keywords.prompt.history=1":                                "not for keywords that are not trained",
		"rewriters.keywords.method=supervised":                               "only the method ranking trains them",
		"rewriters.adapted.encoder.layers=2":                                 "whose from is a pretrained encoder",
		"rewriters.adapted.data=[chats, chats]":                              "named twice",
		"rewriters.adapted.data=[chats, logs]":                               "logs",
		"rewriters.adapted.train.lora={}":                                    "trained whole",
		"rewriters.adapted.from=rewriter":                                    `this model is of type "gpt2"`,
		"rewriters.keywords={rule: history}":                                 "cannot train keywords",
		"rewriters.t={from: rewriter, method: guided, data: [chats, chats]}": "a single value",
	} {
		_, err := pipelines.Load(t.Context(), p.path("experiment.yaml"), []string{override}, nil)
		p.says([]string{fmt.Sprint(err)}, want)
	}
}
