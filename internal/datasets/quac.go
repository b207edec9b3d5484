package datasets

import (
	"fmt"
	"slices"
	"strings"

	"reask/schemas"
)

// quacEnding closes every QuAC passage, so that "no answer" is a span too.
const quacEnding = " CANNOTANSWER"

type quacArticle struct {
	Title      string          `json:"title"`
	Section    string          `json:"section_title"`
	Paragraphs []quacParagraph `json:"paragraphs"`
}

type quacParagraph struct {
	ID        scalar         `json:"id"`
	Context   string         `json:"context"`
	Questions []quacQuestion `json:"qas"`
}

type quacQuestion struct {
	ID       scalar     `json:"id"`
	Question *string    `json:"question"`
	Answers  []quacSpan `json:"answers"`
	Original quacSpan   `json:"orig_answer"`
}

type quacSpan struct {
	Text  *string `json:"text"`
	Start *int    `json:"answer_start"`
}

func parseQuAC(r record) ([]schemas.Dialogue, error) {
	var article quacArticle
	if err := r.decode(&article); err != nil {
		return nil, err
	}
	return article.dialogues()
}

func (article quacArticle) dialogues() ([]schemas.Dialogue, error) {
	if len(article.Paragraphs) == 0 {
		return nil, missing("paragraphs")
	}
	var dialogues []schemas.Dialogue
	for _, paragraph := range article.Paragraphs {
		switch {
		case paragraph.ID == "":
			return nil, missing("paragraphs.id")
		case paragraph.Context == "":
			return nil, missing("paragraphs.context")
		case len(paragraph.Questions) == 0:
			return nil, missing("paragraphs.qas")
		}
		passage := strings.TrimSuffix(paragraph.Context, quacEnding)
		runes := []rune(passage)
		dialogue := make(schemas.Dialogue, len(paragraph.Questions))
		for i, question := range paragraph.Questions {
			dialogue[i] = schemas.Turn{
				DialogueID: string(paragraph.ID),
				Number:     i + 1,
				Format:     schemas.QuAC,
				Title:      article.Title,
				Section:    article.Section,
				Passage:    passage,
			}
			if err := question.fill(&dialogue[i], runes); err != nil {
				return nil, fmt.Errorf("dialogue %q, question %d: %w", paragraph.ID, i+1, err)
			}
		}
		dialogues = append(dialogues, dialogue)
	}
	return dialogues, nil
}

// fill completes a turn about the passage.
func (q quacQuestion) fill(turn *schemas.Turn, passage []rune) error {
	switch {
	case q.ID == "":
		return missing("id")
	case q.Question == nil:
		return missing("question")
	case len(q.Answers) == 0:
		return missing("answers")
	case q.Original.Text == nil:
		return missing("orig_answer.text")
	}
	turn.ID, turn.Question = string(q.ID), *q.Question
	for _, answer := range q.Answers {
		if answer.Text == nil {
			return missing("answers.text")
		}
		turn.References = append(turn.References, *answer.Text)
	}

	// A span that runs on into the closing word is cut where the passage is.
	turn.Answer = strings.TrimSuffix(*q.Original.Text, quacEnding)
	if turn.Answer == schemas.QuAC.NoAnswer() {
		turn.Unanswered, turn.Start, turn.End = true, -1, -1
		return nil
	}
	if q.Original.Start == nil {
		turn.Start, turn.End = -1, -1 // a reader aligns it
		return nil
	}
	answer := []rune(turn.Answer)
	start, err := locate(answer, passage, *q.Original.Start)
	turn.Start, turn.End = start, start+len(answer)
	return err
}

// locate finds the occurrence of an answer nearest to its stated start. Editing
// a passage shifts the offsets, and a reader would learn the wrong span.
func locate(answer, passage []rune, stated int) (int, error) {
	if err := checkSpan(stated, stated+len(answer), len(passage)); err != nil {
		return 0, err
	}
	for distance := range len(passage) + 1 {
		for _, start := range [2]int{stated - distance, stated + distance} {
			if end := start + len(answer); start >= 0 && end <= len(passage) && slices.Equal(passage[start:end], answer) {
				return start, nil
			}
		}
	}
	return 0, fmt.Errorf(`the answer %.40q is not in the passage; copy "orig_answer" from it exactly`, string(answer))
}
