package pipelines_test

import (
	"fmt"
	"testing"

	"reask/pipelines"
)

// runOfShips has two results for each turn, of which the first is the relevant one. The format takes the turn,
// the passage and the rank.
func runOfShips(format string) (run string) {
	for i := range ships {
		for turn, kinds := range [][]string{{"route", "builder"}, {"builder", "route"}} {
			for above, kind := range kinds {
				ship := fmt.Sprintf("ship%04d", i)
				run += fmt.Sprintf(format, fmt.Sprint(ship, "#", turn+1), ship+"-"+kind, above+1)
			}
		}
	}
	return run
}

var theirRun = []string{"retrievers.theirs={run: theirs.run}", "systems.theirs={retriever: theirs}"}

func TestARunOfDistancesIsScoredAsItWasMeantAndNamed(t *testing.T) {
	p := newSearch(t)
	p.write("theirs.run", runOfShips("%s Q0 %s %d 0.%[3]d faiss\n"))
	results := p.run(theirRun...)
	p.scores(system(results, "theirs"), 100)
	p.says(results.Notes, "the scores rise with the rank")
}

func TestARunWithOtherIDsOfPassagesIsRefused(t *testing.T) {
	p := newSearch(t)
	p.write("theirs.run", runOfShips("%s\t%s-chunk\t%d\n"))
	for qrels, want := range map[string]string{"judged.tsv": "the judgements", "null": "the corpus of chats"} {
		overrides := append([]string{"data.chats.qrels=" + qrels}, theirRun...)
		_, err := pipelines.Load(t.Context(), p.path("experiment.yaml"), overrides, nil)
		p.says([]string{fmt.Sprint(err)}, "retrievers.theirs.run: ", "no passage in common with "+want, "-chunk")
	}
	p.write("theirs.run", runOfShips("%s\t%s\t%d\n"))
	p.load(append([]string{"data.chats.qrels=null"}, theirRun...)...)
}

func TestAnExperimentReadsJudgementsAsJSONLines(t *testing.T) {
	p := newSearch(t)
	p.write("judged.jsonl", runOfShips(`{"query_id": %q, "doc_id": %q, "relevance": %d}`+"\n"))
	p.write("theirs.run", runOfShips(`{"qid": %q, "pid": %q, "score": %d}`+"\n"))
	p.scores(system(p.run(append([]string{"data.chats.qrels=judged.jsonl"}, theirRun...)...), "theirs"), 100)
}
