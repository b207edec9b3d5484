package results

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"reask/internal/artifact"
	"reask/internal/metrics"
	"reask/internal/store"
	"reask/schemas"
	"reask/transforms"
)

// addSystems sets each finished system against its baseline.
// All comparisons of a run are one family for Holm's correction.
func (g gatherer) addSystems() error {
	systems, err := g.readSystems()
	if err != nil {
		return err
	}
	var family []*schemas.Comparison
	comparisons := make([]*schemas.Comparison, len(systems))
	for i, s := range systems {
		result := s.result(g.root)
		result.Bill = g.bill(s)
		var baseline *scored
		j := slices.IndexFunc(systems, func(other scored) bool { return strings.EqualFold(other.Name, s.Baseline) })
		if j >= 0 {
			baseline = &systems[j]
			pairs := metrics.Pairs(s.turns, baseline.tables, s.tables)
			comparisons[i] = new(metrics.Compare(pairs, g.Seed))
			result.Baseline = baseline.Name
			result.Unjudged = g.bias(s.Scores[0], baseline.Scores[0])
			if result.Unjudged == "" {
				family = append(family, comparisons[i])
				result.Slices = metrics.Slices(pairs, g.Seed)
			}
		}
		result.Seeds, result.Spread = s.bySeed(g.root, g.graph.Seeds, baseline)
		g.Systems = append(g.Systems, result)
	}

	metrics.GiveVerdicts(family, g.Margin)
	for i, c := range comparisons {
		g.giveVerdict(&g.Systems[i], c)
	}
	g.addCopyingOfSystems()
	g.addRivals(systems)
	g.addRecommendations(systems, comparisons)
	return g.addCases(systems)
}

// giveVerdict takes the system's comparison with its baseline, which is nil if it has none.
func (g gatherer) giveVerdict(s *schemas.SystemResult, c *schemas.Comparison) {
	if c != nil {
		s.Delta, s.Low, s.High = &c.Delta, &c.Low, &c.High
		s.Verdict = &c.Verdict
		s.Detectable = c.Detectable
	}
	baseline := g.BaselineOf(*s)
	switch {
	case s.Unusable(), schemas.TooManyFailed(baseline.Failed, baseline.Counted):
		s.Verdict = new(schemas.Unusable)
		s.Unjudged = ""
	case s.Unjudged != "":
		s.Verdict = new(schemas.Unjudged)
	}
}

// result is all that needs no baseline. Examples and paths are the first seed's.
func (s scored) result(root artifact.Root) schemas.SystemResult {
	first := s.Scores[0]
	dir := root.Stage(first.Key())
	result := schemas.SystemResult{
		Name:      s.Name,
		Data:      first.On.Data,
		Split:     first.On.Part,
		Reader:    first.Reader,
		Retriever: first.Retriever,
		Rewriter:  first.Rewriter,
		Answers:   schemas.GoldAnswers,
		Baseline:  s.Baseline,
		Setup: schemas.Setup{
			ReaderFrom:      cmp.Or(first.ReaderOrigin.From, first.Reader),
			ReaderTrained:   first.ReaderOrigin.Trained,
			RewriterFrom:    first.RewriterOrigin.From,
			RewriterTrained: first.RewriterOrigin.Trained,
			RetrieverFrom:   first.RetrieverFrom,
			Rule:            first.Rule,
			Corpus:          first.Corpus,
			AfterRewriter:   first.AfterRewriter,
			DataFile:        first.On.File,
			Dialogues:       s.dialogues,
		},
		Metric:      first.MetricName(),
		Questions:   len(s.turns),
		Counted:     s.summaries[0].Scored,
		Failed:      s.summaries[0].Failed,
		Changes:     s.rewrites.Changes(),
		Wordiness:   s.rewrites.Wordiness(),
		Fallbacks:   s.rewrites.fallbacks,
		Examples:    s.rewrites.examples,
		Scores:      store.Join(dir, schemas.ScoresFile),
		Predictions: store.Join(dir, schemas.OfficialFile(s.format)),
	}
	if first.OwnAnswers {
		result.Answers = schemas.OwnAnswers
	}
	result.Score = stat.Mean(s.means(), nil)
	if s.summaries[0].Answers != nil {
		s.addAnswerScores(&result)
	}
	if first.Metric.Kind().Ranks {
		result.Metrics = s.meanMetrics()
		result.Predictions = store.Join(dir, schemas.RunFile)
		if !store.Exists(result.Predictions) { // its ids do not fit that form, as a warning says
			result.Predictions = ""
		}
	}
	seeds := len(s.tables)
	result.Changed = (s.rewrites.changed + seeds - 1) / seeds // the mean over seeds, and 0 only if all are
	if !reflect.ValueOf(s.Published).IsZero() {
		result.Published = &s.Published
	}
	return result
}

