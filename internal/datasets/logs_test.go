package datasets_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reask/internal/datasets"
	"reask/internal/records"
	"reask/internal/splits"
	"reask/internal/spool"
	"reask/schemas"
)

const (
	openAIMessages = `[
		{"role": "system", "content": "Be brief."}, {"role": "developer", "content": "Cite."},
		{"role": "assistant", "content": "Hello!"},
		{"role": "user", "content": [{"type": "text", "text": "Who built"},
			{"type": "image_url", "image_url": {"url": "ship.png"}}, {"type": "text", "text": "the Söl?"}]},
		{"role": "assistant", "content": null, "tool_calls": [{"id": "a"}, {"id": "b"}]},
		{"role": "tool", "tool_call_id": "a", "content": {"hits": 1}},
		{"role": "assistant", "content": "Ida."}, {"role": "assistant", "content": "In Oslo."},
		{"role": "user", "content": "When?", "rewrite": "When was the Söl built?"},
		{"role": "user", "content": [{"type": "image_url"}]}, {"role": "assistant", "content": "A fine ship."},
		{"role": "user", "content": [{"type": "tool_result", "content": "1962"}]},
		{"role": "user", "content": "Why?"}]`
	openAILog = `{"id": "c1", "title": "Ida's ferry", "messages": ` + openAIMessages + "}\n" +
		`{"id": "c2", "messages": [{"role": "system", "content": "Be brief."}]}`
	shareGPTLog = `[{"id": 7, "conversations": [{"from": "system", "value": "Be brief."},
		{"from": "human", "value": "Who?"}, {"from": "gpt", "value": "Ida."},
		{"from": "human", "value": "When?"}, {"from": "gpt", "value": "1962."}]}]`

	mtragMessages = `[{"speaker": "user", "text": "Who?", "timestamp": 1},
		{"speaker": "agent", "text": "Ida.", "contexts": [{"text": "Ida built it."}]},
		{"speaker": "user", "text": "When?"}`
	mtragLog = `[{"conversation_id": "c", "domain": "mt-rag-fiqa-beir-elser-512", "messages": ` + mtragMessages +
		`, {"speaker": "agent", "text": "1962."}]}]`
	mtragTask = `{"conversation_id": "c", "task_id": "c<::>2", "turn": "2", "Collection": "fiqa", "input": ` +
		mtragMessages + `], "targets": [{"speaker": "agent", "text": "1962."}], "contexts": [{"text": "In 1962."}]}`
	topiocqaFile = `[
		{"Conversation_no": 1, "Turn_no": 1, "Context": [], "Question": "Who?", "Answer": "UNANSWERABLE",
			"is_nq": true},
		{"Conversation_no": 1, "Turn_no": 2, "Context": ["Who?", "UNANSWERABLE"], "Question": "When?", "Answer": "1962",
			"Topic": "Söl", "Topic_section": "History", "Additional_answers": [{"Answer": "in 1962"}]}]`
	doc2dialFile = "id,question,domain,title,context\nd_1,user:Who?,dmv,Ferries,All about ferries\n" +
		"d_5,user:When? \tuser:Thanks. \tagent:In Oslo. \tagent:Ida. \tuser:Who?,dmv,Ferries,All about ferries\n"
)

// transcript has a line for each turn: its id, its history, its question and its references.
func transcript(dialogues []schemas.Dialogue) (lines []string) {
	for _, q := range schemas.Questions(dialogues...) {
		line := q.ID + " "
		for _, earlier := range q.History {
			line += earlier.Question + " > " + earlier.Answer + " | "
		}
		lines = append(lines, line+q.Question+" > "+strings.Join(q.References, "; "))
	}
	return lines
}

func chat(id string, said ...string) string {
	var messages []string
	for i, text := range said {
		role := []string{"user", "assistant"}[i%2]
		messages = append(messages, fmt.Sprintf(`{"role": %q, "content": %q}`, role, text))
	}
	return fmt.Sprintf(`{"id": %q, "messages": [%s]}`+"\n", id, strings.Join(messages, ","))
}

