package schemas

import "time"

// PoolDepth is how many results of each system enter a turn's pool, and so how many are scored.
const PoolDepth = 5

// The grades of a pooled passage.
const (
	Ungraded      = -1 // nobody has given it a grade, so it is neither relevant nor irrelevant
	RelevantGrade = 2  // this and any higher grade is relevant
	HighestGrade  = 3
)

// GradeScale says what each grade means, to a judge and to people alike.
const GradeScale = "0: the passage is unrelated to the question.\n" +
	"1: it is on the topic, but does not answer the question.\n" +
	"2: it answers the question in part.\n" +
	"3: it answers the question."

// Pooled is a passage that some system has among its first results for a turn.
type Pooled struct {
	Passage string `parquet:"passage"` // its id
	// Content is a digest of the text that is graded. Two searches, or two nights, may give one id different texts.
	Content  string `parquet:"content"`
	InCorpus bool   `parquet:"in_corpus"` // the text is the corpus's, and not a search's own
	Grade    int    `parquet:"grade"`
}

// Is reports whether two entries are of one passage.
func (p Pooled) Is(other Pooled) bool {
	return p.Passage == other.Passage && p.Content == other.Content
}

// IsRelevant reports whether the passage answers the question, at least in part.
func (p Pooled) IsRelevant() bool { return p.Grade >= RelevantGrade }

// The metrics of rankings whose first results have all been graded.
const (
	JudgedNDCGMetric   = "judged ndcg@5"   // by an LLM
	LabelledNDCGMetric = "labelled ndcg@5" // by people, on a sheet
)

// IsPooledMetric reports whether a metric is one of those.
func IsPooledMetric(name string) bool { return name == JudgedNDCGMetric || name == LabelledNDCGMetric }

// Grading is what a judge made of the pool of one part of a data set.
type Grading struct {
	Data  string `json:"data"`
	Split string `json:"split"`
	Judge string `json:"judge"`

	Turns    int `json:"turns"`
	Barren   int `json:"turns_without_relevant"` // on which every system scores 0
	Passages int `json:"passages"`               // each counts once for each turn that has it
	Relevant int `json:"relevant"`
	Failed   int `json:"failed"` // passages that got no grade

	Since     time.Time  `json:"graded_since,omitzero"` // when the oldest grade was given
	Qrels     string     `json:"qrels"`                 // the path of the grades as a file of judgements
	Agreement *Agreement `json:"agreement,omitempty"`   // with people, if the data has their judgements too
}

// IsUniform reports whether the judge found all passages relevant, or none, and so told no system from another.
func (g Grading) IsUniform() bool { return g.Relevant == 0 || g.Relevant == g.Passages-g.Failed }

// Agreement counts the passages that both people and a judge have graded, by who found them relevant.
type Agreement struct {
	Both       int `json:"both"`
	OnlyPeople int `json:"only_people"`
	OnlyJudge  int `json:"only_judge"`
	Neither    int `json:"neither"`

	Percent float64 `json:"percent"` // of those passages, on which they agree
	// Kappa is Cohen's: 0 is agreement by chance, and 1 is full. It is null if people gave all passages one answer.
	Kappa *float64 `json:"kappa"`
}

// Passages returns how many passages both have graded.
func (a Agreement) Passages() int { return a.Both + a.OnlyPeople + a.OnlyJudge + a.Neither }

// Estimate is what a stage will probably want of a judge.
type Estimate struct {
	Requests int      `json:"requests"`
	Tokens   int      `json:"prompt_tokens"`
	Cost     *float64 `json:"cost,omitempty"` // if the judge has a price
}
