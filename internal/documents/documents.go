// Package documents reads Markdown, MDX, HTML, PDF and text, and cuts each document into passages.
//
// A file for each format turns a document into an outline, which is its title, headings and paragraphs.
// One function then cuts any outline, so that a text gives the same passages whatever its format.
package documents

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"runtime"
	"sync"
	"time"

	"reask/internal/documents/listing"
	"reask/internal/store"
	"reask/schemas"
)

// Version enters the key of a stage that reads documents. Raise it when a document comes to give other passages.
const Version = 1

// TimeLimit is how long one document may take.
const TimeLimit = 2 * time.Minute

// These bound memory. 32 MB of prose make about 400,000 blocks and 35,000 passages.
const (
	mostAtOnce   = 8 // documents
	mostBlocks   = 2_000_000
	mostPassages = 200_000
	mostRendered = 4 * listing.MostText // bytes of HTML, from Markdown
)

// The reasons to leave a document out that only reading it shows.
const (
	NotUTF8   listing.Reason = "documents are not UTF-8 text, and are left out until they are saved so"
	Broken    listing.Reason = "documents are broken or need over 512 MB, and are left out until they are saved again"
	Encrypted listing.Reason = "PDFs need a password, and are left out until they are saved without one"
	Scanned   listing.Reason = "PDFs are scans or have no readable text, and are left out until OCR adds some"
	TooSlow   listing.Reason = "documents take over 2 minutes to read, and are left out until they are divided"
	TooLong   listing.Reason = "documents have too many sections or paragraphs, and are left out until they are divided"
	// PartlyScanned is of a document whose other pages are read.
	PartlyScanned listing.Reason = "PDFs have pages with images and no text, and those pages are left out"
)

// Document is a file that has been read.
type Document struct {
	Name     string
	Passages []schemas.Passage // with the ids NAME#1, NAME#2 and so on
	LeftOut  listing.Reason    // why all of it or a part of it is left out, if any is
}

// outline is a document without its format.
type outline struct {
	title   string // from its metadata; a heading may stand in for it
	blocks  []block
	leftOut listing.Reason // why a part is missing, if one is
}

// block is a heading, or else a paragraph, an item of a list, a row of a table or a piece of code.
type block struct {
	level  int // of a heading, from 1; 0 for anything else
	text   string
	isCode bool
}

// Reader reads the documents of a folder.
type Reader struct {
	Dir       string
	TimeLimit time.Duration // for each document
}

// Read streams the documents of these names in their order, and reads a few ahead on other cores. A document's own
// fault is in its LeftOut. An error, such as that of a disk, ends the sequence.
func (r Reader) Read(ctx context.Context, names []string) iter.Seq2[Document, error] {
	type result struct {
		document Document
		err      error
	}
	return func(yield func(Document, error) bool) {
		var readers sync.WaitGroup
		defer readers.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		atOnce := min(runtime.GOMAXPROCS(0), mostAtOnce)
		var ahead []chan result
		for next := 0; next < len(names) || len(ahead) > 0; ahead = ahead[1:] {
			for ; next < len(names) && len(ahead) < atOnce; next++ {
				name, done := names[next], make(chan result, 1)
				ahead = append(ahead, done)
				readers.Go(func() {
					document, err := r.readOne(ctx, name)
					done <- result{document, err}
				})
			}
			if first := <-ahead[0]; !yield(first.document, first.err) || first.err != nil {
				return
			}
		}
	}
}

func (r Reader) readOne(ctx context.Context, name string) (Document, error) {
	path, format := store.Join(r.Dir, name), listing.FormatOf(name)
	content, err := readAtMost(path, format.MostBytes()+1)
	if err != nil {
		return Document{}, err
	}
	if format == listing.PDF {
		if _, err := pdfEngine(); err != nil { // whose start is not the document's time
			return Document{}, err
		}
	}
	limited, cancel := context.WithTimeout(ctx, r.TimeLimit)
	defer cancel()
	read, err := outlineOf(limited, format, content)
	document := Document{Name: name, LeftOut: read.leftOut}
	if err == nil {
		document.Passages, err = cut(limited, name, read)
	}
	reason, isOwnFault := errors.AsType[listing.Reason](err)
	switch {
	case ctx.Err() != nil:
		return Document{}, ctx.Err()
	case err != nil && limited.Err() != nil:
		document.LeftOut = TooSlow
	case isOwnFault:
		document.LeftOut = reason
	case err != nil:
		return Document{}, fmt.Errorf("%s: %w", path, err)
	case len(document.Passages) == 0:
		document.LeftOut = listing.Empty
	}
	return document, nil
}

func readAtMost(path string, most int64) ([]byte, error) {
	in, err := store.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	content, err := io.ReadAll(io.LimitReader(in, most))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return content, nil
}

// outlineOf returns a listing.Reason for a fault of the document's own.
func outlineOf(ctx context.Context, format listing.Format, content []byte) (read outline, err error) {
	defer func() {
		if recover() != nil { // one odd file must not end the reading of thousands
			read, err = outline{}, Broken
		}
	}()
	if int64(len(content)) > format.MostBytes() {
		return read, listing.TooLarge
	}
	if format == listing.PDF {
		return readPDF(ctx, content)
	}
	text, err := decode(content, format)
	switch {
	case err != nil:
		return read, err
	case format == listing.HTML:
		return readHTML(ctx, text)
	case format == listing.Text:
		return readText(text)
	}
	return readMarkdown(ctx, text, format == listing.MDX)
}
