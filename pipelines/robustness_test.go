package pipelines_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"reask/models/modeltest/tiny"
	"reask/pipelines"
	"reask/schemas"
)

// The reader has only ever seen the topics spelled one way, so slang for them must cost it.
const brittle = `
precision: fp32
data:
  explicit: {train: explicit.jsonl, test: 0.2}
rewriters:
  upc: {perturb: upc}
  slang: {perturb: slw, words: slang.txt}
  wif: {perturb: wif, words: forms.txt, rate: 1}
  spp: {perturb: spp, from: t5, prompt: {template: "{question}"}, decoding: {max_tokens: 12}}
readers:
  base: &base {from: reader, train: {epochs: 8, patience: 8, learning_rate: 0.003, dropout: 0}}
  hardened: {<<: *base, rewriter: slang}
robustness:
  base: {reader: base}
  hardened: {reader: hardened, rewriters: [slang], baseline: base}
`

func TestRobustnessFindsADropAndThatTrainingOnThePerturbationNarrowsIt(t *testing.T) {
	p := newProject(t, 200, brittle)
	p.write("slang.txt", "\ufeffcolour;A\r\ncity;Q\r\npet;Title\r\nfood;Rewrite\r\n")
	p.write("forms.txt", "zebra, zebras\n")
	results := p.run()
	base, hardened := results.Robustness[0].Perturbations, results.Robustness[1].Perturbations
	if len(base) != 4 || base[0].Changed != 100 || base[2].Changed != 0 ||
		base[2].Delta != 0 || base[2].OnChanged != nil {
		t.Fatalf("%+v", base)
	}
	// One question in five is vague, and has no listed word.
	slang := base[1]
	if slang.Changed != 80 || slang.High > -30 || math.Abs(slang.Delta-0.8*slang.OnChanged.Delta) > 1e-6 {
		t.Errorf("slang costs %+v", slang)
	}
	if got := hardened[0].Narrowing; got.Low < 30 || math.Abs(got.Delta-(hardened[0].Delta-base[1].Delta)) > 1e-6 {
		t.Errorf("the remedy narrows the drop by %+v", got)
	}
	if swing := results.Swings[0].Edits[0]; swing.Score != 100 || swing.EditedScore != 0 || swing.Distance > 3 {
		t.Errorf("the largest swing is %+v", swing)
	}
	other := func(name string) bool { return name != "perturb/slang/explicit/test" }
	count := len(slices.DeleteFunc(ran(results.Stages), other))
	if count != 1 {
		t.Errorf("two readers needed %d stages of slang", count)
	}

	p.standsAlone(results)

	edited := func(r *schemas.Results) []schemas.Prediction {
		return table[schemas.Prediction](p, named(r, "perturb/upc/explicit/test"), "test/*")
	}
	before := edited(results)
	p.write("forms.txt", "is, was\n")
	again := p.run()
	if !slices.Contains(ran(again.Stages), "perturb/wif/explicit/test") ||
		len(ran(again.Stages)) != 3 || !reflect.DeepEqual(edited(again), before) {
		t.Errorf("a new word list ran %v", ran(again.Stages))
	}
}

const sentiment = `
precision: fp32
data: {reviews: {test: reviews.txt}}
readers: {model: {from: classifier}}
rewriters: {upc: {perturb: upc}}
robustness: {reviews: {reader: model}}
systems: {plain: {reader: model}}
`

