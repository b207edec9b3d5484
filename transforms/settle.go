package transforms

import (
	"path"

	"reask/models/metric"
	"reask/models/rewriter/rules"
	"reask/schemas"
	"reask/transforms/stage"
)

// A judge grades one pool of all the systems that are tested on a part. So Evaluate cannot add the stage of such
// a system's scores until the last of them is known. It gives Scores that wait, and Settle adds their stages.

// waiting is what Evaluate was given for Scores that wait.
type waiting struct {
	scope       Scope
	predictions Predictions
	part        Part
}

// isPooled reports whether the results of the tests on a part are pooled, to be graded by a judge or by people.
func (s Scope) isPooled(part Part) bool {
	return !s.trains && (part.Data.HasJudge() || s.Settings.Labelling)
}

// Settle pools the results behind the scores that wait, has each pool graded, and fills in those scores.
// It returns the pools. If people are to grade them, the scores stay without a stage.
func Settle(all []*Scores) (pools []Pool) {
	var parts []Part
	waitingOn := map[Part][]*Scores{}
	for _, scores := range all {
		if scores.waiting == nil {
			continue
		}
		part := scores.waiting.part
		if waitingOn[part] == nil {
			parts = append(parts, part)
		}
		waitingOn[part] = append(waitingOn[part], scores)
	}
	for _, part := range parts {
		pools = append(pools, settle(part, waitingOn[part]))
	}
	return pools
}

func settle(part Part, all []*Scores) Pool {
	var searches []Predictions
	for _, scores := range all {
		searches = append(searches, scores.waiting.predictions)
	}
	s := part.Data.scope.Named(path.Join(part.Data.Name, part.Name)).testing()
	pool := PoolOf(s, part.Data, searches)
	var graded Graded
	if !s.Settings.Labelling {
		graded = Grade(part.Data.judge, pool)
	}
	for _, scores := range all {
		given := scores.waiting
		scores.waiting = nil
		if graded.Key() != "" {
			*scores = given.scope.evaluate(given.predictions, part, metric.JudgedNDCG{}, graded.Ref)
			scores.Passages = graded.Ref
		}
	}
	return pool
}

// freeWays are the ways of asking whose results a judge grades for training. They cost nothing, and between them
// find most of what a rewriter can learn to find.
var freeWays = []alternative{
	{"question", nil},
	{"exchange", Custom{Spec: rules.Rule{Paste: schemas.HistoryRule, Turns: 1}}},
	{"questions", Custom{Spec: rules.Rule{Paste: schemas.QuestionsRule}}},
}

// gradedForTraining adds the stage that has a judge's judgements of the parts that train and choose models.
// No test enters it, so adding a system trains nothing again.
func (d *Data) gradedForTraining(c consumer) stage.Ref {
	s := d.scope.Named(path.Join(d.Name, schemas.TrainPart)).Choosing()
	var searches []Predictions
	for _, part := range []Part{d.Reward(), d.Validation()} {
		if len(part.dialogues()) == 0 {
			continue
		}
		for _, way := range freeWays {
			own := s.Named(path.Join(d.Name, part.Name, c.name, way.name))
			searches = append(searches, own.predict("predict", rewritingOf(own, way.rewriter, part), c, part, false))
		}
	}
	return Grade(d.judge, PoolOf(s, d, searches)).Ref
}
