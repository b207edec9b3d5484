package results

import (
	"slices"

	"reask/internal/artifact"
	"reask/internal/joins"
	"reask/internal/pooling"
	"reask/internal/store"
	"reask/schemas"
	"reask/transforms"
)

// addGradings says what each judge made of its pool, and how far people agree.
func (g gatherer) addGradings() error {
	for _, graded := range g.graph.Gradings() {
		if !g.done[graded.Key()] {
			continue
		}
		for _, part := range graded.Pool.Parts {
			turns, err := artifact.Rows[schemas.Turn](g.root, graded.Key(), part)
			if err != nil {
				return err
			}
			g.Gradings = append(g.Gradings, g.grading(graded, part, turns))
		}
	}
	return nil
}

func (g gatherer) grading(graded transforms.Graded, part string, turns []schemas.Turn) schemas.Grading {
	grading := schemas.Grading{
		Data: graded.Pool.Data.Name, Split: part, Judge: graded.Judge,
		Since: g.costs[graded.Key()].Asked.From,
		Qrels: store.Join(g.root.Stage(graded.Key()), schemas.QrelsFile),
	}
	var people, judge [][]schemas.Judgement
	for _, turn := range turns {
		if turn.IsPooled {
			countGrades(&grading, turn.Pool)
			people = append(people, joins.JudgementsOf(turn, graded.Pool.Data.Judgements()))
			judge = append(judge, turn.Judgements)
		}
	}
	grading.Agreement = pooling.Agree(people, judge)
	return grading
}

func countGrades(grading *schemas.Grading, pool []schemas.Pooled) {
	grading.Turns++
	grading.Passages += len(pool)
	if !slices.ContainsFunc(pool, schemas.Pooled.IsRelevant) {
		grading.Barren++
	}
	for _, entry := range pool {
		if entry.IsRelevant() {
			grading.Relevant++
		} else if entry.Grade == schemas.Ungraded {
			grading.Failed++
		}
	}
}

// bias says why a system's scores cannot be set against another's, if they cannot.
func (g gatherer) bias(scores, other transforms.Scores) schemas.Bias {
	uniform := slices.ContainsFunc(g.Gradings, func(grading schemas.Grading) bool {
		return grading.Data == scores.On.Data && grading.Split == scores.On.Part && grading.IsUniform()
	})
	if uniform && scores.MetricName() == schemas.JudgedNDCGMetric {
		return schemas.UniformGrades
	}
	return scores.BiasAgainst(other)
}
