package main

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"reask/internal/corpora"
	"reask/internal/datasets"
	"reask/internal/ranking"
	"reask/internal/records"
	"reask/internal/store"
	"reask/schemas"
)

// sources reads the public data. It keeps its errors, and gives nothing for a file that it cannot read.
type sources struct {
	dir string
	err error
}

func (s *sources) dialogues(name string) []schemas.Dialogue {
	dialogues, err := datasets.Read(filepath.Join(s.dir, name), records.Train)
	s.err = errors.Join(s.err, err)
	return dialogues
}

func (s *sources) corpus(name string) (passages []schemas.Passage) {
	for passage, err := range corpora.Passages(records.File{Path: filepath.Join(s.dir, name)}) {
		s.err = errors.Join(s.err, err)
		passages = append(passages, passage)
	}
	return passages
}

func (s *sources) judgements(name string) map[string][]schemas.Judgement {
	judgements, _, err := ranking.ReadJudgements(filepath.Join(s.dir, name))
	s.err = errors.Join(s.err, err)
	return judgements
}

// canard gives QuAC's dialogues with people's rewrites. A turn's answer is in the next turn's history.
func (s *sources) canard(name string, judgements map[string][]schemas.Judgement) (all []dialogue) {
	for _, turns := range s.dialogues(name) {
		first, said := turns[0], turns[len(turns)-1].Context
		d := dialogue{id: first.DialogueID, part: partOf(first.Title, 0), title: first.Title, section: first.Section}
		for i, t := range turns {
			own := turn{question: t.Question, rewrite: t.Rewrite, relevant: ranking.Relevant(judgements[t.ID])}
			if i < len(said) && !said[i].Unanswered {
				own.answer = said[i].Answer
			}
			d.turns = append(d.turns, own)
		}
		all = append(all, d)
	}
	return all
}

func (s *sources) doc2dial() set {
	const dir = "retrieval/doc2dial/"
	own := set{name: "doc2dial", corpus: s.corpus(dir + "corpus.jsonl.gz")}
	judgements := s.judgements(dir + "qrels/dev.tsv.gz")
	for _, turns := range s.dialogues(dir + "doc2dial_rc_val.csv.gz") {
		d := dialogue{id: turns[0].DialogueID, part: partOf(turns[0].DialogueID, testShare)}
		for _, t := range turns {
			history := append([]schemas.Exchange{}, t.Context...)
			for i := range history {
				if history[i].Unanswered {
					history[i].Answer = ""
				}
			}
			d.turns = append(d.turns, turn{
				question: t.Question, history: history, relevant: ranking.Relevant(judgements[t.ID]),
			})
		}
		own.dialogues = append(own.dialogues, d)
	}
	return own
}

// pieceWords is the length after which a passage is cut at the end of a sentence.
const pieceWords = 40

// reading makes a search of dialogues about passages: the piece in which an answer begins is relevant.
func reading(name string, all []schemas.Dialogue) set {
	own := set{name: name}
	for _, turns := range all {
		first := turns[0]
		var ends []int // in code points
		for start, text := 0, []rune(first.Passage); start < len(text); start = ends[len(ends)-1] {
			ends = append(ends, endOfPiece(text, start))
			id := fmt.Sprint(first.DialogueID, "-", len(ends)-1)
			own.corpus = append(own.corpus, schemas.Passage{ID: id, Text: string(text[start:ends[len(ends)-1]])})
		}
		d := dialogue{id: first.DialogueID, part: partOf(first.Passage, 0)}
		for _, t := range turns {
			asked := turn{question: t.Question}
			if t.IsAnswered() && t.Start >= 0 {
				piece, _ := slices.BinarySearch(ends, t.Start+2)
				asked.answer = t.Answer
				asked.relevant = []string{fmt.Sprint(first.DialogueID, "-", min(piece, len(ends)-1))}
			}
			d.turns = append(d.turns, asked)
		}
		own.dialogues = append(own.dialogues, d)
	}
	return own
}

func endOfPiece(text []rune, start int) int {
	words := 0
	for i := start + 1; i < len(text); i++ {
		if text[i] != ' ' && text[i] != '\n' {
			continue
		}
		if words++; words >= pieceWords && strings.ContainsRune(".?!", text[i-1]) {
			return i
		}
	}
	return len(text)
}

// qrecc makes a search of single turns. Each answer is a passage, under the name of the page that it came from.
// The earlier answers are in the corpus too, so that it does not pay to search for them again.
func (s *sources) qrecc() set {
	var rows []struct {
		Context                   []string
		Question, Rewrite, Answer string
		URL                       string `json:"Answer_URL"`
		Conversation              int    `json:"Conversation_no"`
		Source                    string `json:"Conversation_source"`
	}
	s.err = errors.Join(s.err, store.ReadJSON(filepath.Join(s.dir, "qrecc/sample.json"), &rows))
	own, ids := set{name: "qrecc"}, map[string]string{}
	enter := func(title, text string) string {
		if ids[text] == "" {
			ids[text] = fmt.Sprint("a", len(ids))
			own.corpus = append(own.corpus, schemas.Passage{ID: ids[text], Title: title, Text: text})
		}
		return ids[text]
	}
	for i, r := range rows {
		if strings.TrimSpace(r.Answer) == "" || r.Source == "trec" { // TREC CAsT is a test set
			continue
		}
		page, _ := url.PathUnescape(path.Base(r.URL))
		title := strings.NewReplacer("_", " ", "-", " ", "#", " ").Replace(page)
		t := turn{question: r.Question, rewrite: r.Rewrite, history: []schemas.Exchange{}}
		t.relevant = []string{enter(title, r.Answer)}
		for j := 0; j+1 < len(r.Context); j += 2 {
			t.history = append(t.history, schemas.Exchange{Question: r.Context[j], Answer: r.Context[j+1]})
			if strings.TrimSpace(r.Context[j+1]) != "" {
				enter(title, r.Context[j+1])
			}
		}
		part := partOf(fmt.Sprint(r.Conversation), 0)
		own.dialogues = append(own.dialogues, dialogue{id: fmt.Sprint("r", i), part: part, turns: []turn{t}})
	}
	return own
}
