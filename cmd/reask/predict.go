package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"reask/internal/datasets"
	"reask/internal/store"
	"reask/models/loaded"
	"reask/models/reader"
	"reask/models/rewriter"
	"reask/models/system"
	"reask/models/torch"
	"reask/pipelines"
	"reask/schemas"
	"reask/transforms"
)

type precisionFlag struct {
	Precision string `enum:"auto,fp32,bf16" default:"auto" help:"Of matrix products: auto, fp32 or bf16. auto is bf16 where the hardware has it."`
}

// predictFlags are what answer and rewrite share.
type predictFlags struct {
	dataFlag
	Out string `required:"" placeholder:"FILE" help:"The file to write."`
	precisionFlag
	deviceFlag
}

type answerCommand struct {
	Reader string `required:"" placeholder:"MODEL" help:"A folder, or a name on the Hugging Face hub."`
	predictFlags
	History *int `placeholder:"N" help:"Earlier turns that the reader sees (default: as it was trained, or else 0)."`
}

func (answerCommand) Help() string {
	return examples("reask answer --reader deepset/roberta-base-squad2 --data dialogues.csv --out new.json")
}

func (c answerCommand) Run(s session) error {
	if c.History != nil && *c.History < 0 {
		return badInput{errors.New("--history must be at least 0")}
	}
	dialogues, err := c.readPassages(s)
	if err != nil {
		return err
	}
	load := func(dir string, backend torch.Backend) (system.System, error) {
		settings, ready, err := reader.Describe(dir)
		if err == nil && !ready {
			err = pipelines.ErrNoHead
		}
		if err != nil {
			return system.System{}, fmt.Errorf("%s: %w", c.Reader, err)
		}
		if c.History != nil {
			settings.History = *c.History
		}
		r, err := loaded.Reader(dir, settings, backend)
		return system.System{Reader: r}, err
	}
	return c.predict(s, "answer", c.Reader, dialogues, load, func(out io.Writer, predictions []schemas.Prediction) error {
		answers := map[string]string{}
		for _, p := range predictions {
			answers[p.ID] = p.Prediction
		}
		return datasets.WritePredictions(out, dialogues, answers)
	})
}

type rewriteCommand struct {
	Rewriter string `required:"" placeholder:"MODEL" help:"A folder, or a name on the Hugging Face hub."`
	predictFlags
}

func (rewriteCommand) Help() string {
	return examples("reask rewrite --rewriter google/flan-t5-base --data dialogues.csv --out rewrites.jsonl")
}

func (c rewriteCommand) Run(s session) error {
	dialogues, err := c.read(s)
	if err != nil {
		return err
	}
	load := func(dir string, backend torch.Backend) (system.System, error) {
		settings, _, err := rewriter.Describe(dir)
		if err != nil {
			return system.System{}, fmt.Errorf("%s: %w", c.Rewriter, err)
		}
		r, err := loaded.Rewriter(dir, settings, backend)
		return system.System{Rewriter: r}, err
	}
	return c.predict(s, "rewrite", c.Rewriter, dialogues, load, store.EncodeLines[schemas.Prediction])
}

// predict loads a model, which then lives as long as the process, and writes
// what it makes of the dialogues. It goes block by block, so it gives what a run gives.
func (f predictFlags) predict(s session, task, name string, dialogues []schemas.Dialogue,
	load func(dir string, backend torch.Backend) (system.System, error), write func(io.Writer, []schemas.Prediction) error,
) error {
	if err := checkOutput("--out", f.Out, f.Data); err != nil {
		return badInput{err}
	}
	backend, err := torch.NewBackend(f.Device, f.Precision)
	if err != nil {
		return badInput{err}
	}
	model, err := pipelines.FindModel(s.ctx, ".", name)
	if err == nil {
		err = model.Fetch(s.ctx, s.progress.download)
	}
	var ready system.System
	if err == nil {
		err = torch.Do(func() (err error) {
			ready, err = load(model.Dir, backend)
			return err
		})
	}
	if err != nil {
		return badInput{err}
	}

	var all []schemas.Prediction
	total := len(slices.Concat(dialogues...))
	// The file is opened first, so that a folder that cannot be written to costs no model work.
	err = store.Write(f.Out, func(out io.Writer) error {
		for block := range slices.Chunk(dialogues, transforms.BlockDialogues) {
			err := torch.Do(func() error {
				predictions, err := ready.Predict(s.ctx, schemas.Questions(block...), func(done, _ int) {
					s.progress.update(task, float64(len(all)+done)/float64(total), false)
				})
				all = append(all, predictions...)
				return err
			})
			if err != nil {
				return err
			}
		}
		return write(out, all)
	})
	if err != nil {
		return err
	}
	s.progress.update(task, 1, false)
	return s.print(map[string]any{"out": f.Out, "questions": total, "precision": backend.Precision.String()},
		fmt.Sprintf("wrote %d questions to %s, computed in %v\n", total, f.Out, backend.Precision))
}
