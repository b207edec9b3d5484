package results

import (
	"cmp"
	"strings"

	"reask/internal/artifact"
	"reask/internal/metrics"
	"reask/internal/store"
	"reask/pipelines"
	"reask/schemas"
	"reask/transforms"
)

// scored is a system with what its evaluate stages say, for each seed. It holds no text of a turn, so that a million
// turns take some tens of megabytes.
type scored struct {
	pipelines.System
	testedPart // is shared by the systems on the same data
	summaries  []schemas.Summary
	tables     [][]metrics.Mark
	rewrites   rewriteSummary
}

// testedPart is what the results need of the turns that systems were tested on.
type testedPart struct {
	turns     []metrics.Traits
	dialogues int
	format    schemas.Format
}

func (g gatherer) readSystems() (systems []scored, err error) {
	parts := map[transforms.Tested]testedPart{}
	for _, system := range g.graph.Systems {
		if !g.allDone(system.Scores...) {
			continue
		}
		on := system.Scores[0].On
		if _, isRead := parts[on]; !isRead {
			if parts[on], err = g.readPart(on); err != nil {
				return nil, err
			}
		}
		s := scored{System: system, testedPart: parts[on]}
		s.rewrites = rewriteSummary{fallbacks: schemas.CountFallbacks(nil), examples: []schemas.Example{}}
		for seed, scores := range system.Scores {
			summary, summaryErr := g.summary(scores)
			table, err := store.ReadAs(g.tablePath(scores), func(row schemas.Score) metrics.Mark {
				s.rewrites.add(row.Prediction, seed == 0)
				return metrics.MarkOf(row)
			})
			if err := cmp.Or(summaryErr, err); err != nil {
				return nil, err
			}
			s.summaries = append(s.summaries, summary)
			s.tables = append(s.tables, table)
		}
		systems = append(systems, s)
	}
	return systems, nil
}

func (g gatherer) readPart(on transforms.Tested) (part testedPart, err error) {
	var dialogueID string
	for turn, err := range artifact.Stream[schemas.Turn](g.root, on.Split.Key(), on.Part) {
		if err != nil {
			return part, err
		}
		if turn.DialogueID != dialogueID {
			dialogueID = strings.Clone(turn.DialogueID)
			part.dialogues++
		}
		turn.DialogueID = dialogueID // which its turns then share
		part.format = turn.Format
		part.turns = append(part.turns, metrics.TraitsOf(turn))
	}
	return part, nil
}

// examplesShown is how many of a system's rewrites the results quote.
const examplesShown = 5

// rewriteSummary is what the results say of a system's rewrites, over all its seeds.
type rewriteSummary struct {
	metrics.RewriteTally
	fallbacks schemas.Fallbacks
	changed   int

	// These are of the first seed.
	sent       int               // the turns that a model was asked to rewrite
	examples   []schemas.Example // the first changed question of each dialogue, whether it is good or bad
	lastQuoted string            // the dialogue of the last example
}

func (r *rewriteSummary) add(row schemas.Prediction, isFirstSeed bool) {
	r.Add(row)
	if row.ByModel {
		r.fallbacks.Add(row.Fallback)
	}
	if row.ByModel && isFirstSeed {
		r.sent++
	}
	if metrics.Copied(row.Question, row.Rewrite) {
		return
	}
	r.changed++
	if isFirstSeed && row.DialogueID != r.lastQuoted && len(r.examples) < examplesShown {
		r.examples = append(r.examples, schemas.Example{ID: row.ID, Question: row.Question, Rewrite: row.Rewrite})
		r.lastQuoted = row.DialogueID
	}
}
