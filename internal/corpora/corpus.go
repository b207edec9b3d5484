// Package corpora reads the passages of a corpus as a stream: from a table, from the files that LangChain and
// LlamaIndex save, or from documents.
package corpora

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"reask/internal/records"
	"reask/schemas"
)

const (
	idColumn    records.Column = "id"
	titleColumn records.Column = "title"
	textColumn  records.Column = "text"
)

// corpusNames has the names that a corpus's columns go by, the preferred one first, as PlainName spells them.
var corpusNames = map[records.Column][]string{
	idColumn:    {"id", "passageid", "pid", "chunkid", "docid", "documentid", "docno"},
	titleColumn: {"title"},
	textColumn:  {"text", "contents", "content", "passage", "body", "pagecontent"},
}

const corpusColumns = `a corpus needs the columns id and text; other names go in "columns", as in text=NAME`

// Passages streams a corpus: a file in any of its formats, a document, or a folder of documents. File.Columns may
// name its id, title and text. An error ends the sequence, and is one line that names the file and the place.
func Passages(f records.File) iter.Seq2[schemas.Passage, error] {
	return PassagesNoting(context.Background(), f, new(records.Findings))
}

// PassagesNoting streams a corpus as Passages does, and fills in the findings after the last passage.
// The findings do not repeat the notes of Survey.
func PassagesNoting(ctx context.Context, f records.File, findings *records.Findings) iter.Seq2[schemas.Passage, error] {
	return func(yield func(schemas.Passage, error) bool) {
		c := newCorpus(f, yield)
		err := c.read(ctx)
		switch {
		case errors.Is(err, errStopped):
		case err != nil:
			yield(schemas.Passage{}, err)
		default:
			*findings = c.Findings()
		}
	}
}

// corpus is one pass over a corpus.
type corpus struct {
	*records.Reader
	yield func(schemas.Passage, error) bool

	seeds    [2]maphash.Seed
	ids      map[[2]uint64]struct{} // 128 bits of each, so that their length costs nothing
	hasText  bool                   // some record has had the column of texts
	isDumped bool                   // LangChain's dumps has put each record's document under "kwargs"

	fields   records.Scanner
	meanings map[string]keyMeaning // by key, as JSON spells it
	unquoted []byte
}

func newCorpus(f records.File, yield func(schemas.Passage, error) bool) *corpus {
	c := &corpus{
		yield:    yield,
		seeds:    [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()},
		ids:      map[[2]uint64]struct{}{},
		meanings: map[string]keyMeaning{},
	}
	c.Reader = records.NewReader(f, records.Contents{
		Optional:      []records.Column{titleColumn},
		Advice:        corpusColumns,
		IsCorpus:      true,
		ImpliedHeader: c.impliedHeader,
	})
	return c
}

// headerlessPassage is an id with a digit, which a column's name seldom has, then a tab and a text.
var headerlessPassage = regexp.MustCompile(`^\S*\d\S*\t[^\t]*$`)

// impliedHeader returns the header of a corpus that has none, such as MS MARCO's. It is nil for any other table.
func (c *corpus) impliedHeader(first []byte) (header []string, separator rune) {
	if !headerlessPassage.Match(first) || len(c.Columns) > 0 {
		return nil, 0
	}
	c.Remarks = append(c.Remarks, "there is no header, so the two columns are read as id and text")
	return []string{string(idColumn), string(textColumn)}, '\t'
}

// read adds the passages of a table or of documents.
func (c *corpus) read(ctx context.Context) error {
	if IsDocuments(c.File) {
		return c.readDocuments(ctx)
	}
	return c.readRecords()
}

func (c *corpus) readRecords() error {
	var err error
	c.Names, err = namesOf(c.Columns)
	if err != nil {
		return fmt.Errorf("%s: %w", c.Path, err)
	}
	if c.isDocstoreFile() {
		err = c.readDocstoreFile()
	} else {
		err = c.Each(c.addRecord)
	}
	switch {
	case err != nil:
		return err
	case len(c.ids) == 0:
		err = errors.New("holds no passages")
	case c.Counts[emptyPassagesNote] == len(c.ids):
		err = errors.New("no passage has a title or a text; " + corpusColumns)
	default:
		err = c.Columns.CheckFound(c.Findings())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.Name, err)
	}
	return nil
}

