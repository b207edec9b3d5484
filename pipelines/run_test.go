package pipelines_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"reask/internal/artifact"
	"reask/internal/report"
	"reask/models/modeltest/tiny"
	"reask/models/nn/loaded"
	"reask/models/torch"
	"reask/pipelines"
	"reask/pipelines/pipelinetest"
	"reask/pipelines/run"
	"reask/runners"
	"reask/schemas"
)

func TestEveryStageRunsInOneJob(t *testing.T) {
	p := newProject(t, 40, pipelinetest.EveryStage)
	options, jobs, finished := p.options(), 0, map[string]bool{}
	options.Runner = func(ctx context.Context, pipeline *beam.Pipeline) error {
		jobs++
		return runners.Local(ctx, pipeline)
	}
	options.Progress = func(stage string, share float64, _ bool) { finished[stage] = share == 1 }
	results, err := run.Run(t.Context(), p.load(), options)
	p.must(err)

	if jobs != 1 || len(results.Systems) != 4 || len(results.Models) != 4 || len(results.Rewriters) != 1 {
		t.Fatalf("%d jobs gave %+v", jobs, results)
	}
	for _, s := range results.Stages {
		if !finished[s.Name] {
			t.Errorf("progress never showed %s as done", s.Name)
		}
	}
	if base, rl := system(results, "end-to-end"), system(results, "rl"); base.Delta != nil || base.CopyRate != 100 ||
		rl.Questions != 48 || rl.Missing != 0 || abs(*rl.Delta-(rl.F1-base.F1)) > 1e-9 ||
		*rl.Low > *rl.Delta || *rl.High < *rl.Delta {
		t.Errorf("baseline %+v\nrl %+v", base, rl)
	}

	// 32 of the 40 dialogues are for training, in two blocks.
	candidates := table[schemas.Candidate](p, named(results, "candidates/augmented"), "train/*")
	winners := table[schemas.Winner](p, named(results, "select/augmented"), "train/*")
	if len(winners) != 32 || len(candidates) != 32*4 {
		t.Fatalf("%d winners of %d candidates", len(winners), len(candidates))
	}
	for i, w := range winners {
		own := candidates[4*i:][:4]
		if own[0].Rewrite != w.Question || own[w.Sample].Rewrite != w.Rewrite || own[w.Sample].ID != w.ID ||
			slices.ContainsFunc(own, func(c schemas.Candidate) bool { return c.Score > w.Score }) {
			t.Errorf("%+v does not win among %+v", w, own)
		}
	}
	steps := table[schemas.Step](p, named(results, "ppo/ppo"), "steps.parquet")
	s := steps[0]
	if len(steps) != 2 || *s.KL != 0 || s.Reward == nil || *s.Entropy <= 0 ||
		*s.Length < 1 || s.CopyRate == nil || !steps[1].Kept {
		t.Errorf("PPO's steps: %+v", steps)
	}
	for _, file := range []string{"results.json", "report.html", "runs/" + results.Run + "/report.html"} {
		if !strings.Contains(p.read("out/"+file), "end-to-end") {
			t.Errorf("%s lacks the systems", file)
		}
	}
	p.must(torch.Do(func() error {
		if live := torch.Live(); live != 0 {
			t.Errorf("%d tensors outlive the run", live)
		}
		return nil
	}))
}

func abs(x float64) float64 { return max(x, -x) }

