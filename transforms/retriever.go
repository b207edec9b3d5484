package transforms

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"reask/internal/datasets"
	"reask/internal/ranking"
	"reask/internal/store"
	"reask/models"
	"reask/models/retriever"
	"reask/models/retriever/opensearch"
	"reask/schemas"
	"reask/transforms/stage"
)

// searching is what a consumer has if it is a retriever.
type searching struct {
	// index adds the stage that it searches. It is nil if the passages lie elsewhere.
	index func(data *Data) stage.Ref
	// run is the turns that a file of results has, if it is one.
	run         map[string]bool
	fingerprint string // of an index elsewhere
}

func (s Scope) retriever(spec retriever.Spec, model Model, search searching) Consumer {
	kind, _ := spec.Kind()
	model.From = cmp.Or(model.From, kind)
	return Consumer{Name: cmp.Or(s.name, kind), Spec: spec, Metric: models.NDCG{}, Model: model, search: &search}
}

// BM25 is the embedded retriever.
func BM25(s Scope, spec retriever.BM25) Consumer {
	return s.retriever(spec, Model{}, searching{index: (*Data).index})
}

// LoadRetriever is a sentence-transformers model. A prefix that is not nil replaces the model's own.
func LoadRetriever(s Scope, from string, queryPrefix, passagePrefix *string) Consumer {
	model := FindModel(s, from)
	if s.Failed() || s.Refuse("from", model.outside.FetchModules(s.ctx)) {
		return Consumer{}
	}
	spec, err := retriever.DescribeDense(model.outside.Dir, queryPrefix, passagePrefix)
	s.Refuse("from", err)

	var c Consumer
	c = s.retriever(spec, model, searching{index: func(data *Data) stage.Ref {
		task := EmbedTask{spec}
		task.QueryPrefix = "" // it does not bear on the passages
		inputs := stage.Inputs{schemas.CorpusInput: data.corpus(), schemas.ConsumerInput: model.Ref}
		vectors := data.scope.Named(path.Join(c.Name, data.Name)).Add(task, inputs)
		c.usedBy(s, vectors)
		return vectors
	}})
	return c
}

// OpenSearch is a team's own index. It asks the server what that holds, which enters the keys.
func OpenSearch(s Scope, settings opensearch.Settings) Consumer {
	if s.Failed() {
		return Consumer{}
	}
	spec, err := retriever.OpenSearch{Settings: settings}.Pinned(s.ctx)
	s.Refuse("opensearch", err)
	s.noteFindings("opensearch", datasets.Findings{Notes: spec.Notes})
	return s.retriever(spec, Model{Origin: Origin{From: settings.Address}}, searching{fingerprint: spec.Fingerprint})
}

// ReadRun is the results of a search that was made elsewhere, as a TREC run.
func ReadRun(s Scope, location string) Consumer {
	file := FindFile(s, "run", location)
	if s.Failed() {
		return Consumer{}
	}
	run, notes, err := ranking.ReadRun(file.Input.Path)
	s.Refuse("run", err)
	s.noteFindings("run", datasets.Findings{Notes: notes})
	turns := map[string]bool{}
	for id := range run {
		turns[id] = true
	}
	return s.retriever(retriever.RunFile{}, file, searching{run: turns})
}

// IsRetriever reports whether the consumer's outputs are rankings of passages.
func (c Consumer) IsRetriever() bool { return c.search != nil }

// checkSearchable refuses a part that a retriever has nothing to search for.
func (c Consumer) checkSearchable(part Part) error {
	switch {
	case c.search == nil:
	case c.search.index != nil && !part.Data.HasCorpus():
		return fmt.Errorf("%s has no corpus for %s to search: add one", part.Data.Name, c.Name)
	case c.search.run != nil && !part.Any(func(turn schemas.Turn) bool { return c.search.run[turn.ID] }):
		return fmt.Errorf("%s has no %s turn that the run of %s has: its turns have ids such as %.80q",
			part.Data.Name, part.Name, c.Name, part.Dialogues()[0][0].ID)
	}
	return nil
}

// checkHears refuses a consumer on which no rewrite has any effect.
func (c Consumer) checkHears() error {
	if c.search != nil && c.search.run != nil {
		return fmt.Errorf("%s is a file of results, which no rewrite can change: "+
			"name a retriever that searches", c.Name)
	}
	return nil
}

