package schemas

import (
	"crypto/sha256"
	"encoding/hex"
)

// Passage is one entry of a corpus, and one row of its stored form.
type Passage struct {
	ID    string `parquet:"id"` // unique within the corpus
	Title string `parquet:"title"`
	Text  string `parquet:"text"`
}

// Whole is the passage as a model reads it: its title on a line before its text.
func (p Passage) Whole() string {
	if p.Title == "" {
		return p.Text
	}
	return p.Title + "\n" + p.Text
}

// ContentID names a passage that has no id by its content, so that the id outlasts changes to other passages.
func (p Passage) ContentID() string {
	sum := sha256.Sum256([]byte(p.Title + p.Text))
	return hex.EncodeToString(sum[:8])
}

// Hit is a passage that a search found.
type Hit struct {
	ID    string
	Score float64 // higher is better; its scale is the retriever's own
	Text  string  // empty unless the retriever has it, or retriever.AddTexts has looked it up
}

// Judgement says how relevant a passage is to a turn.
type Judgement struct {
	Passage string `parquet:"passage"` // its id
	Grade   int    `parquet:"grade"`   // 1 or more is relevant
}

// The metrics of rankings.
const (
	NDCGMetric = "ndcg@10"
	// DerivedNDCGMetric is the same against judgements that were derived from the logged answers.
	DerivedNDCGMetric = "derived ndcg@10"
)

// BM25 is the name of the embedded retriever.
const BM25 = "bm25"