func TestOnlyWhatChangedRunsAgain(t *testing.T) {
	p := newProject(t, 40, pipelinetest.EveryStage)
	first := p.run()

	options := p.options()
	options.Runner = func(context.Context, *beam.Pipeline) error { return errors.New("a job was started") }
	again, err := run.Run(t.Context(), p.load(), options)
	p.must(err)
	if len(ran(again.Stages)) > 0 || report.Of(again).String() != report.Of(first).String() {
		t.Errorf("the second run did %v, and gave\n%v", ran(again.Stages), again)
	}

	changed := p.run("rewriters.ppo.ppo.beta=0.1")
	got := ran(changed.Stages)
	if !slices.Equal(got, []string{"ppo/ppo", "rewrite/ppo/vague/test", "predict/rl", "evaluate/rl"}) {
		t.Errorf("a PPO setting ran %v", got)
	}
	ppo, next := named(changed, "ppo/ppo"), named(changed, "rewrite/ppo/vague/test")
	if ppo.Reason != "ppo.beta changed from 0.2 to 0.1" || next.Reason != "follows ppo/ppo" {
		t.Errorf("reasons: %q, %q", ppo.Reason, next.Reason)
	}

	p.standsAlone(changed)

	// A damaged output is made again. It comes out the same, so what follows stands.
	after := filepath.Join(named(first, "predict/end-to-end").Path, artifact.ManifestFile)
	before, err := os.Stat(after)
	p.must(err)
	weights := filepath.Join(named(first, "finetune/base").Path, "model/model.safetensors")
	p.must(os.WriteFile(weights, []byte("cut"), 0o600))
	mended := p.run()
	s := named(mended, "finetune/base")
	if s.Cached || !strings.Contains(s.Reason, "model.safetensors was changed") ||
		report.Of(mended).String() != report.Of(first).String() {
		t.Errorf("%+v gave\n%v", s, mended)
	}
	if now, err := os.Stat(after); err != nil || !os.SameFile(before, now) {
		t.Errorf("a stage with unchanged inputs was made again (%v)", err)
	}
}

func TestRunsGiveTheSameBytesInOneJobOrInParts(t *testing.T) {
	p := newProject(t, 40, pipelinetest.EveryStage)
	whole := p.run()

	options := p.options()
	options.Out, options.Until = p.path("other"), "candidates"
	part, err := run.Run(t.Context(), p.load(), options)
	p.must(err)
	if names := ran(part.Stages); len(names) != 7 || names[6] != "candidates/augmented" || len(part.Systems) > 0 {
		t.Errorf("--until ran %v", names)
	}
	if _, err := os.Stat(p.path("other/results.json")); err == nil {
		t.Error("part of a run wrote the latest results")
	}
	options.Until = ""
	rest, err := run.Run(t.Context(), p.load(), options)
	p.must(err)

	for i, s := range whole.Stages {
		a, err := artifact.ReadManifest(s.Path)
		p.must(err)
		b, err := artifact.ReadManifest(rest.Stages[i].Path)
		if p.must(err); !maps.Equal(a.Outputs, b.Outputs) || len(a.Outputs) == 0 {
			t.Errorf("%s differs:\n%v\n%v", s.Name, a.Outputs, b.Outputs)
		}
	}
}

func TestReadyModelsAreOnlyTested(t *testing.T) {
	p := newProject(t, 40, pipelinetest.EveryStage)
	trained := p.run("readers.base.history=2")
	p.write("experiment.yaml", `
precision: fp32
data: {mine: {test: test.jsonl}}
readers: {ready: {from: `+trained.Models[0].Path+`}}
rewriters: {ready: {from: `+trained.Models[3].Path+`}}
systems: {plain: {reader: ready}, rewritten: {reader: ready, rewriter: ready}}
`)
	graph := p.load()
	p.equal("the reader's history", p.resolved(graph, "readers.ready.history"), "2")
	p.equal("the rewriter's beams", p.resolved(graph, "rewriters.ready.decoding.beams"), "2")
	p.equal("the length of its prompt", p.resolved(graph, "rewriters.ready.prompt.max_tokens"), "32")
	results := p.run()
	stages := []string{
		"predict/plain", "evaluate/plain", "rewrite/ready/mine/test", "predict/rewritten", "evaluate/rewritten",
	}
	if got := ran(results.Stages); !slices.Equal(got, stages) {
		t.Errorf("ran %v", got)
	}
	got := table[schemas.Score](p, named(results, "evaluate/rewritten"), "*.parquet")
	want := table[schemas.Score](p, named(trained, "evaluate/rl"), "*.parquet")
	if !reflect.DeepEqual(got, want) || system(results, "rewritten").Baseline != "plain" {
		t.Errorf("from their folders the models give\n%v\nand in their experiment\n%v", got, want)
	}
}

