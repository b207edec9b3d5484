package ranking

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"reask/internal/records"
	"reask/internal/store"
)

// row is what judgements and runs have in common.
type row struct {
	turn, passage string
	value         string // a grade or a score
	rank          string // or a distance; it is empty if the file has neither
	onlyRank      bool   // the file has no value
	isUnnamed     bool   // the value may be a rank or a score, as no header says which
	at            place
}

// format is a kind of file.
type format struct {
	rows    string   // what its rows are called
	value   string   // and what their value is called
	ranks   bool     // a rank may stand in place of the value
	layouts []layout // that it may have without a header, with TREC's first
	implied string   // the value if the header has no column for it, or empty if it must have one
	remedy  string
}

// layout says where a file's rows have their cells.
type layout struct {
	separator            rune
	columns              int
	turn, passage, value int  // counted from 0; value is -1 if it is implied
	rank                 int  // counted from 1, so that it is 0 if there is none
	tag                  int  // likewise
	trec                 bool // the second cell is TREC's iteration, and any white space separates cells
}

// blank stands for tabs, or for spaces in a line that has no tab.
const blank = '\t'

// Blank is last, since spaces may follow any of the others.
const separators = ";,|" + string(blank)

// titleRows is how many lines of text may stand above a header.
const titleRows = 10

// The names that a header may give each column, in lower case and without punctuation. Earlier ones win.
var (
	turnNames    = []string{"queryid", "qid", "turnid", "questionid", "topicid", "query", "topic", "turn"}
	passageNames = []string{
		"corpusid", "docid", "docno", "passageid", "pid", "documentid", "passage", "document", "doc",
	}
	valueNames = []string{"score", "relevance", "rel", "grade", "label", "judgement", "judgment", "relevant"}
	rankNames  = []string{"rank", "distance"} // in these, less is better
)

// table reads one file.
type table struct {
	format
	layout layout // its zero value until a header or a first row has shown it
	header []string

	titles, comments, headers skipped
}

// eachRow visits the rows of a file in any form. The notes count the lines that are no rows, unless they are empty.
func (f format) eachRow(path string, visit func(row) error) (notes []string, err error) {
	name, _ := records.SplitMember(path)
	file, err := store.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, start, err := unpack(file)
	if err != nil {
		return nil, cannotRead(path, err)
	}
	rows := 0
	check := func(r row) error {
		if r.turn == "" || r.passage == "" {
			return errors.New("an id is empty; fill it in, or remove the row")
		}
		if strings.Contains(r.passage, "\n") {
			return fmt.Errorf("the id %.80q holds a line break; give that passage another", r.passage)
		}
		rows++
		return visit(r)
	}
	switch isJSON := jsonStart.Match(start); {
	case isJSON && isByTurn(start):
		err = f.eachByTurn(path, content, check)
	case isJSON || isBinary(start):
		err = f.eachRecord(path, content, check)
	default:
		notes, err = f.eachInText(path, content, check)
	}
	if err == nil && rows == 0 {
		err = fmt.Errorf("%s: the file has no %s; %s", path, f.rows, f.remedy)
	}
	return notes, err
}

