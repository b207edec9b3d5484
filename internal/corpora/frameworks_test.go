package corpora_test

import (
	"fmt"
	"strings"
	"testing"

	"reask/internal/corpora"
	"reask/internal/records"
	"reask/internal/records/recordstest"
	"reask/schemas"
)

const (
	langChainDocuments = `{"id": null, "metadata": {"title": "Mill", "at": {"n": 1}}, "page_content": "It grinds rye."}
		{"metadata": {"title": "Weir", "at": {"n": 2}}, "page_content": "abc", "type": "Document"}` + "\n"

	docstore = `{"docstore/ref_doc_info": {"d": {"node_ids": ["7"]}}, "docstore/data": {
		"7": {"__data__": {"id_": "7", "metadata": {"title": "Mill"}, "text": "It grinds rye."}, "__type__": "1"},
		"8": {"__type__": "1", "__data__": "{\"id_\": \"8\", \"text\": \"It is old.\"}"},
		"9": {"__type__": "4", "__data__": {"id_": "9", "text_resource": {"text": "It is shut."}}}},
		"docstore/metadata": {"7": {"doc_hash": "1f"}}}`
)

func TestLangChainsDocumentsGetIDsFromTheirContent(t *testing.T) {
	got, notes := readCorpus(t, write(t, langChainDocuments+`{"page_content": "abc"}`), nil)
	equal(t, "passages", len(got), 2)
	equal(t, "the start of the SHA-256", got[1], schemas.Passage{ID: "ba7816bf8f01cfea", Text: "abc"})
	equal(t, "notes", notes[:2], []string{
		"1 passages have no id and repeat an earlier one, and are left out",
		"2 passages have no id, and get one from their content",
	})

	const dumped = `{"lc": 1, "type": "constructor", "id": ["langchain", "Document"], "kwargs": %s}`
	for name, content := range map[string]string{
		"JavaScript": `[{"pageContent": "abc", "metadata": {}}, {"pageContent": "It is old.", "id": "own"}]`,
		"dumps": fmt.Sprintf("["+dumped+","+dumped+"]",
			`{"page_content": "abc"}`, `{"id": "own", "page_content": "It is old."}`),
		"a table": "id,page_content\n,abc\nown,It is old.\n",
	} {
		others, _ := readCorpus(t, write(t, content), nil)
		equal(t, name, others, []schemas.Passage{got[1], {ID: "own", Text: "It is old."}})
	}
}

func TestAColumnMayLieWithinAnObject(t *testing.T) {
	path := write(t, langChainDocuments)
	got, _ := readCorpus(t, path, records.Columns{"id": "metadata.at.n", "title": "metadata.title"})
	equal(t, "passages", got, []schemas.Passage{
		{ID: "1", Title: "Mill", Text: "It grinds rye."}, {ID: "2", Title: "Weir", Text: "abc"},
	})
	_, _, err := passagesOf(records.File{Path: path, Columns: records.Columns{"id": "metadata.key"}})
	rejected(t, err, path, `there is no column "metadata.key"`)
}

func TestLlamaIndexsDocstoreIsACorpus(t *testing.T) {
	want := []schemas.Passage{
		{ID: "7", Text: "It grinds rye."}, {ID: "8", Text: "It is old."}, {ID: "9", Text: "It is shut."},
	}
	// A plain file may be larger than a record.
	large := strings.Replace(docstore, `["7"]`, "["+strings.Repeat("7,", 1<<20)+"7]", 1)
	for _, content := range []string{docstore, recordstest.Gzip(t, docstore), "\ufeff" + docstore, large} {
		path := write(t, content)
		got, _ := readCorpus(t, path, nil)
		equal(t, "passages", got, want)
		for _, err := range corpora.Passages(records.File{Path: path}) {
			equal(t, "the error", err, nil)
			break
		}
	}
	for content, want := range map[string]string{
		docstore[:200]:                    "persist the docstore again",
		`{"docstore/data": {"7": {}}}`:    `node "7": it has no "__data__"`,
		`{"docstore/metadata": {"7": 1}}`: "holds no passages",
	} {
		path := write(t, content)
		_, _, err := passagesOf(records.File{Path: path})
		rejected(t, err, path, want)
	}
}
