package datasets

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"reask/schemas"
)

// quacEnding closes every QuAC passage, so that "no answer" is a span too.
const quacEnding = " CANNOTANSWER"

type quacArticle struct {
	Title      string `json:"title"`
	Section    string `json:"section_title"`
	Paragraphs []struct {
		ID        scalar         `json:"id"`
		Context   string         `json:"context"`
		Questions []quacQuestion `json:"qas"`
	} `json:"paragraphs"`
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
		length := utf8.RuneCountInString(passage)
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
			if err := question.fill(&dialogue[i], length); err != nil {
				return nil, fmt.Errorf("dialogue %q, question %d: %w", paragraph.ID, i+1, err)
			}
		}
		dialogues = append(dialogues, dialogue)
	}
	return dialogues, nil
}

// fill completes a turn whose passage is length code points long.
func (q quacQuestion) fill(turn *schemas.Turn, length int) error {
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
		return missing("orig_answer.answer_start")
	}
	turn.Start = *q.Original.Start
	turn.End = turn.Start + utf8.RuneCountInString(turn.Answer)
	return checkSpan(turn.Start, turn.End, length)
}
