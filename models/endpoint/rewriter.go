package endpoint

import (
	"context"
	"slices"

	"reask/internal/openai"
	"reask/models"
	"reask/models/prompt"
	"reask/schemas"
)

// rewriteTokens is far more than a question has.
const rewriteTokens = 256

// Rewriter is an endpoint as a rewriter.
type Rewriter struct {
	Service
	Prompt schemas.Prompt `json:"prompt"`
}

// DefaultPrompt is that of a local chat model, with more of the dialogue, as a large model can make use of that.
func DefaultPrompt() schemas.Prompt {
	p := prompt.Chat()
	p.History = 10
	p.AnswerWords = 200
	p.MaxTokens = 0 // only the server can count them
	return p
}

// Kind implements models.Spec.
func (Rewriter) Kind() (string, int) { return "endpoint rewriter", 1 }

// OpenRewriter implements models.RewriterSpec.
func (r Rewriter) OpenRewriter(env models.Env) (models.Rewriter, error) {
	s, err := r.open(env)
	return openRewriter{r, s}, err
}

func (r Rewriter) requests(queries []schemas.Query) []openai.Request {
	requests := make([]openai.Request, len(queries))
	for i, q := range queries {
		requests[i] = r.request(prompt.Messages(r.Prompt, prompt.Shown(r.Prompt, q)), rewriteTokens)
	}
	return requests
}

// Forecast implements Forecaster.
func (r Rewriter) Forecast(cache, round string, queries []schemas.Query) int {
	asked := slices.DeleteFunc(slices.Clone(queries), func(q schemas.Query) bool { return prompt.Skips(r.Prompt, q) })
	return r.unanswered(cache, r.requests(asked))
}

type openRewriter struct {
	Rewriter
	session
}

// Rewrite implements models.Rewriter.
func (r openRewriter) Rewrite(ctx context.Context, queries []schemas.Query) ([]schemas.Rewrite, error) {
	return prompt.Sparing(r.Prompt, queries, func(asked []schemas.Query) ([]schemas.Rewrite, error) {
		replies, err := r.ask(ctx, r.requests(asked))
		rewrites := make([]schemas.Rewrite, len(replies))
		for i, reply := range replies {
			rewrites[i] = schemas.Rewrite{Text: asked[i].Question, Fallback: faultOf(reply)}
			if rewrites[i].Fallback == "" {
				rewrites[i].Text = prompt.Reply(asked[i].Question, reply.Text)
			}
		}
		return rewrites, err
	})
}

// faultOf is why a reply must not replace its question, if it must not.
func faultOf(reply openai.Reply) schemas.Fallback {
	switch {
	case reply.Ending == openai.Refused:
		return schemas.FallbackRefused
	case reply.Ending == openai.CutOff:
		return schemas.FallbackCutOff
	case reply.Ending == openai.TooLong:
		return schemas.FallbackContext
	case prompt.IsBlank(reply.Text):
		return schemas.FallbackEmpty
	}
	return ""
}
