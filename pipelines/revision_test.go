package pipelines

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"reask/models/modeltest/tiny"
)

func TestOnlyTheStagesOfAFileThatIsNowReadOtherwiseGetNewKeys(t *testing.T) {
	const experiment = `
data: {mine: {test: data.csv}}
readers: {r: {from: reader}}
rewriters: {prod: {rewrites: rewrites.csv}}
systems: {rewritten: {reader: r, rewriter: prod}}`
	dir := t.TempDir()
	if err := tiny.Write(filepath.Join(dir, "reader"), tiny.Spec{Type: "bert", SpanHead: true}); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ answer, rewrite, revised string }{
		{"Ida", "When did Ida come?", ""},
		{"Ida", "NA", "join"},
		{"['Ida']", "When did Ida come?", "split"},
	} {
		for name, text := range map[string]string{
			"experiment.yaml": experiment,
			"data.csv":        "dialogue_id,passage,question,answer\n1,Ida came.,Who?," + c.answer + "\n1,,When?,\n",
			"rewrites.csv":    "id,rewrite\n1#1,Who came?\n1#2," + c.rewrite + "\n",
		} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		graph, err := Load(t.Context(), filepath.Join(dir, "experiment.yaml"), nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, stage := range graph.Stages {
			revised := strings.Contains(string(stage.Settings), `"revision":1`)
			if revised != (stage.Kind == c.revised) {
				t.Errorf("%+v: %s has the settings %s", c, stage.Name, stage.Settings)
			}
		}
	}
}
