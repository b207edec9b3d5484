package export

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"reask/internal/artifact"
	"reask/internal/datasets"
	"reask/internal/metrics"
	"reask/internal/records"
	"reask/internal/runs"
	"reask/internal/store"
	"reask/models"
	"reask/models/rewriter"
	"reask/models/train/reward"
	"reask/schemas"
	"reask/transforms"
)

// File is a file of training data that an Export wrote.
type File struct {
	Path string `json:"path"`
	Rows int    `json:"rows"` // questions, or pairs
}

// winnerRow is a winner as TRL's SFTTrainer reads it: prompt and completion.
type winnerRow struct {
	ID            string   `json:"id"`
	Question      string   `json:"question"`
	Rewrite       string   `json:"rewrite"`
	Score         float64  `json:"score"`
	OriginalScore float64  `json:"original_score"`
	F1            *float64 `json:"f1,omitempty"` // the same, where answers are scored
	OriginalF1    *float64 `json:"original_f1,omitempty"`
	Prompt        string   `json:"prompt"`
	Completion    string   `json:"completion"`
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
	root                        artifact.Root
	split, candidates, selected schemas.Stage
	selection                   transforms.SelectTask
	prompt                      func(schemas.Query) string
	layout                      schemas.Prompt
}

// findWinners gives nil for a rewriter that is not best-of.
func findWinners(run runs.Run, name string) (*winners, error) {
	if sweep := run.Named("choose/" + name); sweep.Key != "" {
		choice, err := artifact.JSON[schemas.Choice](run.Root, sweep.Key, schemas.ChoiceFile)
		if err != nil {
			return nil, err
		}
		entry, seed, _ := strings.Cut(name, "/")
		name = path.Join(entry, fmt.Sprint(choice.Winner+1), seed)
	}
	w := &winners{root: run.Root, selected: run.Named("select/" + name)}
	if w.selected.Key == "" {
		return nil, nil
	}
	w.split = run.Parent(w.selected, schemas.DataInput)
	if split := run.Parent(w.split, schemas.DataInput); split.Key != "" { // the first has added judgements to it
		w.split = split
	}
	w.candidates = run.Parent(w.selected, schemas.CandidatesInput)
	if err := run.CheckDone(w.split, w.candidates, w.selected); err != nil {
		return nil, err
	}
	for _, file := range w.split.Inputs {
		if err := checkUnchanged(file); err != nil {
			return nil, err
		}
	}

	var sampled struct{ Rewriter rewriter.Spec }
	err := cmp.Or(json.Unmarshal(w.selected.Settings, &w.selection), json.Unmarshal(w.candidates.Settings, &sampled))
	if err != nil {
		return nil, err
	}
	sampled.Rewriter.Model = models.FileOf(w.candidates.Inputs[schemas.RewriterInput], schemas.ModelFolder)
	model, settings, err := sampled.Rewriter.Locate(envOf(run))
	if err == nil {
		w.layout = settings.Prompt
		w.prompt, err = rewriter.Prompter(model, settings)
	}
	return w, err
}

// writeAll puts under train and under validation the winners, preference pairs, and the rewritten data.
func (w *winners) writeAll(out string) (files []File, err error) {
	for _, part := range []string{schemas.TrainPart, schemas.RewardPart, schemas.ValidationPart} {
		folder := schemas.TrainPart // only one of the first two has candidates
		if part == schemas.ValidationPart {
			folder = part
		}
		written, err := w.write(part, store.Join(out, folder))
		if err != nil {
			return nil, err
		}
		files = append(files, written...)
	}
	return files, nil
}

