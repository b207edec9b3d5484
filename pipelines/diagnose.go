package pipelines

import (
	"encoding/json"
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
	failedAbove    = 50
)

// diagnose adds what a model's training shows: its curves, and for a rewriter how its checkpoints
// copy, and whether it had anything to learn from. It gives the share of its rollouts or candidates that fell back.
func (m trainedModel) diagnose(r *report.Results, root artifact.Root) (fallbackRate *float64, err error) {
	steps, err := store.ReadTable[schemas.Step](store.Join(root.Stage(m.key), transforms.StepsFile))
	if errors.Is(err, fs.ErrNotExist) { // a sweep only chooses
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	r.AddTraining(m.name, steps)
	var rate float64
	switch m.method {
	case schemas.MethodBestOf:
		rate, err = m.diagnoseCandidates(r, root)
	case schemas.MethodPPO:
		rate, err = m.diagnoseSteps(r, steps), m.warnOfNegativeKL(r, root, steps)
	case schemas.MethodRLOO:
		rate = m.diagnoseSteps(r, steps)
	default:
		return nil, m.diagnoseRewrites(r, root)
	}
	if rate > failedAbove {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%s had little to learn from: %.0f%% of its samples fell back, and earned nothing; "+
			"start from a rewriter that works, or raise decoding.max_tokens", m.name, rate))
	}
	return &rate, err
}

// diagnoseRewrites tells of the fallbacks among the rewrites that a reader was trained on, if it was trained on any.
func (m trainedModel) diagnoseRewrites(r *report.Results, root artifact.Root) error {
	manifest, err := artifact.ReadManifest(root.Stage(m.key))
	rewritten := manifest.Stage.Inputs[transforms.TrainPart].Stage
	if err != nil || rewritten == "" {
		return err
	}
	predictions, err := artifact.Rows[schemas.Prediction](root, rewritten, transforms.TrainPart)
	if fallbacks := metrics.CountFallbacks(predictions); fallbacks.Count() > 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%s was trained on a rewriter that %s", m.name, fallbacks.Phrase("questions")))
	}
	return err
}

// warnOfNegativeKL looks at rollouts that were not drawn from the policy. Those that were put
// the estimate below zero only by chance, and never by much.
func (m trainedModel) warnOfNegativeKL(r *report.Results, root artifact.Root, steps []schemas.Step) error {
	manifest, err := artifact.ReadManifest(root.Stage(m.key))
	if err != nil {
		return err
	}
	var task transforms.PPO
	if err := json.Unmarshal(manifest.Stage.Settings, &task); err != nil || !task.PPO.BeamRollouts {
		return err
	}
	const rounding = 1e-3
	negative := 0
	for _, step := range steps {
		if *step.KL < -rounding {
			negative++
		}
	}
	if negative > 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("the KL of %s was below zero in %d of %d steps, where its penalty paid for straying; "+
			"turn ppo.beam_rollouts off, as beams are not drawn from the model", m.name, negative, len(steps)))
	}
	return nil
}

func (m trainedModel) diagnoseSteps(r *report.Results, steps []schemas.Step) (fallbackRate float64) {
	var points []report.Point
	var ties float64
	for _, step := range steps {
		fallbackRate += *step.FallbackRate / float64(len(steps))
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
	return fallbackRate
}

// fallbacksOf counts those of the samples, which are all candidates of a turn but the first.
func fallbacksOf(byTurn map[string][]schemas.Candidate) (f metrics.Fallbacks) {
	for _, candidates := range byTurn {
		for _, c := range candidates[1:] {
			f.Add(c.Fallback)
		}
	}
	return f
}

func (m trainedModel) diagnoseCandidates(r *report.Results, root artifact.Root) (fallbackRate float64, err error) {
	blocks, err := root.Files(m.candidates, transforms.TrainPart, transforms.RewardPart)
	if err != nil {
		return 0, err
	}
	var turns, ties, copies, samples, failed float64
	var swings []metrics.Edit
	for _, block := range blocks {
		candidates, err := store.ReadTable[schemas.Candidate](store.Join(root.Stage(m.candidates), block))
		if err != nil {
			return 0, err
		}
		byTurn := m.selection.Competing(candidates)
		fallbacks := fallbacksOf(byTurn)
		samples, failed = samples+float64(fallbacks.Asked), failed+float64(fallbacks.Count())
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
	return 100 * failed / samples, nil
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
