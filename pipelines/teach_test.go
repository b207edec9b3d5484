package pipelines_test

import (
	"fmt"
	"strings"
	"testing"

	"reask/pipelines/pipelinetest"
	"reask/schemas"
)

func TestATeachersFileTeachesNothingOnTheTurnsThatItLacks(t *testing.T) {
	const ships = 20
	p := newProject(t, 1, `
precision: fp32
data:
  chats: {train: chats.jsonl, validation: 0.25}
rewriters:
  file: {rewrites: rewrites.jsonl}
  student: {from: rewriter, method: supervised, teacher: file, train: {steps: 1}}
`)
	p.must(pipelinetest.WriteMixedChats(p.dir, ships))
	var lines strings.Builder
	for i := range ships { // The file lacks each second turn, and copies each third on purpose.
		fmt.Fprintf(&lines, `{"id": "ship%04d#1", "rewrite": "What is ship%04[1]d?"}`+"\n", i)
		fmt.Fprintf(&lines, `{"id": "ship%04d#3", "rewrite": "Where does ship%04d sail?"}`+"\n", i, (i+1)%ships)
	}
	p.write("rewrites.jsonl", lines.String())
	results := p.run()
	for _, turn := range table[schemas.Turn](p, named(results, "teach/student"), "*/*.parquet") {
		if lacked := turn.Number == 2; lacked != (turn.Rewrite == "") {
			t.Errorf("%s teaches %q", turn.ID, turn.Rewrite)
		}
	}
	p.says(append(results.Notes, results.Warnings...), "20 turns are not trained on, as the teacher has no rewrite")
}
