package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"iter"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"reask/internal/store"
	"reask/models/modeltest/memory"
	"reask/models/retriever/bm25"
	"reask/schemas"
)

// outcome is of one side on one corpus.
type outcome struct {
	Passages      int // on our side only
	IndexSeconds  float64
	SearchSeconds float64
	Memory        float64 // the process's peak, in bytes
	Way           string  // on their side only: the fastest backend and its threads
	Hits          [][]schemas.Hit
}

// measure writes our outcome into a prepared folder.
func measure(ctx context.Context, folder string, repeat time.Duration) error {
	var queries []string
	err := store.ReadJSON(filepath.Join(folder, queriesFile), &queries)
	if err != nil {
		return err
	}
	var o outcome
	path := filepath.Join(folder, "index")
	o.IndexSeconds, err = fastest(repeat, func() (time.Duration, error) {
		start := time.Now()
		index, err := build(ctx, filepath.Join(folder, corpusFile), path)
		if err != nil {
			return 0, err
		}
		o.Passages = index.Len()
		return time.Since(start), index.Close()
	})
	if err != nil {
		return err
	}
	o.SearchSeconds, err = fastest(repeat, func() (time.Duration, error) {
		index, err := bm25.Open(path, k1, b)
		if err != nil {
			return 0, err
		}
		start := time.Now()
		o.Hits, err = index.Search(ctx, queries, depth)
		return time.Since(start), errors.Join(err, index.Close())
	})
	if err != nil {
		return err
	}
	o.Memory = memory.Peak(os.Getpid())
	return store.WriteJSON(filepath.Join(folder, oursFile), o)
}

// fastest repeats work for some time, and gives the least that it took, in seconds.
func fastest(repeat time.Duration, work func() (time.Duration, error)) (float64, error) {
	least := math.Inf(1)
	for start := time.Now(); math.IsInf(least, 1) || time.Since(start) < repeat; {
		took, err := work()
		if err != nil {
			return 0, err
		}
		least = min(least, took.Seconds())
	}
	return least, nil
}

func build(ctx context.Context, corpus, path string) (*bm25.Index, error) {
	in, err := os.Open(corpus)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	out, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(bm25.Build(ctx, readPassages(in), out), out.Close()); err != nil {
		return nil, err
	}
	return bm25.Open(path, k1, b)
}

func readPassages(in io.Reader) iter.Seq2[schemas.Passage, error] {
	return func(yield func(schemas.Passage, error) bool) {
		lines := bufio.NewScanner(in)
		lines.Buffer(make([]byte, 1<<16), math.MaxInt)
		for lines.Scan() {
			id, text, _ := strings.Cut(lines.Text(), "\t")
			if !yield(schemas.Passage{ID: id, Text: text}, nil) {
				return
			}
		}
		if lines.Err() != nil {
			yield(schemas.Passage{}, lines.Err())
		}
	}
}
