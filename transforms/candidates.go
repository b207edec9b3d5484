package transforms

import (
	"context"
	"slices"

	"reask/internal/store"
	"reask/models/loaded"
	"reask/models/reward"
	"reask/models/torch"
	"reask/schemas"
)

// Candidates samples rewrites of every question, and has a reader answer each of
// them and the original.
type Candidates struct {
	schemas.Sampling
	Rewriter schemas.Rewriting `json:"rewriter"`
	Reader   Reader            `json:"reader"`
	Seed     uint64            `json:"seed"`
	Parts    []string          `json:"parts"`
}

// candidateQuestions are sampled and scored between two reports of progress.
const candidateQuestions = 12

func init() { register(Candidates{}) }

// Kind implements Task.
func (Candidates) Kind() (string, int) { return "candidates", 1 }

func (c Candidates) shards(w *work) ([]string, error) { return w.blocks(DataInput, c.Parts...) }

func (c Candidates) run(ctx context.Context, w *work) error {
	questions, err := w.shardQuestions()
	if err != nil {
		return err
	}
	return w.onModels(ctx, func(backend torch.Backend) error {
		rewriter, err := loaded.Rewriter(w.model(RewriterInput), c.Rewriter, backend)
		if err != nil {
			return err
		}
		reader, err := c.Reader.load(w, backend)
		if err != nil {
			return err
		}
		var rows []schemas.Candidate
		each := c.Candidates + 1
		for chunk := range slices.Chunk(questions, candidateQuestions) {
			w.progress(len(rows)/each, len(questions))
			samples, err := rewriter.Sample(ctx, chunk, c.Sampling, c.Seed)
			if err != nil {
				return err
			}
			var attempts []reward.Attempt
			for i, q := range chunk {
				for _, rewrite := range append([]string{q.Question}, samples[i]...) {
					attempts = append(attempts, reward.Attempt{Of: q, Rewrite: rewrite})
				}
			}
			outcomes, err := reward.F1(reader)(ctx, attempts)
			if err != nil {
				return err
			}
			for i, a := range attempts {
				rows = append(rows, schemas.Candidate{
					ID: a.Of.ID, DialogueID: a.Of.DialogueID, Sample: i % each, Question: a.Of.Question,
					Rewrite: a.Rewrite, Prediction: outcomes[i].Prediction, F1: 100 * outcomes[i].F1,
				})
			}
		}
		return store.WriteTable(w.out(w.shard), rows)
	})
}
