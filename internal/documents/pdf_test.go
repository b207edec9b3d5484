package documents

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"
	"time"

	"codeberg.org/go-pdf/fpdf"

	"reask/internal/documents/listing"
)

// pdf writes a document with a real writer.
type pdf struct{ *fpdf.Fpdf }

func newPDF() pdf {
	p := pdf{fpdf.New("P", "pt", "A4", "")}
	p.SetFont("Helvetica", "", 10)
	return p
}

func (p pdf) paragraph(style string, size float64, text string) {
	p.SetFont("Helvetica", style, size)
	p.MultiCell(0, 1.2*size, text, "", "L", false)
	p.Ln(size / 2)
}

func (p pdf) scan(t *testing.T) {
	var picture bytes.Buffer
	must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	p.AddPage()
	p.RegisterImageOptionsReader("scan", fpdf.ImageOptions{ImageType: "png"}, &picture)
	p.Image("scan", 0, 0, 500, 500, false, "", 0, "")
}

func (p pdf) content(t testing.TB) string {
	t.Helper()
	var out strings.Builder
	must(t, p.Output(&out))
	return out.String()
}

func TestAPDFHasHeadingsAndNoRunningFeet(t *testing.T) {
	p := newPDF()
	p.SetTitle("Microsoft Word - draft.docx", true)
	p.SetFooterFunc(func() {
		p.SetFont("Helvetica", "", 8)
		p.Text(50, 820, fmt.Sprint("Harbour office, page ", p.PageNo()))
	})
	p.AddPage()
	p.paragraph("B", 20, "The ferry")
	p.paragraph("", 10, "Fares . . . . . . . . . 2")
	p.paragraph("", 10, "A well-known ferry car-\nries salt, and is well-\nknown for it.")
	p.paragraph("", 14, "Fares")
	p.paragraph("", 10, "A child pays two euros, and\nan adult")
	p.AddPage()
	p.paragraph("", 10, "pays four.")
	p.paragraph("B", 10, "By card")
	p.paragraph("", 10, "Any card will do.")
	wantPassages(t, "a.pdf", p.content(t),
		"The ferry: A well-known ferry carries salt, and is well-known for it.",
		"The ferry > Fares: A child pays two euros, and\nan adult\npays four.",
		"The ferry > Fares > By card: Any card will do.")
}

func TestAFaultyPDFIsLeftOutForItsReason(t *testing.T) {
	page := func(change func(pdf)) string {
		p := newPDF()
		change(p)
		p.AddPage()
		p.paragraph("", 10, "Rye.")
		return p.content(t)
	}
	whole := page(func(pdf) {})
	scan := newPDF()
	scan.scan(t)
	for _, c := range []struct {
		content  string
		reason   listing.Reason
		passages int
	}{
		{whole[:len(whole)/2], listing.NoPDF, 0},
		{"<html>Not found</html>", listing.NoPDF, 0},
		{"%PDF-1.4\nnothing\n%%EOF", Broken, 0},
		{page(func(p pdf) { p.SetProtection(0, "user", "owner") }), Encrypted, 0},
		{page(func(p pdf) { p.SetProtection(0, "", "owner") }), "", 1}, // anyone may open it
		{scan.content(t), Scanned, 0},
		{page(func(p pdf) { p.scan(t) }), PartlyScanned, 1},
		{page(func(p pdf) { p.AddPage() }), "", 1},
	} {
		got := readWithin(t, TimeLimit, "a.pdf", c.content)
		if got.LeftOut != c.reason || len(got.Passages) != c.passages {
			t.Errorf("got %v, and want %q with %d passages", got, c.reason, c.passages)
		}
	}
}

// The page's forms draw each other 10¹² times, so the test ends only if PDFium can be interrupted within a call.
func TestAPDFThatNeverEndsIsInterrupted(t *testing.T) {
	content := `%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/Resources<</XObject<</X 5 0 R>>>>/Contents 4 0 R>> endobj
`
	for object := 4; object < 10; object++ {
		content += fmt.Sprintf("%d 0 obj <</Subtype/Form/BBox[0 0 9 9]/Resources<</XObject<</X %d 0 R>>>>"+
			"/Length 600>>\nstream\n%s\nendstream endobj\n", object, object+1, strings.Repeat("/X Do ", 100))
	}
	content += "10 0 obj <</Subtype/Form/Length 0>>\nstream\n\nendstream endobj\ntrailer <</Root 1 0 R>>\n%%EOF"
	if got := readWithin(t, 100*time.Millisecond, "a.pdf", content); got.LeftOut != TooSlow {
		t.Errorf("got %v", got)
	}
}
