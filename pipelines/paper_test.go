package pipelines_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"reask/internal/datasets/datasetstest"
	"reask/internal/report"
	"reask/models/modeltest/tiny"
	"reask/pipelines"
	"reask/pipelines/pipelinetest"
	"reask/pipelines/run"
	"reask/schemas"
)

// eachPaperFile loads the paper's files with tiny models, and with each data set
// drawn from the one file that is given for it.
func eachPaperFile(
	p project, files map[string]string, overrides []string, test func(p project, graph *pipelines.Graph),
) {
	paths, _ := filepath.Glob("../experiments/paper/*.yaml")
	if len(paths) < 5 {
		p.Fatalf("found only %v", paths)
	}
	for _, path := range paths {
		p.Run(filepath.Base(path), func(t *testing.T) {
			p := project{t, p.dir}
			var written schemas.Experiment
			text, err := os.ReadFile(path)
			p.must(err)
			p.must(yaml.Unmarshal(text, &written))

			overrides := append([]string{"precision=fp32", "readers.roberta.from=" + p.path("reader")}, overrides...)
			if _, has := written.Rewriters["gpt2"]; has {
				overrides = append(overrides, "rewriters.gpt2.from="+p.path("rewriter"))
			}
			if _, has := written.Rewriters["spp"]; has {
				spp := "rewriters.spp={perturb: spp, from: " + p.path("t5") + ", decoding: {max_tokens: 12}}"
				overrides = append(overrides, spp)
			}
			if _, has := written.Readers["sentiment"]; has {
				classifier := tiny.Spec{Type: "distilbert", Labels: []string{"NEGATIVE", "POSITIVE"}}
				p.must(tiny.Write(p.path("classifier"), classifier))
				p.write("reviews.csv", "label,content\n0,Dull.\n1,A good film.\n")
				overrides = append(overrides, "readers.sentiment.from="+p.path("classifier"),
					"data.amazon.test="+p.path("reviews.csv"), "data.yelp.test="+p.path("reviews.csv"))
			}
			for name, file := range files {
				if _, has := written.Data[name]; has {
					overrides = append(overrides, "data."+name+"={train: "+file+"}")
				}
				if _, has := written.Data[name]; has && (name == "coqa" || name == "quac") {
					overrides = append(overrides, "data."+name+".test=0.2", "data."+name+".validation=0.2")
				}
			}
			graph, err := pipelines.Load(t.Context(), path, overrides, nil)
			p.must(err)
			test(p, graph)
		})
	}
}

func TestThePapersFilesPlanOnRealSamples(t *testing.T) {
	files := map[string]string{
		"coqa":   "coqa/dev.rebuilt.json",
		"quac":   "quac/train.merged.json",
		"canard": "canard/train.joinable.json",
		"qrecc":  "qrecc/sample.json",
	}
	for name, file := range files {
		files[name] = datasetstest.Path(t, file)
	}
	eachPaperFile(newProject(t, 4, ""), files, nil, func(p project, graph *pipelines.Graph) {
		planned, err := run.Plan(graph, p.path("out"))
		if p.must(err); len(ran(planned)) < 10 {
			p.Errorf("it would run only %v", ran(planned))
		}
		_, has := graph.Experiment.Data["canard"]
		ofCANARD := func(note string) bool { return strings.HasPrefix(note, "data.canard.train: ") }
		if has && !slices.ContainsFunc(graph.Notes, ofCANARD) {
			p.Errorf("CANARD's rewrites of test dialogues are not counted: %q", graph.Notes)
		}
	})
}

func TestThePapersFilesRunScaledDown(t *testing.T) {
	p, files := newProject(t, 4, ""), map[string]string{}
	p.must(pipelinetest.WritePublished(p.dir, 100))
	for name := range strings.FieldsSeq("coqa quac canard qrecc") {
		files[name] = p.path(name + ".json")
	}
	eachPaperFile(p, files, []string{"scale=0.05"}, func(p project, graph *pipelines.Graph) {
		results, err := run.Run(p.Context(), graph, p.options())
		p.must(err)
		if len(results.Systems) != len(graph.Experiment.Systems) ||
			len(report.Of(results).PublishedTable().Rows) != len(results.Systems) {
			p.Errorf("not every system stands beside its published figures:\n%v", results)
		}
		for _, s := range results.Systems { // a twentieth of 20 test dialogues
			if s.Questions != 3 || s.Missing > 0 ||
				(s.Verdict == nil) != (s.Name == s.Reader+"-end-to-end" || s.Name == "quac-original") {
				p.Errorf("%+v", s)
			}
		}
		if len(results.Robustness) != len(graph.Experiment.Robustness) ||
			len(results.Headroom) != len(graph.Experiment.Headroom) {
			p.Errorf("an analysis is missing:\n%v", results)
		}
		if text := report.Of(results).String(); results.Name != "table2" && !strings.Contains(text, "67.") {
			p.Errorf("QuAC's published F1 is not shown:\n%s", text)
		}
	})
}
