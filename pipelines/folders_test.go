package pipelines_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"reask/internal/modelfiles"
	"reask/internal/store"
	"reask/models/modeltest/tiny"
	"reask/models/rewriter"
	"reask/pipelines"
)

const untrainedGPT2 = `
data: {mine: {train: fluent.jsonl, test: test.jsonl}}
readers: {r: {from: ready}}
rewriters: {theirs: {from: rewriter, prompt: {template: "{question}"}}}
systems: {rewritten: {reader: r, rewriter: theirs}}
`

func withReadyReader(t *testing.T) project {
	p := newProject(t, 8, untrainedGPT2)
	p.must(tiny.Write(p.path("ready"), tiny.Spec{Type: "bert", SpanHead: true}))
	return p
}

func TestAGPT2WritesOnlyWithAPromptThatItKnows(t *testing.T) {
	p := withReadyReader(t)
	refused := func(rewriters string) bool {
		const theirs = `{theirs: {from: rewriter, prompt: {template: "{question}"}}}`
		p.write("other.yaml", strings.Replace(untrainedGPT2, theirs, rewriters, 1))
		_, err := pipelines.Load(t.Context(), p.path("other.yaml"), nil, nil)
		if !errors.Is(err, rewriter.ErrUnknownPrompt) {
			p.must(err)
		}
		return err != nil
	}
	for rewriters, want := range map[string]bool{
		`{theirs: {from: rewriter}}`: true,
		`{base: {from: rewriter}, theirs: {from: base, decoding: {beams: 1}}}`: true,
		`{theirs: {from: rewriter, sweep: {decoding: {beams: [1, 2]}}}}`:       true,
		`{theirs: {from: t5}, noise: {from: rewriter, perturb: spp}}`:          true,

		`{theirs: {from: t5}}`: false,
		`{theirs: {from: rewriter, prompt: {template: "{question}"}}}`:       false,
		`{base: {from: rewriter}, theirs: {from: base, method: supervised}}`: false,
	} {
		if refused(rewriters) != want {
			t.Errorf("%s: want refused to be %v", rewriters, want)
		}
	}
	p.write("rewriter/reask.json", "{}")
	if refused(`{theirs: {from: rewriter}}`) {
		t.Error("a model that remembers its prompt is refused")
	}
}

var oneLayer = map[string][2]int{"transformer.h.0.attn.c_proj": {32, 32}}

func TestAnAdapterIsJoinedToItsBase(t *testing.T) {
	p := withReadyReader(t)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	p.must(tiny.Write(p.path("base"), tiny.Spec{Type: "gpt2", Gain: 10}))
	p.must(store.CopyModel(p.path("base"), p.path("beside")))
	for _, dir := range []string{"alone", "beside"} {
		tiny.Adapter(t, p.path(dir), oneLayer, nil, `{"base_model_name_or_path": "`+p.path("base")+`"}`)
	}
	alone := "rewriters.theirs.from=" + p.path("alone")
	results := p.run(alone)
	if again := ran(p.run("rewriters.theirs.from=" + p.path("beside")).Stages); len(again) > 0 {
		t.Errorf("it is another model than the two in one folder: %v ran", again)
	}
	resolved := p.read("out/runs/" + results.Run + "/experiment.yaml")
	if !strings.Contains(resolved, p.path("alone")) {
		t.Errorf("the resolved file does not name the adapter:\n%s", resolved)
	}

	before := p.load(alone)
	p.must(tiny.Write(p.path("base"), tiny.Spec{Type: "gpt2", Seed: 1}))
	if changed := rekeyed(before, p.load(alone)); !slices.Contains(changed, "predict/rewritten") {
		t.Errorf("another base changes only %v", changed)
	}

	p.must(os.RemoveAll(p.path("base")))
	_, err := pipelines.Load(t.Context(), p.path("experiment.yaml"), []string{alone}, nil)
	if err == nil || !strings.Contains(err.Error(), `needs its base "`+p.path("base")) {
		t.Errorf("got %v", err)
	}
}

func TestEveryFileOfAModelEntersItsKeysAndItsCopies(t *testing.T) {
	p := withReadyReader(t)
	p.must(os.Remove(p.path("rewriter/" + modelfiles.Safetensors)))
	p.write("rewriter/"+modelfiles.Pickle, "first")
	for _, file := range []string{modelfiles.SentencePiece, modelfiles.Pickle} {
		before := p.load()
		p.write("rewriter/"+file, "other")
		p.must(store.CopyModel(p.path("rewriter"), p.path("copy")))
		if len(rekeyed(before, p.load())) == 0 || p.read("copy/"+file) != "other" {
			t.Errorf("%s is not hashed, or not copied", file)
		}
	}
}
