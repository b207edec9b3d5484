package parity_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"reask/internal/modelfiles"
	"reask/internal/store"
	"reask/models/modeltest/parity"
	"reask/models/modeltest/tiny"
	"reask/models/nn/decode"
	"reask/models/nn/tokenizer"
	"reask/models/rewriter"
	"reask/models/torch"
	"reask/schemas"
)

func tokenizerSet(object string) func(*testing.T, string) {
	return func(t *testing.T, dir string) { tiny.Set(t, dir, modelfiles.TokenizerConfig, object) }
}

// postProcessed gives a tiny BPE tokenizer a tokenizer.json with this post-processor.
func postProcessed(post, settings string) func(*testing.T, string) {
	return func(t *testing.T, dir string) {
		vocabulary, err := store.Read(store.Join(dir, modelfiles.BPEVocabulary))
		must(t, err)
		const byteLevel = `{"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": true}`
		tiny.Set(t, dir, modelfiles.Pipeline, fmt.Sprintf(`{"version": "1.0", "added_tokens": [], "pre_tokenizer": %s,
			"decoder": %[1]s, "post_processor": %s, "model": {"type": "BPE", "vocab": %s, "merges": []}}`,
			byteLevel, post, vocabulary))
		tokenizerSet(settings)(t, dir)
	}
}

const (
	openingTemplate = `{"type": "TemplateProcessing",
		"single": [{"SpecialToken": {"id": "open", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}],
		"pair": [{"SpecialToken": {"id": "open", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}},
			{"SpecialToken": {"id": "open", "type_id": 1}}, {"Sequence": {"id": "B", "type_id": 1}}],
		"special_tokens": {"open": {"id": "open", "ids": [256, 7], "tokens": ["a", "b"]}}}`
	bertProcessing    = `{"type": "BertProcessing", "cls": ["<s>", 0], "sep": ["</s>", 2]}`
	robertaProcessing = `{"type": "RobertaProcessing", "cls": ["<s>", 0], "sep": ["</s>", 2], ` +
		`"trim_offsets": true, "add_prefix_space": false}`

	generic          = `{"tokenizer_class": "PreTrainedTokenizerFast"}`
	genericSegmented = `{"tokenizer_class": "PreTrainedTokenizerFast", ` +
		`"model_input_names": ["input_ids", "token_type_ids"]}`
)

func unchanged(*testing.T, string) {}

func TestParityOfTinyLayouts(t *testing.T) {
	layouts := []variant{
		{"gpt2", "gpt2", unchanged},
		{"t5", "t5", unchanged},
		{"bert", "bert", unchanged},
		{"distilbert", "distilbert", unchanged},
		{"roberta", "roberta", unchanged},
		{"bert in a roberta", "bert", configured(`{"model_type": "roberta"}`)},
		{"roberta in a bert", "roberta", configured(`{"model_type": "bert"}`)},
		{"bert without segments", "bert", tokenizerSet(`{"model_input_names": ["input_ids"]}`)},
		{"bert with another separator", "bert", tokenizerSet(`{"sep_token": "[MASK]"}`)},
		{"gpt2 that opens", "gpt2", tokenizerSet(`{"add_bos_token": true}`)},
		{"gpt2 that closes", "gpt2", tokenizerSet(`{"add_eos_token": true}`)},
		{"gpt2 whose file does not open", "gpt2", postProcessed(`null`, `{"add_bos_token": true}`)},
		{"gpt2 with a template", "gpt2", postProcessed(openingTemplate, `{}`)},
		{"roberta, whose class outranks its file", "roberta", postProcessed(bertProcessing, `{}`)},
		{"generic as bert", "roberta", postProcessed(bertProcessing, generic)},
		{"generic as bert with segments", "roberta", postProcessed(bertProcessing, genericSegmented)},
		{"generic as roberta", "roberta", postProcessed(robertaProcessing, genericSegmented)},
		{"generic with a template", "roberta", postProcessed(openingTemplate, genericSegmented)},
	}
	var dirs []string
	for _, v := range layouts {
		dirs = append(dirs, v.folder(t))
	}
	const first, second = "ab", "c d"
	var want [][4][]int
	parity.Expect(t, "layouts", parity.Arguments{"folders": dirs, "first": first, "second": second}, &want)
	for i, dir := range dirs {
		tok, err := tokenizer.Load(dir)
		must(t, err)
		var got [4][]int
		got[0], got[1], _ = tok.Single.Fill(tok.IDs(first))
		got[2], got[3], _ = tok.Pair.Fill(tok.IDs(first), tok.IDs(second))
		if !reflect.DeepEqual(got, want[i]) {
			t.Errorf("%s: got %v, want %v", layouts[i].name, got, want[i])
		}
	}
}

// templated has a rewriter read only the question, and write greedily.
func templated() schemas.Rewriting {
	settings := schemas.DefaultRewriting()
	settings.Prompt.Template, settings.Decoding.Beams = "{question}", 1
	settings.Decoding.MinTokens, settings.Decoding.MaxTokens = 0, 12
	return settings
}