// addAnswerScores averages over the seeds what is said only of answers.
func (s scored) addAnswerScores(result *schemas.SystemResult) {
	var bySeed []schemas.AnswerScores
	var abstention schemas.Abstention
	for _, summary := range s.summaries {
		bySeed = append(bySeed, *summary.Answers)
		if summary.Abstention != nil {
			abstention.AbstainRate += summary.Abstention.AbstainRate / float64(len(s.summaries))
			abstention.AbstainingF1 = summary.Abstention.AbstainingF1
			result.Abstention = &abstention
		}
	}
	result.AnswerScores = new(metrics.Mean(bySeed))
	result.Score = result.F1 // to the last bit
}

// means gives the score of each seed.
func (s scored) means() (means []float64) {
	for _, summary := range s.summaries {
		means = append(means, summary.Mean())
	}
	return means
}

// varies reports whether the seeds gave the system different models.
func (s *scored) varies() bool {
	differs := func(other transforms.Scores) bool { return other.Ref != s.Scores[0].Ref }
	return s != nil && slices.ContainsFunc(s.Scores, differs)
}

// bySeed takes a baseline that may be nil.
func (s *scored) bySeed(root artifact.Root, seeds []uint64, baseline *scored) (rows []schemas.Seed, spread *float64) {
	if !s.varies() && !baseline.varies() {
		return nil, nil
	}
	for i, score := range s.means() {
		row := schemas.Seed{Seed: seeds[i], Score: score}
		row.Scores = store.Join(root.Stage(s.Scores[i].Key()), schemas.ScoresFile)
		if baseline != nil {
			row.Delta = new(score - baseline.summaries[i].Mean())
		}
		rows = append(rows, row)
	}
	return rows, new(stat.StdDev(s.means(), nil))
}

// addCopyingOfSystems groups the systems that differ in their rewriter alone.
func (g gatherer) addCopyingOfSystems() {
	type group struct{ name, metric, afterRewriter string }
	var groups []group
	points := map[group][]schemas.Point{}
	for _, s := range g.Systems {
		key := group{fmt.Sprintf("%s on %s %s", s.Consumer(), s.Data, s.Split), s.Metric, s.AfterRewriter}
		if s.Answers == schemas.OwnAnswers {
			key.name += ", own answers"
		}
		points[key] = append(points[key], schemas.Point{Name: s.Name, Score: s.Score, Changes: s.Changes})
		if len(points[key]) == 2 {
			groups = append(groups, key)
		}
	}
	for _, key := range groups {
		g.addCopying(key.name, key.metric, points[key])
	}
}

// addCopying correlates the score with how much the questions were changed.
func (g gatherer) addCopying(of, metric string, points []schemas.Point) {
	var scores, copied, edited []float64
	for _, p := range points {
		scores = append(scores, p.Score)
		copied = append(copied, p.CopyRate)
		edited = append(edited, p.EditDistance)
	}
	g.Copying = append(g.Copying, schemas.Copying{
		Of:              of,
		Metric:          metric,
		Points:          points,
		CopyCorrelation: metrics.Correlation(copied, scores),
		EditCorrelation: metrics.Correlation(edited, scores),
	})
}
