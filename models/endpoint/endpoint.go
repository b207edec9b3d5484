// Package endpoint has the rewriter, the reader and the judge that ask a model behind an OpenAI-compatible API.
package endpoint

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"reask/internal/openai"
	"reask/internal/secret"
	"reask/models"
	"reask/models/rewriter/prompt"
	"reask/schemas"
)

func init() {
	models.Register(Rewriter{})
	models.Register(Reader{})
	models.Register(Judge{})
}

// Service is what the three specs share.
type Service struct {
	Endpoint schemas.Endpoint `json:"endpoint"`
}

// Server implements models.EndpointSpec.
func (s Service) Server() schemas.Endpoint { return s.Endpoint }

// AsksService implements models.ServiceSpec.
func (Service) AsksService() {}

// CheckRemote refuses an endpoint with a secret that a Dataflow worker cannot read.
func (s Service) CheckRemote() error {
	for _, source := range serverOf(s.Endpoint).Secrets() {
		if err := source.CheckRemote(); err != nil {
			return fmt.Errorf("%s: %w", s.Endpoint.Name(), err)
		}
	}
	return nil
}

// Check refuses an endpoint that cannot be asked, as far as that shows without its key and the network.
func Check(e schemas.Endpoint) error {
	if err := serverOf(e).Check(); err != nil {
		return err
	}
	return openai.CheckBody(e.Body)
}

func serverOf(e schemas.Endpoint) openai.Server {
	server := openai.Server{
		URL: e.URL, Model: e.Model,
		Key: secret.Source{Setting: "key", Env: e.KeyEnv, Version: e.KeySecret}, KeyHeader: e.KeyHeader,
		Headers: e.Headers, SecretHeaders: map[string]secret.Source{},
	}
	for name, source := range e.SecretHeaders {
		server.SecretHeaders[name] = secret.Source{Env: source.Env, Version: source.Version}
	}
	return server
}

// Forecaster can tell ahead how many requests some queries will take, given the folder of replies and the round.
type Forecaster interface {
	Forecast(cache, round string, queries []schemas.Query) int
}

func (s Service) forecast(cache, round string, requests []openai.Request) int {
	return openai.Cache{Dir: cache, Round: round}.Missing(serverOf(s.Endpoint), requests)
}

// session is an endpoint that is open.
type session struct {
	client *openai.Client
	env    models.Env
}

func (s Service) open(env models.Env) (session, error) {
	e := s.Endpoint
	access, inExperiment := env.Access[e.Name()]
	if inExperiment { // a spec loses its access on its way to a worker
		e.Access = access
	} else if len(e.SecretHeaders) > 0 {
		// The spec may come from a stranger's folder, which must not choose the variables that are sent.
		return session{}, fmt.Errorf("%s has secret_headers, which only an experiment may send: "+
			"give its key with key_env and key_header, and export it again", e.Name())
	}
	client, err := connect(e, openai.Cache{Dir: env.Cache, Round: env.Round})
	return session{client, env}, err
}

// Connect makes a client. It fails if a secret that the endpoint names cannot be read.
func Connect(e schemas.Endpoint, cache string) (*openai.Client, error) {
	return connect(e, openai.Cache{Dir: cache})
}

func connect(e schemas.Endpoint, cache openai.Cache) (*openai.Client, error) {
	r := cmp.Or(e.Requests, schemas.DefaultRequests())
	limits := openai.Limits{PerMinute: r.PerMinute, Parallel: r.Parallel, Retries: r.Retries}
	limits.Timeout = time.Duration(r.Timeout * float64(time.Second))
	return openai.Open(serverOf(e), limits, cache)
}

// adaptations has what the user is told of each, after the number of requests.
var adaptations = map[openai.Adaptation]string{
	openai.NoTemperature: "requests went without a temperature of 0, which the endpoint refuses, " +
		"so their replies may vary from run to run",
	openai.NoLimit: "requests went without reask's limit on tokens, which the endpoint refuses or needs more than",
	openai.NoSystemMessage: "requests had their instruction in the user's message, " +
		"because the endpoint refuses a system message",
}

// ask also records what the requests took, and how they departed from the settings.
func (s session) ask(ctx context.Context, requests []openai.Request) ([]openai.Reply, error) {
	replies, err := s.client.Ask(ctx, requests)
	if err != nil {
		return nil, err
	}
	var usage schemas.Usage
	for _, reply := range replies {
		usage = usage.Plus(usageOf(reply))
		for adaptation, phrase := range adaptations {
			s.countIf(reply.Adapted&adaptation != 0, phrase)
		}
		s.countIf(reply.Truncated, "prompts were counted as far fewer tokens than they have, so the endpoint "+
			"has probably dropped a part of them: raise its context length, or show it less history")
	}
	s.env.Spend(usage)
	return replies, nil
}

func (s session) countIf(happened bool, phrase string) {
	if happened {
		s.env.Count(phrase, 1)
	}
}

func usageOf(reply openai.Reply) schemas.Usage {
	usage := schemas.Usage{
		Requests: 1, PromptTokens: reply.PromptTokens, CompletionTokens: reply.CompletionTokens,
		Seconds: reply.Seconds, Oldest: reply.Received,
	}
	if reply.Cached {
		usage.Cached = 1
	}
	if reply.Unmetered {
		usage.Unmetered = 1
	}
	if reply.Unsettled {
		usage.Unsettled = 1
	}
	return usage
}

// faultOf is why a reply has no text to use, if it has none.
func faultOf(reply openai.Reply) schemas.Fallback {
	switch {
	case reply.Ending == openai.Refused || reply.Ending == openai.Rejected:
		return schemas.FallbackRefused
	case reply.Ending == openai.CutOff:
		return schemas.FallbackCutOff
	case reply.Ending == openai.TooLong:
		return schemas.FallbackContext
	case reply.Ending != openai.Finished:
		return schemas.FallbackUnfinished
	case prompt.IsBlank(reply.Text):
		return schemas.FallbackEmpty
	}
	return ""
}

// messages is the chat of a reader or a judge. The pairs are placeholders with their texts, beside {history}.
func messages(a schemas.Asking, history []schemas.Exchange, pairs ...string) (chat []schemas.Message) {
	if a.System != "" {
		chat = append(chat, schemas.Message{Role: schemas.SystemRole, Content: a.System})
	}
	earlier := prompt.History(schemas.Prompt{Turn: a.Turn}, prompt.Dialogue{Turns: history})
	filled := strings.NewReplacer(append(pairs, "{history}", earlier)...).Replace(a.Template)
	return append(chat, schemas.Message{Role: schemas.UserRole, Content: filled})
}

// checkAsking refuses a template that lacks a placeholder which it needs, or has any but those and the others.
func checkAsking(a schemas.Asking, needed []string, others ...string) error {
	for _, name := range needed {
		if !strings.Contains(a.Template, name) {
			return fmt.Errorf("prompt.template has no %s: add it", name)
		}
	}
	return cmp.Or(
		prompt.CheckLayout("template", a.Template, slices.Concat(needed, others)...),
		prompt.CheckLayout("turn", a.Turn, "{question}", "{answer}"),
	)
}
