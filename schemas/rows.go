package schemas

import (
	"slices"
	"time"
)

// Scores in these rows run from 0 to 100. Where answers are scored, their columns are named after F1.
// Under any other metric, a column has the name in its "renamed" tag, or with "-" is left out.

// Step is one training step. A figure that its trainer does not have is null. Checkpoints hold steps as JSON.
type Step struct {
	Step         int     `parquet:"step"`  // from 1
	Epoch        int     `parquet:"epoch"` // from 1
	LearningRate float64 `parquet:"learning_rate"`
	Loss         float64 `parquet:"loss"`
	GradNorm     float64 `parquet:"grad_norm"` // before clipping

	// PPO's and RLOO's, as means over the batch's rollouts.
	Reward *float64 `parquet:"reward"` // the consumer's score

	// Dense is the reward of a models.Dense consumer. Checkpoints have it under its name in JSON.
	Dense *float64 `parquet:"probability" renamed:"dense_reward" json:"Probability"`

	KL           *float64 `parquet:"kl"`      // nats a rewrite, from the starting model
	Entropy      *float64 `parquet:"entropy"` // nats a token
	Length       *float64 `parquet:"length"`  // tokens, the closing one included
	CopyRate     *float64 `parquet:"copy_rate"`
	FallbackRate *float64 `parquet:"fallback_rate"`
	TieRate      *float64 `parquet:"tie_rate"` // the share of questions whose rollouts all scored the same
	Beta         *float64 `parquet:"beta"`
	PolicyLoss   *float64 `parquet:"policy_loss"`
	ValueLoss    *float64 `parquet:"value_loss"`

	// Set on the steps after which the model was validated.
	ValidationLoss         *float64 `parquet:"validation_loss"`
	ValidationScore        *float64 `parquet:"validation_f1" renamed:"validation_score" json:"ValidationF1"`
	ValidationCopyRate     *float64 `parquet:"validation_copy_rate"`
	ValidationEditDistance *float64 `parquet:"validation_edit_distance"`
	ValidationFallbackRate *float64 `parquet:"validation_fallback_rate"`
	Kept                   bool     `parquet:"kept"` // the saved model is this step's
}

// Candidate is a rewrite of a turn, with how the consumer fared on it.
type Candidate struct {
	ID         string  `parquet:"id,dict"` // the turn's
	DialogueID string  `parquet:"dialogue_id,dict"`
	Sample     int     `parquet:"sample"` // from 1; 0 is the original question
	Question   string  `parquet:"question,dict"`
	Rewrite    string  `parquet:"rewrite"`
	Prediction string  `parquet:"prediction"`
	Score      float64 `parquet:"f1" renamed:"score"`
	Dense      float64 `parquet:"probability" renamed:"dense_reward"` // see models.Dense
	// Fallback is why the sample could not be used. It then scores 0, and cannot win.
	Fallback Fallback `parquet:"fallback,dict"`
}

// Reward is the figure that a signal names.
func (c Candidate) Reward(signal string) float64 {
	if IsDense(signal) {
		return c.Dense
	}
	return c.Score
}

// Winner is a turn whose Rewrite is its best candidate, so that it can be trained on like any split.
type Winner struct {
	Turn
	Sample        int     `parquet:"sample"`
	Score         float64 `parquet:"f1" renamed:"score"`
	OriginalScore float64 `parquet:"original_f1" renamed:"original_score"`
}

// Prediction is what a system made of a turn.
type Prediction struct {
	ID         string `parquet:"id" json:"id"`
	DialogueID string `parquet:"dialogue_id,dict" json:"-"`
	Number     int    `parquet:"turn" json:"-"`
	Question   string `parquet:"question" json:"question"`
	Rewrite    string `parquet:"rewrite" json:"rewrite"` // the question itself, without a rewriter
	Prediction string `parquet:"prediction" json:"-"`    // the consumer's stored output, if any
	// HitScores has the score of each hit of a search. A table of scores leaves them out.
	HitScores []float64 `parquet:"hit_scores,list" json:"-"`
	// HitTexts has the text of each hit, if the search gave any. A table of scores leaves them out too.
	HitTexts []string `parquet:"hit_texts,list" json:"-"`

	ByModel  bool     `parquet:"by_model" json:"-"`                       // a model was asked for the rewrite
	Fallback Fallback `parquet:"fallback,dict" json:"fallback,omitempty"` // why its rewrite was not used
	Lacking  bool     `parquet:"lacking" json:"-"`                        // a file of rewrites has none for this turn

	Keywords *Keywords `parquet:"keywords" json:"keywords,omitempty"` // null unless the rewriter weighs words
}

