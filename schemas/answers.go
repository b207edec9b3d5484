package schemas

// This file has all that results say of answers alone, and not of any metric.

// The metrics of answers. A label is an answer too, and its micro-averaged F1 is accuracy.
const (
	F1Metric       = "f1"
	AccuracyMetric = "accuracy"
)

// ScoresAnswers reports whether a metric's scores also go by the name of F1.
func ScoresAnswers(metric string) bool { return metric == F1Metric || metric == AccuracyMetric }

// AnswerScores is a system's official scores on a data set, from 0 to 100 and unrounded.
type AnswerScores struct {
	F1        float64 `json:"f1"`
	EM        float64 `json:"em"`
	Questions int     `json:"questions"` // all turns in the data
	Missing   int     `json:"missing"`   // turns without a prediction
	Unknown   int     `json:"unknown"`   // predictions without a turn

	// HEQQ and HEQD are the shares of questions and of whole dialogues that were
	// answered at least as well as by a person. Only QuAC has them.
	HEQQ *float64 `json:"heq_q,omitempty"`
	HEQD *float64 `json:"heq_d,omitempty"`

	// Domains holds CoQA's sources that have turns, under the official scorer's names.
	Domains map[string]Domain `json:"domains,omitempty"`
}

// Domain is the scores on one of CoQA's sources.
type Domain struct {
	F1    float64 `json:"f1"`
	EM    float64 `json:"em"`
	Turns int     `json:"turns"`
}

// Abstention says how much of a score comes from giving no answer. Both figures run from 0 to 100.
type Abstention struct {
	AbstainRate  float64 `json:"abstain_rate"`  // of the answers
	AbstainingF1 float64 `json:"abstaining_f1"` // what giving no answer on every turn would score
}

// asF1 is nil for the score of anything but answers.
func asF1(metric string, score float64) *float64 {
	if !ScoresAnswers(metric) {
		return nil
	}
	return &score
}

// RepeatAsF1 fills in the fields that are named after F1.
func (r *Results) RepeatAsF1() {
	for _, system := range r.Systems {
		for i := range system.Slices {
			system.Slices[i].RepeatAsF1(system.Metric)
		}
		for i, seed := range system.Seeds {
			system.Seeds[i].F1 = asF1(system.Metric, seed.Score)
		}
	}
	for _, copying := range r.Copying {
		for i, point := range copying.Points {
			copying.Points[i].F1 = asF1(copying.Metric, point.Score)
		}
	}
	for _, entry := range r.Robustness {
		for i, p := range entry.Perturbations {
			entry.Perturbations[i].F1 = asF1(entry.Metric, p.Score)
			entry.Perturbations[i].OriginalF1 = asF1(entry.Metric, p.Original)
		}
	}
	for _, swings := range r.Swings {
		for i, edit := range swings.Edits {
			swings.Edits[i].F1 = asF1(swings.Metric, edit.Score)
			swings.Edits[i].EditedF1 = asF1(swings.Metric, edit.EditedScore)
		}
	}
}

// RepeatAsF1 fills in the field that is named after F1.
func (s *Slice) RepeatAsF1(metric string) { s.F1 = asF1(metric, s.Score) }

// RepeatAsF1 fills in the fields that are named after F1.
func (r *Regression) RepeatAsF1(metric string) {
	r.BeforeF1 = asF1(metric, r.Before)
	r.F1 = asF1(metric, r.Score)
}

// Migrate gives a stored system that names no metric the only one that there was.
func (s *SystemResult) Migrate() {
	if s.Metric == "" && s.AnswerScores != nil {
		s.Metric = F1Metric
		s.Score = s.F1
	}
}

// Migrate gives a row of the history that names no metric the only one that there was.
func (o *Outcome) Migrate() {
	if o.Metric == "" && o.F1 != nil {
		o.Metric = F1Metric
		o.Score = *o.F1
	}
}

// MissingAnswer stands for an answer that a file of predictions lacks. It counts as wrong, as with the official
// scorers. An empty answer would mean "no answer", and could so be right.
const MissingAnswer = "MISSINGANSWER"
