package pipelines_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"reask/internal/ranking"
)

// newDocuments has a file for each ship, with its route and its builder under headings. The judgements name the files.
func newDocuments(t *testing.T) project {
	p := newSearch(t)
	p.must(os.Mkdir("help", 0o700))
	judged := "query-id\tcorpus-id\tscore\n"
	for i := range ships {
		name := fmt.Sprintf("ship %04d.md", i)
		p.write("help/"+name, fmt.Sprintf("# ship%04d\n## Route\nIt sails to port%04[1]d.\n"+
			"## Hull\nIt was built by yard%04[1]d.\n## Mast\nIt was built by yard%04[1]d.", i))
		judged += fmt.Sprintf("ship%04d#1\t%s\t1\nship%04[1]d#2\t%[2]s\t1\n", i, name)
	}
	p.write("judged.tsv", judged)
	p.write("experiment.yaml", strings.Replace(searching, "docs.jsonl", "help", 1))
	return p
}

func TestJudgementsOfWholeFilesScoreAFolderOfDocuments(t *testing.T) {
	p := newDocuments(t)
	p.write("help/terms.docx", "x")
	p.write("help/app.html", "<script>secret()</script>")
	p.says(p.load().Notes, `"terms.docx"`)
	results := p.run()
	plain := system(results, "plain")
	p.scores(plain, plainNDCG()) // though each file has two passages that a follow-up finds
	p.scores(system(results, "questions"), 100)
	p.says(results.Warnings, `have no text, and are left out: "app.html"`)
	if warnings := strings.Join(results.Warnings, "\n"); strings.Contains(warnings, "not in the corpus") {
		t.Errorf("got %s", warnings)
	}
	p.says([]string{p.read("out/report.html")},
		"ship 0000.md", "from rank 20 to rank 1", "Mast: It was built by yard0000")

	run, _, err := ranking.ReadRun(plain.Predictions)
	p.must(err)
	judgements, _, err := ranking.ReadJudgements("judged.tsv")
	p.must(err)
	p.scores(plain, ranking.Mean(run, judgements).Metrics["ndcg@10"])
}

func TestASingleDocumentsNameIsInItsKey(t *testing.T) {
	p := newDocuments(t)
	keyOf := func(name string) string {
		p.write(name, "Rye.")
		for _, stage := range p.load("data.chats.corpus=" + name).Stages {
			if strings.HasPrefix(stage.Name, "corpus/") {
				return stage.Key
			}
		}
		return ""
	}
	if keyOf("a.md") == keyOf("b.md") {
		t.Error("two documents, whose passages have other ids, share a stage")
	}
}
