package pipelines_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"reask/pipelines"
	"reask/pipelines/pipelinetest"
	"reask/schemas"
)

// rekeyed names the stages of one graph whose keys the other lacks.
func rekeyed(before, after *pipelines.Graph) (names []string) {
	for _, s := range after.Stages {
		if !slices.ContainsFunc(before.Stages, func(other schemas.Stage) bool { return other.Key == s.Key }) {
			names = append(names, s.Name)
		}
	}
	return names
}

func TestWhatChangesAKey(t *testing.T) {
	p := newProject(t, 40, pipelinetest.EveryStage)
	base := p.load()
	const tested = "rewrite/augmented/vague/test predict/augmented evaluate/augmented " +
		"rewrite/ppo/vague/test predict/rl evaluate/rl"
	for override, want := range map[string]string{
		"name=other":                    "",
		"margin=2":                      "",
		"baseline=pipeline":             "",
		"rewriters.augmented.top_k=10":  "", // its default
		"rewriters.ppo.train.epochs=2":  "ppo/ppo rewrite/ppo/vague/test predict/rl evaluate/rl",
		"systems.rl.rewriter=augmented": "",
		"rewriters.augmented.selection=first-sample": "select/augmented pretrain/augmented configure/augmented " +
			"ppo/ppo " + tested,
		"data.vague.sample.test=5": "split/vague/test predict/end-to-end evaluate/end-to-end " +
			"rewrite/supervised/vague/test predict/pipeline evaluate/pipeline " + tested,
	} {
		if got := strings.Join(rekeyed(base, p.load(override)), " "); got != want {
			t.Errorf("%s changes %q, want %q", override, got, want)
		}
	}
	got := rekeyed(base, p.load("seed=2"))
	if len(got) != len(base.Stages)-1 || slices.Contains(got, "split/vague/test") {
		t.Errorf("the seed changes %v", got)
	}
	if got := rekeyed(base, p.load("precision=bf16")); len(got) != len(base.Stages)-4 {
		t.Errorf("the precision changes %v, want all but the splits", got)
	}

	p.must(os.Rename(p.path("reader"), p.path("moved")))
	p.must(os.Rename(p.path("test.jsonl"), p.path("moved.jsonl")))
	p.write("experiment.yaml", strings.NewReplacer("from: reader", "from: moved", "test.jsonl", "moved.jsonl",
		"base:", "qa:", "reader: base", "reader: qa", "reward: base", "reward: qa", "vague", "mine",
	).Replace(pipelinetest.EveryStage))
	if got := rekeyed(base, p.load()); len(got) > 0 {
		t.Errorf("names and paths change %v", got)
	}
	p.write("moved.jsonl", strings.Replace(p.read("moved.jsonl"), "what", "which", 1))
	if got := rekeyed(base, p.load()); len(got) != 12 || got[0] != "split/mine/test" {
		t.Errorf("a test question changes %v, want only the test stages", got)
	}
	p.write("moved/config.json", p.read("moved/config.json")+"\n")
	got = rekeyed(base, p.load())
	if !slices.Contains(got, "finetune/qa") || slices.Contains(got, "pretrain/supervised") {
		t.Errorf("the reader's files change %v", got)
	}
}