func TestAClassifierScoresTheSameHoweverItsLabelsAreWritten(t *testing.T) {
	p := newProject(t, 4, sentiment)
	labels := []string{"NEGATIVE", "POSITIVE"}
	p.must(tiny.Write(p.path("classifier"), tiny.Spec{Type: "bert", Seed: 1, Gain: 10, Labels: labels}))
	write := func(header, row string, labels ...string) {
		for i := range 100 {
			header += fmt.Sprintf(row, labels[min(i%4, 1)], fmt.Sprint("review ", i*i*7919, " of ", i))
		}
		p.write("reviews.txt", header)
	}
	write("label,text\n", "%s,%s\n", "Negative", "Positive")
	results := p.run()
	right := 0.0
	for i, score := range table[schemas.Score](p, named(results, "evaluate/plain"), "scores.parquet") {
		if score.Prediction.Prediction == []string{"negative", "positive"}[min(i%4, 1)] {
			right++
		}
	}
	got := results.Systems[0].F1
	if got != right || right == 50 || math.Abs(results.Robustness[0].Perturbations[0].Original-right) > 1e-9 {
		t.Fatalf("F1 is %v, with %v of 100 right", got, right)
	}

	for _, c := range []struct {
		header, row string
		labels      []string
		set         []string
		want        float64
	}{
		{"label\tsentence\n", "%s\t%s\n", []string{"0", "1"}, nil, right},
		{"", "__label__%s %s\n", []string{"1", "2"}, nil, right},
		{
			"", `{"label": %s, "text": %q}` + "\n", []string{"-1", "1"},
			[]string{"data.reviews.labels={-1: negative, 1: POSITIVE}"}, right,
		},
		{
			"label;text\n", "%s;%s\n", []string{"0", "1"},
			[]string{"data.reviews.labels={1: negative, 0: positive}"}, 100 - right,
		},
	} {
		if write(c.header, c.row, c.labels...); p.run(c.set...).Systems[0].F1 != c.want {
			t.Errorf("%+v scores otherwise", c)
		}
	}

	for _, labels := range [][]string{{"1", "1"}, {"bad", "good"}, {"1", "5"}} {
		write("label,text\n", "%s,%s\n", labels...)
		_, err := pipelines.Load(t.Context(), p.path("experiment.yaml"), nil, nil)
		if err == nil || !strings.Contains(err.Error(), "match them") {
			t.Errorf("%v: got %v", labels, err)
		}
	}
}

func TestPerturbationsRefuseWhatTheyWouldIgnore(t *testing.T) {
	p := newProject(t, 20, "data: {d: {train: explicit.jsonl, test: 0.2}}\nreaders: {r: {from: reader, train: {}}}\n"+
		"robustness: {r: {reader: r}}\n")
	t.Chdir(p.dir)
	for rewriters, want := range map[string]string{
		"{a: {from: t5}}":                           "no perturbation",
		"{a: {perturb: spp}}":                       "needs a model",
		"{a: {perturb: upc, from: t5}}":             "uses no model",
		"{a: {perturb: upc, words: test.jsonl}}":    "only slw and wif",
		"{a: {perturb: slw, words: test.jsonl}}":    "line 1",
		"{a: {from: t5, rate: 0.5}}":                "but for a perturbation",
		"{a: {perturb: wif, method: supervised}}":   "not for a perturbation",
		"{a: {perturb: wif}, b: {from: a}}":         "no model can start from",
		"{a: {perturb: upc, prompt: {history: 1}}}": "has no model",
	} {
		_, err := pipelines.Load(t.Context(), "experiment.yaml", []string{"rewriters=" + rewriters}, nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", rewriters, err, want)
		}
	}
}

func TestOnlyAT5ThatFollowsTheInstructionUntaughtMustKeepTheQuestionsWords(t *testing.T) {
	p := newProject(t, 20, `
data: {d: {train: fluent.jsonl}}
rewriters:
  untaught: {from: t5}
  own-prompt: {from: t5, prompt: {template: "{history}{question}"}}
  taught: {from: untaught, method: supervised}
  insisting: {from: t5, decoding: {keep: 0.5}}
  taught-insisting: {from: insisting, method: supervised}
`)
	for name, want := range map[string]float64{"untaught": 0.8, "own-prompt": 0, "taught": 0, "taught-insisting": 0.5} {
		if got := p.resolved(p.load(), "rewriters."+name+".decoding.keep"); got != fmt.Sprint(want) {
			t.Errorf("%s keeps %v, want %v", name, got, want)
		}
	}
}

func TestASweepChoosesBetweenAGPT2AndAT5(t *testing.T) {
	p := newProject(t, 20, `
precision: fp32
data: {d: {train: fluent.jsonl}}
rewriters:
  either: {method: supervised, sweep: {from: [rewriter, t5]}, decoding: {beams: 1, max_tokens: 8}, train: {epochs: 1}}
`)
	results := p.run()
	variants := results.Sweeps[0].Variants
	// After one epoch the GPT-2 never ends a text, so its higher score is that of the questions themselves.
	if len(variants) != 2 || !variants[0].Unusable ||
		!variants[1].Chosen || results.Rewriters[0].BLEU != variants[1].Score {
		t.Errorf("%v", results)
	}
	p.standsAlone(results)
}
