package listing

import (
	"bytes"
	"io"
	"os"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"reask/internal/store"
)

// Format is how a document is written.
type Format int

// The formats. The zero Format is that of a file which is no document.
const (
	Text Format = iota + 1
	Markdown
	MDX
	HTML
	PDF
)

var formats = map[string]Format{
	".txt": Text, ".md": Markdown, ".markdown": Markdown, ".mdx": MDX,
	".html": HTML, ".htm": HTML, ".xhtml": HTML, ".pdf": PDF,
}

// FormatOf goes by a name's extension.
func FormatOf(name string) Format { return formats[strings.ToLower(path.Ext(name))] }

// The limits on a document's size, in bytes. MostText also bounds the text of a PDF.
const (
	MostText = 32 << 20
	MostPDF  = 128 << 20
)

// MostBytes is the size of the largest file that is read.
func (f Format) MostBytes() int64 {
	if f == PDF {
		return MostPDF
	}
	return MostText
}

// check gives the reason to leave a file out, if its name, its size or the ends of a PDF show one.
func check(dir, name string, size int64) Reason {
	format := FormatOf(name)
	switch {
	case format == 0:
		return OtherFormat
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return UnfitName
	case size == 0:
		return Empty
	case size > format.MostBytes():
		return TooLarge
	case format != PDF || store.Remote(dir): // there, a look at each file would cost a request
		return ""
	}
	file, err := os.Open(store.Join(dir, name))
	if err != nil {
		return "" // reading it gives the error again
	}
	defer file.Close()
	if !IsWholePDF(file, size) {
		return NoPDF
	}
	return ""
}

// markRoom is how far from its end of the file each of a PDF's two marks may lie.
const markRoom = 64 << 10

// IsWholePDF reports whether a file begins and ends as a PDF does. PDFium would read a part of one that was cut
// short, and say nothing of the rest.
func IsWholePDF(file io.ReaderAt, size int64) bool {
	room := make([]byte, min(size, markRoom))
	has := func(mark string, offset int64) bool {
		count, _ := file.ReadAt(room, offset)
		return bytes.Contains(room[:count], []byte(mark))
	}
	return has("%PDF-", 0) && has("%%EOF", size-int64(len(room)))
}
