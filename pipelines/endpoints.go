package pipelines

import (
	"cmp"
	"maps"
	"slices"

	"reask/models"
	"reask/models/endpoint"
	"reask/pipelines/config"
	"reask/schemas"
	"reask/transforms"
)

// endpointKeys are those that an entry has only if it is an endpoint.
var endpointKeys = []string{
	"endpoint", "model", "key_env", "key_secret", "key_header", "headers", "secret_headers", "requests", "price",
	"body", "reply_field",
}

// checkEndpointKeys refuses an endpoint's keys but those and the others. In any other entry it refuses those.
func checkEndpointKeys(s transforms.Scope, entry config.Place, isEndpoint bool, others ...string) {
	for _, key := range entry.Keys() {
		switch own := slices.Contains(endpointKeys, key); {
		case isEndpoint && !own && !slices.Contains(others, key):
			s.Failf(key, "it is not for an endpoint, which reask can only ask: remove it")
		case !isEndpoint && own:
			s.Failf(key, "it is only for an endpoint: add one, as in endpoint: http://localhost:8080/v1, or use from")
		}
	}
}

// overlaidEndpoint overwrites what an entry inherits with what it gives.
func overlaidEndpoint(s transforms.Scope, entry config.Place, inherited schemas.Endpoint) schemas.Endpoint {
	if entry.Has("endpoint") && entry.Has("from") { // which would also send the other's key there
		s.Failf("from", "an entry has either that or an endpoint: remove one")
	}
	inherited.Requests = cmp.Or(inherited.Requests, schemas.DefaultRequests())
	inherited.Body = maps.Clone(inherited.Body)
	inherited.Headers = maps.Clone(inherited.Headers)
	inherited.SecretHeaders = maps.Clone(inherited.SecretHeaders)
	entry.Overlay(&inherited)
	return inherited
}

// endpointRewriter follows an entry that names an endpoint, or starts from one.
func (b *builder) endpointRewriter(
	s transforms.Scope, entry config.Entry[schemas.Rewriter], start *transforms.Custom,
) (rewriterNode, schemas.Rewriter) {
	checkEndpointKeys(s, entry.Place, true, "from", "prompt")
	for _, key := range []string{"prompt.max_tokens", "prompt.append", "prompt.chat"} {
		if entry.Has(key) {
			s.Failf(key, "it is only for a model that reask runs itself: remove it")
		}
		b.unresolved = append(b.unresolved, entry.Path(key))
	}
	b.unresolved = append(b.unresolved, entry.Path("decoding"))

	spec := endpoint.Rewriter{Prompt: endpoint.DefaultPrompt()}
	if start != nil {
		spec = start.Spec.(endpoint.Rewriter)
	}
	spec.Endpoint = overlaidEndpoint(s, entry.Place, spec.Endpoint)
	entry.Under("prompt").Overlay(&spec.Prompt)
	resolved := schemas.Rewriter{Endpoint: spec.Endpoint}
	resolved.Prompt = spec.Prompt
	return rewriterNode{name: entry.Name, custom: new(transforms.EndpointRewriter(s, spec))}, resolved
}

// endpointReader is the same for a reader. It starts from that spec.
func (b *builder) endpointReader(
	s transforms.Scope, entry config.Entry[schemas.Reader], spec endpoint.Reader,
) (transforms.Consumer, schemas.Reader) {
	checkEndpointKeys(s, entry.Place, true, "from", "prompt", "history", "judge")
	for _, key := range []string{"heads", "window_tokens", "query_tokens", "overlap", "answer_tokens", "threshold"} {
		b.unresolved = append(b.unresolved, entry.Path(key))
	}
	spec.Endpoint = overlaidEndpoint(s, entry.Place, spec.Endpoint)
	entry.Under("prompt").Overlay(&spec.Prompt)
	entry.Under("history").Overlay(&spec.History)
	resolved := schemas.Reader{Endpoint: spec.Endpoint, Prompt: &spec.Prompt}
	resolved.History = spec.History
	return transforms.EndpointReader(s, spec), resolved
}

func (b *builder) addJudges() {
	b.judges = map[string]*models.Metric{}
	for _, entry := range b.file.Judges.Entries {
		b.judge(b.Scope, entry.Name)
	}
}

// judge gives the one that the key judge names.
func (b *builder) judge(s transforms.Scope, name string) models.Metric {
	return once(s, "judge", name, b.file.Judges, b.judges, func(entry config.Entry[schemas.Judge]) models.Metric {
		spec := endpoint.Judge{Prompt: endpoint.DefaultJudging()}
		spec.Endpoint = entry.Value.Endpoint
		entry.Under("prompt").Overlay(&spec.Prompt)
		b.Experiment.Judges[entry.Name] = schemas.Judge{Endpoint: spec.Endpoint, Prompt: spec.Prompt}
		return transforms.EndpointJudge(b.At(entry).Named(entry.Name), spec)
	})
}

// judged gives a consumer with the judge that an entry names, if it names one.
func (b *builder) judged(s transforms.Scope, consumer transforms.Consumer, judge string) transforms.Consumer {
	if judge == "" {
		return consumer
	}
	return consumer.JudgedBy(s, b.judge(s, judge))
}
