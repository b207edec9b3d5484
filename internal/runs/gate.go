package runs

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"time"

	"reask/internal/metrics"
	"reask/internal/parallel"
	"reask/internal/report"
	"reask/internal/store"
	"reask/schemas"
)

// Criteria say how a run is judged against a baseline.
type Criteria struct {
	Margin float64
	Strict bool // also fail a change that cannot be told from a drop
	// Unchecked is any reason, known before, why the gate cannot pass.
	Unchecked string
	// Rescore scores predictions as an evaluate stage did. It is called only where two runs were scored otherwise.
	Rescore func(evaluate schemas.Stage, _ []schemas.Question, _ []schemas.Prediction) ([]schemas.Score, error)
}

// Compare sets a run against an earlier one. Each is a pin or an id in the output folder, or a folder.
func Compare(out, earlier, later string, criteria Criteria, gated bool) (*schemas.Gate, error) {
	run, err := Find(out, later)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, s := range run.Results.Systems {
		names = append(names, s.Name)
	}
	b, err := ReadBaseline(out, earlier, names, gated)
	if err != nil {
		return nil, err
	}
	gate, _, err := b.Compare(run, criteria)
	return gate, err
}

// Compare also gives the turns that changed the most.
func (b *Baseline) Compare(later Run, criteria Criteria) (*schemas.Gate, []report.Case, error) {
	systems, err := later.tested()
	if err != nil {
		return nil, nil, err
	}
	gate := &schemas.Gate{Against: b.id, Added: []string{}, Removed: []string{}}
	var cases []report.Case
	for _, s := range systems {
		earlier := named(b.systems, s.name)
		if earlier == nil {
			gate.Added = append(gate.Added, s.name)
			continue
		}
		change, before, after, err := compareSystem(*earlier, s, criteria, later.Results.Seed)
		if err != nil {
			return nil, nil, fmt.Errorf("%s cannot be compared with run %s: %w", s.name, b.id, err)
		}
		gate.Systems = append(gate.Systems, change)
		cases = append(cases, casesOf(before, after)...)
	}
	for _, s := range b.systems {
		if named(systems, s.name) == nil {
			gate.Removed = append(gate.Removed, s.name)
		}
	}
	if since := later.Results.StoredSince; since != nil {
		criteria.Unchecked = fmt.Sprintf("run %s rests on replies that were stored since %s; run again with --refresh",
			later.ID, since.UTC().Format(time.DateOnly))
	}
	Decide(gate, criteria)
	return gate, cases, nil
}

// compareSystem also gives the turns that both runs have, scored alike.
func compareSystem(
	earlier, later tested, criteria Criteria, seed uint64,
) (change schemas.Change, before, after tested, err error) {
	derived := earlier.passages != nil && later.passages != nil
	graded := earlier.judge != nil || later.judge != nil
	before, after = pair(earlier, later, derived || graded)
	switch {
	case graded:
		err = shareGrades(before, after)
	case derived:
		change.PassagesGone, err = after.adoptJudgements(before, criteria)
	case !reflect.DeepEqual(before.rule, after.rule):
		err = before.rescore(after, criteria)
	}
	if err != nil {
		return change, before, after, err
	}
	change.Name, change.Metric = later.name, later.metric
	change.CorpusChanged = earlier.corpus != later.corpus
	change.New = len(later.questions) - len(after.questions)
	change.Gone = len(earlier.questions) - len(before.questions)
	change.Earlier, _ = earlier.counts()
	scored, failed := later.counts()
	change.Failed, change.TooManyFailed = failed, schemas.TooManyFailed(failed, scored)
	measure(&change, before, after, seed)
	change.StillUnusable = later.unusable() && earlier.unusable()
	if later.unusable() && !change.StillUnusable {
		change.Collapse = schemas.CollapseUnusable
	}
	change.Collapse = cmp.Or(change.Collapse, collapseOf(change, before, after))
	return change, before, after, nil
}

// pair keeps the turns that both have, in the later one's order. It goes by their
// content, since ids shift when rows are inserted. Judgements that the run made are no part of that content:
// they change with what it finds, and the turns whose passages were lost would drop out of the comparison.
func pair(earlier, later tested, ownJudgements bool) (before, after tested) {
	unpaired := map[string][]int{}
	for i, content := range contents(earlier.questions, ownJudgements) {
		unpaired[content] = append(unpaired[content], i)
	}
	var then, now []int
	for j, content := range contents(later.questions, ownJudgements) {
		if len(unpaired[content]) > 0 {
			then = append(then, unpaired[content][0])
			now = append(now, j)
			unpaired[content] = unpaired[content][1:]
		}
	}
	return earlier.only(then), later.only(now)
}

