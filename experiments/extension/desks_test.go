package extension

import (
	"context"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"reask/pipelines"
	"reask/pipelines/pipelinetest"
	"reask/pipelines/run"
	"reask/runners"
	"reask/schemas"
	"reask/transforms"
)

// experiment trains a rewriter for a reader with all four desks, and tests it with one that has these.
func experiment(ctx context.Context, dir string, desks ...string) *pipelines.Graph {
	g := pipelines.NewGraph(ctx, "desks", transforms.Settings{Seed: 1, Precision: "fp32"})
	s := g.Scope
	files := transforms.ReadFiles(s, transforms.Locations{Train: dir + "/train.jsonl", Test: dir + "/test.jsonl"})
	human := transforms.ReadFiles(s, transforms.Locations{Train: dir + "/fluent.jsonl"})
	data := transforms.Split(s.Named("vague"), transforms.Parts{Validation: 0.2}, files)
	fluent := transforms.Split(s.Named("fluent"), transforms.Parts{}, human)

	gpt2 := transforms.LoadRewriter(s, dir+"/rewriter")
	gpt2.Spec.Prompt.MaxTokens = 32
	gpt2.Spec.Decoding.Beams = 1
	gpt2.Spec.Decoding.MaxTokens = 8
	warm := schemas.DefaultRewriterTraining(schemas.MethodSupervised)
	warm.Epochs, warm.Batch, warm.LearningRate, warm.Dropout = 4, 32, 0.005, 0
	taught := transforms.TrainRewriter(s.Named("taught"), warm, gpt2, fluent)

	desk := transforms.Reader{Name: "desk", Spec: Desk{allDesks}, Metric: Reached{}}
	rloo := transforms.DefaultRLOOTraining()
	rloo.Train.Epochs, rloo.Train.Batch, rloo.Train.LearningRate, rloo.Train.ValidateEvery = 20, 32, 0.001, 40
	rloo.RLOO.Samples, rloo.RLOO.Beta = 8, 0.2
	tuned := transforms.RLOO(s.Named("tuned"), rloo, taught, desk, data)

	desk.Spec = Desk{desks}
	test := data.Test()
	add := func(name, baseline string, predictions transforms.Predictions) {
		g.AddSystem(name, baseline, transforms.Evaluate(s.Named(name), Reached{}, predictions, test))
	}
	titled := transforms.Predict(s.Named("titled"), transforms.Custom{Spec: Titled{}}, desk, test)
	add("plain", "", transforms.Predict(s.Named("plain"), nil, desk, test))
	add("rl", "plain", transforms.Predict(s.Named("rl"), tuned, desk, test))
	add("titled", "plain", titled)
	add("polite", "titled", Polite(s, titled))
	return g
}

var allDesks = []string{"colour", "city", "pet", "food"}

func TestAConsumerOfOnesOwnGetsAVerdictAReportAGateAndTraining(t *testing.T) {
	dir := t.TempDir()
	if err := pipelinetest.Write(dir, 160); err != nil {
		t.Fatal(err)
	}
	night := func(options run.Options, desks ...string) *schemas.Results {
		options.Out, options.Device, options.Runner = dir+"/out", "cpu", runners.Local
		results, err := run.Run(t.Context(), experiment(t.Context(), dir, desks...), options)
		if err != nil {
			t.Fatal(err)
		}
		return results
	}

	results := night(run.Options{Pin: "production"}, allDesks...)
	plain, rl, titled, polite := results.Systems[0], results.Systems[1], results.Systems[2], results.Systems[3]
	if rl.Metric != "reached" || rl.Score < 50 || *rl.Verdict != schemas.Helps || *rl.Delta != rl.Score-plain.Score {
		t.Errorf("RLOO gives %+v", rl)
	}
	if plain.Score != 0 || titled.Score != 100 || *polite.Verdict != schemas.Hurts {
		t.Errorf("the others give %+v", results.Systems)
	}
	for file, want := range map[string]string{
		"report.html":  "tuned: reward (reached)",
		"report.md":    "| reached change |",
		"results.json": `"metric": "reached"`,
	} {
		text, err := os.ReadFile(dir + "/out/" + file)
		mentionsF1 := regexp.MustCompile(`\b[Ff]1\b|_f1`).Match(text)
		if err != nil || !strings.Contains(string(text), want) || mentionsF1 {
			t.Errorf("%s lacks %q, or speaks of F1 (%v)", file, want, err)
		}
	}
	type row struct {
		Score float64 `parquet:"score"`
	}
	if rows, err := parquet.ReadFile[row](titled.Scores); err != nil || len(rows) != 48 || rows[0].Score != 100 {
		t.Errorf("the table of scores has %v (%v)", rows, err)
	}

	if gate := night(run.Options{Gate: "production"}, allDesks...).Gate; !gate.Passed {
		t.Errorf("the same systems fail their gate: %+v", gate)
	}
	gate := night(run.Options{Gate: "production"}, allDesks[:3]...).Gate
	if gate.Passed || gate.Verdict != schemas.Hurts || gate.Systems[2].Delta != -25 {
		t.Errorf("a reader that lost one desk in four has the gate %+v", gate)
	}
}
