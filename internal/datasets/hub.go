package datasets

import (
	"cmp"
	"errors"

	"reask/internal/store"
	"reask/schemas"
)

// Hugging Face's copies of CoQA and QuAC have a row a dialogue, with a list for each field of its turns.

var errUneven = errors.New("its lists differ in length; each needs an entry for every question")

func parseHubCoQA(r record) ([]schemas.Dialogue, error) {
	var row struct {
		ID        scalar   `json:"id"`
		Source    string   `json:"source"`
		Story     string   `json:"story"`
		Questions []string `json:"questions"`
		Answers   struct {
			Texts  []string `json:"input_text"`
			Starts []int    `json:"answer_start"`
			Ends   []int    `json:"answer_end"`
		} `json:"answers"`
	}
	if err := r.decode(&row); err != nil {
		return nil, err
	}
	answers, placed := row.Answers, row.Answers.Starts != nil
	if n := len(row.Questions); len(answers.Texts) != n || placed && (len(answers.Starts) != n || len(answers.Ends) != n) {
		return nil, errUneven
	}
	// The copy has no ids. One made from the content stays the same when rows are added.
	story := coqaStory{ID: cmp.Or(row.ID, scalar(store.DigestOf([]any{row.Story, row.Questions})[:16])), Source: row.Source, Story: row.Story}
	for i := range row.Questions {
		answer := coqaUtterance{Text: &answers.Texts[i]}
		if placed {
			answer.Start, answer.End = &answers.Starts[i], &answers.Ends[i]
		}
		story.Questions, story.Answers = append(story.Questions, coqaUtterance{Text: &row.Questions[i], Turn: i + 1}), append(story.Answers, answer)
	}
	return story.dialogues()
}

func parseHubQuAC(r record) ([]schemas.Dialogue, error) {
	var row struct {
		ID        scalar   `json:"dialogue_id"`
		Title     string   `json:"wikipedia_page_title"`
		Section   string   `json:"section_title"`
		Context   string   `json:"context"`
		TurnIDs   []scalar `json:"turn_ids"`
		Questions []string `json:"questions"`
		Answers   struct {
			Texts [][]string `json:"texts"`
		} `json:"answers"`
		Original struct {
			Texts  []string `json:"texts"`
			Starts []int    `json:"answer_starts"`
		} `json:"orig_answers"`
	}
	if err := r.decode(&row); err != nil {
		return nil, err
	}
	n, placed := len(row.Questions), row.Original.Starts != nil
	if len(row.TurnIDs) != n || len(row.Answers.Texts) != n || len(row.Original.Texts) != n || placed && len(row.Original.Starts) != n {
		return nil, errUneven
	}
	paragraph := quacParagraph{ID: row.ID, Context: row.Context}
	for i := range n {
		question := quacQuestion{ID: row.TurnIDs[i], Question: &row.Questions[i], Original: quacSpan{Text: &row.Original.Texts[i]}}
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