func TestALogIsReadAsItIs(t *testing.T) {
	got, findings := readWith(t, openAILog, nil)
	const first = "Who built\nthe Söl? > Ida.\nIn Oslo."
	equal(t, "turns", transcript(got), []string{
		"c1#1 " + first,
		"c1#2 " + first + " | When? > ",
		"c1#4 " + first + " | When? >  | Why? > ",
	})
	equal(t, "an unanswered turn", got[0][1], schemas.Turn{
		ID: "c1#2", DialogueID: "c1", Number: 2, Format: schemas.Chat,
		Question: "When?", Rewrite: "When was the Söl built?", Start: -1, End: -1,
	})
	equal(t, "notes", findings.Notes, []string{
		"1 conversations have no question, and are left out",
		"1 messages of the assistant's come before any of the user's, and are left out",
		"1 messages of the user's have no text, and are left out with their replies",
		"3 parts of messages are not text, and are left out",
		"3 system and developer messages are left out",
		"2 tool calls are left out",
		"2 tool messages are left out",
		"2 turns have no reply",
		`these columns are unused: "title"`,
	})

	var table bytes.Buffer
	if err := csv.NewWriter(&table).WriteAll([][]string{{"chat_id", "messages"}, {"c1", openAIMessages}}); err != nil {
		t.Fatal(err)
	}
	equal(t, "in a table's cell", read(t, write(t, table.String())), got)
	renamed := strings.ReplaceAll(openAILog, `"messages"`, `"Verlauf"`)
	mapped, _ := readWith(t, renamed, records.Columns{"messages": "Verlauf", "title": "title"})
	equal(t, "under another name", transcript(mapped), transcript(got))
	equal(t, "a title that the user asks for", mapped[0][0].Title, "Ida's ferry")
}

func TestPublishedLogsGiveHistoriesAndNoLabels(t *testing.T) {
	for _, c := range []struct {
		content string
		format  schemas.Format
		domain  string
		want    []string
	}{
		{shareGPTLog, schemas.Chat, "", []string{"7#1 Who? > Ida.", "7#2 Who? > Ida. | When? > 1962."}},
		{mtragLog, schemas.MTRAG, "fiqa", []string{"c<::>1 Who? > Ida.", "c<::>2 Who? > Ida. | When? > 1962."}},
		{mtragTask, schemas.MTRAG, "fiqa", []string{"c<::>2 Who? > Ida. | When? > 1962."}},
		{topiocqaFile, schemas.TopiOCQA, "", []string{
			"dev_1_1 Who? > UNANSWERABLE", "dev_1_2 Who? > UNANSWERABLE | When? > 1962; in 1962",
		}},
		{doc2dialFile, schemas.Doc2Dial, "dmv", []string{
			"d_1 Who? > Ida.\nIn Oslo.", "d_5 Who? > Ida.\nIn Oslo. | Thanks. >  | When? > ",
		}},
	} {
		got, findings := readWith(t, c.content, nil)
		equal(t, "turns", transcript(got), c.want)
		equal(t, "unused keys", findings.Unused, nil)
		for _, turn := range got[0] {
			equal(t, "format", turn.Format, c.format)
			equal(t, "domain", turn.Domain, c.domain)
			equal(t, "what else a model sees", turn.Title+turn.Section+turn.Passage, "")
			equal(t, "unanswered", turn.Unanswered, turn.Answer == "UNANSWERABLE")
		}
		equal(t, "answers", datasets.NeedAnswers(slices.Values(got)), nil)
		rejected(t, datasets.NeedPassages(slices.Values(got)), "", "give a corpus and a retriever")

		var out bytes.Buffer
		answers := map[string]string{got[0][0].ID: "Bo"}
		equal(t, "writing predictions", writePredictions(&out, got, answers), nil)
		again, err := predictionsFor(write(t, out.String()), got)
		equal(t, "reading them", err, nil)
		equal(t, "predictions", again, answers)
	}
	rejected(t, datasets.NeedAnswers(slices.Values(read(t, write(t, chat("a", "Who?"))))), "", "has no reply")
}

