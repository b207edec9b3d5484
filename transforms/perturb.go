package transforms

import (
	"cmp"
	"context"
	"fmt"
	"path"

	"reask/internal/perturb"
	"reask/internal/records"
	"reask/internal/seeded"
	"reask/internal/store"
	"reask/models"
	"reask/models/rewriter"
	"reask/schemas"
	"reask/transforms/stage"
)

// Perturbing says how questions are perturbed.
type Perturbing struct {
	Way         string   // such as schemas.UpperCase
	Rate        float64  // the way's default if it is 0
	Words       string   // a file, in place of the built-in list
	Paraphraser *Network // of schemas.Paraphrase
}

// Perturbation changes questions in a way that keeps their meaning.
type Perturbation struct {
	Name     string
	Settings Perturbing // with its defaults, and pinned

	task  PerturbTask
	words stage.Ref
}

// paraphrasePrompt is what a model is asked if it remembers no prompt, and is given none.
const paraphrasePrompt = `Write a sentence with the same meaning as "{question}".`

var (
	defaultRates = map[string]float64{schemas.UpperCase: 0.1, schemas.SlangWords: 1, schemas.Inflection: 0.5}
	builtInWords = map[string]string{schemas.SlangWords: perturb.Slang, schemas.Inflection: perturb.Inflections}
	// paraphrasing draws enough samples that one mostly differs from its sentence.
	paraphrasing = schemas.Sampling{Candidates: 8, TopK: 10, TopP: 0.95, Temperature: 1}
)

// Perturb gives a perturbation. It adds a stage for each part that it is used on.
func Perturb(s Scope, settings Perturbing) Perturbation {
	way := settings.Way
	p := Perturbation{Name: cmp.Or(s.name, way), Settings: settings, task: PerturbTask{Way: way, Seed: s.seed}}
	switch {
	case way == schemas.Paraphrase && settings.Paraphraser == nil:
		s.Failf("", "spp needs a model that paraphrases: add from, such as google/flan-t5-base")
	case way != schemas.Paraphrase && settings.Paraphraser != nil:
		s.Failf("from", "%s uses no model: remove it", way)
	case settings.Words != "" && builtInWords[way] == "":
		s.Failf("words", "only slw and wif have words: remove it")
	case way == schemas.Paraphrase && settings.Rate != 0:
		s.Failf("rate", "spp tries every sentence: remove it")
	case way == schemas.Paraphrase:
		network := *settings.Paraphraser
		if rewriter.Instructs(network.Spec.Prompt.Template) {
			network = network.WithTemplate(paraphrasePrompt)
			network.Spec.Prompt.System, network.Spec.Prompt.Examples = "", nil // which are about rewriting
		}
		s.Refuse("", cmp.Or(network.CheckSettings(), network.CheckPrompt()))
		p.Settings.Paraphraser = &network
		p.task.Rewriter = new(network.Spec.ForSampling())
	case defaultRates[way] == 0:
		s.Failf("perturb", "unknown value %q: use upc, slw, wif or spp", way)
	case settings.Words != "":
		file := FindFile(s, "words", settings.Words)
		_, err := readWords(way, file.Input.Path)
		s.Refuse("words", err)
		p.words = file.Ref
		p.Settings.Words = file.From
	case builtInWords[way] != "":
		p.task.List = store.DigestOf(builtInWords[way])
	}
	p.Settings.Rate = cmp.Or(settings.Rate, defaultRates[way])
	p.task.Rate = p.Settings.Rate
	return p
}

// on adds the stage, which all consumers of that part share.
func (p Perturbation) on(s Scope, part Part) rewriting {
	p.task.Part = part.Name
	r := rewriting{name: p.Name, origin: Origin{From: p.task.Way}}
	if p.Settings.Paraphraser != nil {
		r.origin = p.Settings.Paraphraser.Model.Origin
	}
	inputs := stage.Inputs{schemas.DataInput: part.Ref(), schemas.WordsInput: p.words}
	r.spec = replaying(s.Named(path.Join(p.Name, part.Data.Name, part.Name)).Add(p.task, inputs))
	return r
}