// namesOf lists each column's names. A column that the user has named has no other name.
func namesOf(c records.Columns) (map[records.Column][]string, error) {
	names := map[records.Column][]string{}
	for meant, usual := range corpusNames {
		names[meant] = slices.DeleteFunc(slices.Clone(usual), c.Has)
	}
	for _, ours := range slices.Sorted(maps.Keys(c)) {
		meant := records.Column(records.PlainName(ours))
		if corpusNames[meant] == nil {
			return nil, fmt.Errorf("a corpus has no column %q; "+
				"put reask's name first and yours second, and use id, title or text", ours)
		}
		names[meant] = []string{records.PlainName(c[ours])}
	}
	return names, nil
}

const emptyPassagesNote = "passages have neither title nor text, and cannot be found"

var errStopped = errors.New("the caller wants no more passages")

func (c *corpus) digestOf(id string) [2]uint64 {
	return [2]uint64{maphash.String(c.seeds[0], id), maphash.String(c.seeds[1], id)}
}

func (c *corpus) add(passage schemas.Passage) error {
	before := len(c.ids)
	c.ids[c.digestOf(passage.ID)] = struct{}{}
	if len(c.ids) == before {
		return fmt.Errorf("the id %.80q is used twice; give each passage its own", passage.ID)
	}
	switch {
	case records.IsFilled(passage.Text):
	case records.IsFilled(passage.Title):
		c.Count("passages have a title and no text")
	default:
		c.Count(emptyPassagesNote)
	}
	if !c.yield(passage, nil) {
		return errStopped
	}
	return nil
}

func (c *corpus) addRecord(rec records.Record) error {
	switch {
	case len(c.ids) == 0 && docstoreStart.Match(rec.Text): // it was packed, or came through a pipe
		return c.readDocstore(bytes.NewReader(rec.Text))
	case len(c.ids) == 0 || c.isDumped:
		document := gjson.GetBytes(rec.Text, "kwargs")
		c.isDumped = document.IsObject() && gjson.GetBytes(rec.Text, "lc").Exists()
		if c.isDumped {
			rec.Text = []byte(document.Raw)
		}
	}
	return c.addPassage(rec)
}

func (c *corpus) addPassage(rec records.Record) error {
	found, err := c.findColumns(rec)
	if err != nil {
		return err
	}
	c.findNested(rec, &found)
	id, idErr := c.cellText(found.id, rec.Flat)
	title, titleErr := c.cellText(found.title, rec.Flat)
	text, textErr := c.cellText(found.text, rec.Flat)
	err = cmp.Or(idErr, titleErr, textErr)
	id = strings.TrimSpace(id)
	c.hasText = c.hasText || found.text.value != nil
	switch {
	case err != nil:
		return err
	case id == "" && records.PlainName(found.text.key) == langChainText && !c.isNamed(idColumn):
		return c.addWithoutID(schemas.Passage{Title: title, Text: text})
	case found.id.value == nil:
		return c.lacks(rec, idColumn)
	case !c.hasText && len(c.Unused) > 0: // searching the titles alone would go unnoticed
		return c.lacks(rec, textColumn)
	case id == "":
		return records.NotFilled(idColumn)
	case rec.Flat && records.CheckID(id) != nil:
		return records.CheckID(id)
	case rec.Flat && records.WholeNumber(id) != id:
		id = records.WholeNumber(id)
		c.Count("ids such as 7.0 are read as whole numbers")
	}
	return c.add(schemas.Passage{ID: id, Title: title, Text: text})
}

// isNamed reports whether the user has said where a column is.
func (c *corpus) isNamed(meant records.Column) bool {
	return slices.ContainsFunc(c.Names[meant], c.Columns.Has)
}

