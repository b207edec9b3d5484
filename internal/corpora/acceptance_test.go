//go:build acceptance

package corpora_test

import (
	"fmt"
	"html"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"codeberg.org/go-pdf/fpdf"

	"reask/internal/corpora"
	"reask/internal/datasets"
	"reask/internal/datasets/datasetstest"
	"reask/internal/ranking"
	"reask/internal/records"
	"reask/internal/store"
	"reask/models/retriever/bm25"
	"reask/schemas"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// article is one of Doc2Dial's documents.
type article struct {
	title      string
	paragraphs []paragraph
}

type paragraph struct {
	text      string
	isHeading bool
}

// articleOf gives the document of a passage such as d12-3.
func articleOf(passage string) string { return passage[:strings.LastIndexByte(passage, '-')] }

// doc2dial puts the documents together from their passages. A short line that opens a section is its heading.
func doc2dial(t *testing.T) map[string]article {
	articles := map[string]article{}
	passages, _ := readCorpus(t, datasetstest.Path(t, "retrieval/doc2dial/corpus.jsonl.gz"), nil)
	for _, passage := range passages {
		a := articles[articleOf(passage.ID)]
		a.title = passage.Title
		for section := range strings.SplitSeq(passage.Text, "\n\n") {
			lines := strings.Split(strings.TrimSpace(section), "\n")
			for i, line := range lines {
				words := strings.Fields(line)
				isHeading := i == 0 && len(lines) > 1 && len(words) <= 15
				a.paragraphs = append(a.paragraphs, paragraph{strings.Join(words, " "), isHeading})
			}
		}
		articles[articleOf(passage.ID)] = a
	}
	return articles
}

var markdownSign = regexp.MustCompile("[\\\\`*_#<>\\[\\]|~&+.)-]")

func (a article) markdown(path string) error {
	escape := func(text string) string { return markdownSign.ReplaceAllString(text, `\$0`) }
	text := fmt.Sprintf("---\nlayout: help\n---\n\n# %s\n\n", escape(a.title))
	for _, p := range a.paragraphs {
		if p.isHeading {
			text += "## "
		}
		text += escape(p.text) + "\n\n"
	}
	return os.WriteFile(path, []byte(text), 0o600)
}

func (a article) html(path string) error {
	text := fmt.Sprintf(`<!doctype html><title>%s | Help</title><script>track("license")</script>
<nav><a href="/">Benefits</a> <a href="/">Student loans</a></nav><h1>%[1]s</h1>`, html.EscapeString(a.title))
	for _, p := range a.paragraphs {
		tag := "p"
		if p.isHeading {
			tag = "h2"
		}
		text += fmt.Sprintf("<%s>%s</%[1]s>\n", tag, html.EscapeString(p.text))
	}
	return os.WriteFile(path, []byte(text+"<footer>Apply for disability benefits</footer>"), 0o600)
}

// pdf has no metadata, so its title and its headings must be found by their type.
func (a article) pdf(path string) error {
	out := fpdf.New("P", "pt", "A4", "")
	inCodePage := out.UnicodeTranslatorFromDescriptor("")
	write := func(style string, size float64, text string) {
		out.SetFont("Times", style, size)
		out.MultiCell(0, 1.25*size, inCodePage(text), "", "J", false)
		out.Ln(size / 2)
	}
	out.SetFooterFunc(func() {
		out.SetFont("Times", "", 8)
		out.Text(290, 825, fmt.Sprint(out.PageNo()))
	})
	out.AddPage()
	write("B", 20, a.title)
	for _, p := range a.paragraphs {
		if p.isHeading {
			write("B", 14, p.text)
		} else {
			write("", 11, p.text)
		}
	}
	return out.OutputFileAndClose(path)
}

// The judgements name whole files, since each format is cut anew.
func TestAcceptanceDoc2DialScoresAlikeInEveryFormat(t *testing.T) {
	articles := doc2dial(t)
	data := records.File{Path: datasetstest.Path(t, "retrieval/doc2dial/doc2dial_rc_val.csv.gz")}
	dialogues, _, err := datasets.Dialogues(data)
	must(t, err)
	qrels, err := filepath.Glob(datasetstest.Path(t, "retrieval/doc2dial/qrels") + "/*")
	must(t, err)
	judgements, _, err := ranking.ReadJudgements(qrels...)
	must(t, err)

	var scores []float64
	writers := map[string]func(article, string) error{
		".md": article.markdown, ".html": article.html, ".pdf": article.pdf,
	}
	for _, extension := range slices.Sorted(maps.Keys(writers)) {
		dir := t.TempDir()
		for name, a := range articles {
			must(t, writers[extension](a, filepath.Join(dir, name+extension)))
		}
		index := indexOf(t, dir)
		var sum, count float64
		for _, turn := range slices.Concat(dialogues...) {
			if len(judgements[turn.ID]) == 0 {
				continue
			}
			hits, err := index.Search(t.Context(), []string{turn.Question}, 100)
			must(t, err)
			file := articleOf(judgements[turn.ID][0].Passage) + extension
			sum += 100 * ranking.NDCG(ranking.IDs(hits[0]), []schemas.Judgement{{Passage: file, Grade: 1}}, 10)
			count++
		}
		t.Logf("%s: %d documents, %d passages, nDCG@10 %.2f on %.0f turns",
			extension, len(articles), index.Len(), sum/count, count)
		scores = append(scores, sum/count)
	}
	// A reader that found nothing would make them equal too.
	if !(slices.Max(scores)-slices.Min(scores) <= 3 && slices.Min(scores) > 35) {
		t.Errorf("the formats score %.1f", scores)
	}
}

func indexOf(t *testing.T, dir string) *bm25.Index {
	var findings records.Findings
	path := filepath.Join(t.TempDir(), "index")
	passages := corpora.PassagesNoting(t.Context(), records.File{Path: dir}, &findings)
	must(t, store.Write(path, func(out io.Writer) error { return bm25.Build(t.Context(), passages, out) }))
	equal(t, "what is left out", append(survey(t, dir), findings.Notes...), []string(nil))
	index, err := bm25.Open(path, bm25.Default().K1, bm25.Default().B)
	must(t, err)
	t.Cleanup(func() { must(t, index.Close()) })
	return index
}