// Deployed implements Rewriter.
func (Perturbation) Deployed() models.RewriterSpec { return nil }

// readWords reads a list for a way of perturbing, or without a path gives the built-in one.
func readWords(way, path string) (words perturb.Words, err error) {
	list := builtInWords[way]
	if path != "" {
		if list, err = records.ReadText(path); err != nil {
			return nil, err
		}
	}
	if words, err = perturb.ParseWords(list, way == schemas.Inflection); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return words, nil
}

// PerturbTask changes every question of one part of the data. Its output has the shape of JoinTask's.
type PerturbTask struct {
	Way  string  `json:"way"`
	Rate float64 `json:"rate,omitempty"`
	List string  `json:"list,omitempty"` // the digest of the built-in words, unless an input has others
	Seed uint64  `json:"seed"`
	Part string  `json:"part"`

	// Of paraphrases.
	Rewriter *rewriter.Spec `json:"rewriter,omitempty"`
}

func init() { stage.Register(PerturbTask{}) }

// Kind implements stage.Task.
func (PerturbTask) Kind() (string, int) { return "perturb", 1 }

// Blocks implements stage.Fanned.
func (t PerturbTask) Blocks() (string, []string) { return schemas.DataInput, []string{t.Part} }

// Run implements stage.Task.
func (t PerturbTask) Run(ctx context.Context, w *stage.Work) error {
	turns, err := stage.ReadBlock[schemas.Turn](w, schemas.DataInput)
	if err != nil {
		return err
	}
	var texts []string
	if t.Way == schemas.Paraphrase {
		texts, err = t.paraphrase(ctx, w, turns)
	} else {
		texts, err = t.edit(w, turns)
	}
	if err != nil {
		return err
	}
	rows := make([]schemas.Prediction, len(turns))
	for i, turn := range turns {
		rows[i] = turn.Rewritten(texts[i])
	}
	return stage.Write(w, w.Block, rows)
}

func (t PerturbTask) edit(w *stage.Work, turns []schemas.Turn) (texts []string, err error) {
	edit := perturb.UpperCase
	if t.Way != schemas.UpperCase {
		words, err := readWords(t.Way, w.Stage.Inputs[schemas.WordsInput].Path)
		if err != nil {
			return nil, err
		}
		edit = words.Swap
	}
	for _, turn := range turns {
		texts = append(texts, edit(turn.Question, t.Rate, seeded.Stream(t.Seed, t.Way, turn.ID)))
	}
	return texts, nil
}

// paraphrase goes sentence by sentence, as such models are trained, and shows the model nothing else.
func (t PerturbTask) paraphrase(ctx context.Context, w *stage.Work, turns []schemas.Turn) ([]string, error) {
	var sentences []schemas.Query
	var owners []int
	for i, turn := range turns {
		for n, sentence := range perturb.Sentences(turn.Question) {
			sentences = append(sentences, schemas.Query{ID: fmt.Sprint(turn.ID, "/", n), Question: sentence})
			owners = append(owners, i)
		}
	}
	var samples [][]schemas.Rewrite
	err := w.Using(ctx, func() error {
		model, err := t.Rewriter.Open(w.Env(schemas.RewriterInput))
		if err == nil {
			samples, err = model.Sample(ctx, sentences, paraphrasing, t.Seed)
		}
		return err
	}, *t.Rewriter)
	if err != nil {
		return nil, err
	}
	texts := make([]string, len(turns))
	for i, sentence := range sentences {
		var drawn []string // a fallback is the sentence itself, which is never picked
		for _, sample := range samples[i] {
			drawn = append(drawn, sample.Text)
		}
		texts[owners[i]] += perturb.Paraphrase(sentence.Question, drawn)
	}
	return texts, nil
}
