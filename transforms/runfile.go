package transforms

import (
	"fmt"
	"slices"

	"reask/internal/ranking"
	"reask/schemas"
)

// CheckRun refuses a file of results whose passages are of another kind than those of the data that has its turns.
// Several sets may have the same ids of turns, so it is enough that the run fits one of them.
func CheckRun(s Scope, results Consumer, sets ...*Data) {
	if s.Failed() {
		return
	}
	run, _, err := ranking.ReadRun(results.Model.Input.Path)
	if s.Refuse("run", err) {
		return
	}
	var misfit error
	for _, data := range sets {
		if !data.hasTurnOf(run) {
			continue
		}
		if misfit = data.checkPassagesOf(run); misfit == nil {
			return
		}
	}
	s.Refuse("run", misfit)
}

func (d *Data) hasTurnOf(run map[string][]schemas.Hit) bool {
	return slices.ContainsFunc(d.files.list(), func(file dataFile) bool {
		return slices.ContainsFunc(slices.Concat(file.dialogues...), func(turn schemas.Turn) bool {
			return len(run[turn.ID]) > 0
		})
	})
}

// checkPassagesOf compares a run's passages with the judgements, or with the corpus from which those are derived.
func (d *Data) checkPassagesOf(run map[string][]schemas.Hit) error {
	if d.DerivesJudgements() {
		return d.checkCorpusHasAny(run)
	}
	var paths []string
	for _, file := range d.files.qrels {
		paths = append(paths, file.Path())
	}
	judgements, _, err := ranking.ReadJudgements(paths...)
	if err != nil {
		return err
	}
	if err := ranking.CheckShared(run, judgements); err != nil {
		return fmt.Errorf("on %s, it %w", d.Name, err)
	}
	return nil
}

// checkCorpusHasAny reads the corpus only as far as the first passage that the run has too.
func (d *Data) checkCorpusHasAny(run map[string][]schemas.Hit) error {
	if !d.HasCorpus() {
		return nil // a system that tests on it is refused for that
	}
	found := map[string]bool{}
	var theirs, ours string
	for _, hits := range run {
		for _, hit := range hits {
			found[hit.ID] = true
			theirs = max(theirs, hit.ID)
		}
	}
	for passage, err := range d.files.corpusTask().file(d.files.corpus.Input).Passages() {
		if err != nil || found[passage.ID] {
			return err
		}
		ours = passage.ID
	}
	return fmt.Errorf("it has no passage in common with the corpus of %s: it has ids such as %.80q, "+
		"and the corpus such as %.80q; give both the same ids", d.Name, theirs, ours)
}
