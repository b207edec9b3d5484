package corpora_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"reask/internal/corpora"
	"reask/internal/documents"
	"reask/internal/documents/listing"
	"reask/internal/records"
	"reask/internal/store"
	"reask/schemas"
)

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := store.WriteBytes(filepath.Join(dir, name), []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func survey(t *testing.T, path string) []string {
	t.Helper()
	notes, err := corpora.Survey(t.Context(), records.File{Path: path})
	if err != nil {
		t.Fatal(err)
	}
	return notes
}

func TestAFolderOfDocumentsIsACorpus(t *testing.T) {
	dir := folderOf(t, map[string]string{
		"a/Getting started.md": "\ufeff# Söl\nA ferry.\n## Cargo\nSalt.", "a.TXT": "Rye.", "b.html": "<p>Oats.",
		"empty.txt": "", "blank.mdx": "import A from 'a'", "latin.txt": "S\xf6l", "huge.md": "x", "cut.pdf": "%PDF-1.4",
		"a/logo.png": "x", "a/more.png": "x", "terms.docx": "x", ".git/notes.txt": "Hidden.", "two\nlines.md": "x",
	})
	if err := os.Truncate(filepath.Join(dir, "huge.md"), 1<<40); err != nil {
		t.Fatal(err)
	}
	got, notes := readCorpus(t, dir, nil)
	equal(t, "passages", got, []schemas.Passage{
		{ID: "a.TXT#1", Text: "Rye."},
		{ID: "a/Getting started.md#1", Title: "Söl", Text: "A ferry."},
		{ID: "a/Getting started.md#2", Title: "Söl > Cargo", Text: "Salt."},
		{ID: "b.html#1", Text: "Oats."},
	})
	equal(t, "notes of reading", notes, []string{
		"1 " + string(documents.NotUTF8) + `: "latin.txt"`,
		"1 " + string(listing.Empty) + `: "blank.mdx"`,
	})
	equal(t, "notes of listing", survey(t, dir), []string{
		"1 " + string(listing.NoPDF) + `: "cut.pdf"`,
		"1 " + string(listing.TooLarge) + `: "huge.md"`,
		"1 " + string(listing.UnfitName) + `: "two\nlines.md"`,
		"1 " + string(listing.Empty) + `: "empty.txt"`,
		"1 " + string(listing.Hidden) + `: ".git/notes.txt"`,
		"3 " + string(listing.OtherFormat) + `: "terms.docx", "a/logo.png", "a/more.png"`,
	})

	notes, err := corpora.Check(t.Context(), records.File{Path: dir})
	equal(t, "the error", err, nil)
	for _, want := range []string{"3 documents give 4 passages", `"blank.mdx", "empty.txt"`, "latin.txt", "cut.pdf"} {
		if !strings.Contains(strings.Join(notes, "\n"), want) {
			t.Errorf("%q lack %q", notes, want)
		}
	}
}

func TestAFolderWithNothingLeftIsAnError(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"there is no document with text": {},
		`"terms.docx"`:                   {"terms.docx": "x"},
		`"app.html"`:                     {"app.html": "<script>start()</script>"},
	} {
		file := records.File{Path: folderOf(t, files)}
		_, _, err := passagesOf(file)
		rejected(t, err, file.Path, want)
		_, err = corpora.Survey(t.Context(), file)
		rejected(t, err, file.Path, want)
		_, err = corpora.Check(t.Context(), file)
		rejected(t, err, file.Path, want)
	}
}

func TestOneDocumentIsACorpusAndATableStaysATable(t *testing.T) {
	dir := folderOf(t, map[string]string{
		"help.md": "Rye.", "help.txt": "Rye, oats\nand salt, too.",
		"table.txt": "id,text\n7,Rye.", "odd.txt": "a\tb\nc\td",
	})
	for name, want := range map[string]schemas.Passage{
		"help.md":   {ID: "help.md#1", Text: "Rye."},
		"help.txt":  {ID: "help.txt#1", Text: "Rye, oats\nand salt, too."},
		"table.txt": {ID: "7", Text: "Rye."},
	} {
		got, _ := readCorpus(t, filepath.Join(dir, name), nil)
		equal(t, name, got, []schemas.Passage{want})
		equal(t, "whether a guess is noted", len(survey(t, filepath.Join(dir, name))) > 0, name == "help.txt")
	}
	odd := filepath.Join(dir, "odd.txt")
	_, _, err := passagesOf(records.File{Path: odd})
	rejected(t, err, odd, "id and text")
	_, _, err = passagesOf(records.File{Path: dir, Columns: records.Columns{"text": "body"}})
	rejected(t, err, dir, "documents have no columns")
}

func TestLinkedFoldersOfACorpusAreReadOnce(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"help/v2/a.md", "shared/legal/b.md", "shared/c.md", "beside.md"} {
		if err := store.WriteBytes(filepath.Join(dir, name), []byte("Rye.")); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{
		"help/latest": "v2", "help/legal": "../shared/legal", "help/more": "../shared", "help/up": "..",
		"shared/legal/back": "../../help", "shared/itself": ".", "help/.hidden": "../shared",
	} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	got, _ := readCorpus(t, filepath.Join(dir, "help"), nil)
	equal(t, "passages", got, []schemas.Passage{
		{ID: "legal/b.md#1", Text: "Rye."}, {ID: "more/c.md#1", Text: "Rye."}, {ID: "v2/a.md#1", Text: "Rye."},
	})
	equal(t, "notes", survey(t, filepath.Join(dir, "help")), []string{
		`1 files are hidden, and are left out: ".hidden"`,
		"5 " + string(listing.RepeatedLink) + `: "latest", "legal/back", "more/itself", "more/legal/back", "up"`,
	})
}