func TestConversationsWithoutIDsAreNamedByTheirContent(t *testing.T) {
	unnamed := func(said ...string) string { return strings.Replace(chat("", said...), `"id": "", `, "", 1) }
	ida, bo := unnamed("Who?", "Ida."), unnamed("Who?", "Bo.")
	got, findings := readWith(t, ida+bo+ida, nil)
	equal(t, "ids, whatever the line", ids(got), append(ids(read(t, write(t, ida))), ids(read(t, write(t, bo)))...))
	equal(t, "notes", findings.Notes, []string{
		"1 conversations have no id and repeat an earlier one, and are left out",
		"2 conversations have no id, and are given one that is made from their content",
	})
}

func TestTopiOCQAsIDsNameItsSplit(t *testing.T) {
	for _, c := range []struct {
		file    records.File
		want    string
		guessed bool
	}{
		{records.File{Path: "topiocqa_dev.json", Split: records.Test}, "dev", false},
		{records.File{Path: "topiocqa_valid.jsonl", Split: records.Train}, "dev", false},
		{records.File{Path: "topiocqa_train.json"}, "train", false},
		{records.File{Path: "data.json", Split: records.Train}, "train", true},
		{records.File{Path: "data.json", Split: records.Test}, "dev", true},
		{records.File{Path: "copy", Split: records.Test, IDPrefix: "train"}, "train", false},
	} {
		c.file.Path = filepath.Join(t.TempDir(), c.file.Path)
		if err := os.WriteFile(c.file.Path, []byte(topiocqaFile), 0o600); err != nil {
			t.Fatal(err)
		}
		got, findings, err := datasets.Dialogues(c.file)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, c.file.Path, got[0][1].ID, c.want+"_1_2")
		equal(t, "the prefix", findings.IDPrefix, c.want)
		equal(t, "a note", len(findings.Notes) > 0, c.guessed)
	}
}

func TestFaultyLogsAreRejected(t *testing.T) {
	good := chat("a", "Who?", "Ida.")
	edited := func(text, old, with string) string { return strings.Replace(text, old, with, 1) }
	for _, c := range [][2]string{
		{good + chat("a", "Where?", "Oslo."), `the dialogue id "a" is used twice`},
		{good + `{"id": "b"}`, "line 2: the messages are missing"},
		{edited(good, "assistant", "clerk"), `line 1: message 2: reask does not know the role "clerk"`},
		{edited(good, `"role"`, `"who"`), `message 1: "role" is missing`},
		{edited(good, `"content"`, `"body"`), `message 1: "content" is missing`},
		{edited(good, `"Who?"`, `{"a": 1}`), `message 1: "content" is neither text nor a list of parts`},
		{`{"messages": ["Who?"]}`, "message 1 is not an object"},
		{chat("a", strings.Fields(strings.Repeat("hm ", 2002))...), "has over 1000 turns"},
		{edited(mtragTask, `"user", "text": "When?"`, `"agent", "text": "So."`), "the latest message is no question"},
		{edited(topiocqaFile, `["Who?", "UNANSWERABLE"]`, "[]"), `record 2: "Context" is missing`},
		{edited(doc2dialFile, "agent:Ida", "Ida"), `line 3: "question" has the part "Ida. "`},
	} {
		path := write(t, c[0])
		_, err := datasets.Read(path, "")
		rejected(t, err, path, c[1])
	}
}

const passageForEachTurn = "dialogue_id,passage,question,answer\n" +
	"1,,Hello?,\n1,Ida built it.,Who?,Ida\n1,It is from 1962.,When?,1962\n1,,Sure?,1962\n2,It grinds rye.,What?,rye\n"

