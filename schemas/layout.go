package schemas

import "fmt"

// The roles of a stage's inputs.
const (
	DataInput        = "data" // a split; for the split itself, the file
	ValidationInput  = "validation"
	ConsumerInput    = "reader"
	RewriterInput    = "rewriter"
	CandidatesInput  = "candidates"
	PredictionsInput = "predictions"
	RewritesInput    = "rewrites" // for a join, files; otherwise a stage with rewritten turns
	EncoderInput     = "encoder"
	WordsInput       = "words"
	CorpusInput      = "corpus"
	IndexInput       = "index"
	QrelsInput       = "qrels"
	PoolInput        = "pool"
	ScoresInput      = "scores"
)

// Numbered is the role of one of several inputs of a kind, from 0.
func Numbered(role string, i int) string { return fmt.Sprint(role, "/", i+1) }

// The parts of a data set. Each is a subfolder of a stage, with a file for each block.
const (
	TrainPart      = "train"
	RewardPart     = "reward"
	ValidationPart = "validation"
	TestPart       = "test"
)

// The other outputs of stages.
const (
	ModelFolder    = "model"
	StepsFile      = "steps.parquet"
	ScoresFile     = "scores.parquet"
	SummaryFile    = "summary.json"
	IndexFile      = "index.bm25"
	RunFile        = "run.trec"
	QrelsFile      = "qrels.tsv"
	PassagesFolder = "passages" // of a corpus, or of its vectors
	ChoiceFile     = "choice.json"
)

// OfficialFile is the name of the predictions that are ready for a data set's own scorer.
func OfficialFile(format Format) string {
	if format == QuAC {
		return "predictions.jsonl"
	}
	return "predictions.json"
}

// Summary is the content of SummaryFile. It has either Score or Rewrites.
type Summary struct {
	CopyRate float64 `json:"copy_rate"`
	Fallbacks
	Scored     int                `json:"scored,omitempty"` // turns that have a score
	Failed     int                `json:"failed,omitempty"` // turns on which the reader or the judge failed
	Answers    *AnswerScores      `json:"answers,omitempty"`
	Abstention *Abstention        `json:"abstention,omitempty"`
	Score      *float64           `json:"score,omitempty"`
	Metrics    map[string]float64 `json:"metrics,omitempty"` // beside Score, of rankings

	Rewrites  *RewriteScores `json:"rewrites,omitempty"`
	Copying   *RewriteScores `json:"copying,omitempty"`   // what the questions score unchanged
	Rewritten int            `json:"rewritten,omitempty"` // turns with a rewrite to score against
}

// Mean is the one figure by which such summaries are compared.
func (s Summary) Mean() float64 {
	switch {
	case s.Answers != nil:
		return s.Answers.F1
	case s.Rewrites != nil:
		return s.Rewrites.BLEU
	}
	return *s.Score
}

// Choice is the content of ChoiceFile, with which a sweep ends.
type Choice struct {
	Winner int       `json:"winner"` // from 0
	Scores []float64 `json:"scores"`
	// Unusable is true of each variant that mostly falls back, and so has about the score of no rewriting.
	Unusable []bool `json:"unusable"`
}
