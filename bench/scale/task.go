package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"reask/internal/artifact"
	"reask/internal/datasets"
	"reask/internal/store"
	"reask/models/modeltest/tiny"
	"reask/schemas"
)

const experimentFile = "scale.yaml"

// One file trains and tests, so that every stage has about all the questions.
const experiment = `precision: fp32
data:
  repeated: {train: data.jsonl, test: data.jsonl, validation: 0.01, overlap: keep}
readers:
  ready: {from: reader, overlap: 0, answer_tokens: 5}
rewriters:
  ready:
    from: rewriter
    prompt: {template: "{history}Q: {question}", max_tokens: 32}
    decoding: {beams: 2, max_tokens: 4}
  human: {rewrites: repeated}
  best:  {from: ready, method: best-of, reward: ready, candidates: 2, train: {epochs: 1, batch: 64}}
systems:
  model: {reader: ready, rewriter: ready}
  human: {reader: ready, rewriter: human}
baseline: model
`

// writeTask fills a folder with the experiment, its models, and at least this many questions.
func writeTask(dir, source string, questions int) error {
	dialogues, err := datasets.Read(source, "")
	if err != nil {
		return fmt.Errorf("%w: set REASK_TEST_DATA, or give --dialogues", err)
	}
	counts := map[string]int{}
	for _, dialogue := range dialogues {
		notLetter := func(r rune) bool { return r|0x20 < 'a' || r|0x20 > 'z' }
		for _, word := range strings.FieldsFunc(dialogue[0].Passage, notLetter) {
			counts[word]++
		}
	}
	// Each word is a token of the reader's, so passages are about as long as for a real one.
	words := slices.Sorted(maps.Keys(counts))
	return errors.Join(
		tiny.Write(filepath.Join(dir, "reader"), tiny.Spec{Type: "bert", Width: 8, Words: words, SpanHead: true}),
		tiny.Write(filepath.Join(dir, "rewriter"), tiny.Spec{Type: "gpt2", Width: 8}),
		store.WriteBytes(filepath.Join(dir, experimentFile), []byte(experiment)),
		store.Write(filepath.Join(dir, "data.jsonl"), func(out io.Writer) error {
			for i := 0; questions > 0; i++ {
				dialogue := dialogues[i%len(dialogues)]
				var turns []map[string]any
				for _, turn := range dialogue {
					if turn.Unanswered {
						turn.References = []string{}
					}
					turns = append(turns, map[string]any{
						"question": turn.Question, "answers": turn.References,
						"rewrite": turn.Title + ": " + turn.Question,
					})
				}
				// The passage differs, since copies of a dialogue would count once.
				record := map[string]any{
					"id": fmt.Sprint("copy-", i), "title": dialogue[0].Title,
					"passage": fmt.Sprint(dialogue[0].Passage, " Copy ", i, "."), "turns": turns,
				}
				if err := json.NewEncoder(out).Encode(record); err != nil {
					return err
				}
				questions -= len(turns)
			}
			return nil
		}),
	)
}

// makeUp commits a stage of candidates or predictions without its models.
func makeUp(root artifact.Root, stage schemas.Stage) error {
	split := stage.Inputs[schemas.DataInput].Stage
	parts := []string{schemas.TrainPart, schemas.ValidationPart, schemas.TestPart}
	blocks, listErr := root.Files(split, parts...)
	draft, err := root.Draft(stage)
	if err := cmp.Or(listErr, err); err != nil {
		return err
	}
	for _, block := range blocks {
		turns, err := store.ReadTable[schemas.Turn](store.Join(root.Stage(split), block))
		if err != nil {
			return err
		}
		var predictions []schemas.Prediction
		var candidates []schemas.Candidate
		for _, t := range turns {
			predictions = append(predictions, schemas.Prediction{
				ID: t.ID, DialogueID: t.DialogueID, Number: t.Number,
				Question: t.Question, Rewrite: t.Rewrite, Prediction: t.Answer,
			})
			for sample := range stage.Samples + 1 {
				candidates = append(candidates, schemas.Candidate{
					ID: t.ID, DialogueID: t.DialogueID, Sample: sample, Question: t.Question,
					Rewrite: t.Rewrite, Prediction: t.Answer, Score: float64(sample),
				})
			}
		}
		err = draft.Make(block, func(dir string) (schemas.Cost, error) {
			if stage.Kind == "predict" {
				return schemas.Cost{}, store.WriteTable(store.Join(dir, block), predictions)
			}
			return schemas.Cost{}, store.WriteTable(store.Join(dir, block), candidates)
		})
		if err != nil {
			return err
		}
	}
	return draft.Commit(blocks)
}
