// Package endpoint has the rewriter, the reader and the judge that ask a model behind an OpenAI-compatible API.
package endpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"reask/internal/openai"
	"reask/internal/parallel"
	"reask/internal/store"
	"reask/models"
	"reask/models/prompt"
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

// Check refuses an endpoint that cannot be asked, as far as that shows without its key and the network.
func Check(e schemas.Endpoint) error {
	if e.KeySecret != "" && (e.KeyEnv == "" || !secretName.MatchString(e.KeySecret)) {
		return errors.New("key_secret fills the variable of key_env: give that too, " +
			"and name the secret as projects/PROJECT/secrets/NAME/versions/latest")
	}
	return cmp.Or(serverOf(e).Check(), openai.CheckBody(e.Body))
}

func serverOf(e schemas.Endpoint) openai.Server {
	return openai.Server{URL: e.URL, Model: e.Model, KeyEnv: e.KeyEnv}
}

// request asks for the likeliest reply of at most so many tokens, unless the body says otherwise.
func (s Service) request(messages []schemas.Message, tokens int) openai.Request {
	body := map[string]any{"temperature": 0, "max_tokens": tokens}
	if _, given := s.Endpoint.Body["max_completion_tokens"]; given { // servers refuse the two together
		delete(body, "max_tokens")
	}
	maps.Copy(body, s.Endpoint.Body)
	maps.DeleteFunc(body, func(_ string, value any) bool { return value == nil })
	return openai.Request{Messages: messages, Body: body}
}

// unanswered counts the distinct requests whose replies a cache lacks.
func (s Service) unanswered(cache string, requests []openai.Request) int {
	distinct := map[string]openai.Request{}
	for _, request := range requests {
		distinct[store.DigestOf(request)] = request
	}
	known := parallel.Map(slices.Collect(maps.Values(distinct)), func(request openai.Request) bool {
		return openai.Cache{Dir: cache}.Has(serverOf(s.Endpoint), request)
	})
	return len(slices.DeleteFunc(known, func(has bool) bool { return has }))
}

// Forecaster can tell ahead how many requests some queries will take, given the folder of replies.
type Forecaster interface {
	Forecast(cache, round string, queries []schemas.Query) int
}

// session is an endpoint that is open.
type session struct {
	client *openai.Client
	env    models.Env
}

func (s Service) open(env models.Env) (session, error) {
	e := s.Endpoint
	if access, known := env.Access[e.Name()]; known { // a spec loses it on its way to a worker
		e.Access = access
	}
	client, err := Connect(e, env.Cache)
	return session{client, env}, err
}

// Connect makes a client. It fails if there is no key for an endpoint that names one.
func Connect(e schemas.Endpoint, cache string) (*openai.Client, error) {
	if err := fillKey(e.Access); err != nil {
		return nil, err
	}
	r := cmp.Or(e.Requests, schemas.DefaultRequests())
	limits := openai.Limits{PerMinute: r.PerMinute, Parallel: r.Parallel, Retries: r.Retries}
	limits.Timeout = time.Duration(r.Timeout * float64(time.Second))
	return openai.Open(serverOf(e), limits, openai.Cache{Dir: cache})
}

// ask also records what the requests took.
func (s session) ask(ctx context.Context, requests []openai.Request) ([]openai.Reply, error) {
	replies, err := s.client.Ask(ctx, requests)
	if err != nil {
		return nil, err
	}
	usage := schemas.Usage{Requests: len(replies)}
	for _, reply := range replies {
		usage.PromptTokens += reply.PromptTokens
		usage.CompletionTokens += reply.CompletionTokens
		usage.Seconds += reply.Seconds
		if reply.Cached {
			usage.Cached++
		}
	}
	s.env.Spend(usage)
	return replies, nil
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
