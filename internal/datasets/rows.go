package datasets

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"reask/internal/records"
	"reask/schemas"
)

// turnRows reads users' own dialogues from a table with a row a turn.
type turnRows struct {
	*reading
	latest   map[string]schemas.Turn // by dialogue id
	turns    map[string]int          // likewise
	varied   map[string]bool         // likewise: its passage has changed
	above    schemas.Turn            // of the row before, with the number that the file gives it
	answered bool                    // some row has an answer
	numbered bool                    // some row has a turn's number
	clock    clock
	moments  map[string][]moment // by dialogue id, for each of its turns in the file's order
}

func newTurnRows(r *reading) *turnRows {
	return &turnRows{
		reading: r,
		latest:  map[string]schemas.Turn{},
		turns:   map[string]int{},
		varied:  map[string]bool{},
		clock:   clock{reading: r},
		moments: map[string][]moment{},
	}
}

func (t *turnRows) parse(row row) ([]schemas.Dialogue, error) {
	turn, err := t.turnOf(row)
	if err != nil {
		return nil, err
	}
	if turn.Question == "" {
		t.leaveOut(turn)
		return nil, nil
	}
	if err := t.continueDialogue(&turn, row); err != nil {
		return nil, err
	}
	if err := t.noteTime(turn.DialogueID, row); err != nil {
		return nil, err
	}
	if row.Has(AnswerColumn) {
		answers, err := t.answers(row.Take(AnswerColumn), turn.Passage)
		if err != nil {
			return nil, err
		}
		t.answered = t.answered || slices.ContainsFunc(answers, records.IsFilled)
		label(&turn, answers)
	}
	if row.NameOf(passageColumn) != "passage" { // then it is a log, and no set of labelled spans
		t.cutTexts(&turn)
	}
	row.Finish("")
	t.above = turn
	return []schemas.Dialogue{{turn}}, nil
}

// leaveOut skips a row without a question, such as a click or a call. The rows below may still
// leave their dialogue's id, title and passage to it.
func (t *turnRows) leaveOut(turn schemas.Turn) {
	t.Count("rows have no question, and are left out")
	id := turn.DialogueID
	if _, known := t.latest[id]; !known && id != "" {
		t.latest[id] = turn
	}
	if id != "" && id != t.above.DialogueID {
		t.above = t.latest[id]
		t.above.ID, t.above.Number = id, math.MinInt
	}
}

func (t *turnRows) cutTexts(turn *schemas.Turn) {
	turn.Question, turn.Rewrite = t.cut(turn.Question), t.cut(turn.Rewrite)
	for i, reference := range turn.References {
		turn.References[i] = t.cut(reference)
		turn.Answer = turn.References[0]
	}
}

// noteTime keeps a row's time, unless the turns have numbers, which order them.
func (t *turnRows) noteTime(dialogueID string, row row) error {
	t.numbered = t.numbered || row.Has(TurnColumn)
	if t.numbered {
		row.TakeIfNamed(timeColumn)
		return nil
	}
	at, err := t.clock.read(row)
	t.moments[dialogueID] = append(t.moments[dialogueID], at)
	return err
}

// order numbers each dialogue's turns by their times.
func (t *turnRows) order(dialogues []schemas.Dialogue) error {
	if t.numbered {
		return nil
	}
	timelines := make([]timeline, len(dialogues))
	for i, dialogue := range dialogues {
		id := dialogue[0].DialogueID
		timelines[i] = timeline{dialogueID: id, moments: t.moments[id]}
	}
	orders, err := t.clock.order(timelines)
	for i, order := range orders {
		for place, row := range order {
			turn := &dialogues[i][row]
			turn.ID, turn.Number = TurnID(turn.DialogueID, place+1), place+1
		}
	}
	return err
}

