//go:build acceptance

package dense_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reask/internal/datasets"
	"reask/internal/datasets/datasetstest"
	"reask/internal/hub"
	"reask/internal/modelfiles"
	"reask/internal/records"
	"reask/internal/store"
	"reask/models/modeltest/tiny"
	"reask/models/retriever/dense"
	"reask/models/torch"
	"reask/schemas"
)

func miniLM(t *testing.T) string { return fetch(t, "sentence-transformers/all-MiniLM-L6-v2") }

func fetch(t *testing.T, name string) string {
	model, err := hub.Resolve(t.Context(), name)
	must(t, err)
	dir, err := hub.Fetch(t.Context(), model, nil)
	must(t, err)
	must(t, hub.FetchModules(t.Context(), model))
	return dir
}

// request is that of bench/embed/embedder.py.
type request struct {
	Folder  string   `json:"folder"`
	Texts   []string `json:"texts"`
	Queries bool     `json:"queries"`
}

// holdToLibrary asks everything of one process, as importing the library takes longer than the work.
func holdToLibrary(t *testing.T, requests []request) {
	var in bytes.Buffer
	must(t, store.EncodeLines(&in, requests))
	scripts := filepath.Join(datasetstest.Root(t), "bench", "embed")
	python, script := filepath.Join(scripts, "python.sh"), filepath.Join(scripts, "embedder.py")
	command := exec.CommandContext(t.Context(), python, script)
	command.Env = append(os.Environ(), "HF_HUB_OFFLINE=1", "HF_HUB_DISABLE_PROGRESS_BARS=1")
	command.Stdin, command.Stderr = &in, t.Output()
	out, err := command.Output()
	must(t, err)
	answers := json.NewDecoder(bytes.NewReader(out))
	for _, r := range requests {
		var answer struct{ Vectors [][]float32 }
		must(t, answers.Decode(&answer))
		embed := embedPassages
		if r.Queries {
			embed = embedQueries
		}
		wantVectors(t, r.Folder, embed(t, open(t, r.Folder), r.Texts...), answer.Vectors)
	}
}

