package datasets

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"reask/internal/records"
	"reask/schemas"
)

// MTRAG has a file of whole conversations, which is read as a log, and files of tasks. A task is one
// turn with its history. The passages that either lists are left out, since they are the labels.

const mtragKeys = `author retriever generator status status_history timestamp enrichments contexts original_text
	alternatives metadata task_type turn dataset answerability question_type multi_turn`

const mtragSeparator = "<::>"

func mtragID(conversation string, number int) string {
	return fmt.Sprint(conversation, mtragSeparator, number)
}

var mtragIndex = regexp.MustCompile(`^mt-rag-([a-z]+)-.*`)

// mtragDomain makes "mt-rag-fiqa-beir-elser-512-100-20240501", the name of an index, into "fiqa".
func mtragDomain(name string) string { return mtragIndex.ReplaceAllString(name, "$1") }

// isMTRAG tells its conversations from other logs, by the name of its index. A team's log may have the same
// keys, and must not be taken for a set whose answers people edited.
func isMTRAG(row row) bool {
	messages := records.EntriesOf(row.ByName["messages"])
	domain, _ := records.TextOf(row.ByName["domain"])
	if !mtragIndex.MatchString(domain) || len(messages) == 0 || row.IsMapped() {
		return false
	}
	first, err := row.decodeRow(records.Record{Text: messages[0].Value})
	return err == nil && first.ByName["speaker"] != nil
}

func isMTRAGTask(row row) bool {
	id, _ := records.TextOf(row.ByName["taskid"])
	return strings.Contains(id, mtragSeparator) && row.ByName["input"] != nil && !row.Has(QuestionColumn)
}

func (r *reading) parseMTRAGTask(row row) ([]schemas.Dialogue, error) {
	id := row.KeyText("taskid")
	if id == "" {
		return nil, missing("task_id")
	}
	input, err := r.readMessages(row.TakeKey("input"), mtragKeys)
	if err != nil {
		return nil, fmt.Errorf(`"input": %w`, err)
	}
	turn, err := r.lastTurn(input)
	if err != nil {
		return nil, fmt.Errorf(`"input": %w`, err)
	}
	conversation, _, _ := strings.Cut(id, mtragSeparator)
	turn.ID = id
	turn.DialogueID = cmp.Or(row.KeyText("conversationid"), conversation)
	turn.Format = schemas.MTRAG
	turn.Domain = mtragDomain(row.KeyText("collection", "domain"))

	var targets []message
	listed := row.TakeKey("targets")
	if listed != nil { // a test set has none
		targets, err = r.readMessages(listed, mtragKeys)
		if err != nil {
			return nil, fmt.Errorf(`"targets": %w`, err)
		}
	}
	var replies []string
	for _, target := range targets {
		replies = append(replies, r.withoutThought(target.text))
	}
	r.setReply(&turn, r.cut(strings.TrimSpace(strings.Join(replies, "\n"))))
	row.Ignore(mtragKeys)
	row.Finish("")
	return []schemas.Dialogue{{turn}}, nil
}
