package metrics

import (
	"cmp"
	"maps"

	"reask/schemas"
)

// domainNames lists the sources that the official scorer prints under another name.
var domainNames = map[string]string{
	"mctest":    "children_stories",
	"gutenberg": "literature",
	"race":      "mid-high_school",
	"cnn":       "news",
}

func domainOf(turn schemas.Turn) string { return cmp.Or(domainNames[turn.Domain], turn.Domain) }

// Score gives the official metrics of predictions, which are keyed by turn id.
// A turn without a prediction scores 0, even where QuAC's filter would have
// excluded it. A turn without references enters no mean.
func Score(dialogues []schemas.Dialogue, predictions map[string]string) schemas.AnswerScores {
	var all AnswerTally
	all.Add(dialogues, predictions)
	return all.Scores()
}

// AnswerTally is Score for dialogues that come in batches.
type AnswerTally struct {
	format                       schemas.Format
	counts                       schemas.AnswerScores // of questions, and of missing and unknown predictions
	overall                      tally
	domains                      map[string]tally
	dialogues                    int
	goodQuestions, goodDialogues float64
}

// Add takes whole dialogues, with their predictions by turn id.
func (a *AnswerTally) Add(dialogues []schemas.Dialogue, predictions map[string]string) {
	if a.domains == nil {
		a.domains = map[string]tally{}
	}
	a.counts.Unknown += len(predictions)
	for _, dialogue := range dialogues {
		a.format = dialogue[0].Format
		a.dialogues++
		good := true
		for _, turn := range dialogue {
			good = a.addTurn(turn, predictions) && good
		}
		a.goodDialogues += indicator(good)
	}
}

// addTurn reports whether the turn does not count, or was answered as well as people answer it.
func (a *AnswerTally) addTurn(turn schemas.Turn, predictions map[string]string) (good bool) {
	a.counts.Questions++
	var score TurnScore
	prediction, found := predictions[turn.ID]
	if found {
		a.counts.Unknown--
		score = ScoreTurn(turn, prediction)
	} else {
		a.counts.Missing++
		score.Counted = len(turn.References) > 0
	}
	if !score.Counted {
		return true
	}
	a.overall = a.overall.add(score)
	if name := domainOf(turn); turn.Format == schemas.CoQA && name != "" {
		a.domains[name] = a.domains[name].add(score)
	}
	good = found && score.F1 >= score.HumanF1
	a.goodQuestions += indicator(good)
	return good
}

// Scores returns the metrics of all that has been added.
func (a *AnswerTally) Scores() schemas.AnswerScores {
	summary := a.counts
	summary.F1 = percent(a.overall.f1, a.overall.turns)
	summary.EM = percent(a.overall.em, a.overall.turns)
	if a.format == schemas.QuAC {
		summary.HEQQ = new(percent(a.goodQuestions, a.overall.turns))
		summary.HEQD = new(percent(a.goodDialogues, a.dialogues))
	}
	if len(a.domains) > 0 {
		summary.Domains = make(map[string]schemas.Domain, len(a.domains))
		for name, t := range a.domains {
			summary.Domains[name] = schemas.Domain{
				F1: percent(t.f1, t.turns), EM: percent(t.em, t.turns), Turns: t.turns,
			}
		}
	}
	return summary
}

// Mean averages a system's scores on the same turns, as from several seeds.
func Mean(summaries []schemas.AnswerScores) schemas.AnswerScores {
	average := func(of func(schemas.AnswerScores) float64) (sum float64) {
		for _, s := range summaries {
			sum += of(s)
		}
		return sum / float64(len(summaries))
	}
	mean := summaries[0]
	mean.F1 = average(func(s schemas.AnswerScores) float64 { return s.F1 })
	mean.EM = average(func(s schemas.AnswerScores) float64 { return s.EM })
	if mean.HEQQ != nil {
		mean.HEQQ = new(average(func(s schemas.AnswerScores) float64 { return *s.HEQQ }))
		mean.HEQD = new(average(func(s schemas.AnswerScores) float64 { return *s.HEQD }))
	}
	mean.Domains = maps.Clone(mean.Domains)
	for name, domain := range mean.Domains {
		domain.F1 = average(func(s schemas.AnswerScores) float64 { return s.Domains[name].F1 })
		domain.EM = average(func(s schemas.AnswerScores) float64 { return s.Domains[name].EM })
		mean.Domains[name] = domain
	}
	return mean
}

// tally sums the scores of turns.
type tally struct {
	f1, em float64
	turns  int
}

func (t tally) add(score TurnScore) tally {
	return tally{t.f1 + score.F1, t.em + score.EM, t.turns + 1}
}

// percent is 0 for an empty whole, since JSON cannot hold NaN.
func percent(part float64, whole int) float64 {
	if whole == 0 {
		return 0
	}
	return 100 * part / float64(whole)
}
