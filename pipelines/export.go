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

// Exported is a file that Export wrote.
type Exported struct {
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

// exporter has the stages behind a best-of rewriter's winners.
type exporter struct {
	root              artifact.Root
	split, candidates schemas.Stage
	selection         transforms.Select
	prompt            func(schemas.Question) string
}

// Export writes what a best-of rewriter of a run was trained on: under train and
// under validation, the winners, preference pairs, and the rewritten data.
func Export(runDir, name, out string) (files []Exported, err error) {
	e, err := newExporter(runDir, name)
	if err != nil {
		return nil, Refusal{err}
	}
	if _, err := store.Abs(out); err != nil {
		return nil, Refusal{fmt.Errorf("--out: %w", err)}
	}
	if entries, err := store.List(out); err != nil || len(entries) > 0 {
		return nil, Refusal{fmt.Errorf("--out %s is not an empty folder: name a new one", out)}
	}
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

func newExporter(runDir, name string) (e exporter, err error) {
	run, err := openRun(runDir)
	if err != nil {
		return e, err
	}
	if sweep, found := run.named("choose/" + name); found {
		var choice transforms.Choice
		if err := store.ReadJSON(store.Join(run.root.Stage(sweep.Key), transforms.ChoiceFile), &choice); err != nil {
			return e, err
		}
		variant, seed, _ := strings.Cut(name, "/")
		name = strings.TrimSuffix(fmt.Sprintf("%s/%d/%s", variant, choice.Winner+1, seed), "/")
	}
	winners, found := run.named("select/" + name)
	if !found {
		var names []string
		for _, stage := range run.stages {
			if rest, is := strings.CutPrefix(stage.Name, "select/"); is {
				names = append(names, rest)
			}
		}
		return e, fmt.Errorf("%q is not among the best-of rewriters of that run: %s", name, suggest(name, names))
	}

	e = exporter{root: run.root, split: run.parent(winners, transforms.DataInput), candidates: run.parent(winners, transforms.CandidatesInput)}
	for _, stage := range []schemas.Stage{e.split, e.candidates} {
		if _, err := run.root.Done(stage); err != nil {
			return e, fmt.Errorf("%s is not done (%w): run the experiment again", stage.Name, err)
		}
	}
	for _, file := range e.split.Inputs {
		if now, err := artifact.Outside(file.Path); err != nil || now.Digest != file.Digest {
			return e, fmt.Errorf("%s has moved or changed since that run: run the experiment again", file.Path)
		}
	}

	var sampled transforms.Candidates
	if err := errors.Join(json.Unmarshal(winners.Settings, &e.selection), json.Unmarshal(e.candidates.Settings, &sampled)); err != nil {
		return e, err
	}
	model, err := store.LocalModel(transforms.ModelPath(run.root, e.candidates.Inputs[transforms.RewriterInput]))
	if err != nil {
		return e, err
	}
	settings, err := sampled.Rewriter.Settings(model)
	if err == nil {
		e.prompt, err = rewriter.Prompter(model, settings)
	}
	return e, err
}

func (e exporter) write(part, dir string) ([]Exported, error) {
	candidates, err := artifact.Rows[schemas.Candidate](e.root, e.candidates.Key, part)
	if err != nil || len(candidates) == 0 {
		return nil, err
	}
	turns, err := artifact.Rows[schemas.Turn](e.root, e.split.Key, part)
	if err != nil {
		return nil, err
	}
	var winners []winnerRow
	var pairs []pairRow
	rewrites, byTurn, signal := map[string]string{}, e.selection.Competing(candidates), e.selection.Signal
	for _, q := range schemas.Questions(schemas.Group(turns)...) {
		prompt, best := e.prompt(q), reward.Best(byTurn[q.ID], e.selection.Rule, signal)
		rewrites[q.ID] = best.Rewrite
		winners = append(winners, winnerRow{q.ID, q.Question, best.Rewrite, best.F1, byTurn[q.ID][0].F1, prompt, rewriter.Completion(best.Rewrite)})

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
	source, extension := datasets.JoinMember(e.split.Inputs[role].Path, split.Members[role]), ".json"
	if kind := filepath.Ext(strings.TrimSuffix(source, ".gz")); kind != ".json" && kind != ".zip" {
		extension = ".jsonl"
	}
	files := []Exported{
		{store.Join(dir, "winners.jsonl"), len(winners)}, {store.Join(dir, "pairs.jsonl"), len(pairs)}, {store.Join(dir, "data"+extension), len(winners)},
	}
	return files, errors.Join(
		store.Write(files[0].Path, func(out io.Writer) error { return store.EncodeLines(out, winners) }),
		store.Write(files[1].Path, func(out io.Writer) error { return store.EncodeLines(out, pairs) }),
		store.Write(files[2].Path, func(out io.Writer) error { return datasets.WriteRewritten(out, source, member, rewrites) }),
	)
}
