package joins_test

import (
	"strings"
	"testing"

	"reask/internal/joins"
	"reask/internal/records"
	"reask/schemas"
)

func TestATurnIsFoundByTheIDThatItHasInARequestOrACopy(t *testing.T) {
	// With one turn of history, the fourth question is the second of the fourth request.
	said := []string{"Who built it?", "Ida.", "When?", "1962.", "Where?", "Oslo.", "Why?", "For trade."}
	content := chat("c-1", said[:2]...) + chat("c-2", said[:4]...) + chat("c-3", said[2:6]...) +
		chat("c-4", said[4:]...) + strings.Replace(chat("copy", said[:4]...), `"id"`, `"conversation_id"`, 1)
	dialogues, _ := distinct(read(t, write(t, content)))
	equal(t, "dialogues", ids(dialogues), []string{"c-2"})
	turns := dialogues[0]

	judged := map[string][]schemas.Judgement{
		"c-2#1": {{Passage: "a", Grade: 2}}, "c-1#1": {{Passage: "a", Grade: 1}, {Passage: "b", Grade: 1}},
	}
	equal(t, "judgements", joins.JudgementsOf(turns[0], judged),
		[]schemas.Judgement{{Passage: "a", Grade: 2}, {Passage: "b", Grade: 1}})

	rewrites := new(joins.Rewrites)
	_, err := rewrites.AddFile(records.File{Path: write(t, "id,rewrite\ncopy#2,When built?\nc-4#2,Why built?\n")})
	second, _ := rewrites.Of(turns[1])
	fourth, _ := rewrites.Of(turns[3])
	equal(t, "rewrites", []any{err, second.Rewrite, fourth.Rewrite}, []any{nil, "When built?", "Why built?"})

	file := records.File{Path: write(t, "id,answer\nc-1#1,Ida\nc-3#2,Oslo\nc-4#1,Bern\n")}
	predictions, findings, err := joins.Predictions(file, dialogues)
	equal(t, "error", err, nil)
	equal(t, "predictions", predictions, map[string]string{"c-2#1": "Ida", "c-2#3": "Oslo"})
	noted(t, findings, "1 predictions are for a copy of a turn that has one already, and are left out")
}