// inputs gives those that a stage needs to open the consumer on some data, beside the others.
func (c Consumer) inputs(data *Data, others stage.Inputs) stage.Inputs {
	others[schemas.ConsumerInput] = c.Model.Ref
	if c.search != nil && c.search.index != nil {
		others[schemas.IndexInput] = c.search.index(data)
	}
	return others
}

// corpusOf identifies what a retriever searches, as far as that is known.
func (c Consumer) corpusOf(data *Data) string {
	return cmp.Or(c.search.fingerprint, data.files.corpus.Input.Digest)
}

// DefaultPassages is how many of a retriever's a reader gets.
const DefaultPassages = 3

// Read has a reader answer each question from the first passages that a retriever found for it.
func Read(s Scope, found Predictions, passages int, reader Consumer, part Part) Predictions {
	if found.Retriever == "" || reader.IsRetriever() {
		s.Failf("", "it needs the predictions of a retriever, and a consumer that is none")
	}
	if s.Failed() || s.Refuse("reader", reader.CheckReady()) || s.Refuse("data", CheckReading(part)) {
		return Predictions{}
	}
	grounded := s.Add(PassagesTask{Part: part.Name, Passages: max(passages, 1)}, stage.Inputs{
		schemas.DataInput:        part.Ref(),
		schemas.PredictionsInput: found.Ref,
		schemas.CorpusInput:      part.Data.corpus(),
	})
	spec, note, err := reader.specOn(part, withPassages(part.Dialogues()))
	if s.Refuse("reader", err) {
		return Predictions{}
	}
	part.note(note)
	task := PredictTask{Part: part.Name}
	task.Consumer.Spec = spec
	found.Ref = s.testing().Add(task, stage.Inputs{
		schemas.DataInput:     grounded,
		schemas.RewritesInput: found.Ref,
		schemas.ConsumerInput: reader.Model.Ref,
	})
	reader.usedBy(s, found.Ref)
	s.willTest(found.Ref, schemas.ConsumerInput, reader.Spec, part, false)
	found.Consuming = found.Ref
	found.Consumer, found.ConsumerOrigin = reader.Name, reader.Model.Origin
	found.AfterRewriter = store.DigestOf([]any{found.Search, max(passages, 1), reader.digest()})[:24]
	return found
}

// withPassages gives dialogues as a reader will get them after a search, with a stand-in for the passages.
func withPassages(dialogues []schemas.Dialogue) []schemas.Dialogue {
	turns := slices.Concat(dialogues...)
	for i := range turns {
		turns[i].Passage = "(found by the retriever)"
	}
	return schemas.Group(turns)
}

// CheckReading refuses a part on which passages cannot be found and then read.
func CheckReading(part Part) error {
	switch {
	case part.checkPresent() != nil:
		return part.checkPresent()
	case !part.Data.HasCorpus():
		return fmt.Errorf("%s has no corpus, from which a reader gets the passages' text: add one", part.Data.Name)
	case !part.Any(func(turn schemas.Turn) bool { return len(turn.References) > 0 }):
		return fmt.Errorf("%s has no %s answers to score a reader's against", part.Data.Name, part.Name)
	}
	return nil
}

// PassagesTask gives each turn the text of the passages that were found for it, in place of any of its own.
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
	first := map[string][]string{} // by turn
	needed := map[string]bool{}
	for _, prediction := range predictions {
		ids := prediction.Output().Ranked()
		first[prediction.ID] = ids[:min(len(ids), t.Passages)]
		for _, id := range first[prediction.ID] {
			needed[id] = true
		}
	}
	passages, err := lookUp(w, needed)
	if err != nil {
		return err
	}
	return eachBlock(w, []string{t.Part}, func(_ string, turns []schemas.Turn) error {
		for i, turn := range turns {
			var texts []string
			for _, id := range first[turn.ID] {
				passage, found := passages[id]
				if !found {
					return fmt.Errorf("the retriever found %.80q, which the corpus lacks: "+
						"name the corpus that it searches", id)
				}
				texts = append(texts, passage.Text)
			}
			turns[i].Passage = strings.Join(texts, "\n\n")
		}
		return nil
	})
}
