// Package endpoint has the rewriter, the reader and the judge that ask a model behind an OpenAI-compatible API.
package endpoint

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"reask/internal/openai"
	"reask/internal/service"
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

// Reach implements models.ServiceSpec.
func (s Service) Reach() (string, schemas.Access) {
	return s.Endpoint.Name(), s.Endpoint.OrDefault()
}

// CheckSecrets implements models.ServiceSpec.
func (s Service) CheckSecrets(remote bool) error {
	if !remote {
		_, err := connect(s.Endpoint, service.Cache{})
		return err
	}
	if err := serverOf(s.Endpoint).CheckRemote(); err != nil {
		return fmt.Errorf("%s: %w", s.Endpoint.Name(), err)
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
	return openai.Server{URL: e.URL, Model: e.Model, Auth: service.AuthOf(e.RequestHeaders, e.Access)}
}

func (s Service) forecast(env models.Env, requests []openai.Request) int {
	return openai.Missing(env.Replies(), serverOf(s.Endpoint), requests)
}

// session is an endpoint that is open.
type session struct {
	client *openai.Client
	env    models.Env
}

func (s Service) open(env models.Env) (_ session, err error) {
	e := s.Endpoint
	if e.Access, err = env.AccessTo(e.Name(), e.Access, e.RequestHeaders); err != nil {
		return session{}, err
	}
	client, err := connect(e, env.Replies())
	return session{client, env}, err
}

// connect makes a client. It fails if a secret that the endpoint names cannot be read.
func connect(e schemas.Endpoint, cache service.Cache) (*openai.Client, error) {
	return openai.Open(serverOf(e), service.LimitsOf(e.Requests), cache)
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
		usage = usage.Plus(reply.Usage())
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
