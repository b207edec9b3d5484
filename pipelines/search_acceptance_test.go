//go:build acceptance

package pipelines_test

import (
	"fmt"
	"math"
	"path/filepath"
	"testing"

	"reask/internal/corpora"
	"reask/internal/datasets"
	"reask/internal/datasets/datasetstest"
	"reask/internal/ranking"
	"reask/internal/records"
	"reask/internal/store"
	"reask/models/retriever/bm25/bm25test"
	"reask/models/retriever/opensearch/opensearchtest"
	"reask/pipelines/run"
	"reask/schemas"
)

func TestAcceptanceAVerdictThroughOpenSearch(t *testing.T) {
	server := opensearchtest.Start(t)
	p := newSearch(t)
	var passages []schemas.Passage
	for passage, err := range corpora.Passages(records.File{Path: "docs.jsonl"}) {
		p.must(err)
		passages = append(passages, passage)
	}
	index := server.Load(t, "ships", passages)
	ours := []string{"data.chats.corpus=null", "retrievers.words={opensearch: '" + index + "'}"}
	results := p.run(ours...)
	p.scores(system(results, "plain"), plainNDCG())
	if pasted := system(results, "questions"); pasted.Score != 100 || *pasted.Verdict != schemas.Helps {
		t.Errorf("got %+v", pasted)
	}

	// The server stops after the run was planned.
	graph := p.load(append(ours, "rewriters.questions.rule=history")...)
	server.Stop()
	_, err := run.Run(t.Context(), graph, p.options())
	p.says([]string{fmt.Sprint(err)}, "refused")
}

// reference is nDCG@10 by bm25s, with its own words, and pytrec_eval, for each set and way of asking.
type reference struct {
	BM25 map[string]struct {
		Methods map[string]struct {
			NDCG float64 `json:"ndcg_cut_10"`
		}
	}
}

// realSearch tests the question and three rules, under the reference's names.
const realSearch = `
retrievers: {words: {from: bm25}}
rewriters:
  questions: {rule: questions}
  history: {rule: history}
  previous_question: {rule: questions, turns: 1}
  previous_exchange: {rule: history, turns: 1}
systems:
  last: {retriever: words}
  questions: {retriever: words, rewriter: questions}
  history: {retriever: words, rewriter: history}
  previous_question: {retriever: words, rewriter: previous_question}
  previous_exchange: {retriever: words, rewriter: previous_exchange}
`

func realPath(t *testing.T, folder, name string) string {
	return datasetstest.Path(t, filepath.Join("retrieval", folder, name))
}

// onRealData is the override that names a folder's corpus, and its files of dialogues and judgements.
func onRealData(t *testing.T, folder, dialogues, qrels string) string {
	return fmt.Sprintf("data.real={test: %q, corpus: %q, qrels: %q}",
		realPath(t, folder, dialogues), realPath(t, folder, "corpus.jsonl.gz"), realPath(t, folder, qrels))
}

// pool averages over the judged turns of several runs, by system.
func pool(runs ...*schemas.Results) map[string]float64 {
	sums, turns := map[string]float64{}, 0.0
	for _, results := range runs {
		turns += float64(results.Systems[0].Counted)
		for _, s := range results.Systems {
			sums[s.Name] += s.Score * float64(s.Counted)
		}
	}
	for name := range sums {
		sums[name] /= turns
	}
	return sums
}

func TestAcceptanceEveryRuleScoresAsWithBM25sOnEverySet(t *testing.T) {
	var want reference
	if err := store.ReadJSON(realPath(t, "expected", "reference.json"), &want); err != nil {
		t.Fatal(err)
	}
	sets := map[string][]string{ // the folder, the judgements, and the files of dialogues
		"topiocqa:dev":   {"topiocqa", "qrels/dev.tsv", "topiocqa_dev.json.gz"},
		"topiocqa:train": {"topiocqa", "qrels/train.tsv.gz", "topiocqa_train.json.gz"},
		"quac:dev":       {"quac", "qrels/dev.tsv", "../../canard/dev.json"},
		"quac:train":     {"quac", "qrels/train.tsv.gz", "../../canard/train.joinable.json"},
		"doc2dial":       {"doc2dial", "qrels/dev.tsv.gz", "doc2dial_rc_val.csv.gz"},
		"cast": {"cast", "qrels/test.tsv",
			"2021_manual_evaluation_topics_v1.0.json.gz", "2022_evaluation_topics_tree_v1.0.json.gz"},
	}
	for _, domain := range []string{"mtrag-clapnq", "mtrag-cloud", "mtrag-fiqa"} {
		sets[domain] = []string{domain, "qrels/dev.tsv", "conversations.json.gz"}
		sets[domain+":un"] = []string{domain, "qrels/un.tsv", "un_tasks.jsonl.gz"}
	}
	for set, files := range sets {
		t.Run(set, func(t *testing.T) { holdToBM25s(t, files, 100*want.BM25[set].Methods["last"].NDCG) })
	}
}

