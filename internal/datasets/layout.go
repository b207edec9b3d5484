package datasets

import (
	"bytes"
	"errors"
	"strings"
	"unicode"

	"reask/internal/records"
	"reask/schemas"
)

// layout is how a format's records are read.
type layout struct {
	// parse decodes one record into dialogues, none of them empty. A format whose columns go by several names
	// has parseRow in its place.
	parse    func(records.Record) ([]schemas.Dialogue, error)
	parseRow func(row) ([]schemas.Dialogue, error)

	byTurn bool                         // a record is a part of a dialogue, and parse gives that part
	finish func(schemas.Dialogue) error // completes one whose turns are in order; may be nil
	keys   map[string]bool              // all that the publisher's files have, in lower case; nil for users' own

	order func([]schemas.Dialogue) error // renumbers the turns of all dialogues before finish; may be nil
	log   gatherer                       // stands in for all the above
}

// gatherer reads a log, in which any later record may add to a conversation or repeat it.
type gatherer interface {
	add(row) error
	dialogues() ([]schemas.Dialogue, error)
}

// decoded returns a layout's parse function for a format whose records decode into a struct.
func decoded[T any](parse func(T) ([]schemas.Dialogue, error)) func(records.Record) ([]schemas.Dialogue, error) {
	return func(rec records.Record) ([]schemas.Dialogue, error) {
		var value T
		if err := rec.Decode(&value); err != nil {
			return nil, err
		}
		return parse(value)
	}
}

func keySet(keys string) map[string]bool {
	set := map[string]bool{}
	for key := range strings.FieldsSeq(strings.ToLower(keys)) {
		set[key] = true
	}
	return set
}

// Recognises reports whether a file that begins with this record is in a format of dialogues, and whether
// that format has a publisher's fixed set of keys.
func Recognises(f records.File, first records.Record) (isKnown, hasFixedKeys bool) {
	format, err := newReading(f).recognise(first)
	return err == nil, format.keys != nil
}

// recognise tells the format from the keys of the first record.
func (r *reading) recognise(first records.Record) (layout, error) {
	row, err := r.decodeRow(first)
	if err != nil {
		return layout{}, err
	}
	published, found := r.recognisePublished(first, row)
	if found {
		return published, nil
	}
	row.adoptNames()
	has := row.Has
	isTurn := has(QuestionColumn) && (has(DialogueColumn) || has(passageColumn) || has(TurnColumn))
	isLabelled := has(TextColumn) && has(labelColumn)
	isLog := row.holdsMessages() && !row.Holds(turnsColumn, '[') && !isTurn && !isLabelled
	switch {
	case isMTRAGTask(row):
		return layout{parseRow: r.parseMTRAGTask, byTurn: true}, nil
	case isDoc2Dial(row):
		return layout{parseRow: r.parseDoc2Dial, byTurn: true, finish: r.findReplies}, nil
	case isLog && isMTRAG(row):
		return layout{log: &logs{reading: r, format: schemas.MTRAG}}, nil
	case isLog:
		return layout{log: &logs{reading: r, format: schemas.Chat}}, nil
	case row.isMessage():
		return layout{log: newMessageRows(r)}, nil
	case has(turnsColumn) && !first.Flat && !has(QuestionColumn), row.Holds(turnsColumn, '['):
		return layout{parseRow: r.parseOwn}, nil
	case isTurn:
		rows := newTurnRows(r)
		return layout{parseRow: rows.parse, byTurn: true, order: rows.order, finish: rows.finish}, nil
	case row.ByName["passage"] != nil && !first.Flat && !has(DialogueColumn):
		return layout{parseRow: r.parseOwn}, nil // which says what the record lacks
	case isLabelled:
		return layout{parseRow: r.labelledTexts()}, nil
	case row.ByName["bestspanstr"] != nil, has(TurnColumn) && row.ByName["answer"] != nil && len(row.ByName) == 3:
		return layout{}, errors.New("these are predictions, not dialogues; give the data file that they answer")
	case row.NameOf(messagesColumn) == "messages" && !has(QuestionColumn):
		return layout{}, errNoMessages
	case first.Flat || has(DialogueColumn) || has(QuestionColumn):
		return layout{}, row.lacks(DialogueColumn, QuestionColumn)
	}
	return layout{}, errors.New("not CoQA, QuAC, SQuAD, CANARD, QReCC, CAsT, MTRAG, TopiOCQA or Doc2Dial; " +
		tableColumns + ", and JSON Lines a dialogue a line, as " + logExample + " or " + ownExample + "; " + mapRows)
}

func (r *reading) recognisePublished(first records.Record, row row) (_ layout, found bool) {
	has := func(key string) bool { return row.ByName[records.PlainName(key)] != nil }
	namesItsDialogue := row.Has(DialogueColumn) || row.Has(TurnColumn)
	switch {
	case first.Flat, row.IsMapped(), has("turns"):
		return layout{}, false
	case has("paragraphs") && isSQuAD(first):
		return layout{parse: decoded(r.parseSQuAD), keys: keySet(squadKeys)}, true
	case has("paragraphs"):
		return layout{parse: decoded(quacArticle.dialogues), keys: keySet(quacKeys)}, true
	case has("story") && row.Holds(AnswerColumn, '{'):
		return layout{parse: decoded(parseHubCoQA), keys: keySet(coqaKeys)}, true
	case has("story"):
		return layout{parse: decoded(r.parseCoQA), keys: keySet(coqaKeys)}, true
	case has("orig_answers"):
		return layout{parse: decoded(parseHubQuAC), keys: keySet(quacKeys)}, true
	case has("quac_dialog_id"), has("question_no") && !row.Has(DialogueColumn):
		return layout{parse: decoded(parseCANARD), byTurn: true, keys: keySet(canardKeys)}, true
	case has("conversation_no") && (has("is_nq") || has("topic_section")) && !has("rewrite") && !has("truth_rewrite"):
		return layout{parse: r.parseTopiOCQA, byTurn: true}, true
	case has("conversation_no"), has("turn_no") && !row.Has(DialogueColumn) && !row.Has(IDColumn):
		return layout{
			parse: decoded(parseQReCC), byTurn: true, finish: r.restoreHistories, keys: keySet(qreccKeys),
		}, true
	case bytes.HasPrefix(row.ByName["turn"], []byte("[")):
		return layout{parse: decoded(castTopics()), byTurn: true, keys: keySet(castKeys)}, true
	case has("context") && has("id") && row.Holds(AnswerColumn, '{') && !namesItsDialogue:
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

// findOtherKeys notes the keys, at any depth of a record, that its publisher's files do not have.
// It scans the text, since decoding every record a second time would double the time to read.
func (r *reading) findOtherKeys(rec records.Record, known map[string]bool) {
	for rest := rec.Text; ; {
		start := bytes.IndexByte(rest, '"')
		if start < 0 {
			return
		}
		end := start + 1
		for ; rest[end] != '"'; end++ {
			if rest[end] == '\\' {
				end++
			}
		}
		key := rest[start+1 : end]
		rest = bytes.TrimLeft(rest[end+1:], " \t\r\n")
		if !bytes.HasPrefix(rest, []byte(":")) || !bytes.ContainsFunc(key, unicode.IsLetter) {
			continue // a value, or the number of one of CoQA's lists
		}
		if !known[string(bytes.ToLower(key))] {
			r.LeaveUnused(string(key))
		}
	}
}