// contents digests all that decides each turn's score. Editing a turn so changes the later ones of its dialogue too.
func contents(questions []schemas.Question, ownJudgements bool) []string {
	digests := make([]string, len(questions))
	var before, passage string
	for i, q := range questions {
		if i == 0 || q.DialogueID != questions[i-1].DialogueID {
			before = store.DigestOf([]any{q.Format, q.Title, q.Section, q.History})
		}
		if i == 0 || q.Passage != questions[i-1].Passage {
			passage = store.DigestOf(q.Passage)
		}
		if ownJudgements {
			q.Judgements = nil
		}
		digests[i] = store.DigestOf([]any{before, passage, q.Question, q.References, q.Judgements})
		before = store.DigestOf([]any{before, q.Question, q.Answer})
	}
	return digests
}

func (t tested) only(turns []int) tested {
	kept := t
	kept.questions = nil
	kept.tables = make([][]schemas.Score, len(t.tables))
	kept.entries = make([][][]schemas.Pooled, len(t.entries))
	for _, turn := range turns {
		for seed, entries := range t.entries {
			kept.entries[seed] = append(kept.entries[seed], entries[turn])
		}
		kept.questions = append(kept.questions, t.questions[turn])
		for seed, table := range t.tables {
			kept.tables[seed] = append(kept.tables[seed], table[turn])
		}
	}
	return kept
}

// rescore scores its outputs as those of the same turns in a later run were.
func (t tested) rescore(later tested, criteria Criteria) error {
	for seed, table := range t.tables {
		rescored, err := criteria.Rescore(
			later.evaluate,
			later.questions,
			schemas.PredictionsOf([][]schemas.Score{table}),
		)
		if err != nil {
			return err
		}
		t.tables[seed] = rescored
	}
	return nil
}

func measure(change *schemas.Change, before, after tested, seed uint64) {
	turns := parallel.Map(after.questions, func(q schemas.Question) metrics.Traits { return metrics.TraitsOf(q.Turn) })
	pairs := metrics.Pairs(turns, metrics.MarksOf(before.tables...), metrics.MarksOf(after.tables...))
	change.Compared = len(pairs)
	change.Regression = metrics.NewRegression(pairs, seed)
	change.RepeatAsF1(change.Metric)
}

// casesOf gives the first seed's largest wins and losses.
func casesOf(before, after tested) (cases []report.Case) {
	marks := metrics.MarksOf(before.tables[0], after.tables[0])
	for _, turn := range report.LargestChanges(marks[0], marks[1]) {
		cases = append(cases, report.Case{
			Of: after.name + " since the earlier run", Metric: after.metric,
			Turn: after.questions[turn], Before: before.tables[0][turn], After: after.tables[0][turn],
		})
	}
	return cases
}

// Decide gives the verdicts of a gate whose systems have been measured.
func Decide(gate *schemas.Gate, criteria Criteria) {
	var family []*schemas.Regression
	for i := range gate.Systems {
		family = append(family, &gate.Systems[i].Regression)
	}
	metrics.GiveGateVerdicts(family, criteria.Margin)
	for i, change := range gate.Systems {
		gate.Systems[i].Passed = metrics.Passes(change.Regression, criteria.Margin, criteria.Strict)
	}
	worst := gate.Worst()
	gate.Difference = worst.Difference
	gate.Verdict = worst.Verdict
	gate.Strict = criteria.Strict
	gate.Unchecked = cmp.Or(criteria.Unchecked, uncomparable(gate))
	gate.Passed = worst.Passed && gate.Unchecked == ""
}

func uncomparable(gate *schemas.Gate) string {
	const remedy = "to accept that, run again with --pin and without --gate"
	if len(gate.Removed) > 0 {
		gone := strings.Join(gate.Removed, ", ")
		return fmt.Sprintf("run %s has systems that are gone (%s); %s", gate.Against, gone, remedy)
	}
	for _, c := range gate.Systems {
		if c.TooManyFailed {
			return fmt.Sprintf("the reader or the judge of %s gave no usable reply on %d turns; "+
				"run again once it works", c.Name, c.Failed)
		}
		if c.Compared == 0 || 2*c.Compared < c.Earlier {
			return fmt.Sprintf("only %d of the %d turns that %s had a score for in run %s are the same now; %s",
				c.Compared, c.Earlier, c.Name, gate.Against, remedy)
		}
	}
	return ""
}
