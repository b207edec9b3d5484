package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

//go:embed page.html
var pageText string

var page = template.Must(template.New("page").Parse(pageText))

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
func (t Table) String() string {
	w := table.NewWriter()
	w.Style().Options = table.Options{SeparateHeader: true}
	w.Style().Format.Header = text.FormatDefault
	w.SuppressTrailingSpaces()
	var header table.Row
	var configs []table.ColumnConfig
	for i, column := range t.Columns {
		if header = append(header, column.Name); column.Number {
			configs = append(configs, table.ColumnConfig{Number: i + 1, Align: text.AlignRight, AlignHeader: text.AlignRight})
		}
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

func score(x float64) string { return fmt.Sprintf("%.1f", x) }

func optional(x *float64) string {
	if x == nil {
		return ""
	}
	return score(*x)
}

// SystemTable compares the systems.
func (r *Results) SystemTable() Table {
	t := newTable("system", "data", "#F1", "#EM", "#HEQ-Q", "#HEQ-D", "#copied %", "#F1 change", "#95% interval", "verdict", "against")
	for _, s := range r.Systems {
		var copied, delta, interval, verdict, against string
		if s.Rewriter != "" {
			copied = score(s.CopyRate)
		}
		if s.Verdict != nil {
			delta, interval = fmt.Sprintf("%+.1f", *s.Delta), fmt.Sprintf("[%+.1f, %+.1f]", *s.Low, *s.High)
			verdict, against = *s.Verdict, s.Baseline
		}
		t.add(s.Name, s.Data, score(s.F1), score(s.EM), optional(s.HEQQ), optional(s.HEQD), copied, delta, interval, verdict, against)
	}
	return t.withoutEmpty()
}

// RewriterTable scores the supervised rewriters.
func (r *Results) RewriterTable() Table {
	t := newTable("rewriter", "data", "#questions", "#BLEU", "#BLEU of copying", "#ROUGE-1 recall", "#ROUGE-L", "#copied %")
	for _, w := range r.Rewriters {
		t.add(w.Name, w.Data+" "+w.Split, fmt.Sprint(w.Questions), score(w.BLEU), score(w.Copying.BLEU),
			score(w.ROUGE1Recall), score(w.ROUGEL), score(w.CopyRate))
	}
	return t
}

// ModelTable says where the trained models are.
func (r *Results) ModelTable() Table {
	t := newTable("model", "role", "folder")
	for _, m := range r.Models {
		t.add(m.Name, m.Role, m.Path)
	}
	return t
}

// StageTable says how long each stage took.
func (r *Results) StageTable() Table {
	t := newTable("stage", "#time", "ran on", "cached", "key")
	for _, s := range r.Stages {
		cached := ""
		if s.Cached {
			cached = "yes"
		}
		t.add(s.Name, time.Duration(s.Seconds*float64(time.Second)).Round(time.Second).String(), s.Backend, cached, s.Key)
	}
	return t.withoutEmpty()
}

// PlanTable shows the graph, and what a run would do.
func PlanTable(stages []Stage) Table {
	t := newTable("stage", "after", "state")
	for _, s := range stages {
		state := "cached"
		if !s.Cached {
			state = "to run: " + s.Reason
		}
		t.add(s.Name, strings.Join(s.After, ", "), state)
	}
	return t
}

// String gives the closing tables, and a few rewrites of the last system that changed any.
func (r *Results) String() string {
	var sections []string
	for _, t := range []Table{r.SystemTable(), r.RewriterTable()} {
		if len(t.Rows) > 0 {
			sections = append(sections, t.String())
		}
	}
	if len(sections) == 0 {
		sections = append(sections, r.StageTable().String())
	}
	for _, s := range slices.Backward(r.Systems) {
		if len(s.Examples) > 0 {
			t := newTable("question", "as "+s.Rewriter+" rewrites it")
			for _, e := range s.Examples {
				t.add(e.Question, e.Rewrite)
			}
			sections = append(sections, t.String())
			break
		}
	}
	return strings.Join(sections, "\n")
}
