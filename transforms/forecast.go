package transforms

import (
	"math"
	"slices"
	"strings"

	"reask/internal/artifact"
	"reask/internal/corpora"
	"reask/models"
	"reask/schemas"
)

const (
	// newShare is the share of a further system's first results that no other system has found.
	// Four ways of asking on MTRAG pool 13 passages a follow-up, where one finds 5.
	newShare = (13.0 - 5) / (3 * 5)
	// usualPassage is the bytes that are assumed for a passage, if there is no corpus to measure.
	usualPassage = 1000
	// measuredPassages is how many of a corpus's first passages give its usual length.
	measuredPassages = 100
)

// grading is a stage that asks a judge.
type grading struct {
	Graded
	judge models.GraderSpec
}

func (s Scope) willGrade(graded Graded, judge models.GraderSpec) {
	if !s.Failed() && !s.IsGrading(graded.Key()) {
		s.gradings = append(s.gradings, grading{graded, judge})
		s.willAsk(graded.Ref, schemas.JudgeRole, judge, 0, nil)
	}
}

// IsGrading reports whether a stage has a judge grade passages.
func (c *Chain) IsGrading(key string) bool {
	return slices.ContainsFunc(c.gradings, func(g grading) bool { return g.Key() == key })
}

// Gradings lists the pools that a judge grades.
func (c *Chain) Gradings() (all []Graded) {
	for _, g := range c.gradings {
		all = append(all, g.Graded)
	}
	return all
}

// ForecastGrades returns the most requests that a stage will send to a judge of passages, and what is likely.
// It counts exactly for the searches that are done, and estimates for the others.
func (c *Chain) ForecastGrades(
	of schemas.Stage, root artifact.Root, isDone func(key string) bool,
) (most int, likely *schemas.Estimate, err error) {
	place := slices.IndexFunc(c.gradings, func(g grading) bool { return g.Key() == of.Key })
	if place < 0 {
		return 0, nil, nil
	}
	g := c.gradings[place]
	env := models.Env{Cache: root.Requests()}
	if c.Settings.Round.Regrade {
		env.Round = of.Round
	}
	known, err := g.known(root, isDone)
	if err != nil {
		return 0, nil, err
	}
	usage := g.judge.Estimate(env, known)
	most = usage.Requests
	for _, part := range g.Pool.Parts {
		bound, guess := g.guess(Part{g.Pool.Data, part}, isDone)
		most += bound
		usage = usage.Plus(guess)
	}

	likely = &schemas.Estimate{Requests: usage.Requests, Tokens: usage.PromptTokens}
	if cost, priced := c.PriceOf(of.Key, schemas.JudgeRole).Of(usage); priced {
		likely.Cost = &cost
	}
	return most, likely, nil
}

// known lists what the judge will be asked about the searches that are done.
func (g grading) known(root artifact.Root, isDone func(key string) bool) (all []models.Assessment, err error) {
	corpus := g.Pool.Data.corpus().Key()
	if corpus != "" && !isDone(corpus) {
		corpus = ""
	}
	found := firstHits{}
	for _, search := range g.Pool.searches {
		if g.isKnown(search, isDone) {
			if err := found.add(root, search.Key(), search.On.Part); err != nil {
				return nil, err
			}
		}
	}
	pools, texts, err := found.pools(root, corpus)
	for _, part := range g.Pool.Parts {
		for _, q := range schemas.Questions(Part{g.Pool.Data, part}.Dialogues()...) {
			all = append(all, assessmentsOf(q, pools[turnOf{part, q.ID}], texts)...)
		}
	}
	return all, err
}

func (g grading) isKnown(search Predictions, isDone func(key string) bool) bool {
	return isDone(search.Key()) && (!g.Pool.Data.HasCorpus() || isDone(g.Pool.Data.corpus().Key()))
}

// growth says by how many times one search's results the pools of a part will grow, and how many searches are to come.
// Most rewriters leave a first question as it is, so only another retriever adds to the pool of such a question.
func (g grading) growth(part Part, isDone func(key string) bool) (first, later float64, pending int) {
	retrievers := map[string]bool{}
	var unknown []Predictions
	for _, search := range g.Pool.searches {
		switch {
		case search.On.Part != part.Name:
		case g.isKnown(search, isDone):
			retrievers[search.Search] = true
		default:
			unknown = append(unknown, search)
		}
	}
	for _, search := range unknown {
		share := newShare
		if len(retrievers) == 0 {
			share = 1
		}
		later += share
		if !retrievers[search.Search] {
			first += share
		}
		retrievers[search.Search] = true
	}
	return first, later, len(unknown)
}

// guess returns the most requests for the searches of a part that are not done, and what they will probably take.
func (g grading) guess(part Part, isDone func(key string) bool) (most int, likely schemas.Usage) {
	questions := schemas.Questions(part.Dialogues()...)
	first, later, pending := g.growth(part, isDone)
	most = pending * schemas.PoolDepth * len(questions)
	passage := strings.Repeat("x", part.Data.usualPassage())
	var firsts, followUps []models.Assessment
	for _, q := range questions {
		if len(q.History) == 0 {
			firsts = append(firsts, models.Assessment{Query: q.Query(), Passage: passage})
		} else {
			followUps = append(followUps, models.Assessment{Query: q.Query(), Passage: passage})
		}
	}
	likely = times(g.judge.Estimate(models.Env{}, firsts), first*schemas.PoolDepth)
	return most, likely.Plus(times(g.judge.Estimate(models.Env{}, followUps), later*schemas.PoolDepth))
}

func times(usage schemas.Usage, factor float64) schemas.Usage {
	scaled := func(count int) int { return int(math.Round(factor * float64(count))) }
	return schemas.Usage{
		Requests:         scaled(usage.Requests),
		PromptTokens:     scaled(usage.PromptTokens),
		CompletionTokens: scaled(usage.CompletionTokens),
	}
}

// usualPassage returns the mean bytes of the corpus's first passages.
func (d *Data) usualPassage() int {
	if !d.HasCorpus() || d.files.corpusTask().Documents > 0 { // which are cut to one size, and may be slow to read
		return usualPassage
	}
	bytes, count := 0, 0
	for passage, err := range corpora.Passages(d.files.corpusTask().file(d.files.corpus.Input)) {
		if err != nil || count == measuredPassages { // the stage of the corpus reports any fault
			break
		}
		bytes += len(passage.Whole())
		count++
	}
	return bytes / max(count, 1)
}
