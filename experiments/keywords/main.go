// Keywords writes the data sets that the built-in keywords learn from, which builtin.yaml names. They come only from
// data whose licence allows shipping. docs/keywords.md has the credits.
//
//	go run ./experiments/keywords DATA OUT
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"reask/internal/seeded"
	"reask/internal/store"
	"reask/schemas"
)

// The shares of the source dialogues that are held out. Only Doc2Dial has a test part.
const (
	validationShare = 0.1
	testShare       = 0.25
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("give the folder of the public data, and a folder to write to")
	}
	sets, err := makeSets(os.Args[1])
	for _, s := range sets {
		err = errors.Join(err, s.write(filepath.Join(os.Args[2], s.name)))
	}
	if err != nil {
		log.Fatal(err)
	}
}

// turn is a question with what is needed to vary it.
type turn struct {
	question, rewrite, answer string
	history                   []schemas.Exchange // nil if it is the dialogue's earlier turns
	relevant                  []string
}

type dialogue struct {
	id             string
	part           string
	title, section string
	turns          []turn
}

// partOf goes by a source dialogue's title or id, so that all its variants are in one part.
func partOf(source string, test float64) string {
	switch draw := seeded.Stream(1, "part", source).Float64(); {
	case draw < validationShare:
		return schemas.ValidationPart
	case draw < validationShare+test:
		return schemas.TestPart
	}
	return schemas.TrainPart
}

type set struct {
	name      string
	dialogues []dialogue
	corpus    []schemas.Passage
}

// row is a turn in CANARD's format, in which each has its own history and titles.
type row struct {
	Dialogue string   `json:"QuAC_dialog_id"`
	Number   int      `json:"Question_no"`
	History  []string `json:"History"`
	Question string   `json:"Question"`
	Rewrite  string   `json:"Rewrite"`
}

func (s set) write(dir string) error {
	parts := map[string][]row{}
	var qrels strings.Builder
	qrels.WriteString("query-id\tcorpus-id\tscore\n")
	for _, d := range s.dialogues {
		for i, t := range d.turns {
			history := []string{d.title, d.section}
			for _, exchange := range d.historyOf(i) {
				history = append(history, exchange.Question, exchange.Answer)
			}
			parts[d.part] = append(parts[d.part], row{d.id, i + 1, history, t.question, t.question})
			for _, passage := range t.relevant {
				fmt.Fprintf(&qrels, "%s_q#%d\t%s\t1\n", d.id, i, passage)
			}
		}
	}
	var passages []map[string]string
	for _, p := range s.corpus {
		passages = append(passages, map[string]string{"_id": p.ID, "title": p.Title, "text": p.Text})
	}
	err := errors.Join(
		store.WriteBytes(filepath.Join(dir, "qrels.tsv"), []byte(qrels.String())),
		writeLines(filepath.Join(dir, "corpus.jsonl"), passages),
	)
	for part, rows := range parts {
		err = errors.Join(err, writeLines(filepath.Join(dir, part+".jsonl"), rows))
	}
	return err
}

func (d dialogue) historyOf(turn int) (history []schemas.Exchange) {
	if own := d.turns[turn].history; own != nil {
		return own
	}
	for _, t := range d.turns[:turn] {
		history = append(history, schemas.Exchange{Question: t.question, Answer: t.answer})
	}
	return history
}

func writeLines[Row any](path string, rows []Row) error {
	return store.Write(path, func(out io.Writer) error { return store.EncodeLines(out, rows) })
}
