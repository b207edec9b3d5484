package datasets

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"reask/internal/records"
	"reask/schemas"
)

const ownExample = `{"id": "1", "passage": "...", "turns": [{"question": "...", "answers": ["..."]}]}`

// parseOwn reads one line of a user's own file, which is a dialogue.
func (r *reading) parseOwn(row row) ([]schemas.Dialogue, error) {
	shared, err := r.sharedByTurns(row)
	if err != nil {
		return nil, err
	}
	turns, err := r.listedTurns(row, shared)
	if err != nil {
		return nil, err
	}
	row.Finish("")

	dialogue := make(schemas.Dialogue, len(turns))
	for i, number := range ownNumbers(turns) {
		dialogue[i] = shared
		dialogue[i].ID, dialogue[i].Number = TurnID(shared.DialogueID, number), i+1
		if err := r.fillOwn(&dialogue[i], turns[i]); err != nil {
			return nil, fmt.Errorf("turn %d: %w", i+1, err)
		}
	}
	return []schemas.Dialogue{dialogue}, nil
}

// sharedByTurns reads what all the turns of a dialogue have in common.
func (r *reading) sharedByTurns(row row) (schemas.Turn, error) {
	id, idErr := row.dialogueID()
	title, titleErr := row.Text(titleColumn)
	passage, passageErr := row.Text(passageColumn)
	if err := cmp.Or(idErr, titleErr, passageErr); err != nil {
		return schemas.Turn{}, err
	}
	if id == "" {
		return schemas.Turn{}, fmt.Errorf("%w; a dialogue is %s", missing("id"), ownExample)
	}
	if !records.IsFilled(passage) {
		passage = ""
	}
	id, err := records.ParseID(id)
	return schemas.Turn{
		DialogueID: id,
		Format:     schemas.Dialogues,
		Title:      title,
		Passage:    passage,
		Start:      -1,
		End:        -1,
	}, err
}

// dialogueID is the id of a record that is a whole dialogue, or empty.
func (r row) dialogueID() (string, error) {
	if !r.Has(IDColumn) || r.Columns.Has(r.NameOf(DialogueColumn)) {
		return r.Text(DialogueColumn)
	}
	return r.Text(IDColumn)
}

func (r *reading) listedTurns(dialogue row, shared schemas.Turn) ([]row, error) {
	var listed []json.RawMessage
	if dialogue.Has(turnsColumn) && json.Unmarshal(dialogue.Take(turnsColumn), &listed) != nil {
		return nil, fmt.Errorf(`"turns" is not a list; a dialogue is %s`, ownExample)
	}
	if len(listed) == 0 {
		return nil, fmt.Errorf("%w; a dialogue is %s", missing("turns"), ownExample)
	}
	if err := checkDialogue(shared.DialogueID, shared.Passage, len(listed)); err != nil {
		return nil, err
	}
	turns := make([]row, len(listed))
	for i, text := range listed {
		turn, err := r.decodeRow(records.Record{Text: text})
		if err != nil {
			return nil, fmt.Errorf("turn %d is not an object; a dialogue is %s", i+1, ownExample)
		}
		turns[i] = turn
	}
	return turns, nil
}

// ownNumbers gives the turns' own numbers if each has one and they rise, and else their places from 1.
func ownNumbers(turns []row) []int {
	places, numbers := make([]int, len(turns)), make([]int, len(turns))
	rising := true
	for i, turn := range turns {
		text := strings.Trim(string(turn.ByName[turn.NameOf(TurnColumn)]), `"`)
		number, err := strconv.Atoi(records.WholeNumber(text))
		places[i], numbers[i] = i+1, number
		rising = rising && err == nil && (i == 0 || number > numbers[i-1])
	}
	if !rising {
		return places
	}
	for _, turn := range turns {
		turn.Take(TurnColumn)
	}
	return numbers
}

func (r *reading) fillOwn(turn *schemas.Turn, given row) error {
	question, questionErr := given.Text(QuestionColumn)
	rewrite, rewriteErr := given.Text(RewriteColumn)
	err := cmp.Or(questionErr, rewriteErr)
	switch {
	case err != nil:
		return err
	case !records.IsFilled(question):
		return fmt.Errorf("%w; %s", missing("question"), mapColumns)
	case rewrite != question:
		rewrite = r.Unmarked(rewrite, RewriteColumn)
	}
	turn.Question, turn.Rewrite = question, rewrite

	// Beside the list, "answer" is one of its entries or a system's.
	if given.ByName["answers"] != nil && !r.Columns.Has("answer") {
		delete(given.ByName, "answer")
	}
	value := given.Take(AnswerColumn)
	if value != nil && string(value) != "null" {
		answers, err := r.answers(value, turn.Passage)
		if err != nil {
			return err
		}
		label(turn, answers)
	}
	given.Finish("turns.")
	return nil
}
