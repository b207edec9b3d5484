package sheet

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"reask/internal/seeded"
	"reask/schemas"
)

// cellLength is the most characters of a text that a cell gets. Excel holds twice as many units of UTF-16.
const cellLength = 16_000

var header = []string{"conversation", "question", "passage", string(gradeColumn), string(itemColumn)}

// Row is one passage to grade for one turn.
type Row struct {
	Conversation, Question, Passage string
	item                            item
}

// Rows lays out the pools of some dialogues, whose texts are given by their content. It shuffles the dialogues,
// so that whoever stops early has graded a random sample. It also shuffles the passages of each turn.
func Rows(dialogues []schemas.Dialogue, texts map[string]string, seed uint64) (rows []Row) {
	random := seeded.Stream(seed, "sheet")
	for _, place := range random.Perm(len(dialogues)) {
		for _, q := range schemas.Questions(dialogues[place]) {
			conversation := conversationOf(q)
			for _, i := range random.Perm(len(q.Pool)) {
				entry := q.Pool[i]
				rows = append(rows, Row{conversation, q.Question, texts[entry.Content], item{q.ID, entry, len(q.Pool)}})
			}
		}
	}
	return rows
}

// conversationOf spells what was said before a question. Of a conversation that is too long, it keeps the end.
func conversationOf(q schemas.Question) string {
	var lines []string
	if topic := q.Query().Topic(); topic != "" {
		lines = append(lines, "Topic: "+topic)
	}
	for _, earlier := range q.History {
		lines = append(lines, "User: "+earlier.Question, "Assistant: "+earlier.Answer)
	}
	text := []rune(strings.Join(lines, "\n"))
	if len(text) > cellLength {
		return "…" + string(text[len(text)-cellLength:])
	}
	return string(text)
}

func (r Row) cells() []string {
	grade := ""
	if r.item.entry.Grade != schemas.Ungraded {
		grade = strconv.Itoa(r.item.entry.Grade)
	}
	return []string{r.Conversation, shortened(r.Question), shortened(r.Passage), grade, r.item.String()}
}

func shortened(text string) string {
	if runes := []rune(text); len(runes) > cellLength {
		return string(runes[:cellLength]) + "…"
	}
	return text
}

// Writer writes rows in one format.
type Writer func(out io.Writer, rows []Row) error

// WriterFor returns the writer of the format that a file's name asks for.
func WriterFor(name string) (Writer, error) {
	switch strings.ToLower(path.Ext(name)) {
	case ".xlsx":
		return writeWorkbook, nil
	case ".csv":
		return separatedBy(','), nil
	case ".tsv":
		return separatedBy('\t'), nil
	}
	return nil, errors.New("a sheet's name must end in .xlsx, .csv or .tsv")
}

func separatedBy(separator rune) Writer {
	return func(out io.Writer, rows []Row) error {
		if _, err := io.WriteString(out, "\ufeff"); err != nil { // without which Excel assumes a code page
			return err
		}
		table := [][]string{header}
		for _, row := range rows {
			cells := row.cells()
			for i, cell := range cells {
				cells[i] = withoutFormula(cell)
			}
			table = append(table, cells)
		}
		writer := csv.NewWriter(out)
		writer.Comma = separator
		return writer.WriteAll(table)
	}
}

// withoutFormula puts an apostrophe before a text that a spreadsheet would compute.
func withoutFormula(cell string) string {
	if start := strings.TrimSpace(cell); start != "" && strings.ContainsAny(start[:1], "=+-@") {
		return "'" + cell
	}
	return cell
}

// writeWorkbook wraps the texts, keeps the header in view, and shows the scale at each cell for a grade.
func writeWorkbook(out io.Writer, rows []Row) error {
	book := excelize.NewFile()
	defer book.Close()
	name := book.GetSheetName(0)
	wrapped, err := book.NewStyle(&excelize.Style{Alignment: &excelize.Alignment{WrapText: true, Vertical: "top"}})
	if err != nil {
		return err
	}
	scale := excelize.NewDataValidation(true)
	scale.SetSqref(fmt.Sprintf("D2:D%d", len(rows)+1))
	scale.SetInput("Grade", schemas.GradeScale)
	scale.SetError(excelize.DataValidationErrorStyleStop, "Grade", "A grade is 0, 1, 2 or 3.")
	err = errors.Join(
		scale.SetRange(
			0,
			schemas.HighestGrade,
			excelize.DataValidationTypeWhole,
			excelize.DataValidationOperatorBetween,
		),
		book.AddDataValidation(name, scale),
		book.SetColStyle(name, "A:D", wrapped),
		book.SetColWidth(name, "A", "A", 60),
		book.SetColWidth(name, "B", "B", 30),
		book.SetColWidth(name, "C", "C", 80),
		book.SetPanes(name, &excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}),
		book.SetSheetRow(name, "A1", new(slices.Clone(header))),
	)
	for i := 0; i < len(rows) && err == nil; i++ {
		err = book.SetSheetRow(name, fmt.Sprint("A", i+2), new(rows[i].cells())) // as texts, and never as formulas
	}
	if err != nil {
		return err
	}
	return book.Write(out)
}
