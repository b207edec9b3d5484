package pipelines

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"reask/internal/artifact"
	"reask/internal/datasets"
	"reask/internal/metrics"
	"reask/internal/store"
	"reask/models/reward"
	"reask/models/rewriter"
	"reask/schemas"
	"reask/transforms"
)

// File is one of training data that an Export wrote.
type File struct {
	Path string `json:"path"`
	Rows int    `json:"rows"` // questions, or pairs
}

// winnerRow is a winner as TRL's SFTTrainer reads it: prompt and completion.
type winnerRow struct {
	ID         string  `json:"id"`
	Question   string  `json:"question"`
	Rewrite    string  `json:"rewrite"`
	F1         float64 `json:"f1"`
	OriginalF1 float64 `json:"original_f1"`
	Prompt     string  `json:"prompt"`
	Completion string  `json:"completion"`
}

// pairRow is a turn's best and worst candidate, as TRL's DPOTrainer reads them.
type pairRow struct {
	ID            string  `json:"id"`
	Prompt        string  `json:"prompt"`
	Chosen        string  `json:"chosen"`
	Rejected      string  `json:"rejected"`
	ScoreChosen   float64 `json:"score_chosen"`
	ScoreRejected float64 `json:"score_rejected"`
}

// winners has the stages behind a best-of rewriter's winners.
type winners struct {
	root              artifact.Root
	split, candidates schemas.Stage
	selection         transforms.Select
	prompt            func(schemas.Question) string
}

// writeAll puts under train and under validation the winners, preference pairs, and the rewritten data.
func (e *winners) writeAll(out string) (files []File, err error) {
	for _, part := range []string{transforms.TrainPart, transforms.RewardPart, transforms.ValidationPart} {
		folder := transforms.TrainPart // only one of the first two has candidates
		if part == transforms.ValidationPart {
			folder = part
		}
		written, err := e.write(part, store.Join(out, folder))
		if files = append(files, written...); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// winners is nil for a rewriter that is not best-of.
func (r storedRun) winners(name string) (e *winners, err error) {
	if sweep, found := r.named("choose/" + name); found {
		var choice transforms.Choice
		if err := store.ReadJSON(store.Join(r.root.Stage(sweep.Key), transforms.ChoiceFile), &choice); err != nil {
			return e, err
		}
		variant, seed, _ := strings.Cut(name, "/")
		name = strings.TrimSuffix(fmt.Sprintf("%s/%d/%s", variant, choice.Winner+1, seed), "/")
	}
	selected, found := r.named("select/" + name)
	if !found {
		return nil, nil
	}
	e = &winners{root: r.root, split: r.parent(selected, transforms.DataInput), candidates: r.parent(selected, transforms.CandidatesInput)}
	if err := r.whole(e.split, e.candidates); err != nil {
		return nil, err
	}
	for _, file := range e.split.Inputs {
		if now, err := artifact.Outside(file.Path); err != nil || now.Digest != file.Digest {
			return e, fmt.Errorf("%s has moved or changed since that run: run the experiment again", file.Path)
		}
	}

	var sampled transforms.Candidates
	if err := errors.Join(json.Unmarshal(selected.Settings, &e.selection), json.Unmarshal(e.candidates.Settings, &sampled)); err != nil {
		return e, err
	}
	model, err := store.LocalModel(transforms.ModelPath(r.root, e.candidates.Inputs[transforms.RewriterInput]))
	if err != nil {
		return e, err
	}
	settings, err := sampled.Rewriter.Settings(model)
	if err == nil {
		e.prompt, err = rewriter.Prompter(model, settings)
	}
	return e, err
}

func (e *winners) write(part, dir string) ([]File, error) {
	candidates, err := artifact.Rows[schemas.Candidate](e.root, e.candidates.Key, part)
	if err != nil || len(candidates) == 0 {
		return nil, err
	}
	turns, err := artifact.Rows[schemas.Turn](e.root, e.split.Key, part)
	if err != nil {
		return nil, err
	}
	var rows []winnerRow
	var pairs []pairRow
	rewrites, byTurn, signal := map[string]string{}, e.selection.Competing(candidates), e.selection.Signal
	for _, q := range schemas.Questions(schemas.Group(turns)...) {
		prompt, best := e.prompt(q), reward.Best(byTurn[q.ID], e.selection.Rule, signal)
		rewrites[q.ID] = best.Rewrite
		rows = append(rows, winnerRow{q.ID, q.Question, best.Rewrite, best.F1, byTurn[q.ID][0].F1, prompt, rewriter.Completion(best.Rewrite)})

		worst := slices.MinFunc(reward.Rivals(byTurn[q.ID], e.selection.Rule), func(a, b schemas.Candidate) int {
			return cmp.Compare(a.Score(signal), b.Score(signal))
		})
		if metrics.Beats(best.Score(signal), worst.Score(signal)) {
			pairs = append(pairs, pairRow{
				q.ID, prompt, rewriter.Completion(best.Rewrite), rewriter.Completion(worst.Rewrite), best.Score(signal), worst.Score(signal),
			})
		}
	}

	var split transforms.Split
	if err := json.Unmarshal(e.split.Settings, &split); err != nil {
		return nil, err
	}
	role, member := transforms.DataInput, datasets.Train
	if _, own := e.split.Inputs[transforms.ValidationInput]; own && part == transforms.ValidationPart {
		role, member = transforms.ValidationInput, datasets.Validation
	}
	source, extension := split.File(role, e.split.Inputs[role], member), ".json"
	if kind := filepath.Ext(strings.TrimSuffix(source.Path, ".gz")); kind != ".json" && kind != ".zip" {
		extension = ".jsonl"
	}
	if err := checkIDs(source, turns); err != nil {
		return nil, err
	}
	files := []File{
		{store.Join(dir, "winners.jsonl"), len(rows)}, {store.Join(dir, "pairs.jsonl"), len(pairs)}, {store.Join(dir, "data"+extension), len(rows)},
	}
	return files, cmp.Or(
		store.Write(files[0].Path, func(out io.Writer) error { return store.EncodeLines(out, rows) }),
		store.Write(files[1].Path, func(out io.Writer) error { return store.EncodeLines(out, pairs) }),
		store.Write(files[2].Path, func(out io.Writer) error { return datasets.WriteRewritten(out, source, rewrites) }),
	)
}

// checkIDs refuses a stored split whose ids mean other turns in its file today,
// as they do if an earlier release renumbered them.
func checkIDs(source datasets.File, stored []schemas.Turn) error {
	dialogues, _, err := source.Dialogues()
	if err != nil {
		return err
	}
	places := map[string]int{}
	for _, turn := range slices.Concat(dialogues...) {
		places[turn.ID] = turn.Number
	}
	for _, turn := range stored {
		if places[turn.ID] != turn.Number {
			return fmt.Errorf("that run gave the turns of %s other ids than the file does: "+
				"run the experiment again, or add --model-only", source.Path)
		}
	}
	return nil
}
