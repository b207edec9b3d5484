package records_test

import (
	"testing"
	"time"

	"reask/internal/datasets"
	"reask/internal/records"
	"reask/internal/records/recordstest"
)

func TestASheetReadsAsItsTableWithMergedCellsFilledIn(t *testing.T) {
	path := recordstest.Workbook(t, map[string][][]any{"Notes": {{"by Ida"}}, "Chats": {
		{"Title"},
		{},
		{"Dialogue ID", "Passage", "Question", "Answer"},
		{7, "p", "When?", time.Date(1962, 5, 1, 0, 0, 0, 0, time.UTC)},
		{nil, nil, "How many?", 1234567890123},
		{8, nil, "And now?"},
		{9, "o", "Why?"},
	}}, "A1:D1", "A4:A5", "B4:B6", "D5:D6")
	equal(t, "dialogues", read(t, path), read(t, write(t, "dialogue_id,passage,question,answer\n"+
		"7,p,When?,1962-05-01\n7,p,How many?,1234567890123\n8,p,And now?,1234567890123\n9,o,Why?,\n")))
}

func TestASheetIsChosenByNameOrSplit(t *testing.T) {
	sheet := func(id string) [][]any { return [][]any{{"dialogue_id", "question"}, {id, "Why?"}} }
	path := recordstest.Workbook(t, map[string][][]any{"train": sheet("a"), "Test": sheet("b"), "faulty": sheet("")})
	for file, want := range map[string]string{path: "b", path + "#train": "a"} {
		dialogues, err := datasets.Read(file, records.Test)
		equal(t, file, []any{ids(dialogues), err}, []any{[]string{want}, nil})
	}
	for suffix, want := range map[string]string{
		"": "holds several data files; name one of", "#dev": `has no sheet "dev"`,
		"#faulty": `#faulty: row 2: "dialogue_id" is empty`,
	} {
		_, err := datasets.Read(path+suffix, "")
		rejected(t, err, path, want)
	}
}