// holdToBM25s takes a folder, its judgements and its dialogues, and what plain questions score with bm25s's own words.
func holdToBM25s(t *testing.T, files []string, plain float64) {
	p := newProject(t, 1, realSearch)
	var runs []*schemas.Results
	for _, dialogues := range files[2:] {
		runs = append(runs, p.run(onRealData(t, files[0], dialogues, files[1])))
	}
	got := pool(runs...)
	for way, peer := range p.scoresOfBM25s(files[0], files[1], files[2:]) {
		if t.Logf("%s: %.2f, and %.2f with bm25s", way, got[way], peer); math.Abs(got[way]-peer) > 0.05 {
			t.Errorf("%s is %+.2f off", way, got[way]-peer)
		}
	}
	if got["last"] < plain-0.5 {
		t.Errorf("plain questions score %.2f, and %.2f with the words of bm25s", got["last"], plain)
	}
}

// waysOfAsking writes the query of each system in realSearch, without the code of the rules.
func waysOfAsking(query schemas.Query) map[string]string {
	ways := map[string]string{}
	var questions, history, question, exchange string
	for _, earlier := range query.History {
		question, exchange = earlier.Question+" ", earlier.Question+" "
		if earlier.Answer != query.Format.NoAnswer() {
			exchange += earlier.Answer + " "
		}
		questions += question
		history += exchange
	}
	for way, pasted := range map[string]string{
		"last": "", "questions": questions, "history": history,
		"previous_question": question, "previous_exchange": exchange,
	} {
		ways[way] = pasted + query.Question
	}
	return ways
}

// scoresOfBM25s gives the nDCG@10 of each way of asking, when bm25s is given our terms.
func (p project) scoresOfBM25s(folder, qrels string, dialogueFiles []string) map[string]float64 {
	judgements, _, err := ranking.ReadJudgements(realPath(p.T, folder, qrels))
	p.must(err)
	var ways, turns, texts []string
	for _, file := range dialogueFiles {
		dialogues, err := datasets.Read(realPath(p.T, folder, file), records.Test)
		p.must(err)
		for _, query := range schemas.Queries(schemas.Questions(dialogues...)) {
			for way, text := range waysOfAsking(query) {
				ways, turns, texts = append(ways, way), append(turns, query.ID), append(texts, text)
			}
		}
	}
	peer := bm25test.Peer{Root: datasetstest.Root(p.T), K1: 0.9, B: 0.4, Depth: 10}
	corpus := records.File{Path: realPath(p.T, folder, "corpus.jsonl.gz")}
	hits, err := peer.Search(p.Context(), corpora.Passages(corpus), texts)
	p.must(err)
	scores := map[string]float64{}
	for i, way := range ways {
		scores[way] += 100 * ranking.NDCG(ranking.IDs(hits[i]), judgements[turns[i]], 10) / float64(len(judgements))
	}
	return scores
}

// docs/results.md has the table that this logs.
func TestAcceptanceDerivedJudgementsOrderTheWaysOfAskingAsRealOnesDo(t *testing.T) {
	p := newProject(t, 1, realSearch)
	var judged, derived []*schemas.Results
	for _, domain := range []string{"clapnq", "cloud", "fiqa"} {
		overrides := []string{onRealData(t, "mtrag-"+domain, "conversations.json.gz", "qrels/dev.tsv")}
		for model, file := range map[string]string{"mixtral": "rewrite", "sonnet": "rewrite_sonnet4"} {
			rewrites := datasetstest.Path(t, fmt.Sprintf("retrieval/mtrag-%s/%[1]s_%s.jsonl", domain, file))
			overrides = append(overrides, fmt.Sprintf("rewriters.%s={rewrites: %q}", model, rewrites),
				fmt.Sprintf("systems.%s={retriever: words, rewriter: %[1]s}", model))
		}
		judged = append(judged, p.run(overrides...))
		derived = append(derived, p.run(append(overrides, "data.real.qrels=null")...))
		t.Logf("%s\nreal    %v\nderived %v", domain, pool(judged[len(judged)-1]), pool(derived[len(derived)-1]))
	}
	truth, proxy := pool(judged...), pool(derived...)
	t.Logf("all\nreal    %v\nderived %v", truth, proxy)
	const resolved = 1.6 // the difference that MTRAG's turns can tell
	for a := range truth {
		for b := range truth {
			if truth[a] > truth[b]+resolved && proxy[a] <= proxy[b] {
				t.Errorf("%s beats %s, but not by derived judgements", a, b)
			}
		}
	}
}
