package transforms

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"reask/internal/artifact"
	"reask/internal/pooling"
	"reask/internal/store"
	"reask/models"
	"reask/models/retriever"
	"reask/schemas"
	"reask/transforms/stage"
)

// Pool is the first results of some searches for each turn, with their texts and without the searches' names.
type Pool struct {
	stage.Ref
	Data  *Data
	Parts []string

	scope    Scope
	searches []Predictions
}

// PoolOf pools the results of searches on the parts of one split.
func PoolOf(s Scope, data *Data, searches []Predictions) Pool {
	if s.Failed() {
		return Pool{}
	}
	// The order in which the systems were named changes no key.
	searches = slices.SortedFunc(slices.Values(searches), func(a, b Predictions) int {
		return cmp.Compare(a.Key(), b.Key())
	})
	searches = slices.CompactFunc(searches, func(a, b Predictions) bool { return a.Ref == b.Ref })

	task := PoolTask{OnlyFound: true}
	inputs := stage.Inputs{schemas.DataInput: searches[0].On.Split, schemas.CorpusInput: data.corpus()}
	for i, search := range searches {
		tree := models.TreeOf(search.consumer.spec)
		if !data.HasCorpus() && !tree.Any(func(kind models.Kind) bool { return kind.Texts }) {
			s.Failf("", "%s gives no texts with its results, and a passage cannot be graded without its text: "+
				"add the corpus that it searches", search.Retriever)
		}
		task.OnlyFound = task.OnlyFound && search.consumer.checkRewritable() != nil
		task.Searched = append(task.Searched, search.On.Part)
		inputs[schemas.Numbered(schemas.PredictionsInput, i)] = search.Ref
	}
	return Pool{Ref: s.Add(task, inputs), Data: data, Parts: task.parts(), scope: s, searches: searches}
}

// PoolTask writes the turns with their pools, none of which has a grade yet. It also writes the texts of
// those pools as passages, whose ids are their contents.
type PoolTask struct {
	// Searched has the part that each numbered input has searched.
	Searched []string `json:"searched"`
	// OnlyFound leaves out the turns without any result. It is for files of results, which never searched for those.
	OnlyFound bool `json:"only_found,omitempty"`
}

func init() { stage.Register(PoolTask{}) }

// Kind implements stage.Task.
func (PoolTask) Kind() (string, int) { return "pool", 1 }

func (t PoolTask) parts() []string { return slices.Compact(slices.Sorted(slices.Values(t.Searched))) }

// Run implements stage.Task.
func (t PoolTask) Run(ctx context.Context, w *stage.Work) error {
	found := firstHits{}
	for i, part := range t.Searched {
		key := w.Stage.Inputs[schemas.Numbered(schemas.PredictionsInput, i)].Stage
		if err := found.add(w.Site.Root, key, part); err != nil {
			return err
		}
	}
	pools, texts, err := found.pools(w.Site.Root, w.Stage.Inputs[schemas.CorpusInput].Stage)
	if err != nil {
		return err
	}
	for _, part := range t.parts() {
		err := eachBlock(w, []string{part}, func(turns []schemas.Turn) error {
			for i, turn := range turns {
				turns[i].Pool = pools[turnOf{part, turn.ID}]
				turns[i].IsPooled = len(turns[i].Pool) > 0 || !t.OnlyFound
				if !turns[i].IsPooled {
					w.Count("turns are in none of the files of results, and have no score", 1)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return writePassages(ctx, w, texts)
}

// writePassages writes texts by their ids, as a corpus stage does.
func writePassages(ctx context.Context, w *stage.Work, texts map[string]string) error {
	var passages []schemas.Passage
	for _, id := range slices.Sorted(maps.Keys(texts)) {
		passages = append(passages, schemas.Passage{ID: id, Text: texts[id]})
	}
	return retriever.EachBlock(ctx, retriever.Each(passages), func(name string, block []schemas.Passage) error {
		return store.WriteTable(w.Out(name), block)
	})
}

// PooledTexts reads the passages of a pool's stage by their contents, or those of a judge's stage by their ids.
func PooledTexts(root artifact.Root, key string) (map[string]string, error) {
	texts := map[string]string{}
	for passage, err := range artifact.Stream[schemas.Passage](root, key, schemas.PassagesFolder) {
		if err != nil {
			return nil, err
		}
		texts[passage.ID] = passage.Text
	}
	return texts, nil
}

// turnOf names a turn. Two parts may come from files that have the same ids.
type turnOf struct{ part, id string }

// firstHits has the first hits of some searches for each turn.
type firstHits map[turnOf][]schemas.Hit

// add takes in the predictions of a finished stage.
func (f firstHits) add(root artifact.Root, key, part string) error {
	for row, err := range artifact.Stream[schemas.Prediction](root, key, part) {
		if err != nil {
			return err
		}
		turn := turnOf{part, row.ID}
		f[turn] = append(f[turn], pooling.Top(row.Output())...)
	}
	return nil
}

// pools also returns the texts to grade, by their contents. corpus is the key of a stage, or empty.
func (f firstHits) pools(root artifact.Root, corpus string) (map[turnOf][]schemas.Pooled, map[string]string, error) {
	passages, err := f.lookUp(root, corpus)
	if err != nil {
		return nil, nil, err
	}
	pools := map[turnOf][]schemas.Pooled{}
	texts := map[string]string{}
	for turn, hits := range f {
		for _, hit := range hits {
			entry, text, found := pooling.EntryOf(hit, passages)
			if !found {
				return nil, nil, fmt.Errorf(
					"a search found %.80q, and neither it nor a corpus has that passage's text: "+
						"name the corpus that it searches, or have it return the text",
					hit.ID,
				)
			}
			pools[turn] = append(pools[turn], entry)
			texts[entry.Content] = text
		}
		pools[turn] = pooling.Join(pools[turn])
	}
	return pools, texts, nil
}

func (f firstHits) lookUp(root artifact.Root, corpus string) (map[string]schemas.Passage, error) {
	if corpus == "" {
		return nil, nil
	}
	ids := map[string]bool{}
	for _, hits := range f {
		for _, hit := range hits {
			ids[hit.ID] = true
		}
	}
	return retriever.LookUp(artifact.Stream[schemas.Passage](root, corpus, schemas.PassagesFolder), ids)
}
