package datasets_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"reask/internal/corpora"
	"reask/internal/datasets/datasetstest"
	"reask/internal/records"
	"reask/schemas"
)

func readReal(t *testing.T, name string) []schemas.Dialogue {
	t.Helper()
	return read(t, datasetstest.Path(t, name))
}

func TestRealFilesAreReadWhole(t *testing.T) {
	for name, want := range map[string][2]int{
		"coqa/train.sample.json":     {29, 446},
		"coqa/dev.rebuilt.json":      {500, 6831},
		"quac/train.merged.json":     {904, 6603},
		"doqa/cooking.json":          {396, 1778},
		"canard/dev.json":            {490, 3430},
		"canard/train.joinable.json": {526, 3803},
		"qrecc/sample.json":          {1257, 2000},
	} {
		dialogues := readReal(t, name)
		questions := schemas.Questions(dialogues...)
		equal(t, name, [2]int{len(dialogues), len(questions)}, want)
		for _, q := range questions {
			if q.Format == schemas.QuAC && !q.Unanswered {
				equal(t, "the span of "+q.ID, string([]rune(q.Passage)[q.Start:q.End]), q.Answer)
			}
		}
	}
}

func TestRealQReCCKeysAgree(t *testing.T) {
	apple, scai := readReal(t, "qrecc/sample.json"), readReal(t, "qrecc/sample.scai-keys.json")
	equal(t, "dialogues", len(scai), len(apple))
	for i := range scai {
		equal(t, "dialogue", scai[i], apple[i])
	}
}

// judgedIDs reads the turns and the passages that a file of BEIR's judgements names.
func judgedIDs(t *testing.T, name string) (turns, passages map[string]bool) {
	t.Helper()
	content, err := os.ReadFile(datasetstest.Path(t, name))
	if err != nil {
		t.Fatal(err)
	}
	var in io.Reader = bytes.NewReader(content)
	if strings.HasSuffix(name, ".gz") {
		in, err = gzip.NewReader(in)
		if err != nil {
			t.Fatal(err)
		}
	}
	table := csv.NewReader(in)
	table.Comma = '\t'
	rows, err := table.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	turns, passages = map[string]bool{}, map[string]bool{}
	for _, row := range rows[1:] {
		turns[row[0]] = true
		passages[row[1]] = true
	}
	return turns, passages
}

// searchSets has the real judgements, with their conversations and the size of their corpus.
var searchSets = []struct {
	folder, qrels, logs string
	passages            int
}{
	{"mtrag-clapnq", "dev.tsv", "conversations.json.gz", 5131},
	{"mtrag-clapnq", "un.tsv", "un_tasks.jsonl.gz", 5131},
	{"mtrag-cloud", "dev.tsv", "conversations.json.gz", 5285},
	{"mtrag-cloud", "un.tsv", "un_tasks.jsonl.gz", 5285},
	{"mtrag-fiqa", "dev.tsv", "conversations.json.gz", 5774},
	{"mtrag-fiqa", "un.tsv", "un_tasks.jsonl.gz", 5774},
	{"topiocqa", "dev.tsv", "topiocqa_dev.json.gz", 27613},
	{"topiocqa", "train.tsv.gz", "topiocqa_train.json.gz", 27613},
	{"cast", "test.tsv", "2021_manual_evaluation_topics_v1.0.json.gz 2022_evaluation_topics_tree_v1.0.json.gz", 428},
	{"doc2dial", "dev.tsv.gz", "doc2dial_rc_val.csv.gz", 2288},
	{"quac", "dev.tsv", "../../canard/dev.json", 3559},
	{"quac", "train.tsv.gz", "../../canard/train.joinable.json", 3559},
}

func TestEveryRealJudgedTurnIsRead(t *testing.T) {
	for _, set := range searchSets {
		folder := "retrieval/" + set.folder + "/"
		judged, _ := judgedIDs(t, folder+"qrels/"+set.qrels)
		equal(t, "there are judgements", len(judged) > 0, true)
		for name := range strings.FieldsSeq(set.logs) {
			for _, q := range schemas.Questions(readReal(t, folder+name)...) {
				delete(judged, q.ID)
				equal(t, "the length of the history of "+q.ID, len(q.History), q.Number-1)
			}
		}
		equal(t, "judged turns that are missing from "+folder+set.logs, len(judged), 0)
	}
}

func TestEveryRealJudgedPassageIsRead(t *testing.T) {
	for _, set := range searchSets {
		folder := "retrieval/" + set.folder + "/"
		_, judged := judgedIDs(t, folder+"qrels/"+set.qrels)
		passages := 0
		for passage, err := range corpora.Passages(records.File{Path: datasetstest.Path(t, folder+"corpus.jsonl.gz")}) {
			if err != nil {
				t.Fatal(err)
			}
			passages++
			delete(judged, passage.ID)
		}
		equal(t, "passages in "+folder, passages, set.passages)
		equal(t, "judged passages that are missing from "+folder, len(judged), 0)
	}
}

func TestRealSetsHaveNoCopies(t *testing.T) {
	for _, name := range []string{
		"coqa/train.sample.json", "coqa/dev.rebuilt.json", "quac/train.merged.json", "quac/val.rebuilt.json",
		"doqa/cooking.json", "canard/dev.json", "qrecc/sample.json", "retrieval/topiocqa/topiocqa_dev.json.gz",
		"retrieval/doc2dial/doc2dial_rc_val.csv.gz", "retrieval/cast/2022_evaluation_topics_tree_v1.0.json.gz",
		"retrieval/mtrag-cloud/conversations.json.gz", "retrieval/mtrag-cloud/un_tasks.jsonl.gz",
		"retrieval/mtrag-fiqa/conversations.json.gz", "retrieval/mtrag-fiqa/un_tasks.jsonl.gz",
		"retrieval/mtrag-clapnq/conversations.json.gz", "retrieval/mtrag-clapnq/un_tasks.jsonl.gz",
	} {
		_, note := distinct(readReal(t, name))
		equal(t, name, note, "")
	}
}

func TestRealConversationsAreFoundAgainInTheirRequests(t *testing.T) {
	dialogues := readReal(t, "retrieval/mtrag-cloud/conversations.json.gz")
	equal(t, "conversations", len(dialogues), 26)
	for _, ids := range idStyles {
		for window := range 4 {
			var conversations [][]string
			for _, dialogue := range dialogues {
				var said []string
				for _, turn := range dialogue {
					said = append(said, turn.Question, turn.Answer)
				}
				conversations = append(conversations, requests(ids, dialogue[0].DialogueID, window, true, said))
			}
			lines := interleave(rand.New(rand.NewPCG(1, 0)), conversations)
			got := read(t, write(t, strings.Join(lines, "")))
			equal(t, "the same conversations", slices.Equal(spoken(got), spoken(dialogues)), true)
		}
	}
}
