package transforms

import (
	"cmp"

	"reask/models"
	"reask/models/metric"
	"reask/models/reader"
	"reask/models/reader/classifier"
	"reask/schemas"
)

// Reader is a consumer that answers or labels a question. One of your own is a value of this type.
type Reader struct {
	Name   string
	Spec   models.ConsumerSpec
	Metric models.MetricSpec // which a judge may replace
	Model  Model             // where it came from

	spans   *reader.Spec // the same as Spec, if it is a network that finds spans
	unready error
}

func (r Reader) consumer() consumer {
	return consumer{name: r.Name, spec: r.Spec, metric: r.Metric, origin: r.Model.Origin, unready: r.unready}
}

// LoadReader is a model from outside that finds answers or labels texts, with the settings that it remembers.
func LoadReader(s Scope, from string) Reader {
	r := Reader{Name: cmp.Or(s.name, from), Model: FindModel(s, from)}
	if s.Failed() {
		return r
	}
	labels, err := classifier.Describe(r.Model.outside.Dir)
	if labels != nil {
		r.Spec, r.Metric = classifier.Spec{Labels: labels, Model: r.Model.File()}, metric.Accuracy{}
		return r
	}
	reading, ready, readerErr := reader.Describe(r.Model.outside.Dir)
	s.Refuse("from", cmp.Or(readerErr, err))
	r = r.findingSpans(reader.Spec{Reading: reading})
	if !ready {
		r.unready = reader.ErrNoHead
	}
	return r
}

// findingSpans makes the reader's model one that finds spans, with these settings.
func (r Reader) findingSpans(spec reader.Spec) Reader {
	spec.Model = r.Model.File()
	r.Spec, r.spans = spec, &spec
	if r.Metric == nil {
		r.Metric = metric.F1{}
	}
	return r
}

// Reading returns the settings of a reader that finds spans, and for any other reader their defaults.
func (r Reader) Reading() reader.Spec {
	if r.spans == nil {
		return reader.Spec{Reading: schemas.DefaultReading()}
	}
	return *r.spans
}

// WithReading returns a reader that finds spans under other settings, and any other reader as it is.
func (r Reader) WithReading(spec reader.Spec) Reader {
	if r.spans == nil {
		return r
	}
	if spec.Heads != r.spans.Heads {
		r.unready = reader.ErrNoHead
	}
	return r.findingSpans(spec)
}
