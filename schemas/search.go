package schemas

import "strings"

// Passage is one entry of a corpus, and one row of its stored form.
type Passage struct {
	ID    string `parquet:"id"` // unique within the corpus
	Title string `parquet:"title"`
	Text  string `parquet:"text"`
}

// Hit is a passage that a search found.
type Hit struct {
	ID    string
	Score float64 // higher is better; its scale is the retriever's own
}

// Judgement says how relevant a passage is to a turn.
type Judgement struct {
	Passage string `parquet:"passage"` // its id
	Grade   int    `parquet:"grade"`   // 1 or more is relevant
}

// Ranking is the output of a search: the ids of passages, best first, one on each line.
func Ranking(hits []Hit) Output {
	ids := make([]string, len(hits))
	for i, hit := range hits {
		ids[i] = hit.ID
	}
	return Output{Text: strings.Join(ids, "\n")}
}

// Ranked gives the ids of a Ranking.
func (o Output) Ranked() []string {
	if o.Text == "" {
		return nil
	}
	return strings.Split(o.Text, "\n")
}

// The metrics of rankings.
const (
	NDCGMetric = "ndcg@10"
	// DerivedNDCGMetric is the same against judgements that were derived from the logged answers.
	DerivedNDCGMetric = "derived ndcg@10"
)

// Retriever searches a corpus. It has one of From, OpenSearch and Run.
type Retriever struct {
	From string `yaml:"from,omitempty"` // BM25, or a sentence-transformers folder or hub name

	K1 *float64 `yaml:"k1,omitempty" min:"0" max:"1000"`
	B  *float64 `yaml:"b,omitempty" min:"0" max:"1"`

	QueryPrefix   *string `yaml:"query_prefix,omitempty" empty:"allowed"`
	PassagePrefix *string `yaml:"passage_prefix,omitempty" empty:"allowed"`

	OpenSearch        string   `yaml:"opensearch,omitempty"` // the address of an index
	Fields            []string `yaml:"fields,omitempty,flow" single:"allowed"`
	IDField           string   `yaml:"id_field,omitempty"`
	CredentialsEnv    string   `yaml:"credentials_env,omitempty"`
	CredentialsSecret string   `yaml:"credentials_secret,omitempty"`

	Run string `yaml:"run,omitempty"` // a file of results from elsewhere
}

// BM25 is the From of the embedded retriever.
const BM25 = "bm25"
