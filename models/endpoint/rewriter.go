package endpoint

import (
	"context"
	"slices"
	"strings"

	"reask/internal/openai"
	"reask/models"
	"reask/models/rewriter/prompt"
	"reask/schemas"
)

// rewriteTokens is far more than a question has.
const rewriteTokens = 256

// Rewriter is an endpoint as a rewriter.
type Rewriter struct {
	Service
	Prompt schemas.Prompt `json:"prompt"`
	// Verbatim keeps the dialogue's line breaks, and fills the placeholders of every message.
	// Prompt.Messages and Prompt.After imply it.
	Verbatim bool `json:"verbatim,omitempty"`
}

// DefaultPrompt is a local chat model's prompt with more of the dialogue, since a large model can use more.
func DefaultPrompt() schemas.Prompt {
	p := prompt.Chat()
	p.History = 10
	p.AnswerWords = 200
	p.MaxTokens = 0 // only the server can count them
	return p
}

// RewriterWith returns a rewriter with the prompt that overlay gives, by writing the user's settings over defaults.
//
// Settings with an instruction or a layout of their own are the team's prompt, to be sent as production sends it.
// Their defaults add nothing of reask's to that prompt, and cut nothing from the dialogue.
func RewriterWith(overlay func(defaults *schemas.Prompt)) Rewriter {
	defaults, given := DefaultPrompt(), DefaultPrompt()
	overlay(&given)
	ownSystem := given.System != "" && given.System != defaults.System
	ownTemplate := given.Template != defaults.Template
	if !ownSystem && !ownTemplate && !given.Messages && given.After == "" {
		return Rewriter{Prompt: given}
	}

	own := defaults
	own.History, own.AnswerWords, own.Examples = -1, 0, nil
	if ownTemplate || given.After != "" { // the instruction is there
		own.System = ""
	}
	if given.Messages || strings.Contains(given.System, "{history}") {
		own.Template = "{question}"
	}
	overlay(&own)
	return Rewriter{Prompt: own, Verbatim: true}
}

// Kind implements models.Spec.
func (Rewriter) Kind() models.Kind { return models.Kind{Name: "endpoint rewriter", Version: 2} }

// OpenRewriter implements models.RewriterSpec.
func (r Rewriter) OpenRewriter(env models.Env) (models.Rewriter, error) {
	s, err := r.open(env)
	return openRewriter{r, s}, err
}

// WithAccess returns the spec with another access, which an exported folder stores apart from it.
func (r Rewriter) WithAccess(access schemas.Access) models.RewriterSpec {
	r.Endpoint.Access = access
	return r
}

// HasSecretHeaders reports whether its requests carry any secret but a key.
func (r Rewriter) HasSecretHeaders() bool { return len(r.Endpoint.SecretHeaders) > 0 }

func (r Rewriter) requests(queries []schemas.Query) []openai.Request {
	chat := prompt.Messages
	if r.Verbatim || r.Prompt.Messages || r.Prompt.After != "" {
		chat = prompt.Verbatim
	}
	requests := make([]openai.Request, len(queries))
	for i, q := range queries {
		requests[i] = openai.Request{
			Messages: chat(r.Prompt, prompt.Shown(r.Prompt, q)),
			Body:     r.Endpoint.Body,
			Tokens:   rewriteTokens,
			Accept:   func(text string) bool { return rewriteIn(text, r.Endpoint.ReplyField, q).form != notice },
		}
	}
	return requests
}

// Forecast implements models.ServiceSpec.
func (r Rewriter) Forecast(env models.Env, queries []schemas.Query) int {
	asked := slices.DeleteFunc(slices.Clone(queries), func(q schemas.Query) bool { return prompt.Skips(r.Prompt, q) })
	return r.forecast(env, r.requests(asked))
}

type openRewriter struct {
	Rewriter
	session
}

// Rewrite implements models.Rewriter.
func (r openRewriter) Rewrite(ctx context.Context, queries []schemas.Query) ([]schemas.Rewrite, error) {
	skip := func(q schemas.Query) (schemas.Rewrite, bool) {
		return schemas.Rewrite{Text: q.Question, Skipped: true}, prompt.Skips(r.Prompt, q)
	}
	return prompt.Sparing(queries, skip, func(asked []schemas.Query) ([]schemas.Rewrite, error) {
		requests := r.requests(asked)
		replies, err := r.ask(ctx, requests)
		if err != nil {
			return nil, err
		}
		rewrites := make([]schemas.Rewrite, len(replies))
		for i, reply := range replies {
			rewrites[i] = r.rewriteOf(asked[i], reply)
		}
		for _, i := range StockReplies(asked, rewrites) {
			rewrites[i] = schemas.Rewrite{Text: asked[i].Question, Fallback: schemas.FallbackNoRewrite}
			r.env.Spend(schemas.Usage{Unsettled: 1})
			if err := r.client.Forget(requests[i]); err != nil {
				return nil, err
			}
		}
		return rewrites, nil
	})
}

func (r openRewriter) rewriteOf(q schemas.Query, reply openai.Reply) schemas.Rewrite {
	if fault := faultOf(reply); fault != "" {
		return schemas.Rewrite{Text: q.Question, Fallback: fault}
	}
	found := rewriteIn(reply.Text, r.Endpoint.ReplyField, q)
	r.countForm("rewriter", found.form)
	if found.failed() {
		return schemas.Rewrite{Text: q.Question, Fallback: schemas.FallbackNoRewrite}
	}
	return schemas.Rewrite{Text: prompt.Reply(q.Question, found.text)}
}
