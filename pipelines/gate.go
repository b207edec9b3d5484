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

// readBaseline reads the run that systems of these names are to be compared with. With pin, gc keeps it from now on.
func readBaseline(out, name string, systems []string, pin bool) (*baseline, error) {
	run, err := findRun(out, name)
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
	if pin && run.loose {
		if _, err := run.root.Pinned(run.id); err != nil {
			return b, run.root.Pin(run.id, run.id)
		}
	}
	return b, nil
}

func (b *baseline) system(name string) *tested {
	if i := slices.IndexFunc(b.systems, func(s tested) bool { return strings.EqualFold(s.name, name) }); i >= 0 {
		return &b.systems[i]
	}
	return nil
}

// compare also gives the turns that changed the most.
func (b *baseline) compare(later storedRun, margin float64, strict bool) (*report.Gate, []report.Case, error) {
	systems, err := later.tested()
	if err != nil {
		return nil, nil, err
	}
	gate := &report.Gate{Against: b.id, Added: []string{}, Removed: []string{}}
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
	c := report.Change{Name: later.name, Gone: len(t.questions)}
	var pairs []metrics.Pair
	var cases []report.Case
	for j, content := range contents(later.questions) {
		if len(unpaired[content]) == 0 {
			c.New++
			continue
		}
		i := unpaired[content][0]
		if unpaired[content], c.Gone = unpaired[content][1:], c.Gone-1; !later.scores[0][j].Counted {
			continue
		}
		pair := metrics.Pair{DialogueID: later.questions[j].DialogueID, Baseline: t.f1(i), Candidate: later.f1(j)}
		pair.Same = slices.EqualFunc(t.scores, later.scores, func(a, b []schemas.Score) bool { return a[i].Prediction.Prediction == b[j].Prediction.Prediction })
		pairs, c.Before, c.F1 = append(pairs, pair), c.Before+pair.Baseline, c.F1+pair.Candidate
		if pair.Baseline != pair.Candidate {
			cases = append(cases, report.Case{Of: later.name + " since the earlier run", Turn: later.questions[j], Before: t.scores[0][i], After: later.scores[0][j]})
		}
	}
	c.Compared, c.Comparison = len(pairs), metrics.Compare(pairs, seed)
	c.Before, c.F1 = c.Before/float64(max(c.Compared, 1)), c.F1/float64(max(c.Compared, 1))
	return c, report.LargestCases(cases)
}

// f1 is a turn's mean over the seeds.
func (t tested) f1(turn int) (mean float64) {
	for _, scores := range t.scores {
		mean += scores[turn].F1 / float64(len(t.scores))
	}
	return mean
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
func CompareRuns(out, earlier, later string, margin float64, strict, pin bool) (*report.Gate, error) {
	run, err := findRun(out, later)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, s := range run.results.Systems {
		names = append(names, s.Name)
	}
	b, err := readBaseline(out, earlier, names, pin)
	if err != nil {
		return nil, err
	}
	gate, _, err := b.compare(run, margin, strict)
	return gate, err
}
