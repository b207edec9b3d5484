//go:build acceptance

package pipelines_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"reask/internal/datasets"
	"reask/internal/openai/openaitest"
	"reask/internal/ranking"
	"reask/internal/records"
	"reask/internal/report"
	"reask/internal/seeded"
	"reask/internal/store"
	"reask/models/httpapi/httpapitest"
	"reask/models/rewriter/prompt"
	"reask/pipelines/pipelinetest"
	"reask/schemas"
)

// allOfMTRAG writes the three domains as one log and one corpus. It returns a model's stored grades, by the
// question with the one before it, and by the passage.
func (p project) allOfMTRAG() map[[2]string]int {
	var conversations []json.RawMessage
	var passages []map[string]string
	grades := map[[2]string]int{}
	for _, domain := range []string{"mtrag-clapnq", "mtrag-cloud", "mtrag-fiqa"} {
		log := records.File{Path: realPath(p.T, domain, "conversations.json.gz")}
		p.must(records.NewReader(log, records.Contents{}).Each(func(record records.Record) error {
			conversations = append(conversations, json.RawMessage(string(record.Text)))
			return nil
		}))
		texts := map[string]string{}
		for _, passage := range httpapitest.ReadPassages(p.T, realPath(p.T, domain, "corpus.jsonl.gz")) {
			passages = append(
				passages,
				map[string]string{"_id": passage.ID, "title": passage.Title, "text": passage.Text},
			)
			texts[passage.ID] = passage.Whole()
		}
		dialogues, _, err := datasets.Dialogues(log)
		p.must(err)
		judgements, _, err := ranking.ReadJudgements(realPath(p.T, domain, "qrels/model.tsv"))
		p.must(err)
		for _, q := range schemas.Questions(dialogues...) {
			for _, judgement := range judgements[q.ID] {
				asked := prompt.OneLine(q.History[len(q.History)-1].Question + " " + q.Question)
				grades[[2]string{asked, texts[judgement.Passage]}] = judgement.Grade
			}
		}
	}
	p.must(store.WriteJSON(p.path("log.json"), conversations))
	p.must(store.Write(p.path("corpus.jsonl"), func(out io.Writer) error { return store.EncodeLines(out, passages) }))
	return grades
}

// replaying is a judge that gives the stored grades, and another grade at random for a share of the passages.
func replaying(t *testing.T, grades map[[2]string]int, wrong float64, seed int) *openaitest.Server {
	return openaitest.NewServer(t, func(chat []schemas.Message) string {
		history, question, passage := pipelinetest.Asked(chat)
		before, _, _ := strings.Cut(history[strings.LastIndex(history, "User: ")+len("User: "):], "\n")
		grade, known := grades[[2]string{before + " " + question, passage}]
		if !known {
			t.Errorf("no grade is stored for %q and %.80q", question, passage)
		}
		if random := seeded.Stream(uint64(seed), question, passage); random.Float64() < wrong {
			grade = (grade + 1 + random.IntN(3)) % 4
		}
		return fmt.Sprint(grade)
	})
}

// docs/results.md has the figures that this logs. The differences come from a trial in Python on the same grades.
func TestAcceptanceAJudgesDifferencesAreThoseOfItsGradesAndSurviveAFifthOfWrongOnes(t *testing.T) {
	want := map[string]float64{"sonnet4": 16.0, "pasted": -12.2, "weights": 14.6}
	experiment := "data: {mtrag: {test: log.json, corpus: corpus.jsonl, judge: referee}}\nsystems:\n"
	retrievers := "retrievers:\n"
	for _, way := range []string{"question", "sonnet4", "pasted", "weights"} {
		experiment += fmt.Sprintf("  %s: {retriever: %[1]s}\n", way)
		retrievers += fmt.Sprintf("  %s: {run: %q}\n", way, realPath(t, "expected", "pool."+way+".run"))
	}
	p := newProject(t, 1, experiment+retrievers)
	grades := p.allOfMTRAG()
	for seed, wrong := range []float64{0, 0.2, 0.2, 0.2} {
		judge := replaying(t, grades, wrong, seed)
		results := p.run(fmt.Sprintf("judges.referee={endpoint: %q, model: m%d}", judge.URL, seed))
		t.Logf("with %v of the grades wrong, in %d requests:\n%v%v",
			wrong, len(judge.Received()), report.Of(results).SystemTable(), report.Of(results).GradingSentences())
		for name, delta := range want {
			s := system(results, name)
			if s.Counted != 180 || *s.Delta*delta <= 0 || wrong == 0 && math.Abs(*s.Delta-delta) > 0.1 {
				t.Errorf("with %v of the grades wrong, %s has %+.2f on %d turns, want %+.1f",
					wrong, name, *s.Delta, s.Counted, delta)
			}
		}
	}
}
