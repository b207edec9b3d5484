// Tables prints the figures of docs/results.md from a run of experiments/keywords/test.yaml or experiments/hybrid.yaml.
// It joins the data sets of one benchmark, and has BM25 search for each system's queries again without the words of a
// longer stop list.
//
//	go run ./bench/tables OUT
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"reask/internal/artifact"
	"reask/internal/metrics"
	"reask/internal/ranking"
	"reask/internal/store"
	"reask/models/retriever/bm25"
	"reask/schemas"
)

// stopWords are the question words, pronouns, auxiliaries and words of chat that BM25's own list lacks.
var stopWords = strings.Fields(`what when where which who whom whose why how do does did done am were been being
	has have had can could would should may might must shall me my mine we us our you your he him his she her its them
	those about from than so also any some other else more much many tell know please like just`)

var benchmarks = map[string]string{
	"cast21": "cast", "cast22": "cast", "clapnq": "mtrag", "cloud": "mtrag", "fiqa": "mtrag",
}

const (
	question = "question"
	stopped  = "words, longer stop list"
)

// cell names the scores of one way of asking.
type cell struct{ benchmark, search, way string }

type tables struct {
	order []cell
	rows  map[cell][]schemas.Score
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("give the run's output folder")
	}
	var results schemas.Results
	err := store.ReadJSON(filepath.Join(os.Args[1], artifact.ResultsFile), &results)
	t := tables{rows: map[cell][]schemas.Score{}}
	for _, system := range results.Systems {
		err = errors.Join(err, t.add(results, system))
	}
	if err != nil {
		log.Fatal(err)
	}
	slices.SortStableFunc(t.order, func(a, b cell) int {
		return cmp.Or(cmp.Compare(a.benchmark, b.benchmark), cmp.Compare(b.search, a.search))
	})
	fmt.Print("| Set | Search | Way | nDCG@10 | Less the question | Less `keywords` | Less `tuned` |\n")
	fmt.Print("|---|---|---|---|---|---|---|\n")
	for _, c := range t.order {
		fmt.Printf("| %s | %s | %s | %.1f | %s | %s | %s |\n", c.benchmark, c.search, c.way, mean(t.rows[c]),
			t.difference(c, question), t.difference(c, "keywords"), t.difference(c, "tuned"))
	}
}

func (t *tables) add(results schemas.Results, system schemas.SystemResult) error {
	rows, err := store.ReadTable[schemas.Score](system.Scores)
	if err != nil {
		return err
	}
	way := cmp.Or(strings.TrimPrefix(system.Rewriter, system.Data+"-"), question)
	c := cell{cmp.Or(benchmarks[system.Data], system.Data), system.Retriever, way}
	t.join(c, system.Data, rows)
	if system.Retriever != "words" {
		return nil
	}
	c.search = stopped
	rows, err = searchWithoutStopWords(results, system.Data, rows)
	t.join(c, system.Data, rows)
	return err
}

func (t *tables) join(c cell, data string, rows []schemas.Score) {
	if t.rows[c] == nil {
		t.order = append(t.order, c)
	}
	for _, row := range rows {
		if row.Counted {
			row.DialogueID = data + row.DialogueID
			t.rows[c] = append(t.rows[c], row)
		}
	}
}

func searchWithoutStopWords(results schemas.Results, data string, rows []schemas.Score) ([]schemas.Score, error) {
	folders := map[string]string{}
	for _, stage := range results.Stages {
		folders[stage.Name] = stage.Path
	}
	blocks, _ := filepath.Glob(filepath.Join(folders["judge/"+data+"/test"], schemas.TestPart, "*.parquet"))
	turns, turnsErr := store.ReadTable[schemas.Turn](blocks...)
	index, err := bm25.Default().Open(folders["index/"+data])
	if err := errors.Join(turnsErr, err); err != nil {
		return nil, err
	}
	if len(turns) != len(rows) {
		return nil, fmt.Errorf("%s has %d turns and %d scores: run the experiment again", data, len(turns), len(rows))
	}
	queries := make([]string, len(rows))
	for i, row := range rows {
		words, _ := bm25.Words(row.Rewrite, len(row.Rewrite))
		for _, word := range words {
			if !slices.Contains(stopWords, word.Plain) {
				queries[i] += word.Text + " "
			}
		}
	}
	hits, err := index.Search(context.Background(), queries, 10)
	rows = slices.Clone(rows)
	for i := range hits {
		rows[i].Score = 100 * ranking.NDCG(ranking.IDs(hits[i]), turns[i].Judgements, 10)
	}
	return rows, err
}

func mean(rows []schemas.Score) (mean float64) {
	for _, row := range rows {
		mean += row.Score / float64(len(rows))
	}
	return mean
}

// difference is that from another way with the same search, and its 95% interval over dialogues.
func (t *tables) difference(c cell, way string) string {
	other := t.rows[cell{c.benchmark, c.search, way}]
	if way == c.way || len(other) != len(t.rows[c]) {
		return ""
	}
	pairs := make([]metrics.Pair, len(other))
	for i, row := range t.rows[c] {
		pairs[i] = metrics.Pair{DialogueID: row.DialogueID, Baseline: other[i].Score, Candidate: row.Score}
	}
	d := metrics.Compare(pairs, 1)
	return fmt.Sprintf("%+.1f [%.1f, %.1f]", d.Delta, d.Low, d.High)
}
