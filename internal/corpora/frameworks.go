package corpora

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"reask/internal/records"
	"reask/internal/store"
	"reask/schemas"
)

// This file reads the corpora that LangChain and LlamaIndex save.

// langChainText is the plain name of the text of LangChain's Document, which needs no id.
const langChainText = "pagecontent"

// addWithoutID names a passage by its content, so that its id outlasts changes to the rest of the corpus.
func (c *corpus) addWithoutID(passage schemas.Passage) error {
	passage.ID = passage.ContentID()
	if _, repeats := c.ids[c.digestOf(passage.ID)]; repeats {
		c.Count("passages have no id and repeat an earlier one, and are left out")
		return nil
	}
	c.Count("passages have no id, and get one from their content")
	return c.add(passage)
}

// findNested looks within a record's objects for a column that the user has named by a path, as in metadata.title.
func (c *corpus) findNested(rec records.Record, found *passageValues) {
	if found.text.value == nil && !c.isNamed(textColumn) { // LlamaIndex's Document may have its text only here
		if text := gjson.GetBytes(rec.Text, "text_resource.text"); text.Exists() {
			found.text = keyValue{keyMeaning{key: "text_resource", column: textColumn}, jsontext.Value(text.Raw)}
		}
	}
	for ours, path := range c.Columns {
		if !strings.Contains(path, ".") {
			continue
		}
		if value := gjson.GetBytes(rec.Text, path); gjson.Valid(value.Raw) {
			meant := records.Column(records.PlainName(ours))
			*found.of(meant) = keyValue{keyMeaning{key: path, column: meant}, jsontext.Value(value.Raw)}
			c.Mapped[records.PlainName(path)] = true
			outer, _, _ := strings.Cut(path, ".")
			delete(c.Unused, outer)
		}
	}
}

// docstoreStart matches the file in which LlamaIndex persists its nodes.
var docstoreStart = regexp.MustCompile(`^\s*\{\s*"docstore/`)

// isDocstoreFile reports whether the corpus is a docstore of LlamaIndex's that is not packed. A docstore is one JSON
// value, and often larger than a record may be, so it is read as a stream.
func (c *corpus) isDocstoreFile() bool {
	if records.IsPipe(c.Path) {
		return false
	}
	in, err := store.Open(c.Path)
	if err != nil {
		return false // reading it gives the error again
	}
	defer in.Close()
	start, _ := io.ReadAll(io.LimitReader(in, 256))
	return docstoreStart.Match(start)
}

func (c *corpus) readDocstoreFile() error {
	in, err := store.Open(c.Path)
	if err != nil {
		return err
	}
	defer in.Close()
	if err := c.readDocstore(in); err != nil {
		return fmt.Errorf("%s: %w", c.Path, err)
	}
	return nil
}

// readDocstore adds each node of a docstore.
func (c *corpus) readDocstore(in io.Reader) error {
	decoder := jsontext.NewDecoder(in, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	err := records.EachMember(decoder, func(collection string) error {
		if collection != "docstore/data" {
			return decoder.SkipValue()
		}
		return records.EachMember(decoder, func(id string) error {
			stored, err := decoder.ReadValue()
			if err == nil {
				err = c.addNode(stored)
			}
			if err != nil {
				return fmt.Errorf("node %.80q: %w", id, err)
			}
			return nil
		})
	})
	// A node's other keys are LlamaIndex's own, and no user would miss them.
	maps.DeleteFunc(c.Unused, func(key string, _ bool) bool { return key != "metadata" })
	if _, isBroken := errors.AsType[*jsontext.SyntacticError](err); isBroken {
		return fmt.Errorf("broken JSON: %w; persist the docstore again", err)
	}
	return err
}

func (c *corpus) addNode(stored jsontext.Value) error {
	node := gjson.GetBytes(stored, "__data__").String() // some versions store its JSON as a text
	if !gjson.Valid(node) || !strings.HasPrefix(node, "{") {
		return errors.New(`it has no "__data__"; persist the docstore again`)
	}
	return c.addPassage(records.Record{Text: []byte(node)})
}
