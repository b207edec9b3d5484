package rerank_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reask/internal/modelfiles"
	"reask/internal/store"
	"reask/models/modeltest/parity"
	"reask/models/modeltest/tiny"
	"reask/models/retriever/rerank"
	"reask/models/torch"
)

func TestMain(m *testing.M) { tiny.BothWays(m) }

var words = strings.Fields("query cats dogs purr bark sleep loudly all day and night")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder writes a tiny cross-encoder as transformers saves one.
func folder(t *testing.T, modelType string) string {
	return tiny.Folder(t, tiny.Spec{Type: modelType, Words: words, Gain: 10, Noise: 0.3, Labels: []string{"LABEL_0"}})
}

// listModules makes a folder one that sentence-transformers saved, with modules of these classes.
func listModules(t *testing.T, dir string, classes ...string) {
	var modules []map[string]any
	for i, class := range classes {
		modules = append(modules, map[string]any{
			"idx": i, "name": fmt.Sprint(i), "path": "", "type": "sentence_transformers.models." + class,
		})
	}
	must(t, store.WriteJSON(filepath.Join(dir, modelfiles.Modules), modules))
	tiny.Set(t, dir, modelfiles.EmbedderConfig, `{"model_type": "CrossEncoder"}`)
}

func open(t *testing.T, dir string) (model *rerank.Model) {
	t.Helper()
	must(t, torch.Do(func() (err error) {
		model, err = rerank.Load(dir, torch.Reference)
		return err
	}))
	t.Cleanup(func() { tiny.Do(t, model.Free) })
	return model
}

func pair(query, passage string) rerank.Pair { return rerank.Pair{Query: query, Passage: passage} }

func score(t *testing.T, model *rerank.Model, pairs ...rerank.Pair) []rerank.Scored {
	t.Helper()
	scores, err := model.Score(t.Context(), pairs)
	must(t, err)
	return scores
}

// holdToLibrary compares a model's scores with those that ask gets from CrossEncoder.
func holdToLibrary(t *testing.T, dir string, pairs []rerank.Pair, ask func(*testing.T, string, parity.Arguments, any)) {
	t.Helper()
	var texts [][2]string
	for _, pair := range pairs {
		texts = append(texts, [2]string{pair.Query, pair.Passage})
	}
	var want []float64
	ask(t, "rerank", parity.Arguments{"folder": dir, "pairs": texts}, &want)
	largest := 0.0
	for i, got := range score(t, open(t, dir), pairs...) {
		off := math.Abs(float64(got.Score) - want[i])
		if largest = max(largest, off); !(off < 1e-4) {
			t.Errorf("%.40q scores %v, want %v", texts[i], got.Score, want[i])
		}
	}
	t.Logf("%d scores are within %.2g", len(pairs), largest)
}

// first gives a text of so many words, each of which is one token to a BERT.
func first(count int) string { return strings.Join(slices.Repeat(words[1:], 20)[:count], " ") }

// tinyPairs are cut in every way by a limit of 24 tokens, which leaves a BERT an odd number for the two texts.
var tinyPairs = []rerank.Pair{
	pair("Cats purr", "dogs bark\nall NIGHT"), pair("dogs bark\nall NIGHT", "Cats purr"), pair("dogs", ""),
	pair("", " dogs  "), pair(first(3), first(18)), pair(first(3), first(19)),
	pair(first(30), first(4)), pair(first(10), first(12)), pair(first(12), first(10)),
	pair(first(11), first(11)), pair(first(15), first(14)), pair(first(14), first(15)),
	pair(first(150), first(160)), pair(first(160), first(150)),
}

