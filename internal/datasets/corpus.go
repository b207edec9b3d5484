package datasets

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"reask/internal/store"
	"reask/schemas"
)

// corpusNames has the names that a corpus's columns go by, the preferred one first, as plainName spells them.
var corpusNames = map[column][]string{
	idColumn:    {"id", "passageid", "pid", "chunkid", "docid", "documentid", "docno"},
	titleColumn: {"title"},
	textColumn:  {"text", "contents", "content", "passage", "body", "pagecontent"},
}

const corpusColumns = `a corpus needs the columns id and text; other names go in "columns", as in text=NAME`

// Passages streams a corpus: a file in any of its formats, or a folder of text files. File.Columns may name
// its id, title and text. An error ends the sequence, and is one line that names the file and the place.
func (f File) Passages() iter.Seq2[schemas.Passage, error] { return f.PassagesNoting(new(Findings)) }

// PassagesNoting is Passages, and fills in the findings once the last passage has been read.
func (f File) PassagesNoting(findings *Findings) iter.Seq2[schemas.Passage, error] {
	return func(yield func(schemas.Passage, error) bool) {
		c := newCorpus(f, yield)
		err := c.read()
		switch {
		case c.stopped:
		case err != nil:
			yield(schemas.Passage{}, err)
		default:
			*findings = c.findings()
		}
	}
}

// corpus is one pass over a corpus.
type corpus struct {
	*reading
	yield   func(schemas.Passage, error) bool
	stopped bool // by the caller

	seeds    [2]maphash.Seed
	ids      map[[2]uint64]struct{} // 128 bits of each, so that their length costs nothing
	hasText  bool                   // some record has had the column of texts
	isDumped bool                   // LangChain's dumps has put each record's document under "kwargs"

	fields   scanner
	meanings map[string]keyMeaning // by key, as JSON spells it
	unquoted []byte
}

func newCorpus(f File, yield func(schemas.Passage, error) bool) *corpus {
	r := newReading(f)
	r.isCorpus = true
	r.limits = corpusLimits
	return &corpus{
		reading:  r,
		yield:    yield,
		seeds:    [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()},
		ids:      map[[2]uint64]struct{}{},
		meanings: map[string]keyMeaning{},
	}
}

func (c *corpus) read() error {
	var err error
	c.names, err = c.Columns.namesInCorpus()
	if err != nil {
		return fmt.Errorf("%s: %w", c.Path, err)
	}
	entry, err := store.Stat(c.Path)
	switch {
	case err == nil && entry.IsDir:
		c.name = c.Path
		err = c.readFolder()
	case c.isDocstoreFile():
		err = c.readDocstoreFile()
	default:
		err = c.eachRecord(c.addRecord)
	}
	switch {
	case err != nil:
		return err
	case len(c.ids) == 0:
		err = errors.New("holds no passages")
	case c.counts[emptyPassagesNote] == len(c.ids):
		err = errors.New("no passage has a title or a text; " + corpusColumns)
	default:
		err = c.Columns.CheckFound(c.findings())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.name, err)
	}
	return nil
}

// namesInCorpus lists each column's names. One that the user has named has no other.
func (c Columns) namesInCorpus() (map[column][]string, error) {
	names := map[column][]string{}
	for meant, usual := range corpusNames {
		names[meant] = slices.DeleteFunc(slices.Clone(usual), c.has)
	}
	for _, ours := range slices.Sorted(maps.Keys(c)) {
		meant := column(plainName(ours))
		if corpusNames[meant] == nil {
			return nil, fmt.Errorf("a corpus has no column %q; "+
				"put reask's name first and yours second, and use id, title or text", ours)
		}
		names[meant] = []string{plainName(c[ours])}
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
	case isFilled(passage.Text):
	case isFilled(passage.Title):
		c.count("passages have a title and no text")
	default:
		c.count(emptyPassagesNote)
	}
	c.stopped = !c.yield(passage, nil)
	if c.stopped {
		return errStopped
	}
	return nil
}

