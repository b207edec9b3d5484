package datasets

import (
	"bytes"
	"errors"
	"strings"

	"reask/schemas"
)

// layout is how a format's records are read.
type layout struct {
	// parse decodes one record into dialogues, none of them empty.
	parse  func(record) ([]schemas.Dialogue, error)
	byTurn bool                         // a record is a part of a dialogue, and parse gives that part
	finish func(schemas.Dialogue) error // completes one whose turns are in order; may be nil
	keys   map[string]bool              // all that the publisher's files have, in lower case; nil for users' own

	order func([]schemas.Dialogue) error // renumbers the turns of all dialogues before finish; may be nil
	log   gatherer                       // stands in for all the above
}

// gatherer reads a log, in which any later record may add to a conversation or repeat it.
type gatherer interface {
	add(record) error
	dialogues() ([]schemas.Dialogue, error)
}

func keySet(keys string) map[string]bool {
	set := map[string]bool{}
	for key := range strings.FieldsSeq(strings.ToLower(keys)) {
		set[key] = true
	}
	return set
}

// recognise tells the format from the keys of the first record.
func (r *reading) recognise(first record) (layout, error) {
	row, err := r.decodeRow(first)
	if err != nil {
		return layout{}, err
	}
	published, found := r.recognisePublished(first, row)
	if found {
		return published, nil
	}
	row.adoptNames()
	has := row.has
	isTurn := has(questionColumn) && (has(dialogueColumn) || has(passageColumn) || has(turnColumn))
	isLabelled := has(textColumn) && has(labelColumn)
	isLog := row.holdsMessages() && !row.holds(turnsColumn, '[') && !isTurn && !isLabelled
	switch {
	case isMTRAGTask(row):
		return layout{parse: r.parseMTRAGTask, byTurn: true}, nil
	case isDoc2Dial(row):
		return layout{parse: r.parseDoc2Dial, byTurn: true, finish: r.findReplies}, nil
	case isLog && isMTRAG(row):
		return layout{log: &logs{reading: r, format: schemas.MTRAG}}, nil
	case isLog:
		return layout{log: &logs{reading: r, format: schemas.Chat}}, nil
	case row.isMessage():
		return layout{log: newMessageRows(r)}, nil
	case has(turnsColumn) && !first.flat && !has(questionColumn), row.holds(turnsColumn, '['):
		return layout{parse: r.parseOwn}, nil
	case isTurn:
		rows := newTurnRows(r)
		return layout{parse: rows.parse, byTurn: true, order: rows.order, finish: rows.finish}, nil
	case row.byName["passage"] != nil && !first.flat && !has(dialogueColumn):
		return layout{parse: r.parseOwn}, nil // which says what the record lacks
	case isLabelled:
		return layout{parse: r.labelledTexts()}, nil
	case row.byName["bestspanstr"] != nil, has(turnColumn) && row.byName["answer"] != nil && len(row.byName) == 3:
		return layout{}, errors.New("these are predictions, not dialogues; give the data file that they answer")
	case row.nameOf(messagesColumn) == "messages" && !has(questionColumn):
		return layout{}, errNoMessages
	case first.flat || has(dialogueColumn) || has(questionColumn):
		return layout{}, row.lacks(dialogueColumn, questionColumn)
	}
	return layout{}, errors.New("not CoQA, QuAC, SQuAD, CANARD, QReCC, CAsT, MTRAG, TopiOCQA or Doc2Dial; " +
		tableColumns + ", and JSON Lines a dialogue a line, as " + logExample + " or " + ownExample + "; " + mapRows)
}

func (r *reading) recognisePublished(first record, row row) (_ layout, found bool) {
	has := func(key string) bool { return row.byName[plainName(key)] != nil }
	namesItsDialogue := row.has(dialogueColumn) || row.has(turnColumn)
	switch {
	case first.flat, row.isMapped(), has("turns"):
		return layout{}, false
	case has("paragraphs") && isSQuAD(first):
		return layout{parse: r.parseSQuAD, keys: keySet(squadKeys)}, true
	case has("paragraphs"):
		return layout{parse: parseQuAC, keys: keySet(quacKeys)}, true
	case has("story") && row.holds(answerColumn, '{'):
		return layout{parse: r.parseHubCoQA, keys: keySet(coqaKeys)}, true
	case has("story"):
		return layout{parse: r.parseCoQA, keys: keySet(coqaKeys)}, true
	case has("orig_answers"):
		return layout{parse: parseHubQuAC, keys: keySet(quacKeys)}, true
	case has("quac_dialog_id"), has("question_no") && !row.has(dialogueColumn):
		return layout{parse: parseCANARD, byTurn: true, keys: keySet(canardKeys)}, true
	case has("conversation_no") && (has("is_nq") || has("topic_section")) && !has("rewrite") && !has("truth_rewrite"):
		return layout{parse: r.parseTopiOCQA, byTurn: true}, true
	case has("conversation_no"), has("turn_no") && !row.has(dialogueColumn) && !row.has(idColumn):
		return layout{parse: parseQReCC, byTurn: true, finish: r.restoreHistories, keys: keySet(qreccKeys)}, true
	case bytes.HasPrefix(row.byName["turn"], []byte("[")):
		return layout{parse: castTopics(), byTurn: true, keys: keySet(castKeys)}, true
	case has("context") && has("id") && row.holds(answerColumn, '{') && !namesItsDialogue:
		return layout{parse: r.squadRows(), byTurn: true, finish: numberInOrder, keys: keySet(squadKeys)}, true
	}
	return layout{}, false
}

// numberInOrder gives the turns their places in the dialogue. Their ids keep the file's own numbers.
func numberInOrder(dialogue schemas.Dialogue) error {
	for i := range dialogue {
		dialogue[i].Number = i + 1
	}
	return nil
}
