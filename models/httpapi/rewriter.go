package httpapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"reask/internal/service"
	"reask/models"
	"reask/models/endpoint"
	"reask/schemas"
)

// servedField is where `reask serve` puts the rewrite.
const servedField = "rewrite"

// Rewriter is a team's own rewriting step. Without further settings, it is asked as `reask serve` is.
//
// It gets every question, first ones too, and its text is used as it comes, since production would do both.
type Rewriter struct {
	API
	ReplyField string `json:"reply_field,omitempty"` // the gjson path to the rewrite
}

// Kind implements models.Spec.
func (Rewriter) Kind() models.Kind { return models.Kind{Name: "http rewriter", Version: 1} }

// WithAccess returns the spec with another access, which an exported folder stores apart from it.
func (r Rewriter) WithAccess(access schemas.Access) models.RewriterSpec {
	r.Access = access
	return r
}

// HasSecretHeaders reports whether its requests carry any secret but a key.
func (r Rewriter) HasSecretHeaders() bool { return len(r.SecretHeaders) > 0 }

// Check refuses settings that cannot work. It asks no server, and reads no variable.
func (r Rewriter) Check() error {
	return r.check(r.valuesOf(schemas.Query{}), "{question}", "{messages}")
}

func (Rewriter) valuesOf(q schemas.Query) values {
	filling := conversationOf(q)
	filling["{question}"] = q.Question
	return filling
}

func (r Rewriter) call(q schemas.Query) call {
	if !r.hasTemplate() {
		r.Request = Template{"messages": "{messages}"}
		if q.Title+q.Section != "" {
			r.Request["title"], r.Request["section"] = "{title}", "{section}"
		}
	}
	return r.callFor(q, r.valuesOf(q))
}

// rewritten is what is stored of a rewriter's reply.
type rewritten struct {
	Text     string           `json:"text,omitempty"` // empty with a fallback
	Fallback schemas.Fallback `json:"fallback,omitempty"`
	Skipped  bool             `json:"skipped,omitempty"`
	service.Receipt
}

// Forecast implements models.ServiceSpec.
func (r Rewriter) Forecast(env models.Env, queries []schemas.Query) int {
	unopened := openRewriter{Rewriter: r} // its jobs are never asked
	return service.Missing(env.Replies(), unopened.jobs(queries))
}

// OpenRewriter implements models.RewriterSpec.
func (r Rewriter) OpenRewriter(env models.Env) (models.Rewriter, error) {
	if err := r.Check(); err != nil {
		return nil, err
	}
	s, err := r.open(env)
	return openRewriter{Rewriter: r, session: s}, err
}

type openRewriter struct {
	Rewriter
	session session
}

// Rewrite implements models.Rewriter.
func (r openRewriter) Rewrite(ctx context.Context, queries []schemas.Query) ([]schemas.Rewrite, error) {
	jobs := r.jobs(queries)
	replies, err := service.Ask(ctx, r.session.client, jobs)
	if err != nil {
		return nil, err
	}
	rewrites := make([]schemas.Rewrite, len(replies))
	for i, reply := range replies {
		text := cmp.Or(reply.Text, queries[i].Question)
		rewrites[i] = schemas.Rewrite{Text: text, Fallback: reply.Fallback, Skipped: reply.Skipped}
		r.session.env.Spend(reply.Usage())
	}
	for _, i := range endpoint.StockReplies(queries, rewrites) {
		rewrites[i] = schemas.Rewrite{Text: queries[i].Question, Fallback: schemas.FallbackNoRewrite}
		r.session.env.Spend(schemas.Usage{Unsettled: 1})
		if err := r.session.client.Forget(jobs[i].Digest); err != nil {
			return nil, err
		}
	}
	return rewrites, nil
}

// passingFallbacks are the causes that another request may not meet, and whose replies are so not stored.
var passingFallbacks = []schemas.Fallback{schemas.FallbackEmpty, schemas.FallbackNoRewrite, schemas.FallbackRefused}

func (r openRewriter) jobs(queries []schemas.Query) []service.Job[rewritten] {
	jobs := make([]service.Job[rewritten], len(queries))
	for i, q := range queries {
		c := r.call(q)
		jobs[i].Digest = r.digest(c, r.Kind().Name, r.Kind().Version, r.ReplyField)
		jobs[i].Ask = func(slot *service.Slot) (rewritten, error) {
			reply, err := r.ask(slot, q, c)
			reply.Unsettled = slices.Contains(passingFallbacks, reply.Fallback)
			return reply, err
		}
	}
	return jobs
}

// harmless is a question that no working rewriter refuses.
var harmless = schemas.Query{
	Question: "When was it built?",
	History:  []schemas.Exchange{{Question: "Where is the Eiffel Tower?", Answer: "It is in Paris."}},
}

// ask turns the refusal of a request into that turn's fallback, provided that the server accepts a harmless one.
func (r openRewriter) ask(slot *service.Slot, q schemas.Query, c call) (found rewritten, err error) {
	reply, err := r.session.send(slot, c)
	seconds := slot.Seconds
	if refused, is := errors.AsType[*refusal](err); is {
		found.Fallback = schemas.FallbackRefused
		if refused.status == http.StatusRequestEntityTooLarge || refused.status == http.StatusRequestURITooLong {
			found.Fallback = schemas.FallbackContext
		}
		_, err = r.session.send(slot, r.call(harmless))
	} else if err == nil {
		found, err = r.read(reply, q, c)
	}
	found.Seconds = seconds
	return found, err
}

func (r openRewriter) read(reply gjson.Result, q schemas.Query, c call) (found rewritten, err error) {
	path := cmp.Or(r.ReplyField, servedField)
	value := reply.Get(path)
	if !value.Exists() || value.Type != gjson.String && value.Type != gjson.Null {
		return found, fmt.Errorf("the reply has no text at %q (%s): give the path to the rewrite in reply_field",
			path, r.session.describe(reply, c))
	}
	if path == servedField { // `reask serve` says when it has left a question alone, and why
		found.Skipped = reply.Get("skipped").Type == gjson.True
		if cause := schemas.Fallback(reply.Get("fallback").Str); slices.Contains(schemas.FallbackCauses, cause) {
			return rewritten{Fallback: cause}, nil
		}
	}
	switch text := r.session.client.Blank(scalar(value)); {
	case found.Skipped && text == "":
	case text == "":
		found.Fallback = schemas.FallbackEmpty
	case endpoint.IsNoRewrite(text, q):
		found.Fallback = schemas.FallbackNoRewrite
	default:
		found.Text = text
	}
	return found, nil
}
