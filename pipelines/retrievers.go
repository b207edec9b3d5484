package pipelines

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"reask/models/retriever"
	"reask/models/retriever/opensearch"
	"reask/pipelines/config"
	"reask/schemas"
	"reask/transforms"
)

func (b *builder) addRetrievers() {
	b.retrievers = map[string]*transforms.Consumer{}
	for _, entry := range b.file.Retrievers.Entries {
		if _, err := b.file.Readers.Find(entry.Name); err == nil {
			b.At(entry).Failf("", "a reader has this name too, so a reward could mean either: rename one")
		}
		b.retriever(b.Scope, "retrievers", entry.Name)
	}
}

// retriever gives the one that a key names.
func (b *builder) retriever(s transforms.Scope, key, name string) transforms.Consumer {
	return once(s, key, name, b.file.Retrievers, b.retrievers, b.buildRetriever)
}

// retrieverKeys has, for each kind of retriever, the key that names it and then its other keys.
var retrieverKeys = map[string][]string{
	"bm25":       {"from", "k1", "b"},
	"a model":    {"from", "query_prefix", "passage_prefix"},
	"OpenSearch": {"opensearch", "fields", "id_field", "credentials_env", "credentials_secret"},
	"a run":      {"run"},
}

func (b *builder) buildRetriever(entry config.Entry[schemas.Retriever]) (consumer transforms.Consumer) {
	s := b.At(entry).Named(entry.Name)
	resolved := entry.Value
	only := func(kind string) {
		for _, key := range entry.Keys() {
			if !slices.Contains(retrieverKeys[kind], key) {
				s.Failf(key, "it is not for %s: remove it", kind)
			}
		}
	}
	switch {
	case resolved.OpenSearch != "":
		only("OpenSearch")
		consumer = transforms.OpenSearch(s, opensearch.Settings{
			Address: resolved.OpenSearch, Fields: resolved.Fields, IDField: resolved.IDField,
			CredentialsEnv: resolved.CredentialsEnv, CredentialsSecret: resolved.CredentialsSecret,
		})
	case resolved.Run != "":
		only("a run")
		consumer = transforms.ReadRun(s, resolved.Run)
		var sets []*transforms.Data
		for _, name := range slices.Sorted(maps.Keys(b.data)) {
			sets = append(sets, b.data[name])
		}
		transforms.CheckRun(s, consumer, sets...)
		resolved.Run = consumer.Model.From
	case resolved.From == "" || strings.EqualFold(resolved.From, schemas.BM25):
		only("bm25")
		spec := retriever.DefaultBM25()
		spec.K1, spec.B = *cmp.Or(resolved.K1, &spec.K1), *cmp.Or(resolved.B, &spec.B)
		consumer = transforms.BM25(s, spec)
		resolved = schemas.Retriever{From: schemas.BM25, K1: &spec.K1, B: &spec.B}
	default:
		only("a model")
		consumer = transforms.LoadRetriever(s, resolved.From, resolved.QueryPrefix, resolved.PassagePrefix)
		resolved.From = consumer.Model.From
	}
	b.Experiment.Retrievers[entry.Name] = resolved
	return consumer
}

// tested gives the consumer of an entry that names either a reader or a retriever.
func (b *builder) tested(s transforms.Scope, reader, retriever string) transforms.Consumer {
	switch {
	case reader != "" && retriever != "":
		s.Failf("retriever", "only a system can have both a retriever and a reader: remove one")
	case retriever != "" || reader == "" && len(b.file.Readers.Entries) == 0 && len(b.retrievers) > 0:
		return b.retriever(s, "retriever", retriever)
	}
	return b.consumer(s, "reader", reader)
}
