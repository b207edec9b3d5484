package pipelines

import (
	"fmt"
	"slices"
	"strings"

	"reask/internal/artifact"
	"reask/internal/metrics"
	"reask/internal/report"
	"reask/internal/store"
	"reask/schemas"
	"reask/transforms"
)

// tested is what a system of a stored run was asked, and how it did with each seed.
type tested struct {
	name      string
	questions []schemas.Question
	scores    [][]schemas.Score
}

func (t tested) unusable() bool { return metrics.CountFallbacks(predictionsOf(t.scores)).Unusable() }

// baseline is an earlier run, read in full.
type baseline struct {
	id      string
	systems []tested
}

func (r storedRun) tested() (systems []tested, err error) {
	for _, s := range r.results.Systems {
		split, paths := r.parent(r.maker(s.Scores), transforms.DataInput), []string{s.Scores}
		for _, seed := range s.Seeds[min(1, len(s.Seeds)):] {
			paths = append(paths, seed.Scores)
		}
		if err := r.whole(split); err != nil {
			return nil, err
		}
		turns, err := artifact.Rows[schemas.Turn](r.root, split.Key, s.Split)
		if err != nil {
			return nil, err
		}
		system := tested{name: s.Name, questions: schemas.Questions(schemas.Group(turns)...)}
		for _, path := range paths {
			if err := r.whole(r.maker(path)); err != nil {
				return nil, err
			}
			scores, err := store.ReadTable[schemas.Score](store.Join(r.root.Stage(r.maker(path).Key), transforms.ScoresFile))
			if err != nil {
				return nil, err
			}
			system.scores = append(system.scores, scores)
		}
		systems = append(systems, system)
	}
	return systems, nil
}

// readBaseline reads the run that systems of these names are to be compared with. For a gate,
// it is never one that failed its own, and gc keeps it from now on.
func readBaseline(out, name string, systems []string, gated bool) (*baseline, error) {
	run, err := findRun(out, name)
	if err == nil && gated {
		run, err = run.lastPassed()
	}
	if err != nil {
		return nil, err
	}
	b := &baseline{id: run.id}
	if b.systems, err = run.tested(); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(systems, func(name string) bool { return b.system(name) != nil }) {
		return nil, fmt.Errorf("run %s has none of the systems %s: they are matched by name, so name a run of the same experiment", run.id, strings.Join(systems, ", "))
	}
	if gated && run.loose {
		if _, err := run.root.Pinned(run.id); err != nil {
			return b, run.root.Pin(run.id, run.id)
		}
	}
	return b, nil
}

// lastPassed is the run itself, unless it failed its gate. For the latest of an output folder it is
// then the one that it failed against, so that trying a bad night again fails again.
func (r storedRun) lastPassed() (storedRun, error) {
	gate := r.results.Gate
	if gate == nil || gate.Passed {
		return r, nil
	}
	earlier := store.Join(r.root.Runs(), gate.Against)
	if r.loose || !store.Exists(earlier) {
		return r, fmt.Errorf("run %s failed its own gate, so it cannot be a baseline: name run %s, or accept the change with reask run --pin NAME",
			r.id, gate.Against)
	}
	r, err := openRun(earlier)
	if err != nil {
		return r, err
	}
	r.loose = false // gc keeps it along with the latest
	return r, nil
}

func (b *baseline) system(name string) *tested {
	if i := slices.IndexFunc(b.systems, func(s tested) bool { return strings.EqualFold(s.name, name) }); i >= 0 {
		return &b.systems[i]
	}
	return nil
}