func TestRewardDialoguesAreKeptFromTheReader(t *testing.T) {
	p := newProject(t, 40, pipelinetest.EveryStage)
	results := p.run("data.vague.reward=0.5", "readers.base.data=vague", "readers.base.train={epochs: 1, batch: 1}")
	split := named(results, "split/vague/train")
	taught, rewarded := table[schemas.Turn](p, split, "train/*"), table[schemas.Turn](p, split, "reward/*")
	steps := table[schemas.Step](p, named(results, "finetune/base"), "steps.parquet")
	if len(steps) != len(taught) || len(taught)+len(rewarded) != 32 {
		t.Errorf("the reader saw %d questions; %d are for it and %d for rewards",
			len(steps), len(taught), len(rewarded))
	}
	winners := table[schemas.Winner](p, named(results, "select/augmented"), "[rt]*/*")
	if !slices.EqualFunc(winners, rewarded, func(w schemas.Winner, turn schemas.Turn) bool { return w.ID == turn.ID }) {
		t.Errorf("rewards came from %v", winners)
	}
	for _, turn := range rewarded {
		if slices.ContainsFunc(taught, func(other schemas.Turn) bool { return other.Passage == turn.Passage }) {
			t.Errorf("the reader was trained on %q", turn.Passage)
		}
	}
}

func TestTestDialoguesNeverTrainOrSelect(t *testing.T) {
	p := newProject(t, 40, pipelinetest.EveryStage)
	p.write("train.jsonl", p.read("train.jsonl")+strings.Join(strings.SplitAfter(p.read("test.jsonl"), "\n")[:7], ""))
	options := p.options()
	options.Until = "split/vague"
	results, err := run.Run(t.Context(), p.load(), options)
	p.must(err)
	turns := table[schemas.Turn](p, named(results, "split/vague/train"), "*/*")
	ofTest := func(turn schemas.Turn) bool { return strings.HasPrefix(turn.DialogueID, "test") }
	if len(turns) != 40 || slices.ContainsFunc(turns, ofTest) {
		t.Errorf("training and validation hold %v", turns)
	}
	if len(results.Notes) != 1 || !strings.Contains(results.Notes[0], "data.vague.train: 7 of 47") {
		t.Errorf("notes: %q", results.Notes)
	}
	if notes := p.load("data.vague.overlap=keep").Notes; len(notes) > 0 {
		t.Errorf("overlap: keep still drops: %q", notes)
	}
}

func TestAFailureNamesItsStageAndLeavesItUndone(t *testing.T) {
	p := newProject(t, 40, pipelinetest.EveryStage)
	graph := p.load("rewriters.supervised.train.learning_rate=1e30")
	_, err := run.Run(t.Context(), graph, p.options())
	if err == nil || !strings.HasPrefix(err.Error(), "pretrain/supervised: training diverged") ||
		strings.Contains(err.Error(), "\n") {
		t.Fatalf("error: %v", err)
	}
	planned, err := run.Plan(graph, p.path("out"))
	if p.must(err); !slices.Contains(ran(planned), "pretrain/supervised") {
		t.Errorf("left to do: %v", ran(planned))
	}
	if results := p.run(); len(results.Systems) != 4 {
		t.Errorf("the next run gave %v", results)
	}
}

func TestABrokenModelStopsTheRunBeforeAnyStage(t *testing.T) {
	p := newProject(t, 40, pipelinetest.EveryStage)
	p.write("rewriter/model.safetensors", p.read("rewriter/model.safetensors")[:5000])
	_, err := run.Run(t.Context(), p.load(), p.options())
	_, refused := errors.AsType[pipelines.Refusal](err)
	if !refused || !strings.Contains(err.Error(), "experiment.yaml:12: rewriters.supervised.from: ") {
		t.Errorf("error: %v", err)
	}
	if _, err := os.Stat(p.path("out/stages")); err == nil {
		t.Error("a stage began")
	}
}

func TestAJobThatEndsWithoutItsManifestsFails(t *testing.T) {
	p := newProject(t, 40, pipelinetest.EveryStage)
	options := p.options()
	options.Runner = func(context.Context, *beam.Pipeline) error { return nil } // as one cancelled at its service does
	if _, err := run.Run(t.Context(), p.load(), options); err == nil || !strings.Contains(err.Error(), "is not done") {
		t.Errorf("error: %v", err)
	}
}

