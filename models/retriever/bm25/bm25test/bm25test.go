// Package bm25test asks bm25s, the Python library to which tests and the benchmark hold package bm25.
package bm25test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"

	"reask/models/retriever/bm25"
	"reask/schemas"
)

// Peer is bm25s with some settings. It is installed on first use.
type Peer struct {
	Root  string  `json:"-"` // of the repository
	K1    float64 `json:"k1"`
	B     float64 `json:"b"`
	Depth int     `json:"depth"`
}

// Search gives each query's best passages. bm25s finds words by other rules, so it is given the terms of
// bm25.Terms. A difference from package bm25 is then one of indexing or of scoring.
func (p Peer) Search(
	ctx context.Context, passages iter.Seq2[schemas.Passage, error], queries []string,
) (hits [][]schemas.Hit, err error) {
	request := struct {
		Peer
		Queries [][]string `json:"queries"`
	}{Peer: p}
	for _, query := range queries {
		request.Queries = append(request.Queries, bm25.Terms(query))
	}
	var in bytes.Buffer
	lines := json.NewEncoder(&in)
	if err := lines.Encode(request); err != nil {
		return nil, err
	}
	for passage, err := range passages {
		if err != nil {
			return nil, err
		}
		idAndTerms := append([]string{passage.ID}, bm25.Terms(passage.Title+" "+passage.Text)...)
		if err := lines.Encode(idAndTerms); err != nil {
			return nil, err
		}
	}

	scripts := filepath.Join(p.Root, "bench", "search")
	command := exec.CommandContext(ctx, filepath.Join(scripts, "python.sh"), filepath.Join(scripts, "bm25s_terms.py"))
	command.Stdin, command.Stderr = &in, os.Stderr
	out, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("bm25s: %w", err)
	}
	err = json.Unmarshal(out, &hits)
	return hits, err
}