// compare also gives the turns that changed the most. unchecked is any reason, known before, why the gate cannot pass.
func (b *baseline) compare(later storedRun, margin float64, strict bool, unchecked string) (*report.Gate, []report.Case, error) {
	systems, err := later.tested()
	if err != nil {
		return nil, nil, err
	}
	gate := &report.Gate{Against: b.id, Unchecked: unchecked, Added: []string{}, Removed: []string{}}
	var cases []report.Case
	for _, s := range systems {
		if before := b.system(s.name); before != nil {
			change, moved := before.changeTo(s, later.results.Seed)
			gate.Systems, cases = append(gate.Systems, change), append(cases, moved...)
		} else {
			gate.Added = append(gate.Added, s.name)
		}
	}
	for _, s := range b.systems {
		if (&baseline{systems: systems}).system(s.name) == nil {
			gate.Removed = append(gate.Removed, s.name)
		}
	}
	gate.Judge(margin, strict)
	return gate, cases, nil
}

// changeTo pairs turns by their content, since ids shift when rows are inserted.
func (t tested) changeTo(later tested, seed uint64) (report.Change, []report.Case) {
	unpaired := map[string][]int{}
	for i, content := range contents(t.questions) {
		unpaired[content] = append(unpaired[content], i)
	}
	c := report.Change{Name: later.name, Earlier: len(t.questions), Gone: len(t.questions)}
	var turns []schemas.Turn
	var cases []report.Case
	before, after := newOutputs(len(t.scores)), newOutputs(len(later.scores))
	for j, content := range contents(later.questions) {
		if len(unpaired[content]) == 0 {
			c.New++
			continue
		}
		i, q := unpaired[content][0], later.questions[j]
		unpaired[content] = unpaired[content][1:]
		c.Gone--
		turns = append(turns, q.Turn)
		was, is := t.answers(i, q, before), later.answers(j, q, after)
		if was.Counted && was.F1 != is.F1 {
			cases = append(cases, report.Case{Of: later.name + " since the earlier run", Turn: q, Before: was, After: is})
		}
	}

	pairs := metrics.Pairs(turns, before, after)
	c.Compared, c.Regression = len(pairs), metrics.NewRegression(pairs, seed)
	if later.unusable() {
		c.StillUnusable = t.unusable()
		if !c.StillUnusable {
			c.Collapse = metrics.CollapseUnusable
		}
	}
	return c, report.LargestCases(cases)
}

func newOutputs(seeds int) []metrics.Output {
	outputs := make([]metrics.Output, seeds)
	for i := range outputs {
		outputs[i].Answers = map[string]string{}
	}
	return outputs
}

// answers enters each seed's answer to a turn into the outputs, under the id of the question that it is
// paired with. It gives the first seed's row. Stored scores are not used: the rule may have changed since.
func (t tested) answers(turn int, paired schemas.Question, outputs []metrics.Output) schemas.Score {
	for seed, scores := range t.scores {
		outputs[seed].Answers[paired.ID] = scores[turn].Prediction.Prediction
	}
	row := t.scores[0][turn]
	score := metrics.ScoreTurn(paired.Turn, row.Prediction.Prediction)
	row.F1, row.EM, row.Counted = 100*score.F1, 100*score.EM, score.Counted
	return row
}

// contents digests all that decides each turn's score. Editing a turn so changes the later ones of its dialogue too.
func contents(questions []schemas.Question) []string {
	digests := make([]string, len(questions))
	var before string
	for i, q := range questions {
		if len(q.History) == 0 {
			before = store.DigestOf([]any{q.Format, q.Title, q.Section, q.Passage})
		}
		digests[i] = store.DigestOf([]any{before, q.Question, q.References})
		before = store.DigestOf([]any{before, q.Question, q.Answer})
	}
	return digests
}

// CompareRuns sets a run against an earlier one. Each is a pin or an id in the output folder, or a folder.
func CompareRuns(out, earlier, later string, margin float64, strict, gated bool) (*report.Gate, error) {
	run, err := findRun(out, later)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, s := range run.results.Systems {
		names = append(names, s.Name)
	}
	b, err := readBaseline(out, earlier, names, gated)
	if err != nil {
		return nil, err
	}
	gate, _, err := b.compare(run, margin, strict, "")
	return gate, err
}