func TestParityWithSentenceTransformers(t *testing.T) {
	published := miniLM(t)
	varied := []string{
		"How is throat cancer treated?", "Crème brûlée, 東京 and naïve 🙂 users", "",
		strings.Repeat("The history goes on. ", 60) + "And what about its price?",
	}
	requests := []request{{published, varied, false}, {published, varied, true}}
	multilingual := fetch(t, "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
	foreign := []string{"Où est né Molière ?", "東京は日本の首都です。", "กรุงเทพมหานครเป็นเมืองหลวง", "Где  это? ﬁ ①"}
	requests = append(requests, request{multilingual, slices.Concat(varied, foreign), false})
	for _, c := range []struct{ modelType, pooling, embedder string }{
		{"bert", `{"pooling_mode_cls_token": true, "pooling_mode_max_tokens": true}`, `{"truncate_dim": 40}`},
		{"roberta", `{"pooling_mode": ["mean_sqrt_len_tokens", "lasttoken"]}`, `{"similarity_fn_name": "dot"}`},
		{"distilbert", `{"pooling_mode": ["weightedmean", "mean", "max"], "include_prompt": false}`, `{}`},
		{"xlm-roberta", `{"pooling_mode": "mean"}`, `{}`},
		{"electra", `{"pooling_mode": "cls"}`, `{}`},
		{"deberta-v2", `{"pooling_mode": ["mean", "max"]}`, `{}`},
	} {
		dir := folder(t, c.modelType)
		tiny.Set(t, dir, poolingFile, c.pooling)
		tiny.Set(t, dir, sentenceFile, `{"max_seq_length": 12, "do_lower_case": true}`)
		tiny.Set(t, dir, modelfiles.EmbedderConfig, `{"prompts": {"query": "Query ", "document": "passage "}}`)
		tiny.Set(t, dir, modelfiles.EmbedderConfig, c.embedder)
		requests = append(requests, request{dir, texts, false}, request{dir, texts, true})
	}
	holdToLibrary(t, requests)
}

// readBEIR reads a corpus, or queries.
func readBEIR(t *testing.T, name string) (rows []schemas.Passage) {
	content, err := os.ReadFile(datasetstest.Path(t, name))
	must(t, err)
	var in io.Reader = bytes.NewReader(content)
	if strings.HasSuffix(name, ".gz") {
		in, err = gzip.NewReader(in)
		must(t, err)
	}
	for lines := json.NewDecoder(in); lines.More(); {
		var row struct {
			ID          string `json:"_id"`
			Title, Text string
		}
		must(t, lines.Decode(&row))
		rows = append(rows, schemas.Passage(row))
	}
	return rows
}

// readRelevant lists the passages of each query. Every grade is 1.
func readRelevant(t *testing.T, name string) map[string][]string {
	content, err := os.ReadFile(datasetstest.Path(t, name))
	must(t, err)
	relevant := map[string][]string{}
	for _, line := range slices.Collect(strings.Lines(string(content)))[1:] {
		cells := strings.Split(line, "\t")
		relevant[cells[0]] = append(relevant[cells[0]], cells[1])
	}
	return relevant
}

func ndcg(hits []schemas.Hit, relevant []string) float64 {
	var gain, ideal float64
	for i, hit := range hits {
		discount := 1 / math.Log2(float64(i+2))
		if slices.Contains(relevant, hit.ID) {
			gain += discount
		}
		if i < len(relevant) {
			ideal += discount
		}
	}
	return gain / ideal
}

// readQueries gives the queries of a file of BEIR's, by turn.
func readQueries(t *testing.T, name string) map[string]string {
	queries := map[string]string{}
	for _, query := range readBEIR(t, "retrieval/"+name) {
		queries[query.ID] = strings.ReplaceAll(query.Text, "|user|: ", "")
	}
	return queries
}

// pasteHistory gives each question after all that was said before it, which is often more than the model reads.
func pasteHistory(t *testing.T, names ...string) map[string]string {
	queries := map[string]string{}
	for _, name := range names {
		dialogues, err := datasets.Read(datasetstest.Path(t, "retrieval/"+name), records.Test)
		must(t, err)
		for _, query := range schemas.Queries(schemas.Questions(dialogues...)) {
			for _, earlier := range query.History {
				queries[query.ID] += earlier.Question + " " + earlier.Answer + " "
			}
			queries[query.ID] += query.Question
		}
	}
	return queries
}

// way is a way of asking, with the nDCG@10 that it has with sentence-transformers.
type way struct {
	name    string
	queries map[string]string
	want    float64
}

func holdToReference(t *testing.T, set, qrels string, ways []way) {
	if torch.CPU.IsGPU() {
		t.Skip("the tiny models hold the way of a GPU")
	}
	set = "retrieval/" + set + "/"
	corpus, relevant := readBEIR(t, set+"corpus.jsonl.gz"), readRelevant(t, set+qrels)
	model := open(t, miniLM(t))
	rows, err := model.EmbedPassages(t.Context(), corpus)
	must(t, err)
	var index dense.Index
	must(t, index.Add(rows))
	ids := slices.Sorted(maps.Keys(relevant))
	for _, w := range ways {
		var queries []string
		for _, id := range ids {
			queries = append(queries, w.queries[id])
		}
		hits, err := index.Search(t.Context(), embedQueries(t, model, queries...), 10)
		must(t, err)
		got := 0.0
		for i, id := range ids {
			got += 100 * ndcg(hits[i], relevant[id]) / float64(len(ids))
		}
		if t.Logf("%s: nDCG@10 is %.2f, and the reference %.1f", w.name, got, w.want); math.Abs(got-w.want) > 0.5 {
			t.Fail()
		}
	}
}

func TestAcceptanceOfMiniLMOnCAsT(t *testing.T) {
	history := pasteHistory(t,
		"cast/2021_manual_evaluation_topics_v1.0.json.gz", "cast/2022_evaluation_topics_tree_v1.0.json.gz")
	holdToReference(t, "cast", "qrels/test.tsv", []way{
		{"the question", readQueries(t, "cast/lastturn.jsonl"), 54.1},
		{"people's rewrites", readQueries(t, "cast/rewrite.jsonl"), 71.2},
		{"the history", history, 39.2},
	})
}

func TestAcceptanceOfMiniLMOnClapNQ(t *testing.T) {
	holdToReference(t, "mtrag-clapnq", "qrels/dev.tsv", []way{
		{"the question", readQueries(t, "mtrag-clapnq/clapnq_lastturn.jsonl"), 42.6},
		{"all questions", readQueries(t, "mtrag-clapnq/clapnq_questions.jsonl"), 27.3},
		{"Mixtral's rewrites", readQueries(t, "mtrag-clapnq/clapnq_rewrite.jsonl"), 45.6},
		{"the history", pasteHistory(t, "mtrag-clapnq/conversations.json.gz"), 22.5},
	})
}
