package schemas

import (
	"cmp"
	"time"
)

// Endpoint is a model behind an OpenAI-compatible API.
type Endpoint struct {
	// URL is the API's address, with its `/v1`. Its only query may be Azure's `api-version`.
	URL string `yaml:"endpoint,omitempty" json:"url"`
	// Model is the name to ask for.
	Model string `yaml:"model,omitempty" json:"model"`
	// Body adds fields to each request, and `null` removes one. By default `temperature` is 0, and
	// `max_completion_tokens` is 1024, or 2048 for a reader. `max_tokens` replaces the latter.
	Body Body `yaml:"body,omitempty" json:"body,omitempty"`
	// ReplyField is the path to the text in a reply that is JSON.
	ReplyField string `yaml:"reply_field,omitempty" json:"reply_field,omitempty"`

	RequestHeaders `yaml:",inline"`
	Access         `yaml:",inline" json:"-"`
}

// RequestHeaders says which headers each request to a service has. It says where secrets are, and holds none.
type RequestHeaders struct {
	// KeyHeader is the header that carries the key, in place of a bearer token.
	KeyHeader string `yaml:"key_header,omitempty" json:"key_header,omitempty"`
	// Headers are further headers, which are stored with the settings.
	Headers map[string]string `yaml:"headers,omitempty" json:"headers,omitempty"`
	// SecretHeaders are further headers, each with its value in a variable `env`, a `secret`, or both.
	SecretHeaders map[string]Secret `yaml:"secret_headers,omitempty" json:"secret_headers,omitempty"`
}

// Name tells the endpoint from the others of an experiment.
func (e Endpoint) Name() string { return e.Model + " at " + e.URL }

// Body has further fields of each request, such as temperature. A null leaves out one that reask would send.
type Body map[string]any

// Secret says where a secret is, and holds none.
type Secret struct {
	Env string `yaml:"env,omitempty" json:"env,omitempty"` // an environment variable
	// Version is a secret's version in Google's Secret Manager, which is read where that variable is not set.
	Version string `yaml:"secret,omitempty" json:"secret,omitempty"`
}

// Access is all about a service that changes no reply, and so enters no key.
type Access struct {
	// KeyEnv is the environment variable that holds the API key.
	KeyEnv string `yaml:"key_env,omitempty" json:"key_env,omitempty"`
	// KeySecret is the key's version in Secret Manager, for where that variable is not set.
	KeySecret string   `yaml:"key_secret,omitempty" json:"key_secret,omitempty"`
	Requests  Requests `yaml:"requests,omitempty" json:"requests"`
	// Price is the price, in any currency, of a million `input` or `output` tokens, or `per_1000_requests`.
	Price Price `yaml:"price,omitempty" json:"price"`
}

// OrDefault returns the access with the default bounds on requests, unless it has bounds of its own.
func (a Access) OrDefault() Access {
	a.Requests = cmp.Or(a.Requests, DefaultRequests())
	return a
}

// Requests bounds how one process asks a service.
type Requests struct {
	// PerMinute bounds the rate. 0 is no limit.
	PerMinute float64 `yaml:"per_minute" json:"per_minute" min:"0"`
	// Parallel bounds the requests under way.
	Parallel int `yaml:"parallel" json:"parallel" min:"1" max:"1024"`
	// Retries is how often a failed request is repeated.
	Retries int `yaml:"retries" json:"retries" min:"0" max:"100"`
	// Timeout is the seconds for each attempt.
	Timeout float64 `yaml:"timeout" json:"timeout" above:"0" max:"86400"`
}

// DefaultRequests suits a hosted API, which answers 429 to slow a client down.
func DefaultRequests() Requests { return Requests{Parallel: 8, Retries: 6, Timeout: 120} }

// Price is what a service charges, in any currency.
type Price struct {
	Input    float64 `yaml:"input" json:"input" min:"0"`   // for a million tokens
	Output   float64 `yaml:"output" json:"output" min:"0"` // likewise
	Requests float64 `yaml:"per_1000_requests,omitempty" json:"per_1000_requests,omitempty" min:"0"`
}

// Of returns the cost of some requests. It is unknown without a price, or without the tokens that the price is for.
func (p Price) Of(usage Usage) (cost float64, known bool) {
	millionths := p.Input*float64(usage.PromptTokens) + p.Output*float64(usage.CompletionTokens)
	lacksTokens := p.Input+p.Output > 0 && usage.Unmetered > 0
	return millionths/1e6 + p.Requests*float64(usage.Requests)/1000, p != Price{} && !lacksTokens
}

// Asking is the messages that an endpoint gets as a reader or as a judge.
type Asking struct {
	System   string `yaml:"system" json:"system" empty:"allowed"`
	Template string `yaml:"template" json:"template"`
	Turn     string `yaml:"turn,omitempty" json:"turn,omitempty"` // lays out each earlier turn of {history}
}

// JudgedMetric is the share of answers that a judge accepts.
const JudgedMetric = "judged accuracy"

// JudgeRole is a judge's role in Cost.Usage, beside RewriterInput and ConsumerInput.
const JudgeRole = "judge"

// Usage is what some requests took. Those that the cache answered count as they did at first.
type Usage struct {
	Requests         int     `json:"requests"`
	Cached           int     `json:"cached_requests"` // of them
	PromptTokens     int     `json:"prompt_tokens"`
	CompletionTokens int     `json:"completion_tokens"`
	Seconds          float64 `json:"request_seconds"` // the sum of their latencies
	// Latencies has them one by one. Results give a percentile in its place.
	Latencies Latencies `json:"latencies,omitempty"`
	// Unmetered counts the replies that came without counts of tokens. With any of them, the cost is unknown.
	Unmetered int `json:"unmetered_requests,omitempty"`
	// Unsettled counts the failed replies that were not stored, because another request may succeed.
	// A stage that has any is no cache hit.
	Unsettled int `json:"unsettled_requests,omitempty"`
	// Oldest is when the oldest of the replies was received.
	Oldest time.Time `json:"oldest_reply,omitzero"`
}

// Plus returns the sum of two usages.
func (u Usage) Plus(v Usage) Usage {
	oldest := u.Oldest
	if oldest.IsZero() || !v.Oldest.IsZero() && v.Oldest.Before(oldest) {
		oldest = v.Oldest
	}
	return Usage{
		Requests:         u.Requests + v.Requests,
		Cached:           u.Cached + v.Cached,
		PromptTokens:     u.PromptTokens + v.PromptTokens,
		CompletionTokens: u.CompletionTokens + v.CompletionTokens,
		Seconds:          u.Seconds + v.Seconds,
		Latencies:        u.Latencies.Plus(v.Latencies),
		Unmetered:        u.Unmetered + v.Unmetered,
		Unsettled:        u.Unsettled + v.Unsettled,
		Oldest:           oldest,
	}
}

// Spending is what one model took in a stage: a local rewriter, or an endpoint in any role.
type Spending struct {
	System string `json:"system,omitempty"` // empty for a stage of training
	Stage  string `json:"stage"`
	Role   string `json:"role"`
	// Milliseconds is an endpoint's mean latency, or a local model's time for a question among many.
	Milliseconds float64 `json:"latency_ms"`
	// P95 is the time within which an endpoint answered 95% of the requests.
	P95    float64  `json:"p95_ms,omitempty"`
	*Usage          // of an endpoint
	Cost   *float64 `json:"cost,omitempty"` // of those tokens, if the endpoint has a price
}

// NoReply stands for an answer that was never given. An empty one would mean "no answer", and could so be right.
const NoReply = "NOREPLY"
