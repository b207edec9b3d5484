package pipelines_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"reask/pipelines"
	"reask/pipelines/pipelinetest"
	"reask/schemas"
)

const joined = `
precision: fp32
data:
  quac: {train: quac.json, test: 0.25, validation: 0.2}
  canard: {train: canard.json}
  joined: {from: quac, within: canard}
readers:
  base: &base {from: reader, data: quac, history: 1, train: {epochs: 1}}
  on-human: {<<: *base, data: joined, rewriter: human}
  excord: {<<: *base, rewriter: mixed, excord: {}}
rewriters:
  supervised: {from: rewriter, method: supervised, data: canard, decoding: {beams: 1, max_tokens: 8}, train: {steps: 1}}
  human: {rewrites: canard}
  mixed: {rewrites: canard, from: supervised}
systems:
  plain: {reader: base, data: joined}
  human: {reader: base, data: joined, rewriter: human}
  own: {reader: base, data: joined, answers: own}
  own-human: {reader: base, data: joined, answers: own, rewriter: human}
  excord: {reader: excord, data: quac}
`

func newJoinedProject(t *testing.T) project {
	p := newProject(t, 4, joined)
	p.must(pipelinetest.WritePublished(p.dir, 60))
	return p
}

func TestHumanRewritesJoinByIdAndNeverTrainOnTestDialogues(t *testing.T) {
	p := newJoinedProject(t)
	results := p.run()
	p.keepsTestDialoguesApart(results)
	if len(results.Notes) != 2 || !strings.HasPrefix(results.Notes[0], "data.canard.train: ") ||
		!strings.HasSuffix(results.Notes[1], "go to the model") {
		t.Errorf("notes: %q", results.Notes)
	}
	for _, row := range table[schemas.Score](p, named(results, "evaluate/human"), "scores.parquet") {
		if !strings.HasPrefix(row.Rewrite, "what is the ") || row.Copied != (row.Number == 1) {
			t.Errorf("%+v was not rewritten", row)
		}
	}

	for name, want := range map[string]string{
		"plain": "", "human": "plain", "own": "plain", "own-human": "own", "excord": "",
	} {
		if got := system(results, name).Baseline; got != want {
			t.Errorf("%s is set against %q, want %q", name, got, want)
		}
	}
	gold := table[schemas.Prediction](p, named(results, "predict/plain"), "test/*")
	own := table[schemas.Prediction](p, named(results, "predict/own"), "test/*")
	for i := range gold {
		if gold[i].ID != own[i].ID || gold[i].Number == 1 && !reflect.DeepEqual(gold[i], own[i]) {
			t.Errorf("with its own answers, %+v becomes %+v", gold[i], own[i])
		}
	}
	loss := func(name string) float64 {
		return table[schemas.Step](p, named(results, name), "steps.parquet")[0].Loss
	}
	if ratio := loss("finetune/excord") / loss("finetune/base"); ratio < 1.3 || ratio > 1.8 {
		t.Errorf("EXCORD's first loss is %.2f times the plain one, want about 1.5", ratio)
	}
	p.standsAlone(results)
}

// keepsTestDialoguesApart checks that the joined test data is a part of the test data of quac, which nothing trains on.
func (p project) keepsTestDialoguesApart(results *schemas.Results) {
	ids := func(name, part string) (ids []string) {
		for _, turn := range table[schemas.Turn](p, named(results, name), part+"/*") {
			ids = append(ids, turn.DialogueID)
		}
		return slices.Compact(ids)
	}
	test, both := ids("split/quac/test", "test"), ids("split/joined/test", "test")
	untested := func(id string) bool { return !slices.Contains(test, id) }
	if len(test) != 15 || len(both) == 15 || slices.ContainsFunc(both, untested) {
		p.Errorf("%v is not a part of %v", both, test)
	}
	for _, name := range []string{"quac", "canard", "joined"} {
		split := "split/" + name + "/train"
		for _, id := range slices.Concat(ids(split, "train"), ids(split, "validation")) {
			if slices.Contains(test, id) {
				p.Errorf("%s trains on the test dialogue %s", name, id)
			}
		}
	}
}

