package documents

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/enums"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"reask/internal/documents/listing"
)

// This file gets the lines of a PDF from PDFium, which is Chrome's reader. PDFium runs as WebAssembly, so each
// document has a memory of its own with a limit, can be interrupted, and can reach no file.

const (
	pdfMemory = 512 << 20
	wasmPage  = 64 << 10
)

// pdfEngine compiles PDFium when the first PDF is read. That takes seconds, so the user's cache keeps the result.
var pdfEngine = sync.OnceValues(func() (pdfium.Pool, error) {
	config := wazero.NewRuntimeConfig().
		WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithMemoryLimitPages(pdfMemory / wasmPage).
		WithCloseOnContextDone(true)
	start := func(config wazero.RuntimeConfig) (pdfium.Pool, error) {
		return webassembly.Init(webassembly.Config{
			MaxTotal: -1, RuntimeConfig: config, FSConfig: wazero.NewFSConfig(), Stdout: io.Discard, Stderr: io.Discard,
		})
	}
	if cache, err := compiledCache(); err == nil {
		if pool, err := start(config.WithCompilationCache(cache)); err == nil {
			return pool, nil
		}
	}
	pool, err := start(config) // a cache that is damaged or read-only costs only time
	if err != nil {
		return nil, fmt.Errorf("cannot start the reader of PDFs: %w", err)
	}
	return pool, nil
})

func compiledCache() (wazero.CompilationCache, error) {
	caches, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	return wazero.NewCompilationCacheWithDir(filepath.Join(caches, "reask", "pdfium"))
}

func readPDF(ctx context.Context, content []byte) (outline, error) {
	if !listing.IsWholePDF(bytes.NewReader(content), int64(len(content))) {
		return outline{}, listing.NoPDF
	}
	pool, err := pdfEngine()
	if err != nil {
		return outline{}, err
	}
	instance, err := pool.GetInstanceWithContext(ctx)
	if err != nil {
		return outline{}, err
	}
	killed := make(chan struct{})
	spare := context.AfterFunc(ctx, func() {
		defer close(killed)
		_ = instance.Kill() // the reading then fails, and says so
	})
	defer func() {
		if spare() {
			_ = instance.Close() // which frees its memory, even if PDFium has crashed
		} else {
			<-killed
		}
	}()

	read, err := pdfReader{instance}.read(content)
	_, isReason := errors.AsType[listing.Reason](err)
	switch {
	case err == nil || isReason:
		return read, err
	case errors.Is(err, pdferrors.ErrPassword) || errors.Is(err, pdferrors.ErrSecurity):
		return read, Encrypted
	}
	return read, Broken
}

// pdfReader is an instance of PDFium that reads one document.
type pdfReader struct{ pdfium.Pdfium }

// noTitle matches what programs write into a PDF whose author gave it no title.
var noTitle = regexp.MustCompile(`(?i)^(untitled|unknown|microsoft word - |about:blank)|\.[a-z]{3,4}$`)

func (r pdfReader) read(content []byte) (read outline, err error) {
	opened, err := r.OpenDocument(&requests.OpenDocument{File: &content})
	if err != nil {
		return read, err
	}
	count, err := r.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: opened.Document})
	if err != nil {
		return read, err
	}
	var pages [][]line
	size := 0
	for number := range count.PageCount {
		page := requests.Page{ByIndex: &requests.PageByIndex{Document: opened.Document, Index: number}}
		lines, err := r.linesOf(page, &size)
		if err != nil {
			return read, err
		}
		if len(lines) == 0 && r.hasImage(page) {
			read.leftOut = PartlyScanned
		}
		pages = append(pages, lines)
	}
	if !isLegible(pages) {
		return read, Scanned
	}
	read.blocks = blocksOf(pages)
	title, err := r.FPDF_GetMetaText(&requests.FPDF_GetMetaText{Document: opened.Document, Tag: "Title"})
	if err == nil && !noTitle.MatchString(title.Value) {
		read.title = title.Value
	}
	return read, nil
}

// isLegible is false if there is no text, or if the fonts do not say which characters most of their glyphs are.
func isLegible(pages [][]line) bool {
	balance := 0
	for _, lines := range pages {
		for _, l := range lines {
			for _, r := range l.text {
				if r == unicode.ReplacementChar || unicode.Is(unicode.Co, r) {
					balance--
				} else if r != ' ' {
					balance++
				}
			}
		}
	}
	return balance > 0
}

