package datasets

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"reask/internal/records"
	"reask/schemas"
)

// quacEnding closes every QuAC passage, so that "no answer" is a span too.
const quacEnding = " CANNOTANSWER"

const quacKeys = `title section_title paragraphs id context qas question answers orig_answer text answer_start
	background yesno followup input_text
	dialogue_id wikipedia_page_title turn_ids questions orig_answers texts answer_starts followups yesnos`

type quacArticle struct {
	Title      string          `json:"title"`
	Section    string          `json:"section_title"`
	Paragraphs []quacParagraph `json:"paragraphs"`
}

type quacParagraph struct {
	ID        records.Scalar `json:"id"`
	Context   string         `json:"context"`
	Questions []quacQuestion `json:"qas"`
}

type quacQuestion struct {
	ID       records.Scalar `json:"id"`
	Question *string        `json:"question"`
	Answers  []quacSpan     `json:"answers"`
	Original quacSpan       `json:"orig_answer"`
}

type quacSpan struct {
	Text  *string `json:"text"`
	Start *int    `json:"answer_start"`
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
		if err := checkDialogue(string(paragraph.ID), passage, len(paragraph.Questions)); err != nil {
			return nil, err
		}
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
			if err := question.fill(&dialogue[i]); err != nil {
				return nil, fmt.Errorf("dialogue %q, question %d: %w", paragraph.ID, i+1, err)
			}
		}
		dialogues = append(dialogues, dialogue)
	}
	return dialogues, nil
}

// fill completes a turn about the passage.
func (q quacQuestion) fill(turn *schemas.Turn) error {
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
	stated, length := *q.Original.Start, utf8.RuneCountInString(turn.Answer)
	if err := checkSpan(stated, stated+length, utf8.RuneCountInString(turn.Passage)); err != nil {
		return err
	}
	if !place(turn, stated) {
		return fmt.Errorf(`the answer %.40q is not in the passage; copy "orig_answer" from it exactly`, turn.Answer)
	}
	return nil
}

// place gives a turn the occurrence of its answer that is nearest to the stated start, if there
// is one. Editing a passage shifts the offsets, and a reader would learn the wrong span.
func place(turn *schemas.Turn, stated int) (found bool) {
	passage, answer := turn.Passage, turn.Answer
	at := 0
	for skipped := 0; skipped < stated && at < len(passage); skipped++ {
		_, size := utf8.DecodeRuneInString(passage[at:])
		at += size
	}
	before := strings.LastIndex(passage[:min(len(passage), at+len(answer))], answer)
	after := strings.Index(passage[at:], answer)
	if before < 0 && after < 0 {
		return false
	}
	distance := func(from, to int) int { return utf8.RuneCountInString(passage[from:to]) }
	if before < 0 || after >= 0 && distance(at, at+after) < distance(before, at) {
		before = at + after
	}
	turn.Start = utf8.RuneCountInString(passage[:before])
	turn.End = turn.Start + utf8.RuneCountInString(answer)
	return true
}
