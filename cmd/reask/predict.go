package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"reask/internal/datasets"
	"reask/internal/joins"
	"reask/internal/source"
	"reask/internal/store"
	"reask/models"
	"reask/models/nn"
	"reask/models/nn/loaded"
	"reask/models/reader"
	"reask/models/system"
	"reask/models/torch"
	"reask/schemas"
	"reask/transforms"
)

type precisionFlag struct {
	Precision string `enum:"auto,fp32,bf16,int8" default:"auto" help:"The type of matrix products: auto, fp32, bf16 or int8."`
}

// predictFlags are what answer, rewrite and search share.
type predictFlags struct {
	dataFlags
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
	dialogues, err := c.read(s)
	if err == nil {
		err = c.lacking(datasets.NeedPassages(slices.Values(dialogues)))
	}
	if err != nil {
		return err
	}
	if err := checkOutput("--out", c.Out, c.Data); err != nil {
		return err
	}
	model, backend, err := c.findModel(s, c.Reader)
	if err != nil {
		return err
	}
	consumer, err := c.open(model.Dir, backend)
	if err != nil {
		return badInput{err}
	}
	write := func(out io.Writer, predictions []schemas.Prediction) error {
		return joins.WritePredictions(out, dialogues[0][0].Format, slices.Values(predictions))
	}
	return c.predict(s, "answer", system.System{Consumer: consumer}, backend, dialogues, write)
}

func (c answerCommand) open(dir string, backend torch.Backend) (models.Consumer, error) {
	settings, ready, err := reader.Describe(dir)
	if err == nil && !ready {
		err = reader.ErrNoHead
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Reader, err)
	}
	if c.History != nil {
		settings.History = *c.History
	}
	return reader.Spec{Reading: settings, Model: models.FileAt(dir)}.OpenConsumer(loaded.LocalEnv(backend))
}

// findModel fetches a model, and refuses an output that would replace a file of it.
func (f predictFlags) findModel(s session, name string) (model source.Model, backend torch.Backend, err error) {
	backend, err = torch.NewBackend(f.Device, f.Precision)
	if err == nil {
		model, err = source.FindModel(s.ctx, ".", name)
	}
	if err == nil {
		err = model.Fetch(s.ctx, s.progress.download)
	}
	if err != nil {
		return model, backend, badInput{err}
	}
	files := slices.Concat(source.FilesOf(model.Dir), source.FilesOf(name))
	return model, backend, checkOutput("--out", f.Out, files...)
}

// predict writes what a system makes of the dialogues. It goes block by block, so it gives what a run gives.
func (f predictFlags) predict(
	s session, task string, ready system.System, backend torch.Backend,
	dialogues []schemas.Dialogue, write func(io.Writer, []schemas.Prediction) error,
) error {
	ready.AtOnce = nn.QuestionsAtOnce(backend.Device)
	total := len(slices.Concat(dialogues...))
	var fallbacks schemas.Fallbacks
	// The file is opened first, so that a folder that cannot be written to costs no model work.
	err := store.Write(f.Out, func(out io.Writer) error {
		predictions, err := inBlocks(s.ctx, ready, dialogues, nn.BlocksAtOnce(backend.Device), func(done int) {
			s.progress.update(task, min(0.99, float64(done)/float64(total)), false)
		})
		if err != nil {
			return err
		}
		fallbacks = schemas.CountFallbacks(predictions)
		warnOfLanguage(s, predictions)
		return write(out, predictions)
	})
	if err != nil {
		return err
	}
	s.progress.update(task, 1, false)

	text := fmt.Sprintf("wrote %d questions to %s, computed in %v\n", total, f.Out, backend.PrecisionName())
	shrunk := nn.TakeShrunk()
	if shrunk > 0 {
		text += nn.ShrunkWarning(shrunk) + "\n"
	}
	result := map[string]any{
		"out": f.Out, "questions": total, "precision": backend.PrecisionName(), "shrunk": shrunk,
	}
	if ready.Rewriter != nil {
		result["fallback_rate"], result["fallbacks"] = fallbacks.FallbackRate, fallbacks.ByCause
		result["sent"] = fallbacks.Asked
		text += fmt.Sprintf("%d of them were sent to the rewriter, and any others left as they are\n", fallbacks.Asked)
	}
	if fallbacks.Count() > 0 {
		text += fmt.Sprintf("the rewriter %s, which are left as they are and marked in the file\n",
			fallbacks.Phrase("questions"))
	}
	if fallbacks.Unusable() {
		s.progress.say("warning: the rewriter is unusable on this data: it " + fallbacks.Phrase("questions"))
	}
	return s.print(result, text)
}

func warnOfLanguage(s session, predictions []schemas.Prediction) {
	unfamiliar := 0
	for _, p := range predictions {
		if p.Keywords != nil && p.Keywords.Unfamiliar {
			unfamiliar++
		}
	}
	if unfamiliar > 0 {
		s.progress.say(fmt.Sprint("warning: ", unfamiliar, " ", schemas.UnfamiliarPhrase))
	}
}

// inBlocks predicts several blocks at once, and reports how many questions are done in all.
func inBlocks(
	ctx context.Context, s system.System, dialogues []schemas.Dialogue, atOnce int, progress func(done int),
) ([]schemas.Prediction, error) {
	blocks := slices.Collect(slices.Chunk(dialogues, transforms.BlockDialogues))
	predictions := make([][]schemas.Prediction, len(blocks))
	var mutex sync.Mutex
	allDone := 0
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i, block := range blocks {
		group.Go(func() (err error) {
			reported := 0
			report := func(done, _ int) {
				mutex.Lock()
				defer mutex.Unlock()
				allDone, reported = allDone+done-reported, done
				progress(allDone)
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			predictions[i], err = s.Predict(ctx, schemas.Questions(block...), report)
			report(len(predictions[i]), 0)
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(predictions...), err
}