// hasImage tells a scanned page from an empty one. A scan is among its page's first objects.
func (r pdfReader) hasImage(page requests.Page) bool {
	for index := range 8 {
		object, err := r.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: page, Index: index})
		if err != nil {
			return false // there are no more
		}
		kind, err := r.FPDFPageObj_GetType(&requests.FPDFPageObj_GetType{PageObject: object.PageObject})
		if err == nil && (kind.Type == enums.FPDF_PAGEOBJ_IMAGE || kind.Type == enums.FPDF_PAGEOBJ_FORM) {
			return true
		}
	}
	return false
}

// linesOf reads a page, and adds the length of its text to the document's size.
func (r pdfReader) linesOf(page requests.Page, size *int) (lines []line, err error) {
	loaded, err := r.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: page})
	if err != nil {
		return nil, err
	}
	textPage := loaded.TextPage
	defer func() { _, _ = r.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: textPage}) }()
	characters, err := r.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: textPage})
	if err != nil || characters.Count <= 0 {
		return nil, err
	}
	if *size += characters.Count; *size > listing.MostText {
		return nil, listing.TooLarge
	}
	whole, err := r.FPDFText_GetText(&requests.FPDFText_GetText{TextPage: textPage, Count: characters.Count})
	if err != nil {
		return nil, err
	}
	offset := 0
	for text := range strings.Lines(whole.Text) {
		if squeezed := squeeze(text); squeezed != "" {
			first := offset + units(text) - units(strings.TrimLeftFunc(text, unicode.IsSpace))
			last := offset + units(strings.TrimRightFunc(text, unicode.IsSpace)) - 1
			l := r.lineOf(textPage, squeezed, first, last)
			l.page = page.ByIndex.Index
			lines = append(lines, l)
		}
		offset += units(text)
	}
	return lines, nil
}

// units is the length of a text in UTF-16, by which PDFium counts.
func units(text string) (count int) {
	for _, r := range text {
		count += utf16.RuneLen(r)
	}
	return count
}

// lineOf measures a line by its first and last characters. Asking about each one would take far longer.
func (r pdfReader) lineOf(page references.FPDF_TEXTPAGE, text string, first, last int) line {
	start, end := r.glyphAt(page, first), r.glyphAt(page, last)
	return line{
		text: text, top: start.y, bottom: end.y,
		size:   min(start.size, end.size),
		isBold: r.isBold(page, start) && r.isBold(page, end) && r.isBold(page, r.glyphAt(page, (first+last)/2)),
	}
}

// glyph is a character on a page. Its measures are in points.
type glyph struct {
	index   int
	y, size float64
}

// glyphAt gives zeros for what PDFium does not know. They cost the line its place in the layout, and not its text.
func (r pdfReader) glyphAt(page references.FPDF_TEXTPAGE, offset int) (g glyph) {
	found, err := r.FPDFText_GetCharIndexFromTextIndex(
		&requests.FPDFText_GetCharIndexFromTextIndex{TextPage: page, NTextIndex: offset})
	if err != nil {
		return g
	}
	g.index = found.CharIndex
	origin, originErr := r.FPDFText_GetCharOrigin(&requests.FPDFText_GetCharOrigin{TextPage: page, Index: g.index})
	font, fontErr := r.FPDFText_GetFontSize(&requests.FPDFText_GetFontSize{TextPage: page, Index: g.index})
	scale, scaleErr := r.FPDFText_GetMatrix(&requests.FPDFText_GetMatrix{TextPage: page, Index: g.index})
	if errors.Join(originErr, fontErr, scaleErr) == nil {
		g.y = origin.Y
		g.size = math.Round(2*font.FontSize*math.Hypot(float64(scale.Matrix.C), float64(scale.Matrix.D))) / 2
	}
	return g
}

// boldFont matches the names of bold fonts, with those of TeX.
var boldFont = regexp.MustCompile(`(?i:bold|black|heavy|demi)|CMBX|-Medi$`)

// isBold is true of a space too, which has no font.
func (r pdfReader) isBold(page references.FPDF_TEXTPAGE, g glyph) bool {
	font, err := r.FPDFText_GetFontInfo(&requests.FPDFText_GetFontInfo{TextPage: page, Index: g.index})
	return err != nil || font.FontName == "" || boldFont.MatchString(font.FontName)
}
