package transforms

import (
	"context"

	"reask/models"
	"reask/models/retriever/bm25"
	"reask/models/retriever/derive"
	"reask/schemas"
	"reask/transforms/stage"
)

// DeriveTask judges the passage relevant that a turn's logged answer was written from, where that is clear.
type DeriveTask struct {
	Search bm25.Spec `json:"search"`
}

func init() { stage.Register(DeriveTask{}) }

// Kind implements stage.Task.
func (DeriveTask) Kind() (string, int) { return "derive", 2 }

// Run implements stage.Task.
func (t DeriveTask) Run(ctx context.Context, w *stage.Work) error {
	questions, err := w.Questions(allParts...)
	if err != nil {
		return err
	}
	reasons := derive.Screen(questions)
	hits, err := t.search(ctx, w, questions, reasons)
	if err != nil {
		return err
	}
	found := map[string]bool{}
	for _, ofAnswer := range hits {
		for _, hit := range ofAnswer {
			found[hit.ID] = true
		}
	}
	passages, err := lookUp(w, found)
	if err != nil {
		return err
	}
	next := 0 // the blocks have the turns in the order of the questions
	return eachBlock(w, allParts, func(turns []schemas.Turn) error {
		for i, turn := range turns {
			reason := reasons[next]
			if reason == "" {
				turns[i].Judgements, reason = derive.Judgements(turn.Answer, hits[next], passages)
			}
			if reason != "" {
				w.Count("turns get no judgement, since their answer "+string(reason), 1)
			}
			next++
		}
		return nil
	})
}

// search looks for each answer that there is no reason to leave out.
func (t DeriveTask) search(
	ctx context.Context, w *stage.Work, questions []schemas.Question, reasons []derive.Reason,
) ([][]schemas.Hit, error) {
	search, err := t.Search.OpenRetriever(w.Env(schemas.ConsumerInput))
	if err != nil {
		return nil, err
	}
	request := models.Request{Queries: make([]schemas.Query, len(questions)), Depth: derive.Depth}
	for i, q := range questions {
		if reasons[i] == "" {
			request.Queries[i].Question = q.Answer
		}
	}
	found, err := search.Search(ctx, request)
	return found.Hits, err
}
