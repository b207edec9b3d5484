package datasets

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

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
	messages := entriesOf(row.byName["messages"])
	domain, _ := textOf(row.byName["domain"])
	if !mtragIndex.MatchString(domain) || len(messages) == 0 || row.isMapped() {
		return false
	}
	first, err := row.decodeRow(record{text: messages[0].value})
	return err == nil && first.byName["speaker"] != nil
}

func isMTRAGTask(row row) bool {
	id, _ := textOf(row.byName["taskid"])
	return strings.Contains(id, mtragSeparator) && row.byName["input"] != nil && !row.has(questionColumn)
}

func (r *reading) parseMTRAGTask(rec record) ([]schemas.Dialogue, error) {
	row, err := r.decodeRow(rec)
	if err != nil {
		return nil, err
	}
	id := row.keyText("taskid")
	if id == "" {
		return nil, missing("task_id")
	}
	input, err := r.readMessages(row.takeKey("input"), mtragKeys)
	if err != nil {
		return nil, fmt.Errorf(`"input": %w`, err)
	}
	turn, err := r.lastTurn(input)
	if err != nil {
		return nil, fmt.Errorf(`"input": %w`, err)
	}
	conversation, _, _ := strings.Cut(id, mtragSeparator)
	turn.ID = id
	turn.DialogueID = cmp.Or(row.keyText("conversationid"), conversation)
	turn.Format = schemas.MTRAG
	turn.Domain = mtragDomain(row.keyText("collection", "domain"))

	var targets []message
	listed := row.takeKey("targets")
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
	row.ignore(mtragKeys)
	row.finish("")
	return []schemas.Dialogue{{turn}}, nil
}
