package transforms

import (
	"context"
	"fmt"

	"reask/internal/datasets"
	"reask/internal/perturb"
	"reask/internal/seeded"
	"reask/internal/store"
	"reask/models/torch"
	"reask/schemas"
)

// Perturb changes every question of one part of the data. Its output has the shape of Join's.
type Perturb struct {
	Way  string  `json:"way"`
	Rate float64 `json:"rate,omitempty"`
	List string  `json:"list,omitempty"` // the digest of the built-in words, unless there is a WordsInput
	Seed uint64  `json:"seed"`
	Part string  `json:"part"`

	// Of paraphrases.
	Rewriter *Rewriter `json:"rewriter,omitempty"`
}

// paraphrasing draws enough samples that one mostly differs from its sentence.
var paraphrasing = schemas.Sampling{Candidates: 8, TopK: 10, TopP: 0.95, Temperature: 1}

// BuiltInWords is the list that a way of perturbing uses unless it is given one.
func BuiltInWords(way string) string {
	return map[string]string{schemas.SlangWords: perturb.Slang, schemas.Inflection: perturb.Inflections}[way]
}

// ReadWords reads a list for a way of perturbing, or without a path gives the built-in one.
func ReadWords(way, path string) (words perturb.Words, err error) {
	list := BuiltInWords(way)
	if path != "" {
		if list, err = datasets.ReadText(path); err != nil {
			return nil, err
		}
	}
	if words, err = perturb.ParseWords(list, way == schemas.Inflection); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return words, nil
}

func init() { register(Perturb{}) }

// Kind implements Task.
func (Perturb) Kind() (string, int) { return "perturb", 1 }

func (p Perturb) blocks(w *work) ([]string, error) { return w.blocks(DataInput, p.Part) }

func (p Perturb) run(ctx context.Context, w *work) error {
	dialogues, err := w.blockDialogues()
	if err != nil {
		return err
	}
	questions := schemas.Questions(dialogues...)
	var texts []string
	if p.Way == schemas.Paraphrase {
		texts, err = p.paraphrase(ctx, w, questions)
	} else {
		texts, err = p.edit(w, questions)
	}
	if err != nil {
		return err
	}
	rows := make([]schemas.Prediction, len(questions))
	for i, q := range questions {
		rows[i] = q.Rewritten(texts[i])
	}
	return store.WriteTable(w.out(w.block), rows)
}

func (p Perturb) edit(w *work, questions []schemas.Question) (texts []string, err error) {
	edit := perturb.UpperCase
	if p.Way != schemas.UpperCase {
		words, err := ReadWords(p.Way, w.Stage.Inputs[WordsInput].Path)
		if err != nil {
			return nil, err
		}
		edit = words.Swap
	}
	for _, q := range questions {
		texts = append(texts, edit(q.Question, p.Rate, seeded.Stream(p.Seed, p.Way, q.ID)))
	}
	return texts, nil
}

// paraphrase goes sentence by sentence, as such models are trained, and shows the model nothing else.
func (p Perturb) paraphrase(ctx context.Context, w *work, questions []schemas.Question) ([]string, error) {
	var sentences []schemas.Question
	var owners []int
	for i, q := range questions {
		for n, sentence := range perturb.Sentences(q.Question) {
			sentences, owners = append(sentences, schemas.Question{Turn: schemas.Turn{ID: fmt.Sprint(q.ID, "/", n), Question: sentence}}), append(owners, i)
		}
	}
	texts := make([]string, len(questions))
	return texts, w.onModels(ctx, func(backend torch.Backend) error {
		model, err := p.Rewriter.load(w, backend, w.models.Rewriter)
		if err != nil {
			return err
		}
		samples, err := model.Sample(ctx, sentences, paraphrasing, p.Seed)
		if err != nil {
			return err
		}
		for i, sentence := range sentences {
			var drawn []string // a fallback is the sentence itself, which is never picked
			for _, sample := range samples[i] {
				drawn = append(drawn, sample.Text)
			}
			texts[owners[i]] += perturb.Paraphrase(sentence.Question, drawn)
		}
		return nil
	})
}
