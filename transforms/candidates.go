package transforms

import (
	"context"
	"slices"

	"reask/internal/perturb"
	"reask/internal/seeded"
	"reask/internal/store"
	"reask/models/nn"
	"reask/models/reward"
	"reask/models/rewriter"
	"reask/models/torch"
	"reask/schemas"
)

// Candidates samples rewrites of every question, and has a reader answer each of
// them and the original. How many is the stage's Extent, so that it also serves
// whoever wants fewer.
type Candidates struct {
	// Without these two, the candidates are meaningless edits of the question.
	*schemas.Sampling
	Rewriter *Rewriter `json:"rewriter,omitempty"`

	Reader Reader   `json:"reader"`
	Seed   uint64   `json:"seed"`
	Parts  []string `json:"parts"`
}

func init() { register(Candidates{}) }

// Kind implements Task. Edits have no fallbacks, so their earlier version stands.
func (c Candidates) Kind() (string, int) {
	if c.Rewriter == nil {
		return "candidates", 2
	}
	return "candidates", 3
}

func (c Candidates) blocks(w *work) ([]string, error) { return w.blocks(DataInput, c.Parts...) }

func (c Candidates) run(ctx context.Context, w *work) error {
	dialogues, err := w.blockDialogues()
	if err != nil {
		return err
	}
	var rows []schemas.Candidate
	err = w.onModels(ctx, func(backend torch.Backend) error {
		reader, err := c.Reader.load(w, backend)
		if err != nil {
			return err
		}
		var sampler *rewriter.Rewriter
		if c.Rewriter != nil {
			if sampler, err = c.Rewriter.load(w, backend, w.models.Rewriter); err != nil {
				return err
			}
		}
		questions, each := schemas.Questions(dialogues...), w.Stage.Extent+1
		for chunk := range slices.Chunk(questions, nn.QuestionsAtOnce(backend.Device)) {
			w.progress(len(rows)/each, len(questions))
			samples, err := c.draw(ctx, w, sampler, chunk, reader.CaseCounts())
			if err != nil {
				return err
			}
			scored, err := reward.Of(reader).Candidates(ctx, chunk, samples)
			if err != nil {
				return err
			}
			rows = append(rows, scored...)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return store.WriteTable(w.out(w.block), rows)
}

func (c Candidates) draw(ctx context.Context, w *work, sampler *rewriter.Rewriter, questions []schemas.Question, caseCounts bool) ([][]schemas.Rewrite, error) {
	if sampler != nil {
		sampling := *c.Sampling
		sampling.Candidates = w.Stage.Extent
		return sampler.Sample(ctx, questions, sampling, c.Seed)
	}
	edits := make([][]schemas.Rewrite, len(questions))
	for i, q := range questions {
		for sample := range w.Stage.Extent {
			edit := perturb.Meaningless(q.Question, caseCounts, seeded.Stream(c.Seed, "edit", q.ID, sample))
			edits[i] = append(edits[i], schemas.Rewrite{Text: edit})
		}
	}
	return edits, nil
}
