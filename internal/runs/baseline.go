package runs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	"reask/internal/artifact"
	"reask/internal/store"
	"reask/schemas"
)

// tested is what a system of a stored run was asked, and how it did with each seed.
type tested struct {
	name, metric, corpus string
	questions            []schemas.Question
	tables               [][]schemas.Score
	evaluate             schemas.Stage // of the first seed
	rule                 scoringRule
	// passages streams the corpus that its judgements were derived from. It is nil for any other labels.
	passages    iter.Seq2[schemas.Passage, error]
	passagesKey string
	// judge has the settings of the judge that graded its results, and entries those results by seed and turn.
	// Both are nil for any other labels.
	judge   any
	entries [][][]schemas.Pooled
}

// scoringRule is the setting of an evaluate stage that decides how an output is scored, with its version.
type scoringRule struct {
	Metric any `json:"metric"`
}

func (t tested) unusable() bool {
	return schemas.CountFallbacks(schemas.PredictionsOf(t.tables)).Unusable()
}

// counts gives the first seed's turns that have a score, and those that failed to get one.
func (t tested) counts() (scored, failed int) {
	for _, row := range t.tables[0] {
		if row.Counted {
			scored++
		}
		if row.Failed {
			failed++
		}
	}
	return scored, failed
}

func (r Run) tested() ([]tested, error) {
	systems := make([]tested, len(r.Results.Systems))
	for i, system := range r.Results.Systems {
		var err error
		if systems[i], err = r.read(system); err != nil {
			return nil, err
		}
	}
	return systems, nil
}

func (r Run) read(system schemas.SystemResult) (t tested, err error) {
	t = tested{name: system.Name, metric: system.Metric, corpus: system.Corpus, evaluate: r.Maker(system.Scores)}
	split := r.Parent(t.evaluate, schemas.DataInput)
	bySeed := []schemas.Stage{t.evaluate}
	for _, seed := range system.Seeds[min(1, len(system.Seeds)):] {
		bySeed = append(bySeed, r.Maker(seed.Scores))
	}
	if err := r.CheckDone(slices.Insert(slices.Clone(bySeed), 0, split)...); err != nil {
		return t, err
	}
	for _, evaluate := range bySeed {
		table, err := artifact.Table[schemas.Score](r.Root, evaluate.Key, schemas.ScoresFile)
		if err != nil {
			return t, err
		}
		for i, row := range table {
			if row.Output().Failed() { // earlier releases stored a score of 0 for it
				table[i].Fail()
			}
		}
		t.tables = append(t.tables, table)
	}
	if system.Metric == schemas.DerivedNDCGMetric {
		index := r.Parent(split, schemas.IndexInput) // through which earlier releases read the corpus
		t.passagesKey = cmp.Or(split.Inputs[schemas.CorpusInput].Stage, index.Inputs[schemas.CorpusInput].Stage)
		t.passages = artifact.Stream[schemas.Passage](r.Root, t.passagesKey, schemas.PassagesFolder)
	}
	turns, err := artifact.Rows[schemas.Turn](r.Root, split.Key, system.Split)
	t.questions = schemas.Questions(schemas.Group(turns)...)
	if err == nil && system.Metric == schemas.JudgedNDCGMetric {
		err = r.readGraded(&t, split, bySeed, system.Split)
	}
	return t, cmp.Or(err, json.Unmarshal(t.evaluate.Settings, &t.rule))
}

// named is nil if no system has the name.
func named(systems []tested, name string) *tested {
	if i := slices.IndexFunc(systems, func(s tested) bool { return strings.EqualFold(s.name, name) }); i >= 0 {
		return &systems[i]
	}
	return nil
}

// Baseline is an earlier run, read in full.
type Baseline struct {
	id      string
	systems []tested
}

// ReadBaseline reads the run that systems of these names are to be compared with. For a gate,
// it is never one that failed its own, and gc keeps it from now on.
func ReadBaseline(out, name string, systems []string, gated bool) (*Baseline, error) {
	run, err := Find(out, name)
	if err == nil && gated {
		run, err = run.lastPassed()
	}
	if err != nil {
		return nil, err
	}
	b := &Baseline{id: run.ID}
	if b.systems, err = run.tested(); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(systems, func(name string) bool { return named(b.systems, name) != nil }) {
		return nil, fmt.Errorf("run %s has none of the systems %s: they are matched by name, "+
			"so name a run of the same experiment", run.ID, strings.Join(systems, ", "))
	}
	if gated && run.loose {
		if _, err := run.Root.Pinned(run.ID); err != nil {
			return b, run.Root.Pin(run.ID, run.ID)
		}
	}
	return b, nil
}

// lastPassed is the run itself, unless it failed its gate. For the latest of an output folder it is
// then the one that it failed against, so that trying a bad night again fails again.
func (r Run) lastPassed() (Run, error) {
	gate := r.Results.Gate
	if gate == nil || gate.Passed {
		return r, nil
	}
	earlier := store.Join(r.Root.Runs(), gate.Against)
	if r.loose || !store.Exists(earlier) {
		return r, fmt.Errorf("run %s failed its own gate, so it cannot be a baseline: "+
			"name run %s, or accept the change with reask run --pin NAME", r.ID, gate.Against)
	}
	r, err := Open(earlier)
	if err != nil {
		return r, err
	}
	r.loose = false // gc keeps it along with the latest
	return r, nil
}
