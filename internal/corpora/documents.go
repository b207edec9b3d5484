package corpora

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"reask/internal/documents"
	"reask/internal/documents/listing"
	"reask/internal/records"
	"reask/internal/store"
	"reask/schemas"
)

// This file reads a corpus that is a folder of documents, or one document.

// IsDocuments reports whether a corpus is a folder or a document. A .txt file may be a table too, and is a document
// only if it neither looks like one nor reads as one.
func IsDocuments(f records.File) bool {
	entry, err := store.Stat(f.Path)
	format := listing.FormatOf(f.Path)
	switch {
	case err != nil || records.IsPipe(f.Path):
		return false
	case entry.IsDir || format != listing.Text:
		return entry.IsDir || format != 0
	case len(f.Columns) > 0 || looksLikeTable(f.Path):
		return false
	}
	c := newCorpus(f, func(schemas.Passage, error) bool { return false })
	return !errors.Is(c.readRecords(), errStopped)
}

// looksLikeTable is true of a file whose first line begins as JSON does, or has a tab between two cells.
func looksLikeTable(path string) bool {
	in, err := store.Open(path)
	if err != nil {
		return true // reading it gives the error again
	}
	defer in.Close()
	start, _ := io.ReadAll(io.LimitReader(in, 1<<10))
	return tableStart.Match(start)
}

var tableStart = regexp.MustCompile(`^\x{feff}?\s*(\[?\s*\{|\S[^\n]*\t[^\n]*\S)`)

// folder is a listing of documents that are being read.
type folder struct {
	listing.Listing
	path   string          // of the corpus
	faults listing.LeftOut // that reading has shown
}

func openFolder(f records.File) (*folder, error) {
	if len(f.Columns) > 0 {
		return nil, fmt.Errorf("%s: documents have no columns; remove the corpus's columns", f.Path)
	}
	list := listing.File
	if entry, err := store.Stat(f.Path); err == nil && entry.IsDir {
		list = listing.Folder
	}
	listed, err := list(f.Path)
	return &folder{Listing: listed, path: f.Path, faults: listing.LeftOut{}}, err
}

// each visits those of the documents that have passages, and notes the faults of all.
func (d *folder) each(ctx context.Context, names []string, visit func(documents.Document) error) error {
	reader := documents.Reader{Dir: d.Dir, TimeLimit: documents.TimeLimit}
	for document, err := range reader.Read(ctx, names) {
		if document.LeftOut != "" {
			d.faults.Add(document.LeftOut, document.Name)
		}
		if err == nil && len(document.Passages) > 0 {
			err = visit(document)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// notes tells of all that is known to be left out.
func (d *folder) notes() []string {
	all := maps.Clone(d.LeftOut)
	for reason, names := range d.faults {
		all[reason] = slices.Concat(all[reason], names)
	}
	return all.Notes()
}

func (d *folder) nothingLeft() error {
	const remedy = "name a corpus file, or a folder of Markdown, MDX, HTML, PDF or .txt files"
	return fmt.Errorf("%s: there is no document with text: %s", d.path, strings.Join(append(d.notes(), remedy), "; "))
}

func (c *corpus) readDocuments(ctx context.Context) error {
	d, err := openFolder(c.File)
	if err != nil {
		return err
	}
	found := false
	err = d.each(ctx, d.Names, func(document documents.Document) error {
		found = true
		for _, passage := range document.Passages {
			if !c.yield(passage, nil) {
				return errStopped
			}
		}
		return nil
	})
	if err == nil && !found {
		return d.nothingLeft()
	}
	c.Remarks = d.faults.Notes()
	return err
}

// Survey finds most mistakes in a corpus at little cost, and gives notes on the files that it leaves out by their
// names and sizes. It reads one passage, but opens no PDF. The faults that only reading shows are left to Passages.
func Survey(ctx context.Context, f records.File) (notes []string, err error) {
	if !IsDocuments(f) {
		for _, err := range PassagesNoting(ctx, f, new(records.Findings)) {
			return nil, err
		}
	}
	d, err := openFolder(f)
	if err != nil {
		return nil, err
	}
	isPDF := func(name string) bool { return listing.FormatOf(name) == listing.PDF }
	if !slices.ContainsFunc(d.Names, isPDF) {
		err = d.each(ctx, d.Names, func(documents.Document) error { return errStopped })
		switch {
		case err == nil:
			return nil, d.nothingLeft()
		case !errors.Is(err, errStopped):
			return nil, err
		}
	}
	return append(d.remarks(), d.LeftOut.Notes()...), nil
}

// remarks tells of a guess that the user may not have meant.
func (d *folder) remarks() []string {
	if d.Dir == d.path || listing.FormatOf(d.path) != listing.Text {
		return nil
	}
	return []string{"the file is no table with the columns id and text, so it is read as one document"}
}

// checkTime is how long Check reads documents.
const checkTime = 15 * time.Second

// Check is Survey for a person who waits for the answer once, as in init. It reads the documents too, and so names
// those that are broken, encrypted or scanned. If that takes long it stops, and a note says how many are unread.
func Check(ctx context.Context, f records.File) (notes []string, err error) {
	if !IsDocuments(f) {
		return Survey(ctx, f)
	}
	d, err := openFolder(f)
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, checkTime)
	defer cancel()
	read, passages := 0, 0
	err = d.each(limited, d.Names, func(document documents.Document) error {
		read++
		passages += len(document.Passages)
		return nil
	})
	summary := fmt.Sprintf("%d documents give %d passages", read, passages)
	switch {
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
		summary = fmt.Sprintf("%d of %d documents are read so far; the run reads the others, "+
			"and names any that it leaves out", read, len(d.Names))
	case err != nil:
		return nil, err
	case read == 0:
		return nil, d.nothingLeft()
	}
	return slices.Concat(d.remarks(), []string{summary}, d.notes()), nil
}
