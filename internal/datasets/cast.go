package datasets

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"reask/internal/records"
	"reask/schemas"
)

// TREC CAsT has a record for each topic, with rewrites and no passages to answer from.
// In 2022 a topic is a tree, in which the system's replies are entries of their own.

const castKeys = `number title turn raw_utterance utterance manual_rewritten_utterance passage response
	participant parent description automatic_rewritten_utterance
	canonical_result_id manual_canonical_result_id automatic_canonical_result_id
	passage_id provenance query_turn_dependence result_turn_dependence`

type castTopic struct {
	Number  records.Scalar `json:"number"`
	Title   string         `json:"title"`
	Entries []castEntry    `json:"turn"`
}

type castEntry struct {
	Number       records.Scalar `json:"number"`
	Parent       records.Scalar `json:"parent"`
	Participant  string         `json:"participant"`
	RawUtterance string         `json:"raw_utterance"`
	Utterance    string         `json:"utterance"`
	Rewrite      string         `json:"manual_rewritten_utterance"`
	Passage      string         `json:"passage"` // the reply, in 2021
	Response     string         `json:"response"`
}

// castTopics reads each turn once, though a flattened tree repeats it for every branch.
func castTopics() func(castTopic) ([]schemas.Dialogue, error) {
	questions := map[string]string{} // by turn id
	return func(topic castTopic) ([]schemas.Dialogue, error) {
		dialogue, err := topic.dialogue()
		dialogue = slices.DeleteFunc(dialogue, func(turn schemas.Turn) bool {
			repeated := questions[turn.ID] == turn.Question
			questions[turn.ID] = turn.Question
			return repeated
		})
		if len(dialogue) == 0 {
			return nil, err
		}
		return []schemas.Dialogue{dialogue}, nil
	}
}

func (topic castTopic) dialogue() (dialogue schemas.Dialogue, err error) {
	switch {
	case topic.Number == "":
		return nil, missing("number")
	case len(topic.Entries) == 0:
		return nil, missing("turn")
	case len(topic.Entries) > 2*maxTurns:
		return nil, tooManyTurns(string(topic.Number))
	}
	saidUpTo := map[records.Scalar][]schemas.Exchange{"": nil} // by the number of the last entry
	var previous records.Scalar
	for i, entry := range topic.Entries {
		history, known := saidUpTo[cmp.Or(entry.Parent, previous)]
		question, reply := cmp.Or(entry.RawUtterance, entry.Utterance), cmp.Or(entry.Response, entry.Passage)
		said := slices.Clone(history)
		switch {
		case entry.Number == "":
			return nil, fmt.Errorf("turn %d: %w", i+1, missing("number"))
		case !known:
			return nil, fmt.Errorf("turn %d: its parent %q is no earlier turn; list parents first", i+1, entry.Parent)
		case strings.EqualFold(entry.Participant, "System"):
			if len(said) > 0 {
				said[len(said)-1].Answer = reply
			}
		case !records.IsFilled(question):
			return nil, fmt.Errorf("turn %d: %w", i+1, missing("raw_utterance"))
		default:
			said = append(said, schemas.Exchange{Question: question, Answer: reply})
			dialogue = append(dialogue, schemas.Turn{
				ID:         fmt.Sprintf("%s_%s", topic.Number, entry.Number),
				DialogueID: string(topic.Number),
				Number:     len(said),
				Format:     schemas.CAsT,
				Title:      topic.Title,
				Question:   question,
				Rewrite:    entry.Rewrite,
				Answer:     reply,
				Start:      -1,
				End:        -1,
				Context:    history,
			})
		}
		saidUpTo[entry.Number], previous = said, entry.Number
	}
	return dialogue, nil
}
