package report

import (
	"slices"
	"strings"
	"unicode"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

// Table is cells of text, which the terminal and the page both show.
type Table struct {
	Columns []Column
	Rows    [][]string
}

// Column is a heading, and whether numbers stand under it.
type Column struct {
	Name   string
	Number bool
}

// newTable takes the headings, of which those that start with # are over numbers.
func newTable(headings ...string) (t Table) {
	for _, heading := range headings {
		name, number := strings.CutPrefix(heading, "#")
		t.Columns = append(t.Columns, Column{name, number})
	}
	return t
}

func (t *Table) add(cells ...string) { t.Rows = append(t.Rows, cells) }

func (t *Table) addNumberColumns(names ...string) {
	for _, name := range names {
		t.Columns = append(t.Columns, Column{name, true})
	}
}

// withoutEmpty drops the columns in which every cell is empty.
func (t Table) withoutEmpty() Table {
	for i := range slices.Backward(t.Columns) {
		if !slices.ContainsFunc(t.Rows, func(row []string) bool { return row[i] != "" }) {
			t.Columns = slices.Delete(t.Columns, i, i+1)
			for j := range t.Rows {
				t.Rows[j] = slices.Delete(t.Rows[j], i, i+1)
			}
		}
	}
	return t
}

// String lays the table out for a terminal.
func (t Table) String() string { return t.render(nil) }

// within lays the table out in so many columns of a terminal. It folds the headings, and if need be the first column.
func (t Table) within(width int) string {
	widths := make([]int, len(t.Columns))
	rest := width
	for i, column := range slices.Backward(t.Columns) {
		for word := range strings.FieldsSeq(column.Name) {
			widths[i] = max(widths[i], text.StringWidthWithoutEscSequences(word))
		}
		for _, row := range t.Rows {
			widths[i] = max(widths[i], text.StringWidthWithoutEscSequences(row[i]))
		}
		const padding = 2
		widths[i] = min(widths[i], rest-padding)
		rest -= widths[i] + padding
	}
	return t.render(widths)
}

// render takes the greatest width of each column, or nil.
func (t Table) render(widths []int) string {
	w := table.NewWriter()
	w.Style().Options = table.Options{SeparateHeader: true}
	w.Style().Format.Header = text.FormatDefault
	w.SuppressTrailingSpaces()
	var header table.Row
	var configs []table.ColumnConfig
	for i, column := range t.Columns {
		header = append(header, column.Name)
		config := table.ColumnConfig{Number: i + 1, VAlignHeader: text.VAlignBottom, WidthMaxEnforcer: text.WrapSoft}
		if column.Number {
			config.Align, config.AlignHeader = text.AlignRight, text.AlignRight
		}
		if widths != nil {
			config.WidthMax = widths[i]
		}
		configs = append(configs, config)
	}
	w.AppendHeader(header)
	w.SetColumnConfigs(configs)
	for _, cells := range t.Rows {
		var row table.Row
		for _, cell := range cells {
			row = append(row, Printable(cell))
		}
		w.AppendRow(row)
	}
	return w.Render() + "\n"
}

// Printable keeps users' text from steering a terminal, by turning control characters into spaces.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, s)
}