func (f format) eachInText(path string, text io.Reader, visit func(row) error) (notes []string, err error) {
	t := table{format: f}
	err = eachLine(path, text, func(line string, at place) error {
		cells, err := t.cells(line, at)
		if cells == nil {
			return err
		}
		r, err := t.row(cells, at)
		if err == nil {
			err = visit(r)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", at, err)
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case t.header == nil && t.titles.count > 0:
		return nil, t.unknown()
	}
	return slices.Concat(
		t.titles.note("lines above the header"),
		t.comments.note("comments"),
		t.headers.note("repeated headers"),
	), nil
}

// cells is nil for a line that is no row.
func (t *table) cells(line string, at place) ([]string, error) {
	if strings.TrimFunc(line, isFiller) == "" {
		return nil, nil
	}
	if strings.HasPrefix(line+" ", "# ") {
		t.comments.add(at)
		return nil, nil
	}
	if t.layout.columns == 0 {
		t.layout = t.layoutOf(line)
		if t.layout.columns == 0 && t.readHeader(line) {
			return nil, nil
		}
		if t.layout.columns == 0 && t.titles.count < titleRows {
			t.titles.add(at)
			return nil, nil
		}
		if t.titles.count > 0 { // with no header below them, they may be rows that are faulty
			return nil, t.unknown()
		}
	}
	cells := t.layout.split(line)
	if t.header != nil && slices.Equal(cells, t.header) {
		t.headers.add(at)
		return nil, nil
	}
	return cells, nil
}

func isFiller(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(separators+`"`, r) }

func (t *table) unknown() error {
	return fmt.Errorf("%s: this is neither a known header nor a row of %s; %s", t.titles.first, t.rows, t.remedy)
}

// readHeader takes the layout from a line, if that is a header.
func (t *table) readHeader(line string) bool {
	for _, separator := range separators {
		l := layout{separator: separator}
		cells := l.split(line)
		l.columns = len(cells)
		l.turn = findColumn(cells, turnNames)
		l.passage = findColumn(cells, passageNames)
		l.value = findColumn(cells, valueNames)
		isImplied := l.columns == 2 && t.implied != "" // a further column might hold the value under another name
		if t.ranks {
			l.rank = findColumn(cells, rankNames) + 1
		}
		if l.turn >= 0 && l.passage >= 0 && (l.value >= 0 || l.rank > 0 || isImplied) {
			t.layout, t.header = l, cells
			return true
		}
	}
	return false
}

func findColumn(header, names []string) int {
	for _, name := range names {
		column := slices.IndexFunc(header, func(cell string) bool {
			return strings.EqualFold(withoutPunctuation.Replace(cell), name)
		})
		if column >= 0 {
			return column
		}
	}
	return -1
}

var withoutPunctuation = strings.NewReplacer("-", "", "_", "", ".", "", " ", "", "\u00a0", "")

// layoutOf gives the first layout that a row fits, or else the zero value.
func (f format) layoutOf(line string) layout {
	trec := f.layouts[0]
	trec.separator = blank
	if trec.fits(line) { // whatever its ids hold
		return trec
	}
	for _, separator := range separators {
		for _, l := range f.layouts {
			l.separator = separator
			if l.fits(line) {
				return l
			}
		}
	}
	return layout{}
}

func (l layout) fits(line string) bool {
	cells := l.split(line)
	if len(cells) != l.columns || !isNumber(cells[l.value]) {
		return false
	}
	return !l.trec || strings.EqualFold(cells[1], "Q0") || isIteration.MatchString(cells[1])
}

var isIteration = regexp.MustCompile(`^\d+(\.\d+)?$`)

func (t *table) row(cells []string, at place) (row, error) {
	l := t.layout
	lacksOnlyExtras := len(cells) < l.columns && len(cells) > max(l.turn, l.passage, l.value)
	if len(cells) != l.columns && (t.header == nil || !lacksOnlyExtras) {
		return row{}, fmt.Errorf("the row has %d cells, and the file %d columns; %s", len(cells), l.columns, t.remedy)
	}
	r := row{turn: cells[l.turn], passage: cells[l.passage], value: t.implied, at: at}
	if l.value >= 0 {
		r.value = cells[l.value]
	}
	if 0 < l.rank && l.rank <= len(cells) {
		r.rank = cells[l.rank-1]
	}
	r.onlyRank = l.value < 0
	r.isUnnamed = t.header == nil && !l.trec
	var err error
	if l.tag > 0 && strings.HasSuffix(cells[l.tag-1], escapedTag) {
		err = r.unescape()
	}
	return r, err
}

// split gives a line's cells, without the space around them and without the empty ones at its end.
func (l layout) split(line string) []string {
	if l.separator == blank && !strings.ContainsRune(line, blank) {
		if !strings.HasPrefix(line, `"`) { // to trec_eval, quotes are part of an id
			return strings.Fields(line)
		}
		l.separator = ' '
	}
	cells := splitQuoted(line, l.separator)
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	if l.trec && l.separator == blank && len(cells) != l.columns {
		return strings.Fields(line)
	}
	return cells
}

// splitQuoted takes quotes for text unless they are CSV's.
func splitQuoted(line string, separator rune) []string {
	if strings.Contains(line, `"`) {
		return records.SplitLine([]byte(line), separator)
	}
	return strings.Split(line, string(separator))
}

// parseNumber also reads a decimal comma.
func parseNumber(cell string) (float64, error) {
	return strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
}

func isNumber(cell string) bool {
	_, err := parseNumber(cell)
	return err == nil
}

// skipped counts lines of one kind.
type skipped struct {
	count int
	first place
}

func (s *skipped) add(at place) {
	if s.count == 0 {
		s.first = at
	}
	s.count++
}

func (s skipped) note(kind string) []string {
	if s.count == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s: skipped %s: %d, from %s", s.first.path, kind, s.count, s.first.within())}
}
