package ranking

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"reask/schemas"
)

// WriteRun writes hits[i] as the results of turns[i]. It writes nothing if the form cannot hold a hit.
func WriteRun(w io.Writer, tag string, turns []string, hits [][]schemas.Hit) error {
	run := RunWriter{Tag: tag}
	if err := run.Check(turns, hits); err != nil {
		return err
	}
	return run.Write(w, turns, hits)
}

// RunWriter writes a TREC run in parts. Every part must pass Check before any is written,
// since one id with white space has all ids escaped, which ReadRun undoes.
type RunWriter struct {
	Tag string

	seen    map[string]bool // turns
	escapes bool
}

// Check refuses a part that the form cannot hold.
func (r *RunWriter) Check(turns []string, hits [][]schemas.Hit) error {
	if len(turns) != len(hits) {
		return fmt.Errorf("there are %d turns, but results for %d", len(turns), len(hits))
	}
	if r.Tag == "" || hasSpace(r.Tag) || !isText(r.Tag) {
		return fmt.Errorf("a TREC run cannot hold the tag %q; use one word", r.Tag)
	}
	if r.seen == nil {
		r.seen = map[string]bool{}
	}
	for i, turn := range turns {
		if err := checkCell("turn id", turn); err != nil {
			return err
		}
		isOtherForm := jsonStart.MatchString(turn) || isBinary([]byte(turn))
		if turn == "#" || turn[0] == '"' || strings.HasPrefix(turn, byteOrderMark) || isOtherForm {
			return fmt.Errorf("a line of a TREC run cannot begin with %q; give that turn another id", turn)
		}
		if r.seen[turn] {
			return fmt.Errorf("two turns have the id %q; give each its own", turn)
		}
		r.seen[turn] = true
		if err := checkHits(hits[i]); err != nil {
			return fmt.Errorf("turn %q: %w", turn, err)
		}
	}
	r.escapes = r.escapes || needsEscaping(turns, hits)
	return nil
}

// Write writes each turn's hits in Sort's order. Scores keep every digit.
func (r *RunWriter) Write(w io.Writer, turns []string, hits [][]schemas.Hit) error {
	spell, tag := func(id string) string { return id }, r.Tag
	if r.escapes {
		spell = escape
		tag += escapedTag
	}
	out := bufio.NewWriter(w)
	for i, turn := range turns {
		sorted := slices.Clone(hits[i])
		Sort(sorted)
		opening := spell(turn) + " Q0 "
		for above, hit := range sorted {
			line := append(out.AvailableBuffer(), opening...)
			line = append(append(line, spell(hit.ID)...), ' ')
			line = append(strconv.AppendInt(line, int64(above+1), 10), ' ')
			line = append(strconv.AppendFloat(line, hit.Score, 'g', -1, 64), ' ')
			_, _ = out.Write(append(append(line, tag...), '\n')) // Flush gives its error
		}
	}
	return out.Flush()
}

func checkHits(hits []schemas.Hit) error {
	seen := make(map[string]bool, len(hits))
	for _, hit := range hits {
		if err := checkCell("passage id", hit.ID); err != nil {
			return err
		}
		if math.IsNaN(hit.Score) {
			return fmt.Errorf("the score of passage %q is not a number; check the retriever", hit.ID)
		}
		if seen[hit.ID] {
			return fmt.Errorf("passage %q was found twice; give each passage its own id", hit.ID)
		}
		seen[hit.ID] = true
	}
	return nil
}

func checkCell(kind, cell string) error {
	if cell == "" || !isText(cell) || strings.Contains(cell, "\n") {
		return fmt.Errorf("a TREC run cannot hold the %s %q; use one line of UTF-8 text that is not empty", kind, cell)
	}
	return nil
}
