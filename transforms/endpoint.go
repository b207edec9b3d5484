package transforms

import (
	"cmp"

	"reask/models"
	"reask/models/endpoint"
	"reask/models/metric"
	"reask/models/rewriter/prompt"
)

// EndpointRewriter is a model behind an OpenAI-compatible API, as a rewriter.
func EndpointRewriter(s Scope, spec endpoint.Rewriter) Custom {
	s.Refuse("", endpoint.Check(spec.Endpoint))
	s.Refuse("", prompt.Check(spec.Prompt))
	return Custom{Name: cmp.Or(s.name, spec.Endpoint.Model), Spec: spec, From: spec.Endpoint.Name()}
}

// EndpointReader is a model behind such an API, as a reader.
func EndpointReader(s Scope, spec endpoint.Reader) Reader {
	s.Refuse("", endpoint.Check(spec.Endpoint))
	s.Refuse("", spec.Check())
	origin := Origin{From: spec.Endpoint.Name()}
	return Reader{
		Name:   cmp.Or(s.name, spec.Endpoint.Model),
		Spec:   spec,
		Metric: metric.F1{},
		Model:  Model{Origin: origin},
	}
}

// EndpointGrader is a model behind such an API, as a judge of passages.
func EndpointGrader(s Scope, spec endpoint.Grader) Judge {
	s.Refuse("", endpoint.Check(spec.Endpoint))
	s.Refuse("passage_prompt", spec.Check())
	return Judge{Name: spec.Endpoint.Name(), Spec: spec}
}

// EndpointJudge is a model behind such an API, as a metric of answers.
func EndpointJudge(s Scope, spec endpoint.Judge) models.MetricSpec {
	s.Refuse("", endpoint.Check(spec.Endpoint))
	s.Refuse("", spec.Check())
	return spec
}