// Rewritten is a turn's row before a consumer has had it.
func (t Turn) Rewritten(rewrite string) Prediction {
	return Prediction{ID: t.ID, DialogueID: t.DialogueID, Number: t.Number, Question: t.Question, Rewrite: rewrite}
}

// Output is what the consumer made of the rewrite.
func (p Prediction) Output() Output {
	stored := Output{Text: p.Prediction}
	if len(p.HitScores) == 0 {
		return stored
	}
	hits := make([]Hit, len(p.HitScores))
	for i, id := range stored.Ranked() {
		hits[i] = Hit{ID: id, Score: p.HitScores[i]}
	}
	for i, text := range p.HitTexts {
		hits[i].Text = text
	}
	return Output{Hits: hits}
}

// SetOutput stores what the consumer made of the rewrite.
func (p *Prediction) SetOutput(output Output) {
	p.Prediction = output.Stored()
	p.HitScores = make([]float64, len(output.Hits))
	for i, hit := range output.Hits {
		p.HitScores[i] = hit.Score
	}
	p.HitTexts = nil
	if slices.ContainsFunc(output.Hits, func(hit Hit) bool { return hit.Text != "" }) {
		for _, hit := range output.Hits {
			p.HitTexts = append(p.HitTexts, hit.Text)
		}
	}
}

// AnswersOf returns the text of each prediction by its turn's id.
func AnswersOf(predictions []Prediction) map[string]string {
	answers := make(map[string]string, len(predictions))
	for _, p := range predictions {
		answers[p.ID] = p.Prediction
	}
	return answers
}

// Score is a prediction with its score.
type Score struct {
	Prediction
	Score   float64 `parquet:"f1" renamed:"score"`
	EM      float64 `parquet:"em" renamed:"-"`
	Counted bool    `parquet:"counted"` // false if the metric cannot score the turn, or if it failed
	Copied  bool    `parquet:"copied"`  // false of a fallback
	Failed  bool    `parquet:"failed"`  // the reader or the judge gave no usable reply, so the turn has no score
}

// Fail takes the row out of every mean. A turn that would not have counted is no failure.
func (s *Score) Fail() {
	s.Failed = s.Failed || s.Counted
	s.Counted = false
	s.Score = 0
	s.EM = 0
}

// Outcome is how one system did in one run: a row of the history.
type Outcome struct {
	Run          string    `parquet:"run"`
	Time         time.Time `parquet:"time,timestamp(millisecond)"`
	Experiment   string    `parquet:"experiment"`
	System       string    `parquet:"system"`
	Data         string    `parquet:"data"`
	Split        string    `parquet:"split"`
	Test         string    `parquet:"test"` // the key of the split, which changes with the data
	Questions    int       `parquet:"questions"`
	Metric       string    `parquet:"metric"`
	Score        float64   `parquet:"score"`
	F1           *float64  `parquet:"f1"` // null unless answers are scored
	EM           *float64  `parquet:"em"`
	CopyRate     float64   `parquet:"copy_rate"`
	FallbackRate float64   `parquet:"fallback_rate"`

	// Against its baseline in the same run, if it has one.
	Baseline string   `parquet:"baseline"`
	Delta    *float64 `parquet:"delta"`
	Low      *float64 `parquet:"ci_low"`
	High     *float64 `parquet:"ci_high"`
	Verdict  *string  `parquet:"verdict"`

	// Against itself in the run of a gate.
	GateRun     *string  `parquet:"gate_run"`
	GateDelta   *float64 `parquet:"gate_delta"`
	GateVerdict *string  `parquet:"gate_verdict"`
}

// PredictionsOf returns the predictions in the tables of several seeds.
func PredictionsOf(tables [][]Score) (predictions []Prediction) {
	for _, table := range tables {
		for _, row := range table {
			predictions = append(predictions, row.Prediction)
		}
	}
	return predictions
}
