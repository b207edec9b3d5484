package transforms

import (
	"fmt"
	"slices"

	"reask/internal/corpora"
	"reask/internal/ranking"
	"reask/models"
	"reask/models/retriever"
	"reask/schemas"
)

// ReadRun is the results of a search that was made elsewhere. It refuses a file whose passages are of another
// kind than those of the data sets that have its turns.
func ReadRun(s Scope, location string, sets ...*Data) Retriever {
	file := s.findFile("run", location)
	if s.Failed() {
		return Retriever{}
	}
	run, notes, err := ranking.ReadRun(file.Path())
	if s.Refuse("run", err) || s.Refuse("run", checkRun(run, sets)) {
		return Retriever{}
	}
	s.noteAll("run", notes)
	spec := retriever.RunFile{File: models.FileOf(file.Input, ""), Member: file.Member, Turns: map[string]bool{}}
	for id := range run {
		spec.Turns[id] = true
	}
	return Retriever{Name: s.name, Spec: spec, From: file.Pinned}
}

// checkRun is content if the run fits one of the sets, since several may have the same ids of turns.
func checkRun(run map[string][]schemas.Hit, sets []*Data) error {
	var misfit error
	for _, data := range sets {
		if !data.hasTurnOf(run) {
			continue
		}
		if misfit = data.checkPassagesOf(run); misfit == nil {
			return nil
		}
	}
	return misfit
}

func (d *Data) hasTurnOf(run map[string][]schemas.Hit) bool {
	return slices.ContainsFunc(d.files.list(), func(file dataFile) bool {
		return file.dialogues.Any(func(turn schemas.Turn) bool { return len(run[turn.ID]) > 0 })
	})
}

// checkPassagesOf compares a run's passages with the judgements, or without any with the corpus.
func (d *Data) checkPassagesOf(run map[string][]schemas.Hit) error {
	if len(d.files.qrels) == 0 {
		return d.checkCorpusHasAny(run)
	}
	if err := ranking.CheckShared(run, d.files.judgements); err != nil {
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
	for passage, err := range corpora.Passages(d.files.corpusTask().file(d.files.corpus.Input)) {
		if err != nil || found[passage.ID] {
			return err
		}
		ours = passage.ID
	}
	return fmt.Errorf("it has no passage in common with the corpus of %s: it has ids such as %.80q, "+
		"and the corpus such as %.80q; give both the same ids", d.Name, theirs, ours)
}
