package transforms

import (
	"context"
	"fmt"

	"reask/internal/datasets"
	"reask/internal/store"
	"reask/schemas"
)

// Join finds, in files of rewrites that were made elsewhere, those of one part of
// the data. Its blocks have a row for each turn that has one. It runs once, so
// that the files are read once and not for every block.
type Join struct {
	Part  string     `json:"part"`
	Files []JoinFile `json:"files"` // each is the input Numbered(RewritesInput, i)
}

// JoinFile says how to read a file.
type JoinFile struct {
	Member   string           `json:"member,omitempty"`
	Split    datasets.Split   `json:"split,omitempty"`
	Columns  datasets.Columns `json:"columns,omitempty"`
	Revision int              `json:"revision,omitempty"` // of datasets.Findings
}

// Numbered is the role of one of several inputs of a kind, from 0.
func Numbered(role string, i int) string { return fmt.Sprint(role, "/", i+1) }

func init() { register(Join{}) }

// Kind implements Task.
func (Join) Kind() (string, int) { return "join", 1 }

func (j Join) run(_ context.Context, w *work) error {
	rewrites := datasets.Rewrites{}
	for i, file := range j.Files {
		path := datasets.JoinMember(w.Stage.Inputs[Numbered(RewritesInput, i)].Path, file.Member)
		if _, err := rewrites.AddFile(datasets.File{Path: path, Split: file.Split, Columns: file.Columns}); err != nil {
			return err
		}
	}
	blocks, err := w.blocks(DataInput, j.Part)
	if err != nil {
		return err
	}
	byModel := rewrites.MarksFallbacks()
	for _, block := range blocks {
		turns, err := store.ReadTable[schemas.Turn](w.in(DataInput, block))
		if err != nil {
			return err
		}
		var rows []schemas.Prediction
		for _, turn := range turns {
			if given, found := rewrites.Of(turn); found {
				row := turn.Rewritten(given.Rewrite)
				row.ByModel, row.Fallback = byModel, given.Fallback
				rows = append(rows, row)
			}
		}
		if err := store.WriteTable(w.out(block), rows); err != nil {
			return err
		}
	}
	return nil
}