func (w *winners) write(part, dir string) ([]File, error) {
	won, wonErr := artifact.Rows[schemas.Winner](w.root, w.selected.Key, part)
	candidates, err := artifact.Rows[schemas.Candidate](w.root, w.candidates.Key, part)
	if err := cmp.Or(wonErr, err); err != nil || len(won) == 0 {
		return nil, err
	}
	turns := make([]schemas.Turn, len(won))
	rewrites := map[string]string{}
	for i, winner := range won {
		turns[i] = winner.Turn
		if winner.Rewrite != "" {
			rewrites[winner.ID] = winner.Rewrite
		}
	}
	var rows []winnerRow
	var pairs []pairRow
	byTurn := transforms.Competing(candidates, w.selection.Candidates)
	for i, q := range schemas.Questions(schemas.Group(turns)...) {
		if len(byTurn[q.ID]) == 0 { // it has no judgement
			continue
		}
		row := w.rowOf(won[i], q)
		rows = append(rows, row)
		if pair, differs := w.pairOf(row, byTurn[q.ID], won[i].Sample); differs {
			pairs = append(pairs, pair)
		}
	}

	data, err := w.source(part)
	if err == nil {
		err = checkIDs(data, turns)
	}
	if err != nil {
		return nil, err
	}
	extension := ".jsonl"
	kind := filepath.Ext(strings.TrimSuffix(data.Path, ".gz"))
	if format := turns[0].Format; (kind == ".json" || kind == ".zip") && format.HasPassages() && !format.IsLog() {
		extension = ".json"
	}
	files := []File{
		{store.Join(dir, "winners.jsonl"), len(rows)},
		{store.Join(dir, "pairs.jsonl"), len(pairs)},
		{store.Join(dir, "data"+extension), len(rows)},
	}
	return files, cmp.Or(
		store.Write(files[0].Path, func(out io.Writer) error { return store.EncodeLines(out, rows) }),
		store.Write(files[1].Path, func(out io.Writer) error { return store.EncodeLines(out, pairs) }),
		store.Write(files[2].Path, func(out io.Writer) error { return datasets.WriteRewritten(out, data, rewrites) }),
	)
}

func (w *winners) rowOf(winner schemas.Winner, q schemas.Question) winnerRow {
	row := winnerRow{
		ID: q.ID, Question: q.Question, Rewrite: winner.Rewrite,
		Score: winner.Score, OriginalScore: winner.OriginalScore,
		Prompt: w.prompt(q.Query()), Completion: rewriter.Completion(w.layout, q.Question, winner.Rewrite),
	}
	if schemas.ScoresAnswers(w.selection.Metric().Kind().Name) {
		row.F1, row.OriginalF1 = &winner.Score, &winner.OriginalScore
	}
	return row
}

// pairOf sets the winner, which is this sample of the candidates, against its worst rival.
func (w *winners) pairOf(winner winnerRow, candidates []schemas.Candidate, sample int) (pair pairRow, differs bool) {
	signal := w.selection.Signal
	worst := slices.MinFunc(reward.Rivals(candidates, w.selection.Rule), func(a, b schemas.Candidate) int {
		return cmp.Compare(a.Reward(signal), b.Reward(signal))
	})
	pair = pairRow{
		ID: winner.ID, Prompt: winner.Prompt,
		Chosen: winner.Completion, ScoreChosen: candidates[sample].Reward(signal),
		Rejected: rewriter.Completion(w.layout, winner.Question, worst.Rewrite), ScoreRejected: worst.Reward(signal),
	}
	return pair, metrics.Beats(pair.ScoreChosen, pair.ScoreRejected)
}

// source is the file that a part came from.
func (w *winners) source(part string) (records.File, error) {
	var split transforms.SplitTask
	err := json.Unmarshal(w.split.Settings, &split)
	role := schemas.DataInput
	if _, own := w.split.Inputs[schemas.ValidationInput]; own && part == schemas.ValidationPart {
		role = schemas.ValidationInput
	}
	return split.File(role, w.split.Inputs[role]), err
}

// checkIDs refuses a stored split whose ids mean other turns in its file today,
// as they do if an earlier release renumbered them.
func checkIDs(source records.File, stored []schemas.Turn) error {
	if strings.HasPrefix(source.Path, "/proc/") { // where a run reads its copy of a pipe
		return errors.New("that run read its data from a pipe, of which nothing is kept: " +
			"run it on a file, or add --model-only")
	}
	dialogues, _, err := datasets.Dialogues(source)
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