func TestScaleShrinksDataAndStepCounts(t *testing.T) {
	p := newJoinedProject(t)
	settings := map[string]string{}
	scaled := p.load("scale=0.25", "readers.base.train={warmup: 100, validate_every: 2}", "data.quac.sample.test=8")
	for _, s := range scaled.Stages {
		settings[s.Name] = string(s.Settings)
	}
	for name, want := range map[string]string{
		"split/quac/train": `"sample":{"train":9,"validation":2}`,
		"split/quac/test":  `"sample":{"test":2}`,
		"finetune/base":    `"warmup":25,`,
	} {
		if !strings.Contains(settings[name], want) {
			t.Errorf("%s has %s, want %s", name, settings[name], want)
		}
	}
}

func TestSettingsThatDoNotGoTogetherAreRefused(t *testing.T) {
	p := newJoinedProject(t)
	p.write("other.jsonl", `{"id": "nobody#1", "rewrite": "Who?"}`)
	bestOfWithoutSignal := "rewriters.x={from: supervised, method: best-of, signal: none, reward: base, data: quac}"
	for override, want := range map[string]string{
		"seeds=2":                             "seeds: it needs a list",
		"seeds=[1, x]":                        `"x" is not a whole number`,
		"seeds=[1, 1]":                        "1 is given twice",
		"scale=2":                             "must be at most 1",
		"data.quac.test=25":                   "data.quac.test: it is 25, and must be a file or a share",
		"data.quac={test: 0.2}":               "it is a share of the train file, and there is none",
		"data.quac.from=joined":               "joined must come before quac",
		"data.joined.within=quac":             "quac has no rewrites for any train dialogue of joined",
		"readers.excord.rewriter=null":        "readers.excord.excord: it needs rewrites",
		"rewriters.human.rewrites=canrad":     `"canrad" is not among the data, and there is no file`,
		"rewriters.human.rewrites=quac":       "quac holds no rewrites",
		"rewriters.human.decoding.beams=2":    "it has no model",
		"rewriters.mixed.method=supervised":   "not for the method supervised, but for",
		"rewriters.supervised.signal=none":    "signal: it is not for the method supervised",
		"systems.human.split=validation":      "",
		"systems.human.baseline=excord":       "excord is tested on other data",
		"headroom.h={reader: base}":           "headroom.h.rewriter: it is missing",
		"rewriters.supervised.sweep={}":       "it lists nothing",
		"rewriters.supervised.sweep.top_k=5":  "top_k needs a list of values",
		"rewriters.supervised.sweep.data=[a]": "data cannot be swept",

		"headroom.h={reader: base, rewriter: human}":        "cannot be sampled",
		"rewriters.supervised.sweep.train.epoch=[1]":        `unknown key "epoch": did you mean "epochs"?`,
		"rewriters.supervised.sweep.train.epochs=[1, 0]":    "train.epochs: it is 0, and must be at least 1",
		"rewriters.human.rewrites=" + p.path("other.jsonl"): "human has no rewrite for any train question of joined",

		"rewriters.supervised.sweep.train={a: &v [1, 2, 3, 4, 5], b: *v, c: *v}":        "over 64 combinations",
		"rewriters.x={sweep: {from: [supervised, human]}, reward: base, data: quac}":    "cannot be trained or swept",
		"rewriters.x={from: supervised, sweep: {decoding.beams: [1, 2]}, reward: base}": "several data sets fit",

		bestOfWithoutSignal: "best-of needs something to pick the best by",
	} {
		_, err := pipelines.Load(t.Context(), p.path("experiment.yaml"), []string{override}, nil)
		if (err == nil) != (want == "") ||
			err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n")) {
			t.Errorf("%s: %v\nwant: %s", override, err, want)
		}
	}
}
