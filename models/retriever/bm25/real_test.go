package bm25_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"

	"reask/internal/datasets/datasetstest"
	"reask/internal/ranking"
	"reask/internal/store"
	"reask/schemas"
)

// readBEIR reads a corpus, or queries as if they were one.
func readBEIR(t testing.TB, name string) (passages []schemas.Passage) {
	t.Helper()
	content, err := os.ReadFile(datasetstest.Path(t, "retrieval/"+name))
	must(t, err)
	var in io.Reader = bytes.NewReader(content)
	if strings.HasSuffix(name, ".gz") {
		in, err = gzip.NewReader(in)
		must(t, err)
	}
	for decoder := json.NewDecoder(in); decoder.More(); {
		var record struct {
			ID          string `json:"_id"`
			Title, Text string
		}
		must(t, decoder.Decode(&record))
		passages = append(passages, schemas.Passage(record))
	}
	return passages
}

// realSet is a corpus with its judgements, and a file of queries for each way of asking.
type realSet struct {
	name, folder, qrels string
	queries             map[string]string
}

func mtrag(domain string) realSet {
	return realSet{"mtrag-" + domain, "mtrag-" + domain, "dev.tsv", map[string]string{
		"last":      domain + "_lastturn.jsonl",
		"questions": domain + "_questions.jsonl",
		"mixtral":   domain + "_rewrite.jsonl",
		"sonnet4":   domain + "_rewrite_sonnet4.jsonl",
	}}
}

var realSets = []realSet{
	mtrag("clapnq"), mtrag("cloud"), mtrag("fiqa"),
	{"cast", "cast", "test.tsv", map[string]string{"last": "lastturn.jsonl", "human": "rewrite.jsonl"}},
	{"topiocqa:dev", "topiocqa", "dev.tsv", map[string]string{"last": "dev_lastturn.jsonl.gz"}},
}

func (s realSet) passages(t testing.TB) []schemas.Passage {
	return readBEIR(t, s.folder+"/corpus.jsonl.gz")
}

// read gives the queries of a file, without MTRAG's marks of the speaker.
func (s realSet) read(t testing.TB, file string) []schemas.Passage {
	queries := readBEIR(t, s.folder+"/"+file)
	for i := range queries {
		queries[i].Text = strings.ReplaceAll(queries[i].Text, "|user|:", "")
	}
	return queries
}

// The reference is bm25s with its own words, which are the runs of two or more letters or digits.
func TestRealCorporaScoreNoWorseThanWithTheWordsOfBM25s(t *testing.T) {
	var reference struct {
		BM25 map[string]struct {
			Methods map[string]struct {
				NDCG float64 `json:"ndcg_cut_10"`
			}
		}
	}
	must(t, store.ReadJSON(datasetstest.Path(t, "retrieval/expected/reference.json"), &reference))
	for _, set := range realSets {
		index := open(t, build(t, set.passages(t)), 0.9, 0.4)
		judgements, _, err := ranking.ReadJudgements(datasetstest.Path(t, "retrieval/"+set.folder+"/qrels/"+set.qrels))
		must(t, err)
		for method, file := range set.queries {
			run := map[string][]schemas.Hit{}
			for _, query := range set.read(t, file) {
				run[query.ID] = search(t, index, query.Text, 100)
			}
			got := ranking.Mean(run, judgements).Metrics["ndcg@10"]
			want := 100 * reference.BM25[set.name].Methods[method].NDCG
			t.Logf("%s, %s: nDCG@10 is %.2f, and %.2f with bm25s", set.name, method, got, want)
			if want == 0 || got < want-0.5 {
				t.Errorf("%s, %s: nDCG@10 differs by %.2f", set.name, method, got-want)
			}
		}
	}
}

// BenchmarkRank asks as the making of training labels does: each question, with a few words of its passage.
func BenchmarkRank(b *testing.B) {
	passages := readBEIR(b, "topiocqa/corpus.jsonl.gz")
	titles := map[string]string{}
	for _, passage := range passages {
		titles[passage.ID] = passage.Title
	}
	index := open(b, build(b, passages), 0.9, 0.4)
	judgements, _, err := ranking.ReadJudgements(datasetstest.Path(b, "retrieval/topiocqa/qrels/dev.tsv"))
	must(b, err)
	var queries []string
	var relevant [][]string
	for _, question := range readBEIR(b, "topiocqa/dev_lastturn.jsonl.gz") {
		ids := ranking.Relevant(judgements[question.ID])
		for _, id := range ids {
			queries = append(queries, question.Text+" "+titles[id])
			relevant = append(relevant, ids)
		}
	}
	for i := 0; b.Loop(); i = (i + 1) % len(queries) {
		index.Rank(queries[i], relevant[i])
	}
}

// BenchmarkBuild indexes manuals, which have many digits and marks, and Wikipedia, which has many accents.
func BenchmarkBuild(b *testing.B) {
	for _, set := range []string{"mtrag-cloud", "mtrag-clapnq", "topiocqa"} {
		passages := readBEIR(b, set+"/corpus.jsonl.gz")
		b.Run(set, func(b *testing.B) {
			for b.Loop() {
				build(b, passages)
			}
		})
	}
}
