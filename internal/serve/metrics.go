package serve

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"reask/models/exported"
)

// metrics are Prometheus's. No label takes its value from a request.
type metrics struct {
	registry            *prometheus.Registry
	requests            *prometheus.CounterVec
	seconds             *prometheus.HistogramVec
	outcomes, fallbacks *prometheus.CounterVec
	unfamiliar          prometheus.Counter
}

func newMetrics(rewriter *exported.Rewriter, underWay func() int) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector())
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return add.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	add.NewGaugeFunc(
		prometheus.GaugeOpts{Name: "reask_requests_under_way", Help: "Accepted requests that await their reply."},
		func() float64 { return float64(underWay()) })
	add.NewCounterFunc(
		prometheus.CounterOpts{Name: "reask_batches_total", Help: "Batches that the model was given."},
		func() float64 { return float64(rewriter.Batches().Count) })
	add.NewCounterFunc(
		prometheus.CounterOpts{Name: "reask_batched_questions_total", Help: "Questions in those batches."},
		func() float64 { return float64(rewriter.Batches().Questions) })
	return &metrics{
		registry:  registry,
		requests:  counter("reask_requests_total", "Requests for a rewrite, by their status.", "route", "code"),
		outcomes:  counter("reask_rewrites_total", "Questions, by what became of them.", "outcome"),
		fallbacks: counter("reask_fallbacks_total", "Rewrites that could not be used.", "cause"),
		unfamiliar: add.NewCounter(prometheus.CounterOpts{
			Name: "reask_unfamiliar_total", Help: "Conversations in a language that keywords was not trained on.",
		}),
		seconds: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "reask_request_duration_seconds", Help: "From a request's header to its reply.",
		}, []string{"route", "code"}),
	}
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

func (m *metrics) observed(route string, next http.Handler) http.Handler {
	labels := prometheus.Labels{"route": route}
	timed := promhttp.InstrumentHandlerDuration(m.seconds.MustCurryWith(labels), next)
	return promhttp.InstrumentHandlerCounter(m.requests.MustCurryWith(labels), timed)
}

func (m *metrics) count(result exported.Result) {
	outcome := "unchanged"
	switch {
	case result.Fallback != "":
		outcome = "fallback"
		m.fallbacks.WithLabelValues(string(result.Fallback)).Inc()
	case result.Skipped:
		outcome = "skipped"
	case result.Changed:
		outcome = "changed"
	}
	if result.Keywords != nil && result.Keywords.Unfamiliar {
		m.unfamiliar.Inc()
	}
	m.outcomes.WithLabelValues(outcome).Inc()
}
