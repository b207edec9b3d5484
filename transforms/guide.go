package transforms

import (
	"context"
	"fmt"

	"reask/internal/artifact"
	"reask/internal/ranking"
	"reask/models"
	"reask/models/retriever/bm25"
	"reask/models/rewriter/guide"
	"reask/schemas"
	"reask/transforms/stage"
)

// CheckGuide refuses data on which a retriever cannot guide a rewriter.
func CheckGuide(retriever Retriever, data *Data) error {
	if !data.HasCorpus() {
		return fmt.Errorf("%s has no corpus, whose passages say which words to try: add one", data.Name)
	}
	return CheckReward(retriever, data)
}

// Guide labels each judged question with the words of its history that make a retriever find a relevant passage.
// That needs no rewrites, so it starts a rewriter that a reward can then improve.
func Guide(s Scope, retriever Retriever, data *Data) Taught {
	if s.Failed() || s.Refuse("data", CheckGuide(retriever, data)) {
		return Taught{}
	}
	_, inputs := s.reward(retriever, "", data.Reward(), data.Validation())
	inputs[schemas.CorpusInput] = data.corpus()
	part := data.Reward().Name
	output := s.Add(GuideTask{models.Store(retriever.Spec), []string{part, schemas.ValidationPart}}, inputs)
	return Taught{output, []string{part}, Trained{Method: schemas.MethodGuided}}
}

// GuideTask is the task of Guide. Its output has the shape of a split. It runs once, to read the corpus once.
type GuideTask struct {
	Retriever models.Stored[models.RetrieverSpec] `json:"retriever"`
	Parts     []string                            `json:"parts"`
}

func init() { stage.Register(GuideTask{}) }

// Kind implements stage.Task. Labels are made of BM25's terms whatever the retriever, so their version counts too.
func (GuideTask) Kind() (string, int) { return "guide", 1 + bm25.Version }

// Run implements stage.Task.
func (t GuideTask) Run(ctx context.Context, w *stage.Work) error {
	relevant := map[string]bool{}
	judged := w.Stage.Inputs[schemas.DataInput].Stage
	for turn, err := range artifact.Stream[schemas.Turn](w.Site.Root, judged, t.Parts...) {
		if err != nil {
			return err
		}
		for _, id := range ranking.Relevant(turn.Judgements) {
			relevant[id] = true
		}
	}
	passages, err := lookUp(w, relevant)
	if err != nil {
		return err
	}
	return w.Using(ctx, func() error {
		search, err := t.Retriever.Spec.OpenRetriever(w.Env(schemas.ConsumerInput))
		if err != nil {
			return err
		}
		return eachBlock(w, t.Parts, func(turns []schemas.Turn) error {
			questions := schemas.Questions(schemas.Group(turns)...)
			labels, err := guide.Label(ctx, search, questions, passages)
			for i, label := range labels {
				turns[i].Rewrite = label
				if len(turns[i].Judgements) == 0 {
					turns[i].Rewrite = "" // so it is only history
					w.Count("turns have no judgement, and are not trained on", 1)
				}
			}
			return err
		})
	}, t.Retriever.Spec)
}