func TestParityOfTinyRerankers(t *testing.T) {
	const (
		identity = `"torch.nn.modules.linear.Identity"`
		sigmoid  = `"torch.nn.modules.activation.Sigmoid"`
		earliest = `{"sbert_ce_default_activation_function": `
		later    = `, "sentence_transformers": {"activation_fn": `
	)
	for _, c := range []struct{ modelType, config, saved string }{
		{"bert", earliest + identity + `}`, ""},
		{"distilbert", `{}`, ""},
		{"xlm-roberta", earliest + sigmoid + later + identity + `}}`, ""},
		{"electra", earliest + identity + later + sigmoid + `}}`, ""},
		{"deberta-v2", earliest + identity + `}`, `{"activation_fn": null}`},
		{"roberta", earliest + sigmoid + `}`,
			`{"activation_fn": ` + identity + `, "prompts": {"ask": "Query "}, "default_prompt_name": "ask"}`},
	} {
		t.Run(c.modelType, func(t *testing.T) {
			dir := folder(t, c.modelType)
			tiny.Set(t, dir, modelfiles.Config, c.config)
			if c.saved == "" {
				tiny.Set(t, dir, modelfiles.TokenizerConfig, `{"model_max_length": 24}`)
			} else {
				listModules(t, dir, "Transformer")
				tiny.Set(t, dir, modelfiles.EmbedderConfig, c.saved)
				tiny.Set(t, dir, modelfiles.SentenceConfigs[0], `{"max_seq_length": 25, "do_lower_case": true,
					"transformer_task": "sequence-classification"}`)
			}
			holdToLibrary(t, dir, tinyPairs, parity.Rankings.Expect)
		})
	}
}

func TestTheNetworkReadsEachPairOnce(t *testing.T) {
	model := open(t, folder(t, "bert"))
	work := func(pairs ...rerank.Pair) (scores []rerank.Scored, done float64) {
		before := torch.Counted.Work
		scores = score(t, model, pairs...)
		return scores, torch.Counted.Work - before
	}
	// These have the same length, and the first two the same letters in the same order.
	a, b, c := pair("cats ", "dogs purr"), pair("cats dogs", " purr"), pair("dogs", "all day")
	alone, ofOne := work(a)
	mixed, ofTwo := work(b, a, c, b, c)
	if ofTwo != 2*ofOne || mixed[1] != alone[0] || mixed[0] != mixed[3] || mixed[0] == mixed[1] {
		t.Errorf("got %v for %v of work, after %v for %v", mixed, ofTwo, alone, ofOne)
	}
	if again, done := work(slices.Repeat([]rerank.Pair{b, a, c}, 1000)...); done != 0 || again[2999] != mixed[2] {
		t.Errorf("known pairs took %v of work, and the last has %v", done, again[2999])
	}
}

func TestAScoreThatIsNotFiniteIsAnError(t *testing.T) {
	dir := folder(t, "bert")
	tiny.EditTensors(t, dir, func(tensors tiny.Tensors) {
		tensors["classifier.weight"] = tiny.Random(t, "broken", math.NaN(), 1, 32)
	})
	model := open(t, dir)
	for range 2 { // and is not remembered as a score
		if _, err := model.Score(t.Context(), tinyPairs[:1]); !strings.Contains(fmt.Sprint(err), "not finite") {
			t.Errorf("got %v", err)
		}
	}
}

func TestWhatIsNoCrossEncoderIsRefusedWithoutItsWeights(t *testing.T) {
	const config, saved = modelfiles.Config, modelfiles.EmbedderConfig
	for _, c := range []struct{ file, keys, want string }{
		{config, `{}`, "<nil>"},
		{config, `{"architectures": ["BertModel"]}`, "it has no head that scores"},
		{config, `{"id2label": {"0": "no", "1": "maybe", "2": "yes"}}`, "it picks one of 3 labels"},
		{config, `{"model_type": "qwen3"}`, `this is of type "qwen3": name a cross-encoder`},
		{config, `{"sbert_ce_default_activation_function": "torch.nn.Tanh"}`, `cannot follow "torch.nn.Tanh"`},
		{saved, `{"activation_fn": "ours.Sigmoid"}`, `cannot follow "ours.Sigmoid"`},
		{saved, `{"model_type": "SentenceTransformer"}`, `the model_type "SentenceTransformer"`},
		{modelfiles.SentenceConfigs[0], `{"transformer_task": "fill-mask"}`, "fill-mask"},
		{modelfiles.TokenizerConfig, `{"truncation_side": "left"}`, "truncation_side"},
		{modelfiles.TokenizerConfig, `{"model_max_length": 4}`, "leaves no room"},
	} {
		dir := folder(t, "bert")
		must(t, os.Remove(filepath.Join(dir, modelfiles.Safetensors)))
		listModules(t, dir, "Transformer")
		tiny.Set(t, dir, c.file, c.keys)
		if _, err := rerank.Describe(dir); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s gives %v, want %q", c.keys, err, c.want)
		}
	}
	dir := folder(t, "bert")
	listModules(t, dir, "Transformer", "Dense")
	if _, err := rerank.Describe(dir); !strings.Contains(fmt.Sprint(err), `the module "Dense" in place 2`) {
		t.Errorf("got %v", err)
	}
}
