package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"reask/internal/store"
	"reask/models/retriever/bm25/bm25test"
	"reask/schemas"
)

// leastAgreement allows for rounding, as both sides have the same terms.
const leastAgreement = 0.999

func report(ctx context.Context, out io.Writer, folders []string) error {
	header := []string{
		"Corpus", "Passages", "Queries",
		"Index, s", "bm25s", "Times as fast",
		"Queries a second", "bm25s", "Times as fast",
		"Peak MB", "bm25s", "Times as small",
		"Top 10 shared", "Fastest bm25s",
	}
	fmt.Fprintf(out, "The best %d passages of each query, on %d cores.\n\n", depth, runtime.NumCPU())
	writeRow(out, header)
	writeRow(out, slices.Repeat([]string{"---"}, len(header)))
	var disagreements []error
	for _, folder := range folders {
		var ours, theirs outcome
		err := errors.Join(
			store.ReadJSON(filepath.Join(folder, oursFile), &ours),
			store.ReadJSON(filepath.Join(folder, theirsFile), &theirs),
		)
		if err != nil {
			return err
		}
		theirs.Hits, err = searchOurTerms(ctx, folder)
		if err != nil {
			return err
		}
		name := filepath.Base(folder)
		shared := agreement(ours.Hits, theirs.Hits)
		if shared < leastAgreement {
			disagreements = append(disagreements, fmt.Errorf("the rankings of %s disagree", name))
		}
		writeRow(out, cells(name, ours, theirs, shared))
	}
	return errors.Join(disagreements...)
}

// searchOurTerms gives the rankings of bm25s on a prepared folder, when it is given our terms.
func searchOurTerms(ctx context.Context, folder string) ([][]schemas.Hit, error) {
	var queries []string
	if err := store.ReadJSON(filepath.Join(folder, queriesFile), &queries); err != nil {
		return nil, err
	}
	corpus, err := os.Open(filepath.Join(folder, corpusFile))
	if err != nil {
		return nil, err
	}
	defer corpus.Close()
	return bm25test.Peer{Root: ".", K1: k1, B: b, Depth: 10}.Search(ctx, readPassages(corpus), queries)
}

func writeRow(out io.Writer, cells []string) {
	fmt.Fprintf(out, "| %s |\n", strings.Join(cells, " | "))
}

func cells(name string, ours, theirs outcome, shared float64) []string {
	whole := func(number float64) string { return humanize.Comma(int64(number + 0.5)) }
	queries := float64(len(ours.Hits))
	return []string{
		name,
		whole(float64(ours.Passages)),
		whole(queries),
		fmt.Sprintf("%.3f", ours.IndexSeconds),
		fmt.Sprintf("%.3f", theirs.IndexSeconds),
		fmt.Sprintf("%.1f", theirs.IndexSeconds/ours.IndexSeconds),
		whole(queries / ours.SearchSeconds),
		whole(queries / theirs.SearchSeconds),
		fmt.Sprintf("%.1f", theirs.SearchSeconds/ours.SearchSeconds),
		whole(ours.Memory / 1e6),
		whole(theirs.Memory / 1e6),
		fmt.Sprintf("%.1f", theirs.Memory/ours.Memory),
		fmt.Sprintf("%.1f%%", 100*shared),
		theirs.Way,
	}
}

// agreement is the share of the top 10 that both sides have. Rounding can make or break a tie,
// so a passage of theirs also counts if it ties with our tenth.
func agreement(ours, theirs [][]schemas.Hit) float64 {
	if len(ours) != len(theirs) {
		return 0
	}
	shared, total := 0, 0
	for query, hits := range ours {
		ourCount, theirCount := min(len(hits), 10), min(len(theirs[query]), 10)
		total += max(ourCount, theirCount)
		for _, hit := range theirs[query][:theirCount] {
			i := slices.IndexFunc(hits, func(our schemas.Hit) bool { return our.ID == hit.ID })
			if i >= 0 {
				hit = hits[i]
			}
			if ourCount > 0 && reaches(hit, hits[ourCount-1], i >= 0) {
				shared++
			}
		}
	}
	return float64(shared) / float64(max(total, 1))
}

// reaches allows for rounding. A passage beyond our depth can only tie with the tenth.
func reaches(hit, tenth schemas.Hit, isOurs bool) bool {
	ratio := hit.Score / tenth.Score
	return ratio > 1-1e-5 && (isOurs || ratio < 1+1e-5)
}