func TestAHubModelEntersByItsCommit(t *testing.T) {
	p := newProject(t, 40, pipelinetest.EveryStage)
	commit, weightRequests := strings.Repeat("a", 40), 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:]
		if name == "model.safetensors" {
			weightRequests++
		}
		w.Header().Set("X-Repo-Commit", commit)
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, name))
		http.ServeFile(w, r, p.path("reader/"+name))
	}))
	defer server.Close()
	t.Setenv("HF_ENDPOINT", server.URL)
	t.Setenv("HF_HUB_OFFLINE", "")
	t.Setenv("HF_TOKEN", "none")

	const fromHub = "readers.base.from=team/reader"
	before := p.load(fromHub)
	if from := p.resolved(before, "readers.base.from"); from != "team/reader@"+commit || weightRequests > 0 {
		t.Errorf("planning pinned %s, and asked %d times for weights", from, weightRequests)
	}
	if results := p.run(fromHub); len(results.Systems) != 4 {
		t.Errorf("results: %v", results)
	}
	commit = strings.Repeat("b", 40)
	got := rekeyed(before, p.load(fromHub))
	if !slices.Contains(got, "finetune/base") || slices.Contains(got, "pretrain/supervised") {
		t.Errorf("a new commit changes %v", got)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	p := newProject(t, 40, pipelinetest.EveryStage)
	base := p.load()
	for name, text := range map[string]string{
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(pipelinetest.EveryStage, "\n", "\r\n"),
		"letter case": strings.NewReplacer(
			"readers:", "Readers:", "method: ppo", "Method: PPO", "reward: base", "reward: Base",
		).Replace(pipelinetest.EveryStage),
		"quotes": strings.NewReplacer(
			"seed: 1", `seed: "1"`, "0.003", "'3e-3'", "0.2", `"0.2"`,
		).Replace(pipelinetest.EveryStage),
		"markers": "# notes\n---\n" + pipelinetest.EveryStage + "\n\n---\n",
		"aliases": strings.NewReplacer(
			"end-to-end: {", "end-to-end: &plain {", "rl: {reader: base,", "rl: {<<: *plain,",
		).Replace(pipelinetest.EveryStage),
	} {
		p.write("experiment.yaml", text)
		if graph := p.load(); len(rekeyed(base, graph)) > 0 || len(graph.Stages) != len(base.Stages) {
			t.Errorf("%s changes %v", name, rekeyed(base, graph))
		}
	}
}