func TestAnInterruptedRunKeepsItsFinishedStages(t *testing.T) {
	p := newProject(t, 40, pipelinetest.EveryStage)
	ctx, cancel := context.WithCancel(t.Context())
	options := p.options()
	options.Progress = func(stage string, _ float64, _ bool) {
		if stage == "ppo/ppo" {
			cancel()
		}
	}
	_, err := run.Run(ctx, p.load("rewriters.ppo.train={epochs: 1000000, patience: 1000000}"), options)
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("error: %v", err)
	}
	if results := p.run(); !named(results, "pretrain/augmented").Cached || named(results, "ppo/ppo").Cached {
		t.Errorf("the next run did %v", ran(results.Stages))
	}
}

func TestASecondRunWaitsForTheFolder(t *testing.T) {
	p := newProject(t, 40, pipelinetest.EveryStage)
	first, second := p.options(), p.options()
	waiting, later := make(chan struct{}), make(chan *schemas.Results, 1)
	second.Say = func(string) { close(waiting) }
	graph := p.load()
	first.Runner = func(ctx context.Context, pipeline *beam.Pipeline) error {
		go func() {
			results, _ := run.Run(t.Context(), graph, second) // nil fails the test below
			later <- results
		}()
		<-waiting
		return runners.Local(ctx, pipeline)
	}
	_, err := run.Run(t.Context(), graph, first)
	if p.must(err); len(ran((<-later).Stages)) > 0 {
		t.Error("the second run repeated work of the first")
	}
}

func TestAReaderThatNamesARewriterIsTrainedOnItsOutput(t *testing.T) {
	p := newProject(t, 40, pipelinetest.EveryStage)
	options := p.options()
	options.Until = "finetune"
	losses := func(overrides ...string) (*schemas.Results, []float64) {
		graph := p.load(append(overrides, "rewriters.augmented.reward=base", "rewriters.ppo.reward=base")...)
		results, err := run.Run(t.Context(), graph, options)
		p.must(err)
		var losses []float64
		for _, step := range table[schemas.Step](p, named(results, "finetune/second"), "steps.parquet") {
			losses = append(losses, step.Loss)
		}
		return results, losses
	}
	babbler := tiny.Folder(t, tiny.Spec{Type: "gpt2", Seed: 1, Gain: 10, Noise: 0.3, Stop: 1.2})
	const second = "readers.second={from: base, data: vague, train: {epochs: 1}"
	_, onOriginals := losses(second + "}")
	raw := "rewriters.raw={from: " + babbler + `, prompt: {template: "{question}"}}`
	results, onRewrites := losses(second+", rewriter: raw}", raw)

	// Its dialogues have one turn, so a file with the rewrites as questions teaches the same.
	rewrites := map[string]string{}
	for _, row := range table[schemas.Prediction](p, named(results, "predict/second/train"), "*/*") {
		quoted, err := json.Marshal(row.Rewrite)
		p.must(err)
		rewrites[row.DialogueID] = string(quoted)
	}
	var file strings.Builder
	for line := range strings.Lines(p.read("train.jsonl")) {
		const asked = `"what is it ?"`
		file.WriteString(strings.Replace(line, asked, cmp.Or(rewrites[strings.Split(line, `"`)[3]], asked), 1))
	}
	p.write("train.jsonl", file.String())
	if _, want := losses(second + "}"); !slices.Equal(onRewrites, want) || slices.Equal(onRewrites, onOriginals) {
		t.Errorf("losses on rewrites %v, on a rewritten file %v, on originals %v", onRewrites, want, onOriginals)
	}
}

func TestOnAGPUEachModelIsLoadedOnceAndNoKeyChanges(t *testing.T) {
	p := newProject(t, 100, pipelinetest.EveryStage)
	keys := p.load().Stages
	defer torch.ImitateGPU(tiny.GPUMemory)()
	before := loaded.Loads()
	results := p.run()
	// The reader and the three rewriters are each used frozen: by blocks of several stages, and by PPO.
	if loads := loaded.Loads() - before; loads != 4 {
		t.Errorf("four models were loaded %d times", loads)
	}
	for i, stage := range p.load("readers.base.train.batch_tokens=2048").Stages {
		if stage.Key != keys[i].Key || results.Stages[i].Key != stage.Key {
			t.Errorf("%s has another key", stage.Name)
		}
		if stage.Kind == "finetune" && (stage.DeviceSized || !keys[i].DeviceSized) {
			t.Error("batch_tokens is left to the device where it is set, or not where it is unset")
		}
	}
}
