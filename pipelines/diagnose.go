package pipelines

import (
	"errors"
	"fmt"
	"io/fs"

	"reask/internal/artifact"
	"reask/internal/metrics"
	"reask/internal/report"
	"reask/internal/store"
	"reask/models/reward"
	"reask/schemas"
	"reask/transforms"
)

// The percentages above which training on a reward is warned of.
const (
	collapsedAbove = 80 // the paper's rewriter copied 89.6% after PPO
	tiedAbove      = 50
)

// diagnose adds what a model's training shows: its curves, and for a rewriter how its
// checkpoints copy, and whether it had anything to learn from.
func (m trainedModel) diagnose(r *report.Results, root artifact.Root) error {
	steps, err := store.ReadTable[schemas.Step](store.Join(root.Stage(m.key), transforms.StepsFile))
	if errors.Is(err, fs.ErrNotExist) { // a sweep only chooses
		return nil
	} else if err != nil {
		return err
	}
	r.AddTraining(m.name, steps)
	switch m.method {
	case schemas.MethodBestOf:
		return m.diagnoseCandidates(r, root)
	case schemas.MethodPPO, schemas.MethodRLOO:
		m.diagnoseSteps(r, steps)
	}
	return nil
}

func (m trainedModel) diagnoseSteps(r *report.Results, steps []schemas.Step) {
	var points []report.Point
	var ties float64
	for _, step := range steps {
		if step.TieRate != nil {
			ties += *step.TieRate / float64(len(steps))
		}
		if step.ValidationCopyRate == nil {
			continue
		}
		changes := metrics.Changes{CopyRate: *step.ValidationCopyRate, EditDistance: *step.ValidationEditDistance}
		points = append(points, report.Point{Name: fmt.Sprint("step ", step.Step), F1: *step.ValidationF1, Changes: changes})
		if step.Kept && changes.CopyRate > collapsedAbove {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s has collapsed to copying: it leaves %.0f%% of the validation questions as they are, "+
				"so it will tie with no rewriting; see its headroom before you train it further", m.name, changes.CopyRate))
		}
	}
	if len(points) > 0 {
		r.Copying = append(r.Copying, report.NewCopying("checkpoints of "+m.name, points))
	}
	m.warnOfTies(r, ties)
}

func (m trainedModel) diagnoseCandidates(r *report.Results, root artifact.Root) error {
	blocks, err := root.Files(m.candidates, transforms.TrainPart, transforms.RewardPart)
	if err != nil {
		return err
	}
	var turns, ties, copies float64
	var swings []metrics.Edit
	for _, block := range blocks {
		candidates, err := store.ReadTable[schemas.Candidate](store.Join(root.Stage(m.candidates), block))
		if err != nil {
			return err
		}
		byTurn := m.selection.Competing(candidates)
		swings = metrics.Swings(append(swings, metrics.EditsOfCandidates(byTurn)...), "sample")
		for _, group := range byTurn {
			var scores []float64
			for _, c := range reward.Rivals(group, m.selection.Rule) {
				scores = append(scores, c.Score(m.selection.Signal))
			}
			if turns++; metrics.Tied(scores) {
				ties++
			}
			if best := reward.Best(group, m.selection.Rule, m.selection.Signal); metrics.Copied(best.Question, best.Rewrite) {
				copies++
			}
		}
	}
	if share := 100 * copies / turns; share > collapsedAbove {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%s is taught to copy: %.0f%% of its winners are the question itself", m.name, share))
	}
	m.warnOfTies(r, 100*ties/turns)
	r.AddSwings("candidates of "+m.name, swings)
	return nil
}

func (m trainedModel) warnOfTies(r *report.Results, share float64) {
	remedy := "try signal: probability, or more samples"
	if m.signal == schemas.ProbabilitySignal {
		remedy = "its samples are mostly the same text, so raise the temperature"
	}
	if share > tiedAbove && m.signal != schemas.NoSignal {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%s had little to learn from: for %.0f%% of its questions, every rewrite earned the same; %s", m.name, share, remedy))
	}
}
