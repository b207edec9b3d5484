package sheet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"reask/internal/records"
	"reask/internal/store"
	"reask/schemas"
)

const (
	itemColumn  records.Column = "item"
	gradeColumn records.Column = "grade"

	zipMagic = "PK"
	// firstRowBytes is more than a header and one row take, in any encoding.
	firstRowBytes = 256 << 10
)

// Grades is what a sheet holds.
type Grades struct {
	// Pools has the rows of each turn by its id, whether they have a grade or not.
	Pools map[string][]schemas.Pooled

	path string
	rows map[string]int // that each turn should have
}

func newReader(path string) *records.Reader {
	return records.NewReader(records.File{Path: path}, records.Contents{
		Names:    map[records.Column][]string{itemColumn: {"item"}, gradeColumn: {"grade"}},
		Optional: []records.Column{gradeColumn},
		Advice:   "keep the header that reask label wrote, with its columns grade and item",
	})
}

// Is reports whether a file is a sheet that reask wrote, in whatever form it was saved since.
func Is(path string) bool {
	name, _ := records.SplitMember(path)
	if records.IsPipe(name) { // which can be read only once
		return false
	}
	file, err := store.Open(name)
	if err != nil {
		return false // whoever reads the file next reports that
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, firstRowBytes))
	if bytes.HasPrefix(start, []byte(zipMagic)) {
		start = nil
		_ = newReader(path).Each(func(first records.Record) error {
			start = slices.Clone(first.Text)
			return io.EOF
		})
	}
	withoutUTF16 := bytes.ReplaceAll(start, []byte{0}, nil)
	return bytes.Contains(withoutUTF16, []byte(itemMark+"corpus="))
}

// Read reads a sheet. A row whose grade is empty has no grade yet.
func Read(path string) (Grades, error) {
	grades := Grades{Pools: map[string][]schemas.Pooled{}, path: path, rows: map[string]int{}}
	name, _ := records.SplitMember(path)
	if err := records.CheckSize(name); err != nil {
		return grades, err
	}
	content, err := store.Read(name)
	if err != nil {
		return grades, err
	}
	if !bytes.Contains(content, []byte{0}) { // it is neither a workbook nor UTF-16, and may be in a code page
		content = bytes.ToValidUTF8(content, []byte("?"))
	}
	reader := newReader(path)
	return grades, reader.EachIn(bytes.NewReader(content), func(record records.Record) error {
		row, err := reader.DecodeRow(record)
		if err != nil {
			return err
		}
		var item, grade string
		if err := row.Texts(itemColumn.Into(&item), gradeColumn.Into(&grade)); err != nil {
			return err
		}
		return grades.add(item, strings.TrimSpace(grade))
	})
}

func (g Grades) add(itemCell, gradeCell string) error {
	if !records.IsFilled(itemCell) && gradeCell == "" { // a row of remarks
		return nil
	}
	row, err := parseItem(itemCell)
	if err != nil {
		return err
	}
	if row.entry.Grade, err = parseGrade(gradeCell); err != nil {
		return err
	}
	g.rows[row.turn] = max(g.rows[row.turn], row.rows)
	pool := g.Pools[row.turn]
	earlier := slices.IndexFunc(pool, row.entry.Is)
	switch {
	case earlier < 0:
		g.Pools[row.turn] = append(pool, row.entry)
	case pool[earlier].Grade == schemas.Ungraded:
		pool[earlier] = row.entry
	case row.entry.Grade != schemas.Ungraded && row.entry.Grade != pool[earlier].Grade:
		return errors.New("an earlier row has the same item with another grade: keep one of the two")
	}
	return nil
}

func parseGrade(cell string) (int, error) {
	if cell == "" {
		return schemas.Ungraded, nil
	}
	number, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	if err != nil || !slices.Contains([]float64{0, 1, 2, 3}, number) {
		return 0, fmt.Errorf("the grade %.20q is not 0, 1, 2 or 3: write one of those, or leave it empty", cell)
	}
	return int(number), nil
}

// Finished returns the pools of the turns whose rows all have a grade.
func (g Grades) Finished() map[string][]schemas.Pooled {
	finished := map[string][]schemas.Pooled{}
	for turn, pool := range g.Pools {
		lacksGrade := slices.ContainsFunc(
			pool,
			func(entry schemas.Pooled) bool { return entry.Grade == schemas.Ungraded },
		)
		if !lacksGrade && len(pool) >= g.rows[turn] {
			finished[turn] = pool
		}
	}
	return finished
}

// Progress returns a note on the turns that are not finished, if there are any. It is an error if all are.
func (g Grades) Progress() (notes []string, err error) {
	switch finished := len(g.Finished()); finished {
	case 0:
		return nil, fmt.Errorf("%s: no turn has a grade in all of its rows: fill in the column grade", g.path)
	case len(g.Pools):
		return nil, nil
	default:
		return []string{
			fmt.Sprintf("%s: only %d of its %d turns have a grade in every row, and the others do not count",
				g.path, finished, len(g.Pools)),
		}, nil
	}
}
