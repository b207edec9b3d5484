package datasets

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"reask/internal/records"
	"reask/schemas"
)

// In a file of SQuAD's shape, the questions about a passage make a dialogue. Unless
// it has an id, it takes that of its first question.

const squadKeys = `title paragraphs id context qas question rewrite answers text answer_start
	is_impossible plausible_answers`

type squadArticle struct {
	Title      records.Scalar `json:"title"`
	Paragraphs []struct {
		ID        records.Scalar  `json:"id"`
		Context   string          `json:"context"`
		Questions []squadQuestion `json:"qas"`
	} `json:"paragraphs"`
}

type squadQuestion struct {
	ID         records.Scalar  `json:"id"`
	Question   string          `json:"question"`
	Rewrite    string          `json:"rewrite"`
	Answers    json.RawMessage `json:"answers"`
	Impossible bool            `json:"is_impossible"`
	Original   any             `json:"orig_answer"` // marks QuAC
}

// isSQuAD is true of an article that has nothing of QuAC's own.
func isSQuAD(rec records.Record) bool {
	var article squadArticle
	if rec.Decode(&article) != nil {
		return false
	}
	for _, paragraph := range article.Paragraphs {
		for _, question := range paragraph.Questions {
			if question.Original != nil || strings.HasSuffix(paragraph.Context, quacEnding) {
				return false
			}
		}
	}
	return true
}

func (r *reading) parseSQuAD(article squadArticle) ([]schemas.Dialogue, error) {
	var dialogues []schemas.Dialogue
	for _, paragraph := range article.Paragraphs {
		if len(paragraph.Questions) == 0 {
			r.Count("paragraphs have no questions, and are left out")
			continue
		}
		id := string(cmp.Or(paragraph.ID, paragraph.Questions[0].ID))
		if err := checkDialogue(id, paragraph.Context, len(paragraph.Questions)); err != nil {
			return nil, err
		}
		dialogue := make(schemas.Dialogue, len(paragraph.Questions))
		for i, question := range paragraph.Questions {
			dialogue[i] = schemas.Turn{
				DialogueID: id,
				Number:     i + 1,
				Title:      string(article.Title),
				Passage:    paragraph.Context,
			}
			if err := r.fillSQuAD(&dialogue[i], question); err != nil {
				return nil, fmt.Errorf("paragraph %d, question %d: %w", len(dialogues)+1, i+1, err)
			}
		}
		dialogues = append(dialogues, dialogue)
	}
	return dialogues, nil
}

// squadRows reads Hugging Face's layout, which has a row a question.
func (r *reading) squadRows() func(records.Record) ([]schemas.Dialogue, error) {
	firstAbout := map[string]schemas.Turn{} // by passage
	return func(rec records.Record) ([]schemas.Dialogue, error) {
		var row struct {
			squadQuestion
			Title   records.Scalar `json:"title"`
			Context string         `json:"context"`
		}
		if err := rec.Decode(&row); err != nil {
			return nil, err
		}
		turn, seen := firstAbout[row.Context]
		if !seen {
			turn = schemas.Turn{DialogueID: string(row.ID), Title: string(row.Title), Passage: row.Context}
			firstAbout[row.Context] = turn
		}
		err := r.fillSQuAD(&turn, row.squadQuestion)
		return []schemas.Dialogue{{turn}}, err
	}
}

func (r *reading) fillSQuAD(turn *schemas.Turn, q squadQuestion) error {
	switch {
	case q.ID == "":
		return missing("id")
	case !records.IsFilled(q.Question):
		return missing("question")
	case !records.IsFilled(turn.Passage):
		return missing("context")
	}
	turn.ID, turn.Format, turn.Question, turn.Rewrite = string(q.ID), schemas.SQuAD, q.Question, q.Rewrite
	turn.Start, turn.End = -1, -1
	if q.Impossible {
		label(turn, nil)
		return nil
	}
	if q.Answers == nil {
		return nil
	}
	answers, err := r.answers(q.Answers, turn.Passage)
	if err != nil {
		return err
	}
	label(turn, answers)
	start, stated := q.firstStart()
	if stated && !turn.Unanswered {
		place(turn, start) // one that is not in the passage is counted by Unquoted
	}
	return nil
}

// firstStart is where the first answer is said to start, in either layout.
func (q squadQuestion) firstStart() (start int, stated bool) {
	var spans []quacSpan
	if json.Unmarshal(q.Answers, &spans) == nil && len(spans) > 0 && spans[0].Start != nil {
		return *spans[0].Start, true
	}
	var lists struct {
		Starts []int `json:"answer_start"`
	}
	if json.Unmarshal(q.Answers, &lists) == nil && len(lists.Starts) > 0 {
		return lists.Starts[0], true
	}
	return 0, false
}
