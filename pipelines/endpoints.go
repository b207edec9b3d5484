package pipelines

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"reask/models"
	"reask/models/endpoint"
	"reask/pipelines/config"
	"reask/schemas"
	"reask/transforms"
)

func init() {
	register(Judges, "an endpoint", always, judgeKeys{
		Endpoint: defaultEndpoint(), Prompt: endpoint.DefaultJudging(), PassagePrompt: endpoint.DefaultGrading(),
	})
}

func defaultEndpoint() schemas.Endpoint {
	return schemas.Endpoint{Access: schemas.Access{Requests: schemas.DefaultRequests()}}
}

// inherited returns the keys of the entry that e starts from, if that entry is of the same kind.
func inherited[Own, Built any](all entries[Built], e Entry) (*Own, bool) {
	keys, same := all.resolved[all.start(e)].(*Own)
	return keys, same
}

// inherit lays an entry over a copy of the endpoint that it starts from.
func inherit(e Entry, start schemas.Endpoint) schemas.Endpoint {
	start.Body = maps.Clone(start.Body)
	start.Headers = maps.Clone(start.Headers)
	start.SecretHeaders = maps.Clone(start.SecretHeaders)
	e.Overlay(&start)
	return start
}

// checkOneSource refuses an entry that would send the key of another entry to an address of its own.
func checkOneSource(e Entry) {
	if e.Has("endpoint") && e.Has("from") {
		e.Failf("from", "an entry has either that or an endpoint: remove one")
	}
}

// judgeKeys is an endpoint that says whether a free-text answer agrees with the references.
// It grades passages for the data that names it.
type judgeKeys struct {
	schemas.Endpoint `yaml:",inline"`
	// Prompt is how a judge is asked about an answer: `system`, `turn`, and a `template` with `{answer}` and perhaps
	// `{references}`, `{question}` and `{history}`.
	Prompt schemas.Asking `yaml:"prompt"`
	// PassagePrompt is how a judge is asked for a grade from 0 to 3: `system`, `turn`, and a `template` with
	// `{question}`, `{passage}` and perhaps `{history}`.
	PassagePrompt schemas.Asking `yaml:"passage_prompt"`
}

func (k *judgeKeys) Build(e Entry) models.MetricSpec {
	if strings.Contains(k.Prompt.Template, "{passage}") {
		e.Failf("prompt", "it is for judging answers: to change how passages are graded, call it passage_prompt")
	}
	spec := endpoint.Judge{Prompt: k.Prompt}
	spec.Endpoint = k.Endpoint
	return transforms.EndpointJudge(e.Scope, spec)
}

// BuildGrader implements GraderKeys.
func (k *judgeKeys) BuildGrader(s transforms.Scope) transforms.Judge {
	spec := endpoint.Grader{Prompt: k.PassagePrompt}
	spec.Endpoint = k.Endpoint
	return transforms.EndpointGrader(s, spec)
}

func isEndpointReader(e Entry) bool {
	_, starts := inherited[endpointReaderKeys](e.b.readers, e)
	return e.Has("endpoint") || starts
}

type endpointReaderKeys struct {
	From             string `yaml:"from,omitempty"` // another reader that is an endpoint
	schemas.Endpoint `yaml:",inline"`
	// Prompt is how a reader is asked: `system`, `turn`, and a `template` with `{question}` and perhaps `{history}` and
	// `{passage}`. Without `{passage}`, the data needs none.
	Prompt schemas.Asking `yaml:"prompt"`
	// History is how many earlier turns a reader gets.
	History int    `yaml:"history" min:"0"`
	Judge   string `yaml:"judge,omitempty"`
}

func (k *endpointReaderKeys) Build(e Entry) transforms.Reader {
	checkOneSource(e)
	if start, starts := inherited[endpointReaderKeys](e.b.readers, e); starts {
		k.From, k.Endpoint, k.Judge = "", inherit(e, start.Endpoint), cmp.Or(k.Judge, start.Judge)
		k.Prompt, k.History = start.Prompt, start.History
		e.Under("prompt").Overlay(&k.Prompt)
		e.Under("history").Overlay(&k.History)
	}
	spec := endpoint.Reader{Prompt: k.Prompt, History: k.History}
	spec.Endpoint = k.Endpoint
	return e.b.judged(e.Scope, transforms.EndpointReader(e.Scope, spec), k.Judge)
}

func isEndpointRewriter(e Entry) bool {
	if e.Has("endpoint") || e.Has("method") {
		return e.Has("endpoint")
	}
	_, starts := inherited[endpointRewriterKeys](e.b.rewriters, e)
	return starts
}

type endpointRewriterKeys struct {
	From             string `yaml:"from,omitempty"` // another rewriter that is an endpoint
	schemas.Endpoint `yaml:",inline"`
	Prompt           schemas.Prompt `yaml:"prompt"`

	// prompts has the prompt of each entry that this one starts from, and then its own.
	prompts []config.Place
}

func (k *endpointRewriterKeys) Build(e Entry) transforms.Rewriter {
	checkOneSource(e)
	for _, key := range []string{"prompt.max_tokens", "prompt.append", "prompt.chat"} {
		if e.Has(key) {
			e.Failf(key, "it is only for a model that reask runs itself: remove it")
		}
		e.omit(key)
	}
	if start, starts := inherited[endpointRewriterKeys](e.b.rewriters, e); starts {
		k.From, k.Endpoint, k.prompts = "", inherit(e, start.Endpoint), slices.Clone(start.prompts)
	}
	k.prompts = append(k.prompts, e.Under("prompt"))
	spec := endpoint.RewriterWith(func(defaults *schemas.Prompt) {
		for _, given := range k.prompts {
			given.Overlay(defaults)
		}
	})
	spec.Endpoint, k.Prompt = k.Endpoint, spec.Prompt
	return transforms.EndpointRewriter(e.Scope, spec)
}
