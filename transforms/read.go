package transforms

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"reask/internal/store"
	"reask/models"
	"reask/schemas"
	"reask/transforms/stage"
)

// DefaultPassages is how many of the passages that a retriever found a reader gets.
const DefaultPassages = 3

// Read has a reader answer each question from the first passages that a retriever found for it.
func Read(s Scope, found Found, passages int, reader Reader, part Part) Predictions {
	if s.Failed() || s.Refuse("reader", CheckReady(reader)) || s.Refuse("data", CheckReading(found.by, part)) {
		return Predictions{}
	}
	passages = max(passages, 1)
	inputs := stage.Inputs{schemas.DataInput: s.Add(PassagesTask{Part: part.Name, Passages: passages}, stage.Inputs{
		schemas.DataInput:        part.Ref(),
		schemas.PredictionsInput: found.Ref,
		schemas.CorpusInput:      part.Data.corpus(),
	})}
	task := PredictTask{Part: part.Name, Rewriter: models.Store(replaying(found.Ref))}
	task.Consumer.Spec = reader.consumer().on(s, part, foundPassages, inputs)
	read := found.Predictions
	read.Ref = s.testing().Add(task, inputs)
	if s.Failed() {
		return Predictions{}
	}
	s.willTest(read.Ref, schemas.ConsumerInput, reader.Spec, part, false)
	read.Consuming = read.Ref
	read.Reader, read.ReaderOrigin = reader.Name, reader.Model.Origin
	read.AfterRewriter = store.DigestOf([]any{found.Search, passages, reader.consumer().digest()})[:24]
	return read
}

// CheckReading refuses a part on which the passages that a retriever finds cannot be read.
func CheckReading(by Retriever, part Part) error {
	switch {
	case part.checkPresent() != nil:
		return part.checkPresent()
	case !part.Data.HasCorpus() && (by.Spec == nil || !by.Spec.Kind().Texts):
		return fmt.Errorf("%s has no corpus, from which a reader gets the passages' text: add one", part.Data.Name)
	case !part.Any(func(turn schemas.Turn) bool { return len(turn.References) > 0 }):
		return fmt.Errorf("%s has no %s answers to score a reader's against", part.Data.Name, part.Name)
	}
	return nil
}

// PassagesTask gives each turn the text of the passages that were found for it, in place of any of its own.
// A hit's own text comes before that of the corpus, since the hit may be one chunk of the corpus's document.
type PassagesTask struct {
	Part     string `json:"part"`
	Passages int    `json:"passages"`
}

func init() { stage.Register(PassagesTask{}) }

// Kind implements stage.Task.
func (PassagesTask) Kind() (string, int) { return "passages", 1 }

// Run implements stage.Task.
func (t PassagesTask) Run(_ context.Context, w *stage.Work) error {
	predictions, err := stage.ReadParts[schemas.Prediction](w, schemas.PredictionsInput, t.Part)
	if err != nil {
		return err
	}
	first := map[string][]schemas.Hit{} // by turn
	needed := map[string]bool{}
	for _, prediction := range predictions {
		hits := prediction.Output().Hits
		first[prediction.ID] = hits[:min(len(hits), t.Passages)]
		// Where a search gives texts and no corpus has others, a hit without one is an empty passage.
		givesAll := len(prediction.HitTexts) > 0 && !w.Has(schemas.CorpusInput)
		for _, hit := range first[prediction.ID] {
			if hit.Text == "" && !givesAll {
				needed[hit.ID] = true
			}
		}
	}
	passages, err := lookUpTexts(w, needed)
	if err != nil {
		return err
	}
	return eachBlock(w, []string{t.Part}, func(turns []schemas.Turn) error {
		for i, turn := range turns {
			var texts []string
			for _, hit := range first[turn.ID] {
				texts = append(texts, cmp.Or(hit.Text, passages[hit.ID].Text))
			}
			turns[i].Passage = strings.Join(texts, "\n\n")
		}
		return nil
	})
}

// lookUpTexts gives the passages of the hits that came without a text. It refuses a hit that the corpus lacks.
func lookUpTexts(w *stage.Work, ids map[string]bool) (passages map[string]schemas.Passage, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	if w.Has(schemas.CorpusInput) {
		if passages, err = lookUp(w, ids); err != nil {
			return nil, err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(ids)) {
		if _, found := passages[id]; !found {
			return nil, fmt.Errorf("the retriever found %.80q, which the corpus lacks, and gave no text for it: "+
				"name the corpus that it searches, or the path to its text", id)
		}
	}
	return passages, nil
}