func TestATableMayHaveAPassageForEachTurn(t *testing.T) {
	got, findings := readWith(t, passageForEachTurn, nil)
	var passages []string
	for _, turn := range got[0] {
		passages = append(passages, turn.Passage)
	}
	equal(t, "passages", passages, []string{"", "Ida built it.", "It is from 1962.", "It is from 1962."})
	equal(t, "notes", findings.Notes, []string{
		"2 rows have another passage than the row before them in their dialogue, and keep their own",
		"1 rows have no passage where it changes from turn to turn, and keep the one before",
	})
	rejected(t, datasets.NeedPassages(slices.Values(got)), "", `has no passage for the turn "1#1"`)
	equal(t, "answers outside their passages", datasets.Unquoted(slices.Values([]schemas.Dialogue{got[0][1:]})), 0)

	_, again := rewritten(t, write(t, passageForEachTurn), map[string]string{"1#3": "When built?", "2#1": "What?"})
	got[0][2].Question = "When built?"
	equal(t, "rewritten", again, got)
}

func TestDialoguesWithoutOnePassageAreToldApartByWhatWasSaid(t *testing.T) {
	var log string
	table := "dialogue_id,passage,question,answer\n"
	for i := range 20 {
		question := fmt.Sprint("What is ", i, "?")
		log += chat(fmt.Sprint(i), "Hello", "Hello", question, "That.")
		table += fmt.Sprintf("%d,Greetings,Hello,Hello\n%[1]d,Numbers,%s,That.\n", i, question)
	}
	test := read(t, write(t, chat("0", "Hello", "Hello", "What is 7?", "That.")+chat("1", "Hello", "Hello")))
	for _, content := range []string{log, table} {
		dialogues := read(t, write(t, content))
		_, held := splits.HoldOut(spool.HoldAll(dialogues), 0.25, 1)
		equal(t, "held out", len(held), 5)
		equal(t, "sampled", len(splits.Sample(spool.HoldAll(dialogues), 3, 1)), 3)
		equal(t, "overlap", overlap(dialogues, test), []string{"7"})
	}

	twins := read(t, write(t, chat("a", "Who?", "Ida.")+chat("b", "who", "Ida")))
	_, held := splits.HoldOut(spool.HoldAll(twins), 0.5, 1)
	equal(t, "the same conversation twice is not separated", held, nil)

	task := read(t, write(t, mtragTask))
	equal(t, "a task from a conversation", overlap(task, read(t, write(t, mtragLog))), []string{"c"})
	other := strings.NewReplacer(`"c"`, `"e"`, "c<", "e<", "Who?", "Where?").Replace(mtragTask)
	equal(t, "a task with another history", overlap(task, read(t, write(t, other))), nil)
}

func TestLogsAreRewrittenAsChats(t *testing.T) {
	for _, c := range []struct{ content, id, want string }{
		{shareGPTLog, "7#2", "7#2 Who? > Ida. | New? > 1962."},
		{chat("a", "Who?") + chat("b", "Who?", "Bo.", "Why?"), "b#1", "b#2 New? > Bo. | Why? > "},
		{mtragLog, "c<::>2", "c#2 Who? > Ida. | New? > 1962."},
		{mtragTask, "c<::>2", "c#2 Who? > Ida. | New? > 1962."},
		{topiocqaFile, "dev_1_2", "dev_1#2 Who? > UNANSWERABLE | New? > 1962"},
		{doc2dialFile, "d_1", "d#3 New? > Ida.\nIn Oslo. | Thanks. >  | When? > "},
	} {
		_, got := rewritten(t, write(t, c.content), map[string]string{c.id: "New?"})
		lines := transcript(got)
		equal(t, "conversations", len(got), 1)
		equal(t, "the last turn", lines[len(lines)-1], c.want)
	}
	_, branches := rewritten(t, write(t, castTree), map[string]string{"5_1-1": "New?"})
	equal(t, "a tree", transcript(branches), []string{
		"5#1 New? > Ida.", "5#2 New? > Ida. | When? > ", "5/2#1 New? > Bo.", "5/2#2 New? > Bo. | Why? > ",
	})
}
