package pipelines_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"reask/pipelines"
	"reask/pipelines/pipelinetest"
	"reask/pipelines/run"
	"reask/runners"
	"reask/schemas"
	"reask/transforms"
)

// paper is the pipeline of Ishii et al. 2022, on the files and the models in a folder.
func paper(ctx context.Context, dir string) *pipelines.Graph {
	g := pipelines.NewGraph(ctx, "paper", transforms.Settings{Seed: 1, Precision: "fp32"})
	s := g.Scope
	files := transforms.ReadFiles(s, transforms.Locations{Train: dir + "/train.jsonl", Test: dir + "/test.jsonl"})
	human := transforms.ReadFiles(s, transforms.Locations{Train: dir + "/fluent.jsonl"})
	roberta := transforms.LoadReader(s, dir+"/reader")
	gpt2 := transforms.LoadRewriter(s, dir+"/rewriter")

	data := transforms.Split(s.Named("questions"), transforms.Parts{}, files)
	rewrites := transforms.Split(s.Named("rewrites"), transforms.Parts{}, human)
	reader := transforms.TrainReader(s.Named("base"), transforms.DefaultReaderTraining(), roberta, data)
	taught := transforms.TrainRewriter(s.Named("taught"), schemas.DefaultRewriterTraining("supervised"), gpt2, rewrites)
	candidates := transforms.Candidates(s, schemas.DefaultSampling(), taught, reader, data)
	best := transforms.Select(s, transforms.Rule{}, candidates)
	augmented := transforms.TrainRewriter(s.Named("best"), schemas.DefaultRewriterTraining("best-of"), taught, best)
	tuned := transforms.PPO(s.Named("tuned"), transforms.DefaultPPOTraining(), augmented, reader, data)

	test := data.Test()
	g.AddSystem("plain", "", transforms.Evaluate(s, reader.Metric, transforms.Predict(s, nil, reader, test), test))
	g.AddSystem("rl", "plain", transforms.Evaluate(s, reader.Metric, transforms.Predict(s, tuned, reader, test), test))
	return g
}

// paperInYAML is the same experiment.
const paperInYAML = `
precision: fp32
data:
  questions: {train: train.jsonl, test: test.jsonl}
  rewrites:  {train: fluent.jsonl}
readers:
  base: {from: reader, data: questions, train: {}}
rewriters:
  taught:    {from: rewriter, method: supervised, data: rewrites}
  best:      {from: taught, method: best-of, data: questions}
  tuned:     {from: best, method: ppo, data: questions}
systems:
  plain: {reader: base}
  rl:    {reader: base, rewriter: tuned}
`

// This runs the paper's pipeline on Prism, with tiny models. The experiment file
// then finds all its stages done, but for the scoring of rewrites that it adds.
func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "paper")
	defer os.RemoveAll(dir)
	if err := pipelinetest.Write(dir, 20); err != nil {
		log.Panic(err)
	}

	results, err := run.Run(ctx, paper(ctx, dir), run.Options{Out: dir + "/out", Device: "cpu", Runner: runners.Local})
	if err != nil {
		log.Panic(err)
	}
	rl := results.Systems[1]
	fmt.Println(len(results.Stages), "stages set", rl.Name, "against", rl.Baseline, "by", rl.Metric)

	_ = os.WriteFile(dir+"/paper.yaml", []byte(paperInYAML), 0o600)
	graph, err := pipelines.Load(ctx, dir+"/paper.yaml", nil, nil)
	if err != nil {
		log.Panic(err)
	}
	planned, err := run.Plan(graph, dir+"/out")
	fmt.Println(len(planned), "stages in YAML, of which these are new:", ran(planned), err)
	// Output:
	// 14 stages set rl against plain by f1
	// 16 stages in YAML, of which these are new: [predict/taught/rewrites evaluate/taught/rewrites] <nil>
}
