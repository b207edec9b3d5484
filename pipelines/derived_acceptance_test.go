//go:build acceptance

package pipelines_test

import (
	"fmt"
	"hash/fnv"
	"io"
	"slices"
	"strings"
	"testing"

	"reask/internal/corpora"
	"reask/internal/datasets"
	"reask/internal/datasets/datasetstest"
	"reask/internal/ranking"
	"reask/internal/records"
	"reask/internal/store"
	"reask/schemas"
)

// simulated writes the log of an assistant that searched as a system did. It gives the real answer if a relevant
// passage is among its first five results. Otherwise it declines, or quotes one of those results.
// It also writes the system "sonnet"'s rewrites under the ids of that log.
func (p project) simulated(folder string, searched, sonnet schemas.SystemResult) {
	path := func(name string) string { return datasetstest.Path(p.T, "retrieval/"+folder+"/"+name) }
	dialogues, _, err := datasets.Dialogues(records.File{Path: path("conversations.json.gz")})
	p.must(err)
	judgements, _, err := ranking.ReadJudgements(path("qrels/dev.tsv"))
	p.must(err)
	texts := map[string]string{}
	for passage, err := range corpora.Passages(records.File{Path: path("corpus.jsonl.gz")}) {
		p.must(err)
		words := strings.Fields(passage.Text)
		texts[passage.ID] = strings.Join(words[:min(60, len(words))], " ")
	}
	found, rewritten := p.rowsOf(searched), p.rowsOf(sonnet)

	var chats, rewrites []map[string]any
	for _, dialogue := range dialogues {
		var messages []schemas.Message
		for i, turn := range dialogue {
			first := found[turn.ID].Output().Ranked()
			first = first[:min(5, len(first))]
			relevant := ranking.Relevant(judgements[turn.ID])
			draw := fnv.New32()
			_, _ = io.WriteString(draw, turn.ID)
			answer := "I am sorry, but I do not have that information."
			if slices.ContainsFunc(first, func(id string) bool { return slices.Contains(relevant, id) }) {
				answer = turn.Answer
			} else if len(first) > 0 && draw.Sum32()%2 == 0 {
				answer = texts[first[int(draw.Sum32()/2)%len(first)]]
			}
			messages = append(messages,
				schemas.Message{Role: "user", Content: turn.Question},
				schemas.Message{Role: "assistant", Content: answer})
			id := fmt.Sprint(turn.DialogueID, "#", i+1)
			rewrites = append(rewrites, map[string]any{"id": id, "rewrite": rewritten[turn.ID].Rewrite})
		}
		chats = append(chats, map[string]any{"id": dialogue[0].DialogueID, "messages": messages})
	}
	for name, rows := range map[string][]map[string]any{"log.jsonl": chats, "sonnet.jsonl": rewrites} {
		p.must(store.Write(p.path(name), func(out io.Writer) error { return store.EncodeLines(out, rows) }))
	}
}

func (p project) rowsOf(s schemas.SystemResult) map[string]schemas.Score {
	table, err := store.ReadTable[schemas.Score](s.Scores)
	p.must(err)
	rows := map[string]schemas.Score{}
	for _, row := range table {
		rows[row.ID] = row
	}
	return rows
}

// docs/results.md has the table that this logs.
func TestAcceptanceNoVerdictOnASimulatedLogContradictsTheRealJudgements(t *testing.T) {
	p := newProject(t, 1, `
retrievers: {words: {from: bm25}}
rewriters:
  questions: {rule: questions}
  history: {rule: history}
systems:
  plain: {retriever: words}
  sonnet: {retriever: words, rewriter: sonnet}
  questions: {retriever: words, rewriter: questions}
  history: {retriever: words, rewriter: history}
`)
	verdicts := 0
	for _, domain := range []string{"clapnq", "cloud", "fiqa"} {
		folder := "mtrag-" + domain
		show := func(labels string, results *schemas.Results) {
			line := fmt.Sprintf("%s, %s, %d turns:", domain, labels, results.Systems[0].Counted)
			for _, s := range results.Systems[1:] {
				line += fmt.Sprintf(" %s %+.1f [%+.1f, %+.1f] %s;", s.Name, *s.Delta, *s.Low, *s.High, *s.Verdict)
			}
			t.Log(line)
		}
		rewrites := datasetstest.Path(t, fmt.Sprintf("retrieval/%s/%s_rewrite_sonnet4.jsonl", folder, domain))
		judged := []string{
			onRealData(t, folder, "conversations.json.gz", "qrels/dev.tsv"),
			fmt.Sprintf("rewriters.sonnet={rewrites: %q}", rewrites),
		}
		truth := p.run(judged...)
		show("real judgements", truth)
		derived := append(judged, "data.real.qrels=null")

		byPeople := p.run(append(derived, "data.real.answers=people")...)
		show("real answers", byPeople)
		for i, s := range byPeople.Systems[1:] {
			decided := *s.Verdict == schemas.Helps || *s.Verdict == schemas.Hurts
			if decided {
				verdicts++
			}
			if *s.Verdict == schemas.Unjudged || decided && *s.Delta**truth.Systems[i+1].Delta < 0 {
				t.Errorf("%s: by the real answers, %s is %s", domain, s.Name, *s.Verdict)
			}
		}

		for _, way := range []string{"plain", "sonnet", "questions"} {
			p.simulated(folder, system(truth, way), system(truth, "sonnet"))
			logged := p.run(append(derived,
				"data.real.test="+p.path("log.jsonl"), "rewriters.sonnet.rewrites="+p.path("sonnet.jsonl"))...)
			show("an assistant that searched as "+way, logged)
			for _, s := range logged.Systems[1:] {
				p.equal("the verdict on "+s.Name, *s.Verdict, schemas.Unjudged)
			}
		}
	}
	if verdicts == 0 {
		t.Error("people's answers gave no verdict that decides anything")
	}
}