func withRewriter(t *testing.T, dir string, settings schemas.Rewriting, use func(*rewriter.Rewriter) error) {
	t.Helper()
	tiny.DoClean(t, func() error {
		r, err := rewriter.Load(dir, settings, torch.Reference)
		if err != nil {
			return err
		}
		defer r.Free()
		return use(r)
	})
}

func question(text string) schemas.Question {
	return schemas.Question{Turn: schemas.Turn{Question: text}}
}

// The tiny GPT-2 is inclined to write its last id.
// Here the tokenizer has another end token, and opens every text with it.
func endingByConfig(t *testing.T) string {
	dir := tiny.Folder(t, tiny.Spec{Type: "gpt2", Seed: 1, Gain: 15, Noise: 0.3, Stop: 1.35})
	tokenizerSet(`{"eos_token": "ā", "bos_token": "ā", "add_bos_token": true}`)(t, dir)
	configured(`{"eos_token_id": 1}`)(t, dir)
	tiny.Set(t, dir, modelfiles.Generation, `{"eos_token_id": 256}`)
	return dir
}

func startingByConfig(t *testing.T) string {
	dir := tiny.Folder(t, tiny.Spec{Type: "t5-1.1", Seed: 1, Gain: 15, Noise: 0.3, Stop: 1.5, Words: t5Words("t5")})
	tiny.Set(t, dir, modelfiles.Generation, `{"eos_token_id": [1], "decoder_start_token_id": 9}`)
	return dir
}

var questions = []string{"who?", "and then", "why not", "when was it", "how", "did she win?", "where", "what else"}

func TestParityOfTinyStartsAndEnds(t *testing.T) {
	for name, c := range map[string]struct {
		folder func(*testing.T) string
		end    int
	}{"gpt2": {endingByConfig, 256}, "t5": {startingByConfig, t5End}} {
		t.Run(name, func(t *testing.T) {
			dir := c.folder(t)
			var want [][]int
			parity.Expect(t, "write", parity.Arguments{"folder": dir, "texts": questions, "most": 12}, &want)
			if !slices.ContainsFunc(want, func(text []int) bool { return text[len(text)-1] == c.end }) {
				t.Errorf("none of %v ends", want)
			}
			onCPU := written(t, dir)
			defer torch.ImitateGPU(tiny.GPUMemory)()
			if onGPU := written(t, dir); !reflect.DeepEqual(onCPU, want) || !reflect.DeepEqual(onGPU, want) {
				t.Errorf("got %v, and the way of a GPU %v, want %v", onCPU, onGPU, want)
			}
		})
	}
}

func asked() (all []schemas.Question) {
	for _, text := range questions {
		all = append(all, question(text))
	}
	return all
}

// written gives the tokens that a rewriter writes after each of the questions.
func written(t *testing.T, dir string) (texts [][]int) {
	withRewriter(t, dir, templated(), func(r *rewriter.Rewriter) error {
		examples, err := r.RollOut(t.Context(), schemas.Queries(asked()), rewriter.Rollouts{Decode: true})
		for _, example := range slices.Concat(examples...) {
			texts = append(texts, example.Target)
		}
		return err
	})
	return texts
}

func TestTheFirstEndTokenHasTheProbabilityOfAll(t *testing.T) {
	dir := tinyFolder(t, "gpt2")
	probabilities := func() (all []float32) {
		model, _ := tiny.Writer(t, dir, torch.Reference)
		tiny.Do(t, func() {
			states, _ := model.States([]decode.Example{{Prompt: []int{5, 6}, Target: []int{7}}}, 0)
			all = model.Logits(states).Softmax().Floats()
		})
		return all
	}
	want := probabilities()
	want[256], want[9], want[30] = want[256]+want[9]+want[30], 0, 0
	tiny.Set(t, dir, modelfiles.Generation, `{"eos_token_id": [256, 9, 50256, 30]}`)
	for id, got := range probabilities() {
		if !(math.Abs(float64(got-want[id])) < 1e-6) {
			t.Errorf("token %d has %v, want %v", id, got, want[id])
		}
	}
}

func TestASavedRewriterMeansWhatItsSourceDid(t *testing.T) {
	folders := map[string]string{"ending": endingByConfig(t), "starting": startingByConfig(t)}
	for _, v := range variants {
		if slices.Contains(writerTypes, v.modelType) {
			folders[v.name] = v.folder(t)
		}
	}
	for name, from := range folders {
		saved := t.TempDir()
		var logits [2][]float32
		var examples [2]decode.Example
		for i, dir := range []string{from, saved} {
			withRewriter(t, dir, templated(), func(r *rewriter.Rewriter) error {
				examples[i] = r.Copying(question("who won?").Query())
				states, _ := r.Model.States(examples[i:i+1], 0)
				logits[i] = r.Model.Logits(states).Floats()
				if dir == saved {
					return nil
				}
				return r.Save(saved)
			})
		}
		if !reflect.DeepEqual(examples[0], examples[1]) || !(parity.Distance(logits[0], logits[1]) < 1e-5) {
			t.Errorf("%s: the examples %v, or their logits, differ", name, examples)
		}
	}
}
