package transforms

import (
	"cmp"
	"slices"

	"github.com/dustin/go-humanize/english"

	"reask/internal/store"
	"reask/models"
	"reask/models/metric"
	"reask/models/retriever"
	"reask/models/retriever/bm25"
	"reask/models/retriever/dense"
	"reask/models/retriever/fuse"
	"reask/models/retriever/opensearch"
	"reask/models/retriever/rerank"
)

// Retriever is a consumer that searches. One of your own is a value of this type, and its Spec may hold the Spec
// of any other. The stages that index a corpus for it follow from that.
type Retriever struct {
	Name string
	Spec models.RetrieverSpec
	From string // what results say that it is; the name of its kind if this is empty
}

func (r Retriever) consumer() consumer {
	if r.Spec == nil {
		return consumer{name: r.Name}
	}
	kind := r.Spec.Kind().Name
	return consumer{
		name:   cmp.Or(r.Name, kind),
		spec:   retriever.Searching{Retriever: models.Store(r.Spec)},
		metric: metric.NDCG{},
		origin: Origin{From: cmp.Or(r.From, kind)},
	}
}

// BM25 is the embedded search by words.
func BM25(s Scope, spec bm25.Spec) Retriever { return Retriever{Name: s.name, Spec: spec} }

// LoadRetriever is a sentence-transformers model. A prefix that is not nil replaces the model's own.
func LoadRetriever(s Scope, from string, queryPrefix, passagePrefix *string) Retriever {
	model := FindModel(s, from)
	if s.Failed() || s.Refuse("from", model.outside.FetchModules(s.ctx)) {
		return Retriever{}
	}
	spec, err := dense.SpecOf(model.File(), model.outside.Dir, queryPrefix, passagePrefix)
	s.Refuse("from", err)
	return Retriever{Name: s.name, Spec: spec, From: model.From}
}

// OpenSearch is a team's own index. It asks the server what the index holds, which enters the keys.
func OpenSearch(s Scope, spec opensearch.Spec) Retriever {
	if s.Failed() {
		return Retriever{}
	}
	spec, notes, err := spec.Pinned(s.ctx)
	s.Refuse("opensearch", err)
	s.noteAll("opensearch", notes)
	return Retriever{Name: s.name, Spec: spec, From: spec.Address}
}

// mostRetrievers bounds those within a fusion. Fusions that share fusions double that number at each level.
const mostRetrievers = 64

// Fuse is one search made of several, by their reciprocal ranks. The usual k is fuse.DefaultK.
func Fuse(s Scope, k int, retrievers ...Retriever) Retriever {
	if len(retrievers) < 2 {
		s.Failf("fuse", "a fusion needs at least two retrievers: name another")
	}
	var names []string
	var specs []models.RetrieverSpec
	for _, r := range retrievers {
		if s.Refuse("fuse", CheckReady(r)) {
			return Retriever{}
		}
		name := r.consumer().name
		if r.Name != "" && slices.Contains(names, name) {
			s.Failf("fuse", "%s is named twice: remove one", name)
		}
		names = append(names, name)
		specs = append(specs, r.Spec)
	}
	spec := fuse.Of(k, specs...)
	if within := len(models.TreeOf(specs).Specs); within > mostRetrievers {
		s.Failf("fuse", "it holds %d retrievers in all, and the limit is %d: fuse fewer", within, mostRetrievers)
	}
	return Retriever{Name: s.name, Spec: spec, From: "fusion of " + english.WordSeries(names, "and")}
}

// Rerank has a cross-encoder reorder the first hits of a retriever, down to a depth of at most models.Depth.
func Rerank(s Scope, from string, child Retriever, depth int) Retriever {
	if s.Failed() || s.Refuse("rerank", CheckReady(child)) || s.Refuse("depth", rerank.CheckDepth(depth)) {
		return Retriever{}
	}
	model := FindModel(s, from)
	if s.Failed() || s.Refuse("from", model.outside.FetchModules(s.ctx)) {
		return Retriever{}
	}
	spec, err := rerank.SpecOf(child.Spec, depth, model.File(), model.outside.Dir)
	s.Refuse("from", err)
	return Retriever{Name: s.name, Spec: spec, From: model.From}
}

// Found is the predictions of a retriever, which a reader can answer from.
type Found struct {
	Predictions
	by Retriever
}

// Search is Predict for a retriever whose passages are then to be read.
func Search(s Scope, rewriter Rewriter, retriever Retriever, part Part) Found {
	return Found{Predict(s, rewriter, retriever, part), retriever}
}

// searchedBy fills in what results say of a system's retriever.
func (s *System) searchedBy(c consumer, data *Data) {
	tree := models.TreeOf(c.spec)
	s.Retriever, s.RetrieverFrom = c.name, c.origin.From
	s.Search = s.AfterRewriter
	s.Passages = data.corpus()
	s.Corpus = corpusDigest(tree, data)
	s.elsewhere = len(tree.Indexes) == 0
}

// corpusDigest changes with the passages that a retriever searches, as far as reask can see them.
func corpusDigest(tree models.Tree, data *Data) string {
	own := data.files.corpus.Input.Digest
	var searched []any
	for _, service := range tree.Services() {
		if index, says := service.(models.RemoteIndex); says {
			searched = append(searched, index.Corpus())
		} else { // its settings include what it holds
			searched = append(searched, service)
		}
	}
	if len(searched) == 0 {
		return own
	}
	if len(tree.Indexes) > 0 {
		searched = append(searched, own)
	}
	return store.DigestOf(searched)
}
