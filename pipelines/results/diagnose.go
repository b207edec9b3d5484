package results

import (
	"cmp"
	"fmt"

	"reask/internal/artifact"
	"reask/internal/metrics"
	"reask/internal/store"
	"reask/models/train/reward"
	"reask/schemas"
	"reask/transforms"
)

// The percentages above which training on a reward is warned of.
const (
	collapsedAbove = 80 // the paper's rewriter copied 89.6% after PPO
	tiedAbove      = 50
	failedAbove    = 50
)

func (g gatherer) addModels() error {
	for _, model := range g.graph.Trained {
		if !g.done[model.Stage] || !g.done[model.Model] {
			continue
		}
		fallbackRate, err := g.diagnose(model)
		if err != nil {
			return err
		}
		g.Models = append(g.Models, schemas.Model{
			Name:         model.Name,
			Role:         model.Role,
			Path:         store.Join(g.root.Stage(model.Model), schemas.ModelFolder),
			FallbackRate: fallbackRate,
		})
	}
	return nil
}

// diagnose adds what a model's training shows: its curves, and for a rewriter how its checkpoints copy, and
// whether it had anything to learn from. It gives the share of its rollouts or candidates that fell back.
func (g gatherer) diagnose(m transforms.Trained) (fallbackRate *float64, err error) {
	if m.Role == schemas.RewriterInput && m.Method == "" { // a sweep only chooses
		return nil, nil
	}
	steps, err := artifact.Table[schemas.Step](g.root, m.Stage, schemas.StepsFile)
	if err != nil {
		return nil, err
	}
	g.AddTraining(m.Name, m.Metric, steps)
	var rate float64
	switch m.Method {
	case schemas.MethodBestOf:
		rate, err = g.diagnoseCandidates(m)
	case schemas.MethodDPO: // which has no rollouts
		g.diagnoseSteps(m, steps)
		return nil, nil
	case schemas.MethodPPO, schemas.MethodRLOO, schemas.MethodGRPO:
		rate = g.diagnoseSteps(m, steps)
		g.warnOfNegativeKL(m, steps)
	default:
		return nil, g.diagnoseRewrites(m)
	}
	if rate > failedAbove {
		g.warnf("%s had little to learn from: %.0f%% of its samples fell back, and earned nothing; "+
			"start from a rewriter that works, or raise decoding.max_tokens", m.Name, rate)
	}
	return &rate, err
}

// diagnoseRewrites tells of the fallbacks among the rewrites that a reader was trained on, if it was trained on any.
func (g gatherer) diagnoseRewrites(m transforms.Trained) error {
	if m.Rewrites == "" {
		return nil
	}
	predictions, err := artifact.Rows[schemas.Prediction](g.root, m.Rewrites, schemas.TrainPart)
	if fallbacks := schemas.CountFallbacks(predictions); fallbacks.Count() > 0 {
		g.warnf("%s was trained on a rewriter that %s", m.Name, fallbacks.Phrase("questions"))
	}
	return err
}

// warnOfNegativeKL looks at rollouts that were not drawn from the policy. Those that were put
// the estimate below zero only by chance, and never by much.
func (g gatherer) warnOfNegativeKL(m transforms.Trained, steps []schemas.Step) {
	const rounding = 1e-3
	negative := 0
	for _, step := range steps {
		if *step.KL < -rounding {
			negative++
		}
	}
	if m.BeamRollouts && negative > 0 {
		g.warnf("the KL of %s was below zero in %d of %d steps, where its penalty paid for straying; "+
			"turn ppo.beam_rollouts off, as beams are not drawn from the model", m.Name, negative, len(steps))
	}
}

func (g gatherer) diagnoseSteps(m transforms.Trained, steps []schemas.Step) (fallbackRate float64) {
	var points []schemas.Point
	var ties float64
	for _, step := range steps {
		if step.FallbackRate != nil {
			fallbackRate += *step.FallbackRate / float64(len(steps))
		}
		if step.TieRate != nil {
			ties += *step.TieRate / float64(len(steps))
		}
		if step.ValidationCopyRate == nil {
			continue
		}
		point := schemas.Point{Name: fmt.Sprint("step ", step.Step), Score: *step.ValidationScore}
		point.CopyRate = *step.ValidationCopyRate
		point.EditDistance = *step.ValidationEditDistance
		points = append(points, point)
		if step.Kept && point.CopyRate > collapsedAbove {
			g.warnf("%s has collapsed to copying: it leaves %.0f%% of the validation questions as they are, "+
				"so it will tie with no rewriting; see its headroom before you train it further",
				m.Name, point.CopyRate)
		}
	}
	if len(points) > 0 {
		g.addCopying("checkpoints of "+m.Name, m.Metric, points)
	}
	g.warnOfTies(m, ties)
	return fallbackRate
}

// diagnoseCandidates goes block by block, since there may be many.
func (g gatherer) diagnoseCandidates(m transforms.Trained) (fallbackRate float64, err error) {
	selection := m.Winners
	blocks, err := g.root.Files(selection.Winners, schemas.TrainPart, schemas.RewardPart)
	if err != nil {
		return 0, err
	}
	var turns, ties, copies float64
	var fallbacks schemas.Fallbacks
	var swings []schemas.Edit
	for _, block := range blocks {
		winners, winnersErr := artifact.Table[schemas.Prediction](g.root, selection.Winners, block)
		candidates, err := artifact.Table[schemas.Candidate](g.root, selection.Candidates, block)
		if err := cmp.Or(winnersErr, err); err != nil {
			return 0, err
		}
		byTurn := transforms.Competing(candidates, selection.SelectTask.Candidates)
		countFallbacks(&fallbacks, byTurn)
		swings = metrics.LargestSwings(append(swings, metrics.EditsOfCandidates(byTurn)...), "sample")
		for _, winner := range winners {
			if len(byTurn[winner.ID]) == 0 { // it has no judgement
				continue
			}
			turns++
			if metrics.Copied(winner.Question, winner.Rewrite) {
				copies++
			}
			var rewards []float64
			for _, rival := range reward.Rivals(byTurn[winner.ID], selection.Rule) {
				rewards = append(rewards, rival.Reward(selection.Signal))
			}
			if metrics.Tied(rewards) {
				ties++
			}
		}
	}
	if share := 100 * copies / turns; share > collapsedAbove {
		g.warnf("%s is taught to copy: %.0f%% of its winners are the question itself", m.Name, share)
	}
	g.warnOfTies(m, 100*ties/turns)
	g.addSwings("candidates of "+m.Name, m.Metric, swings)
	return fallbacks.FallbackRate, nil
}

func (g gatherer) warnOfTies(m transforms.Trained, share float64) {
	if share <= tiedAbove || m.Signal == schemas.NoSignal {
		return
	}
	remedy := "try more samples, or a dense signal: probability for a reader, and rank for a retriever"
	if schemas.IsDense(m.Signal) {
		remedy = "its samples are mostly the same text, so raise the temperature"
	}
	g.warnf("%s had little to learn from: for %.0f%% of its questions, every rewrite earned the same; %s",
		m.Name, share, remedy)
}