// turnOf reads what a row says by itself, but for its answers.
func (t *turnRows) turnOf(row row) (schemas.Turn, error) {
	turn := schemas.Turn{Format: schemas.Dialogues, Start: -1, End: -1}
	idFrom := DialogueColumn
	if !row.Has(DialogueColumn) && row.Has(IDColumn) && row.Has(TurnColumn) { // as in CoQA's predictions
		idFrom = IDColumn
	}
	var number string
	err := row.Texts(
		idFrom.Into(&turn.DialogueID), TurnColumn.Into(&number), titleColumn.Into(&turn.Title),
		passageColumn.Into(&turn.Passage), QuestionColumn.Into(&turn.Question), RewriteColumn.Into(&turn.Rewrite),
	)
	if err != nil {
		return turn, err
	}
	if t.above.ID == "" && (turn.Question == "" || turn.DialogueID == "") {
		if err := row.lacks(idFrom, QuestionColumn); err != nil {
			return turn, err
		}
	}

	turn.Title, turn.Passage = t.Unmarked(turn.Title, titleColumn), t.Unmarked(turn.Passage, passageColumn)
	if turn.Rewrite != turn.Question {
		turn.Rewrite = t.Unmarked(turn.Rewrite, RewriteColumn)
	}
	_, known := t.latest[turn.DialogueID]
	if !known && turn.Passage == "" && t.above.ID != "" {
		turn.DialogueID = t.Unmarked(turn.DialogueID, DialogueColumn)
	}
	if row.Has(TurnColumn) && turn.Question != "" {
		turn.Number, err = strconv.Atoi(records.WholeNumber(number))
		if err != nil {
			return turn, fmt.Errorf(`"turn" is %.40q; number the turns, or remove the column`, number)
		}
	}
	turn.DialogueID, err = records.ParseID(turn.DialogueID)
	return turn, err
}

const continuedNote = "rows have no dialogue_id, and continue the dialogue above them"

// continueDialogue gives a turn its id, and what it leaves to the earlier rows of its dialogue.
func (t *turnRows) continueDialogue(turn *schemas.Turn, row row) error {
	if turn.DialogueID == "" { // a merged cell is saved in its first row alone
		startsAnew := row.Has(TurnColumn) && turn.Number <= t.above.Number
		if t.above.ID == "" || startsAnew || !samePassage(*turn, t.above) {
			return records.NotFilled(DialogueColumn)
		}
		turn.DialogueID = t.above.DialogueID
		t.Count(continuedNote)
	}

	id := turn.DialogueID
	earlier, continued := t.latest[id]
	if continued {
		if err := t.inherit(turn, earlier, row.Has(TurnColumn)); err != nil {
			return err
		}
	}
	t.latest[id] = *turn

	t.turns[id]++
	if !row.Has(TurnColumn) {
		turn.Number = t.turns[id]
	}
	turn.ID = TurnID(id, turn.Number)
	return nil
}

// inherit gives a turn the title of its dialogue, and the passage of the row before unless it has its own.
func (t *turnRows) inherit(turn *schemas.Turn, earlier schemas.Turn, numbered bool) error {
	switch {
	case samePassage(*turn, earlier):
		if turn.Passage == "" && t.varied[turn.DialogueID] {
			t.Count("rows have no passage where it changes from turn to turn, and keep the one before")
		}
		turn.Passage = earlier.Passage
	case !numbered && t.above.DialogueID != turn.DialogueID: // as when two files that count from 1 are joined
		return fmt.Errorf("the dialogue id %.40q comes again with another passage; "+
			`give each dialogue its own, or add the column "turn" if this is one dialogue`, turn.DialogueID)
	default:
		t.varied[turn.DialogueID] = true
		t.Count("rows have another passage than the row before them in their dialogue, and keep their own")
	}
	if turn.Title != "" && turn.Title != earlier.Title {
		t.Count("rows have another title than the first of their dialogue, whose title stands")
	}
	turn.Title = earlier.Title
	return nil
}

// samePassage is also true if the turn leaves its passage out.
func samePassage(turn, earlier schemas.Turn) bool {
	return turn.Passage == "" || turn.Passage == earlier.Passage ||
		slices.Equal(strings.Fields(turn.Passage), strings.Fields(earlier.Passage))
}

// finish leaves the turns unlabelled if the column of answers is all empty.
func (t *turnRows) finish(dialogue schemas.Dialogue) error {
	if !t.answered {
		for i := range dialogue {
			turn := &dialogue[i]
			turn.Answer, turn.References, turn.Unanswered = "", nil, false
		}
	}
	return numberInOrder(dialogue)
}

// labelledTexts reads each text for a classifier as a dialogue of one turn.
func (r *reading) labelledTexts() func(row) ([]schemas.Dialogue, error) {
	count := 0
	return func(row row) ([]schemas.Dialogue, error) {
		count++
		id := strconv.Itoa(count)
		turn := schemas.Turn{ID: TurnID(id, 1), DialogueID: id, Number: 1, Format: schemas.Labelled, Start: -1, End: -1}
		err := row.Texts(TextColumn.Into(&turn.Question), labelColumn.Into(&turn.Answer))
		switch {
		case err != nil:
			return nil, err
		case turn.Question == "":
			return nil, missing("text")
		case turn.Answer == "":
			return nil, missing("label")
		}
		row.Finish("")
		turn.Answer = strings.ToLower(strings.TrimSuffix(turn.Answer, ".0"))
		turn.References = []string{turn.Answer}
		return []schemas.Dialogue{{turn}}, nil
	}
}
