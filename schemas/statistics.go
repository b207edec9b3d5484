package schemas

// Scores and rates in these types run from 0 to 100. A field named after F1 repeats
// the score beside it where answers are scored: see RepeatAsF1.

// The verdicts on a system against its baseline.
const (
	Equivalent   = "equivalent"
	Helps        = "helps"
	Hurts        = "hurts"
	Inconclusive = "inconclusive"
	// Unusable is for a system whose rewriter mostly falls back, or whose reader or judge often fails.
	// It precedes all others.
	Unusable = "unusable"
	// Unjudged is for a comparison whose labels favour one side, such as those that a log's assistant produced.
	Unjudged = "unjudged"
)

// Difference is a candidate's mean score minus a baseline's, with its 95% interval.
type Difference struct {
	Delta float64 `json:"delta"`
	Low   float64 `json:"ci_low"`
	High  float64 `json:"ci_high"`
}

// Comparison is a Difference with what a verdict needs.
type Comparison struct {
	Difference
	P         float64 `json:"p"` // two-sided, before Holm's correction
	Error     float64 `json:"-"` // the standard error of Delta
	Dialogues int     `json:"dialogues"`
	Same      bool    `json:"-"` // every prediction is the same

	Verdict string `json:"verdict"`
	// Detectable is the smallest true difference that this much data would find four
	// times in five. It is nil where there are too few dialogues, or no spread.
	Detectable *float64 `json:"detectable"`
}

// The ways in which a system collapses.
const (
	CollapseOverall    = "overall"
	CollapseAnswerable = "answerable"
	CollapseUnusable   = "unusable"
	CollapseRewriting  = "rewriting" // it leaves alone many of the questions that it used to rewrite
	CollapseFallbacks  = "fallbacks" // its rewriter fails on many more questions
	CollapseReplies    = "replies"   // its reader fails on many more questions
	CollapseCorpus     = "corpus"    // many of the passages that the logged answers came from are gone
)

// Regression is a Comparison of a system with its earlier self, as a gate judges it.
type Regression struct {
	Comparison
	Before   float64  `json:"baseline_score"`
	Score    float64  `json:"score"`
	BeforeF1 *float64 `json:"baseline_f1,omitempty"`
	F1       *float64 `json:"f1,omitempty"`
	// Collapse says how the system stopped working, if it did. That fails a gate however few the dialogues.
	Collapse string `json:"collapse,omitempty"`
	// Missable is the size of drop from which a gate would catch one at least four times in five. It is 0 if every
	// output is the same, and nil where only a collapse would be caught.
	Missable *float64 `json:"missable"`
	// DropVariance is what a drop adds to the variance of Delta, for each point, if whole dialogues break.
	DropVariance float64 `json:"-"`
}

// Slice is the difference between two systems on some of the turns.
type Slice struct {
	By        string   `json:"by"` // question, turn, domain or answer
	Name      string   `json:"name"`
	Questions int      `json:"questions"`
	Score     float64  `json:"score"` // the candidate's
	F1        *float64 `json:"f1,omitempty"`
	Difference
}

// Changes says how far rewrites are from their questions.
type Changes struct {
	CopyRate     float64 `json:"copy_rate"`
	EditDistance float64 `json:"edit_distance"` // mean characters
}

// Wordiness says how long the questions are that a consumer got. BM25 counts a word as often as it is repeated.
type Wordiness struct {
	Words      float64 `json:"words"`      // the mean
	Repetition float64 `json:"repetition"` // the share of those that their question has had before
}

// RewriteScores is how close rewrites come to those that people wrote.
type RewriteScores struct {
	BLEU         float64 `json:"bleu"`
	ROUGE1Recall float64 `json:"rouge1_recall"`
	ROUGE1       float64 `json:"rouge1"`
	ROUGE2       float64 `json:"rouge2"`
	ROUGEL       float64 `json:"rouge_l"`
}

// BestOf is the score that a consumer would have if an oracle picked the best of a
// question and k candidates. Picking the best gains from noise too, so samples of
// a rewriter stand beside edits that mean nothing.
type BestOf struct {
	Questions int       `json:"questions"`
	Original  float64   `json:"original"` // of the questions alone
	Samples   []float64 `json:"samples"`  // for k = 1, 2, ...
	Edits     []float64 `json:"edits"`

	// At the largest k.
	Beyond Difference `json:"beyond_luck"` // samples less edits
	Luck   *float64   `json:"luck"`        // the edits' gain as a percentage of the samples', if those gain
	Ties   float64    `json:"tie_rate"`    // the share of questions whose samples all score the same
}

// Edit is a turn as one consumer took it before and after its question was changed.
type Edit struct {
	ID           string   `json:"id"`
	DialogueID   string   `json:"-"`
	Question     string   `json:"question"`
	Edited       string   `json:"edited"`
	Answer       string   `json:"answer"`
	EditedAnswer string   `json:"edited_answer"`
	Score        float64  `json:"score"`
	EditedScore  float64  `json:"edited_score"`
	F1           *float64 `json:"f1,omitempty"`
	EditedF1     *float64 `json:"edited_f1,omitempty"`

	By       string `json:"by"`
	Distance int    `json:"distance"` // in characters, with letter case
}

// Sensitivity is what a perturbation costs a model. A drop is a negative Delta.
type Sensitivity struct {
	Texts      int      `json:"texts"`
	Original   float64  `json:"original_score"`
	Score      float64  `json:"score"`
	OriginalF1 *float64 `json:"original_f1,omitempty"`
	F1         *float64 `json:"f1,omitempty"`
	Difference          // on all texts
	// Changed is the percentage of texts that differ at all, if only in letter case.
	Changed   float64     `json:"changed"`
	OnChanged *Difference `json:"on_changed"` // nil if there are none
	// Narrowing is by how much the drop is smaller than another model's on the same texts.
	Narrowing *Difference `json:"narrowing,omitempty"`
}
