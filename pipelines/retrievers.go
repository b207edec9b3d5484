package pipelines

import (
	"cmp"
	"strings"

	"reask/models/retriever/bm25"
	"reask/models/retriever/fuse"
	"reask/models/retriever/opensearch"
	"reask/models/retriever/rerank"
	"reask/schemas"
	"reask/transforms"
)

func init() {
	register(Retrievers, "a model", always, denseKeys{})
	register(Retrievers, "bm25", isBM25, bm25Keys{From: schemas.BM25, K1: bm25.Default().K1, B: bm25.Default().B})
	register(Retrievers, "a search behind HTTP", HasKey("http"), defaultHTTPRetrieverKeys())
	register(Retrievers, "a run", HasKey("run"), runKeys{})
	register(Retrievers, "OpenSearch", HasKey("opensearch"), openSearchKeys{Requests: schemas.DefaultRequests()})
	register(Retrievers, "a fusion", HasKey("fuse"), fuseKeys{K: fuse.DefaultK})
	register(Retrievers, "a reranker", HasKey("rerank"), rerankKeys{Depth: rerank.DefaultDepth})
}

func isBM25(e Entry) bool {
	return strings.EqualFold(cmp.Or(e.Text("from"), schemas.BM25), schemas.BM25)
}

func (b *builder) addRetrievers() {
	for _, entry := range b.file.Retrievers.Entries {
		if _, err := b.file.Readers.Find(entry.Name); err == nil {
			b.At(entry).Failf("", "a reader has this name too, so a reward could mean either: rename one")
		}
	}
	b.retrievers = newEntries(b, b.Scope, Retrievers, b.file.Retrievers, b.Experiment.Retrievers)
	b.retrievers.buildAll()
}

type bm25Keys struct {
	// From is `bm25`, a sentence-transformers model, or with `rerank` a cross-encoder.
	From string `yaml:"from"`
	// K1 and B say how much a term's repeats and a passage's length count in BM25.
	K1 float64 `yaml:"k1" min:"0" max:"1000"`
	B  float64 `yaml:"b" min:"0" max:"1"`
}

func (k *bm25Keys) Build(e Entry) transforms.Retriever {
	spec := bm25.Default()
	spec.K1, spec.B = k.K1, k.B
	return transforms.BM25(e.Scope, spec)
}

type denseKeys struct {
	From string `yaml:"from"` // a sentence-transformers folder or hub name
	// QueryPrefix and PassagePrefix replace what a model reads before each query and each passage.
	QueryPrefix   *string `yaml:"query_prefix,omitempty" empty:"allowed"`
	PassagePrefix *string `yaml:"passage_prefix,omitempty" empty:"allowed"`
}

func (k *denseKeys) Build(e Entry) transforms.Retriever {
	retriever := transforms.LoadRetriever(e.Scope, k.From, k.QueryPrefix, k.PassagePrefix)
	k.From = retriever.From
	return retriever
}

type openSearchKeys struct {
	// Address is the address of an OpenSearch server, followed by an index or an alias.
	Address string `yaml:"opensearch"`
	// Fields are the fields to search, by default `[title, text]`. Their scores are added, and `title^2` is a boost.
	Fields []string `yaml:"fields,omitempty,flow" single:"allowed"`
	// IDField is the field with the ids that the judgements use, by default `_id`.
	IDField string `yaml:"id_field,omitempty"`
	// CredentialsEnv and CredentialsSecret are the variable, and the version in Secret Manager, with `user:password` or
	// Elastic's `ApiKey KEY`.
	CredentialsEnv    string           `yaml:"credentials_env,omitempty"`
	CredentialsSecret string           `yaml:"credentials_secret,omitempty"`
	Requests          schemas.Requests `yaml:"requests"`
}

func (k *openSearchKeys) Build(e Entry) transforms.Retriever {
	settings := opensearch.Settings{
		Address: k.Address, Fields: k.Fields, IDField: k.IDField,
		CredentialsEnv: k.CredentialsEnv, CredentialsSecret: k.CredentialsSecret,
	}
	return transforms.OpenSearch(e.Scope, opensearch.Spec{Settings: settings, Requests: k.Requests})
}

type runKeys struct {
	// Run is a file of results from another search.
	Run string `yaml:"run"`
}

func (k *runKeys) Build(e Entry) transforms.Retriever {
	var sets []*transforms.Data
	for _, name := range e.b.file.Data.Names() {
		sets = append(sets, e.b.data[name])
	}
	retriever := transforms.ReadRun(e.Scope, k.Run, sets...)
	k.Run = retriever.From
	return retriever
}

type fuseKeys struct {
	// Retrievers lists the retrievers to fuse.
	Retrievers []string `yaml:"fuse,flow"`
	// K is what a fusion adds to each rank.
	K int `yaml:"k" min:"0" max:"10000"`
}

func (k *fuseKeys) Build(e Entry) transforms.Retriever {
	var retrievers []transforms.Retriever
	for _, name := range k.Retrievers {
		retrievers = append(retrievers, e.Retriever("fuse", name))
	}
	return transforms.Fuse(e.Scope, k.K, retrievers...)
}

type rerankKeys struct {
	From string `yaml:"from"` // a cross-encoder's folder or hub name
	// Retriever is the retriever whose results are reranked.
	Retriever string `yaml:"rerank"`
	// Depth is how many results are reranked.
	Depth int `yaml:"depth" min:"1" max:"100"`
}

func (k *rerankKeys) Build(e Entry) transforms.Retriever {
	if k.From == "" {
		e.Failf("from", "it is missing: name a cross-encoder, such as %s", rerank.Example)
	}
	retriever := transforms.Rerank(e.Scope, k.From, e.Retriever("rerank", k.Retriever), k.Depth)
	k.From = retriever.From
	return retriever
}
