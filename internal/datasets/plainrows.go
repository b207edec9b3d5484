package datasets

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// PlainRows reads a table whose meaning is its caller's affair, from JSON, a workbook, Parquet or a zip archive.
type PlainRows struct {
	Path   string     // for errors; it may end in #MEMBER or #SHEET
	Names  [][]string // for each column that is wanted, as in "queryid", with the preferred name first
	Remedy string     // for a sheet that has no such columns
}

// PlainRow has the cells of the wanted columns, in their order.
type PlainRow struct {
	Cells   []string
	Has     []bool // whether the record has each column at all
	HasMore bool   // it has something in another column
}

// Each visits the rows of the file's content, and adds the file and the place to an error.
func (p PlainRows) Each(content io.Reader, visit func(PlainRow) error) error {
	path, member := SplitMember(p.Path)
	r := newReading(File{Path: path})
	r.name = path
	r.isCorpus = true // so that nothing is taken for a log
	r.names = map[column][]string{}
	for _, names := range p.Names {
		r.names[column(names[0])] = names
	}
	file, err := r.spool(content)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	defer file.Close()
	err = r.eachInFile(file, member, func(rec record) error {
		row, err := p.rowOf(r, rec)
		if err != nil {
			return err
		}
		return visit(row)
	})
	if err == nil {
		return nil
	}
	if problem, lacksHeader := strings.CutSuffix(err.Error(), corpusColumns); lacksHeader {
		err = errors.New(problem + p.Remedy)
	}
	return fmt.Errorf("%s: %w", r.name, err)
}

func (p PlainRows) rowOf(r *reading, rec record) (plain PlainRow, err error) {
	if rec.text[0] != '{' {
		return plain, errors.New("this is no row; " + p.Remedy)
	}
	row, err := r.decodeRow(rec)
	if err != nil {
		return plain, err
	}
	for _, names := range p.Names {
		wanted := column(names[0])
		text, err := row.text(wanted)
		if err != nil {
			return plain, fmt.Errorf("%w; %s", notText(row.nameOf(wanted)), p.Remedy)
		}
		if rec.flat && roundedID.MatchString(text) {
			return plain, isRounded(text)
		}
		plain.Cells = append(plain.Cells, strings.TrimSpace(text))
		plain.Has = append(plain.Has, row.has(wanted))
	}
	for name, value := range row.byName {
		plain.HasMore = plain.HasMore || !row.taken[name] && !slices.Contains([]string{`""`, "null"}, string(value))
	}
	return plain, nil
}
