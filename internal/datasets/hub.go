package datasets

import (
	"cmp"
	"encoding/json"
	"errors"

	"reask/internal/records"
	"reask/internal/store"
	"reask/schemas"
)

// Hugging Face's copies of CoQA and QuAC have a row a dialogue, with a list for each field of its turns.

var errUneven = errors.New("its lists differ in length; each needs an entry for every question")

// coqaLists is the questions or the answers of a story.
type coqaLists struct {
	Texts        []string `json:"input_text"`
	Turns        []int    `json:"turn_id"`
	Starts       []int    `json:"span_start"`
	Ends         []int    `json:"span_end"`
	AnswerStarts []int    `json:"answer_start"` // other names for those two
	AnswerEnds   []int    `json:"answer_end"`
}

// UnmarshalJSON also takes a plain list of the texts.
func (l *coqaLists) UnmarshalJSON(value []byte) error {
	if value[0] == '[' {
		return json.Unmarshal(value, &l.Texts)
	}
	type fields coqaLists
	return json.Unmarshal(value, (*fields)(l))
}

func (l coqaLists) utterances(questions int) ([]coqaUtterance, error) {
	starts, ends := l.Starts, l.Ends
	if starts == nil {
		starts, ends = l.AnswerStarts, l.AnswerEnds
	}
	placed, numbered := starts != nil, l.Turns != nil
	if len(l.Texts) != questions || numbered && len(l.Turns) != questions ||
		placed && (len(starts) != questions || len(ends) != questions) {
		return nil, errUneven
	}
	utterances := make([]coqaUtterance, questions)
	for i := range utterances {
		utterances[i].Text = &l.Texts[i]
		if numbered {
			utterances[i].Turn = l.Turns[i]
		}
		if placed {
			utterances[i].Start, utterances[i].End = &starts[i], &ends[i]
		}
	}
	return utterances, nil
}

// hubStory is a row of Hugging Face's copies of CoQA.
type hubStory struct {
	ID         records.Scalar       `json:"id"`
	Source     string               `json:"source"`
	Story      string               `json:"story"`
	Questions  coqaLists            `json:"questions"`
	Answers    coqaLists            `json:"answers"`
	Additional map[string]coqaLists `json:"additional_answers"`
}

func parseHubCoQA(row hubStory) ([]schemas.Dialogue, error) {
	// One copy has no ids. An id made from the content stays the same when rows are added.
	id := cmp.Or(row.ID, records.Scalar(store.DigestOf([]any{row.Story, row.Questions.Texts})[:16]))
	story := coqaStory{ID: id, Source: row.Source, Story: row.Story, Additional: map[string][]coqaUtterance{}}
	count := len(row.Questions.Texts)
	var questionsErr, answersErr error
	story.Questions, questionsErr = row.Questions.utterances(count)
	story.Answers, answersErr = row.Answers.utterances(count)
	if err := cmp.Or(questionsErr, answersErr); err != nil {
		return nil, err
	}
	for i := range story.Questions {
		story.Questions[i].Turn = cmp.Or(story.Questions[i].Turn, i+1)
	}
	for key, lists := range row.Additional {
		if len(lists.Texts) == 0 {
			continue // a table has the columns of the dev set in the training set too
		}
		answers, err := lists.utterances(count)
		if err != nil {
			return nil, err
		}
		story.Additional[key] = answers
	}
	return story.dialogues()
}

// hubSection is a row of Hugging Face's copy of QuAC.
type hubSection struct {
	ID        records.Scalar   `json:"dialogue_id"`
	Title     string           `json:"wikipedia_page_title"`
	Section   string           `json:"section_title"`
	Context   string           `json:"context"`
	TurnIDs   []records.Scalar `json:"turn_ids"`
	Questions []string         `json:"questions"`
	Answers   struct {
		Texts [][]string `json:"texts"`
	} `json:"answers"`
	Original struct {
		Texts  []string `json:"texts"`
		Starts []int    `json:"answer_starts"`
	} `json:"orig_answers"`
}

func parseHubQuAC(row hubSection) ([]schemas.Dialogue, error) {
	n, placed := len(row.Questions), row.Original.Starts != nil
	even := len(row.TurnIDs) == n && len(row.Answers.Texts) == n && len(row.Original.Texts) == n
	if !even || placed && len(row.Original.Starts) != n {
		return nil, errUneven
	}
	paragraph := quacParagraph{ID: row.ID, Context: row.Context}
	for i := range n {
		original := quacSpan{Text: &row.Original.Texts[i]}
		question := quacQuestion{ID: row.TurnIDs[i], Question: &row.Questions[i], Original: original}
		if placed {
			question.Original.Start = &row.Original.Starts[i]
		}
		for _, text := range row.Answers.Texts[i] {
			question.Answers = append(question.Answers, quacSpan{Text: &text})
		}
		paragraph.Questions = append(paragraph.Questions, question)
	}
	return quacArticle{row.Title, row.Section, []quacParagraph{paragraph}}.dialogues()
}