func (c *corpus) lacks(rec records.Record, needed records.Column) error {
	name := string(needed)
	for ours, theirs := range c.Columns {
		if records.PlainName(ours) == string(needed) {
			name = theirs
		}
	}
	keys := records.KeysOf(records.EntriesOf(rec.Text))
	return fmt.Errorf("there is no column %q among %s; %s", name, records.Quoted(keys), corpusColumns)
}

// keyMeaning is what a record's key stands for.
type keyMeaning struct {
	key    string
	column records.Column // empty for none
	rank   int            // among the column's names; the lowest is preferred
}

// keyValue is a key of a record, with its value. The value is nil if the record has no such key.
type keyValue struct {
	keyMeaning
	value jsontext.Value
}

type passageValues struct{ id, title, text keyValue }

// of gives the place of a column's value, or nil for a column that no passage has.
func (v *passageValues) of(meant records.Column) *keyValue {
	switch meant {
	case idColumn:
		return &v.id
	case titleColumn:
		return &v.title
	case textColumn:
		return &v.text
	}
	return nil
}

// findColumns does the work of Reader.DecodeRow in one scan, with no map or copy for each record.
func (c *corpus) findColumns(rec records.Record) (found passageValues, err error) {
	if rec.Text[0] != '{' {
		return found, errors.New(`not a passage; write each as {"_id": "1", "title": "...", "text": "..."}`)
	}
	c.fields.Reset(rec.Text)
	if _, err := c.fields.ReadToken(); err != nil {
		return found, err
	}
	for c.fields.PeekKind() != '}' {
		key, err := c.fields.ReadValue()
		if err != nil {
			return found, err
		}
		next := keyValue{keyMeaning: c.meaningOf(key)}
		next.value, err = c.fields.ReadValue()
		if err != nil {
			return found, err
		}
		if kept := found.of(next.column); kept != nil {
			c.prefer(kept, next)
		} else {
			c.passOver(next)
		}
	}
	return found, nil
}

// mostKeys bounds the memory of a corpus whose records each have keys of their own.
const mostKeys = 1000

func (c *corpus) meaningOf(spelled jsontext.Value) keyMeaning {
	meaning, known := c.meanings[string(spelled)]
	if known {
		return meaning
	}
	meaning.key, _ = records.TextOf([]byte(spelled))
	plain := records.PlainName(meaning.key)
	meaning.column = c.ColumnOf(plain)
	meaning.rank = slices.Index(c.Names[meaning.column], plain)
	if meaning.key == "_id" && !c.Columns.Has(plain) { // BEIR's, beside which "id" may be the document's
		meaning.rank = -1
	}
	if c.Columns.Has(plain) {
		c.Mapped[plain] = true
	}
	if len(c.meanings) < mostKeys {
		c.meanings[string(spelled)] = meaning
	}
	return meaning
}

// prefer keeps the better of two keys that stand for one column.
func (c *corpus) prefer(kept *keyValue, next keyValue) {
	if kept.value == nil || next.rank < kept.rank {
		*kept, next = next, *kept
	}
	c.passOver(next)
}

func (c *corpus) passOver(other keyValue) {
	switch string(other.value) {
	case "", `""`, "null", "{}", "[]":
	default:
		c.LeaveUnused(other.key)
	}
}

func (c *corpus) cellText(cell keyValue, flat bool) (string, error) {
	if cell.value.Kind() != '"' {
		text, isText := records.TextOf([]byte(cell.value))
		if !isText {
			return "", records.NotText(cell.key)
		}
		return text, nil
	}
	// The only fault left is half a surrogate pair, which is replaced as encoding/json replaces it.
	c.unquoted, _ = jsontext.AppendUnquote(c.unquoted[:0], cell.value)
	text := string(c.unquoted)
	if flat && cell.column != idColumn {
		return c.Unmarked(text, cell.column), nil
	}
	return text, nil
}