func (c *corpus) addRecord(rec record) error {
	switch {
	case len(c.ids) == 0 && docstoreStart.Match(rec.text): // it was packed, or came through a pipe
		return c.readDocstore(bytes.NewReader(rec.text))
	case len(c.ids) == 0 || c.isDumped:
		document := gjson.GetBytes(rec.text, "kwargs")
		c.isDumped = document.IsObject() && gjson.GetBytes(rec.text, "lc").Exists()
		if c.isDumped {
			rec.text = []byte(document.Raw)
		}
	}
	return c.addPassage(rec)
}

func (c *corpus) addPassage(rec record) error {
	found, err := c.findColumns(rec)
	if err != nil {
		return err
	}
	c.findNested(rec, &found)
	id, idErr := c.textOf(found.id, rec.flat)
	title, titleErr := c.textOf(found.title, rec.flat)
	text, textErr := c.textOf(found.text, rec.flat)
	err = cmp.Or(idErr, titleErr, textErr)
	id = strings.TrimSpace(id)
	c.hasText = c.hasText || found.text.value != nil
	switch {
	case err != nil:
		return err
	case id == "" && plainName(found.text.key) == langChainText && !c.isNamed(idColumn):
		return c.addWithoutID(schemas.Passage{Title: title, Text: text})
	case found.id.value == nil:
		return c.lacks(rec, idColumn)
	case !c.hasText && len(c.unused) > 0: // searching the titles alone would go unnoticed
		return c.lacks(rec, textColumn)
	case id == "":
		return isEmpty(idColumn)
	case rec.flat && roundedID.MatchString(id):
		return isRounded(id)
	case rec.flat && wholeNumber(id) != id:
		id = wholeNumber(id)
		c.count("ids such as 7.0 are read as whole numbers")
	}
	return c.add(schemas.Passage{ID: id, Title: title, Text: text})
}

// isNamed reports whether the user has said where a column is.
func (c *corpus) isNamed(meant column) bool {
	return slices.ContainsFunc(c.names[meant], c.Columns.has)
}

func (c *corpus) lacks(rec record, needed column) error {
	name := string(needed)
	for ours, theirs := range c.Columns {
		if plainName(ours) == string(needed) {
			name = theirs
		}
	}
	return fmt.Errorf("there is no column %q among %s; %s", name, quoted(keysOf(entriesOf(rec.text))), corpusColumns)
}

// keyMeaning is what a record's key stands for.
type keyMeaning struct {
	key    string
	column column // empty for none
	rank   int    // among the column's names; the lowest is preferred
}

// keyValue is a key of a record, with its value. That is nil if the record has no such key.
type keyValue struct {
	keyMeaning
	value jsontext.Value
}

type passageValues struct{ id, title, text keyValue }

// of gives the place of a column's value, or nil for a column that no passage has.
func (v *passageValues) of(meant column) *keyValue {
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

// findColumns does the work of decodeRow in one scan, with no map or copy for each record.
func (c *corpus) findColumns(rec record) (found passageValues, err error) {
	if rec.text[0] != '{' {
		return found, errors.New(`not a passage; write each as {"_id": "1", "title": "...", "text": "..."}`)
	}
	c.fields.reset(rec.text)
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
	meaning.key, _ = textOf([]byte(spelled))
	plain := plainName(meaning.key)
	meaning.column = c.columnOf(plain)
	meaning.rank = slices.Index(c.names[meaning.column], plain)
	if meaning.key == "_id" && !c.Columns.has(plain) { // BEIR's, beside which "id" may be the document's
		meaning.rank = -1
	}
	if c.Columns.has(plain) {
		c.mapped[plain] = true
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
		c.leaveUnused(other.key)
	}
}

func (c *corpus) textOf(cell keyValue, flat bool) (string, error) {
	if cell.value.Kind() != '"' {
		text, isText := textOf([]byte(cell.value))
		if !isText {
			return "", notText(cell.key)
		}
		return text, nil
	}
	// The only fault left is half a surrogate pair, which is replaced as encoding/json replaces it.
	c.unquoted, _ = jsontext.AppendUnquote(c.unquoted[:0], cell.value)
	text := string(c.unquoted)
	if flat && cell.column != idColumn {
		return c.unmarked(text, cell.column), nil
	}
	return text, nil
}
