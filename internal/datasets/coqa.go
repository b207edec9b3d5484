package datasets

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"reask/internal/metrics"
	"reask/internal/records"
	"reask/schemas"
)

const coqaKeys = `id source story questions answers additional_answers input_text turn_id span_start span_end bad_turn
	paraphrase answer_start answer_end filename name span_text`

type coqaStory struct {
	ID         records.Scalar             `json:"id"`
	Source     string                     `json:"source"`
	Story      string                     `json:"story"`
	Questions  []coqaUtterance            `json:"questions"`
	Answers    []coqaUtterance            `json:"answers"`
	Additional map[string][]coqaUtterance `json:"additional_answers"`
}

// coqaUtterance is a question or an answer.
type coqaUtterance struct {
	Text  *string `json:"input_text"`
	Turn  int     `json:"turn_id"`
	Start *int    `json:"span_start"`
	End   *int    `json:"span_end"`
	Bad   any     `json:"bad_turn"` // the publisher writes the string "true"

	Paraphrases []string `json:"paraphrase"` // CoQAR's rewrites of a question
}

func (u coqaUtterance) isBad() bool {
	return u.Bad != nil && strings.EqualFold(fmt.Sprint(u.Bad), "true")
}

func (r *reading) parseCoQA(story coqaStory) ([]schemas.Dialogue, error) {
	for _, question := range story.Questions {
		if len(question.Paraphrases) > 1 {
			r.Count(`questions have several entries in "paraphrase", of which the first is taken as the rewrite`)
		}
	}
	return story.dialogues()
}

func (story *coqaStory) dialogues() ([]schemas.Dialogue, error) {
	switch {
	case story.ID == "":
		return nil, missing("id")
	case story.Story == "":
		return nil, missing("story")
	case len(story.Questions) == 0:
		return nil, missing("questions")
	}
	if err := checkDialogue(string(story.ID), story.Story, len(story.Questions)); err != nil {
		return nil, err
	}
	answerLists := [][]coqaUtterance{story.Answers}
	for _, key := range slices.Sorted(maps.Keys(story.Additional)) {
		answerLists = append(answerLists, story.Additional[key])
	}
	for _, answers := range answerLists {
		if len(answers) != len(story.Questions) {
			return nil, fmt.Errorf("%d questions have %d answers; "+
				`"answers" and each list of "additional_answers" need one a question`,
				len(story.Questions), len(answers))
		}
	}

	length := utf8.RuneCountInString(story.Story)
	dialogue := make(schemas.Dialogue, len(story.Questions))
	for i := range dialogue {
		turn, err := story.turn(i, answerLists, length)
		if err != nil {
			return nil, fmt.Errorf("question %d: %w", i+1, err)
		}
		dialogue[i] = turn
	}
	return []schemas.Dialogue{dialogue}, nil
}

func (story *coqaStory) turn(i int, answerLists [][]coqaUtterance, length int) (schemas.Turn, error) {
	question, answer := story.Questions[i], story.Answers[i]
	if question.Text == nil {
		return schemas.Turn{}, missing("questions.input_text")
	}
	if question.Turn < 1 {
		return schemas.Turn{}, notNumbered("turn_id")
	}
	references := make([]string, len(answerLists))
	for j, answers := range answerLists {
		if answers[i].Text == nil {
			return schemas.Turn{}, missing("answers.input_text")
		}
		other := answers[i].Turn
		if other != 0 && other != question.Turn {
			return schemas.Turn{}, fmt.Errorf(`its "turn_id" is %d and an answer's is %d; `+
				"list both in the same order", question.Turn, other)
		}
		references[j] = *answers[i].Text
	}
	start, end := -1, -1
	if answer.Start != nil && answer.End != nil && *answer.Start != -1 && *answer.End != -1 {
		start, end = *answer.Start, *answer.End
		if err := checkSpan(start, end, length); err != nil {
			return schemas.Turn{}, err
		}
	}
	var rewrite string
	if len(question.Paraphrases) > 0 {
		rewrite = question.Paraphrases[0]
	}
	return schemas.Turn{
		ID:         TurnID(string(story.ID), question.Turn),
		DialogueID: string(story.ID),
		Number:     question.Turn,
		Format:     schemas.CoQA,
		Domain:     story.Source,
		Passage:    story.Story,
		Question:   *question.Text,
		Rewrite:    rewrite,
		Answer:     *answer.Text,
		Unanswered: metrics.Normalize(*answer.Text) == schemas.CoQA.NoAnswer(),
		Bad:        question.isBad() || answer.isBad(),
		References: references,
		Start:      start,
		End:        end,
	}, nil
}