func TestErrorsNameThePlaceInOneLine(t *testing.T) {
	p := newProject(t, 40, pipelinetest.EveryStage)
	p.write("broken.jsonl", p.read("test.jsonl")+"{\"id\": \n")
	p.write("bare.jsonl", `{"id": "x", "passage": "A kite.", "turns": [{"question": "What?"}]}`)
	p.write("one.jsonl", `{"id": "x", "passage": "A kite.", "turns": [{"question": "What?", "answers": ["kite"]}]}`)
	refused := func(want string, overrides ...string) {
		t.Helper()
		_, err := pipelines.Load(t.Context(), p.path("experiment.yaml"), overrides, nil)
		if err == nil || !strings.Contains(strings.ReplaceAll(err.Error(), p.dir+"/", ""), want) ||
			strings.Contains(err.Error(), "\n") {
			t.Errorf("error: %v\nwant: %s", err, want)
		}
	}

	refused(`--set readers.base.train: unknown key "epoch": did you mean "epochs"?`, "readers.base.train.epoch=1")
	refused(`--set seed: "many" is not a whole number from 0`, "seed=many")
	refused("--set seed: write KEY=VALUE", "seed")
	refused("seed is a single value", "seed.x=1")
	refused("the file has no systems.lr to remove", "systems.lr=null")
	refused(`systems.rl.rewriter: "ppo" is not among the rewriters`, "rewriters.ppo=null")

	for _, c := range []struct{ old, new, want string }{
		{"seed: 1", "sead: 1", `experiment.yaml:2: unknown key "sead": did you mean "seed"?`},
		{"seed: 1", "seed: 1\nSeed: 2", `experiment.yaml:3: "Seed" is given twice`},
		{"seed: 1", "seed: [1", "experiment.yaml: line "},
		{"seed: 1", "seed: 1\n---", "a second document starts"},
		{"seed: 1", "seed: &a [*a]", "aliases refer to themselves"},
		{
			"epochs: 2, learning_rate: 0.003", "epochs: 0",
			"experiment.yaml:9: readers.base.train.epochs: it is 0, and must be at least 1",
		},
		{"epochs: 2, learning_rate: 0.003", "epochs: 1.5", `"1.5" is not a whole number`},
		{"learning_rate: 0.003", "learning_rate: .nan", "is not a number"},
		{"learning_rate: 0.003", "learning_rate: ", "readers.base.train.learning_rate: it needs a number"},
		{
			"method: best-of", "method: bestof",
			`experiment.yaml:18: rewriters.augmented.method: unknown value "bestof": did you mean "best-of"?`,
		},
		{
			"method: ppo,", "method: ppo, top_k: 5,",
			"experiment.yaml:19: rewriters.ppo.top_k: it is not for the method ppo",
		},
		{"learning_rate: 0.001", "dropout: 0.1", "dropout: it is only for the method supervised, guided or best-of"},
		{
			"method: ppo,", "method: ppo, ppo: {mixer: {tokens: 8}},",
			"rewriters.ppo.ppo.mixer: it leaves no tokens to the reward",
		},
		{"data: explicit,", "data: explicit, rewriter: ppo,", "base is made from itself"},
		{"    method: supervised\n", "", "data: it is not for a model that is not trained"},
		{
			"rewriter: ppo}", "rewriter: pop}",
			`experiment.yaml:24: systems.rl.rewriter: "pop" is not among the rewriters: did you mean "ppo"?`,
		},
		{"rl: {reader: base,", "rl: {", "experiment.yaml:24: systems.rl.reader: it is missing"},
		{"rl: {", "r.l: {", `"r.l" cannot be a name`},
		{"baseline: end-to-end", "baseline: end2end", "experiment.yaml:25: baseline: "},
		{"from: augmented", "from: augmentd", `rewriters.ppo.from: did you mean "augmented"?`},
		{"from: rewriter", "from: ppo", "is made from itself"},
		{
			"from: rewriter", "from: reader",
			"experiment.yaml:12: rewriters.supervised.from: a rewriter must be a Llama",
		},
		{"from: reader", "from: ./nowhere", "readers.base.from: there is no config.json in nowhere"},
		{", data: explicit, train: {epochs: 2, learning_rate: 0.003}", "", "base: this model has no heads"},
		{"data: explicit,", "", "readers.base.data: it is missing, and several data sets fit"},
		{"data: explicit,", "data: explicit, threshold: 1,", "training chooses it"},
		{"data: fluent", "data: vague", "rewriters.supervised.data: vague has no rewrites"},
		{"max_tokens: 32", "max_tokens: 300", "add up to 308, and the model holds 256"},
		{"validation: 0.2", "validation: 20", "data.vague.validation: it is 20"},
		{
			"validation: 0.2", "validation: test.jsonl",
			"data.vague.validation: all its dialogues share their passages with test data",
		},
		{"test: test.jsonl", "test: tset.jsonl", "experiment.yaml:7: data.vague.test: there is no file tset.jsonl"},
		{"test: test.jsonl", "test: broken.jsonl", "experiment.yaml:7: data.vague.test: broken.jsonl"},
		{"test: test.jsonl", "test: bare.jsonl", `vague has no answers for turn 1 of dialogue "x"`},
		{"train: explicit.jsonl", "train: one.jsonl", "too few passages to hold any out for validation"},
	} {
		p.write("experiment.yaml", strings.Replace(pipelinetest.EveryStage, c.old, c.new, 1))
		refused(c.want)
	}
	p.write("experiment.yaml", "")
	refused("is not an experiment file")
	p.write("experiment.yaml", strings.Repeat("#", 2<<20))
	refused("over 1 MB")
}

func TestDefaultsFollowTheData(t *testing.T) {
	p := newProject(t, 40, pipelinetest.EveryStage)
	e := p.load().Experiment
	if p.resolved(p.load(), "readers.base.heads") != schemas.SpanHeads ||
		e.Data["explicit"].Validation != "0.05" || e.Systems["rl"].Data != "vague" {
		t.Errorf("resolved to %+v", e)
	}
	p.write("explicit.jsonl", strings.ReplaceAll(p.read("explicit.jsonl"), `["red"]`, `["Yes."]`))
	if heads := p.resolved(p.load(), "readers.base.heads"); heads != schemas.CoQAHeads {
		t.Errorf("data with yes and no gets %s heads", heads)
	}
}
