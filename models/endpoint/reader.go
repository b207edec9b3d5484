package endpoint

import (
	"context"
	"fmt"
	"strings"

	"reask/internal/datasets"
	"reask/internal/metrics"
	"reask/internal/openai"
	"reask/models"
	"reask/models/prompt"
	"reask/schemas"
)

const answerTokens = 512

// Reader is an endpoint that answers questions.
type Reader struct {
	Service
	Prompt  schemas.Asking `json:"prompt"`
	History int            `json:"history"` // earlier turns that it sees
}

// DefaultReader sees the conversation, as an assistant does. Without that, a rewriter would get the credit for it.
func DefaultReader() Reader {
	return Reader{History: 20, Prompt: schemas.Asking{
		System: "Answer the last question from the passage, in as few of the passage's own words as you can. " +
			"If the passage does not say, reply only: unknown",
		Template: "Passage: {passage}\n\n{history}Question: {question}",
	}}
}

// Kind implements models.Spec.
func (Reader) Kind() (string, int) { return "endpoint reader", 1 }

// Check refuses its prompt, if that cannot work.
func (r Reader) Check() error {
	return checkAsking(r.Prompt, []string{"{question}"}, "{history}", "{passage}")
}

// ForData implements models.DataSpec. A prompt without a passage is for an assistant that finds its own.
func (r Reader) ForData(part, _ []schemas.Dialogue) (models.ConsumerSpec, string, error) {
	if strings.Contains(r.Prompt.Template, "{passage}") {
		return r, "", datasets.NeedPassages(part)
	}
	return r, "", nil
}

// OpenConsumer implements models.ConsumerSpec.
func (r Reader) OpenConsumer(env models.Env) (models.Consumer, error) {
	s, err := r.open(env)
	return openReader{r, s}, err
}

func (r Reader) requests(queries []schemas.Query) []openai.Request {
	requests := make([]openai.Request, len(queries))
	for i, q := range queries {
		history := q.History[max(0, len(q.History)-r.History):]
		chat := messages(r.Prompt, history, "{passage}", q.Passage, "{question}", prompt.OneLine(q.Question))
		requests[i] = r.request(chat, answerTokens)
	}
	return requests
}

// Forecast implements Forecaster.
func (r Reader) Forecast(cache, round string, queries []schemas.Query) int {
	return r.unanswered(cache, r.requests(queries))
}

type openReader struct {
	Reader
	session
}

// Consume implements models.Consumer.
func (r openReader) Consume(ctx context.Context, queries []schemas.Query) ([]schemas.Output, error) {
	replies, err := r.ask(ctx, r.requests(queries))
	outputs := make([]schemas.Output, len(replies))
	failures := 0
	for i, reply := range replies {
		switch fault := faultOf(reply); {
		case fault != "":
			failures++
			outputs[i].Text = schemas.NoReply
			r.env.Count("of the reader's replies "+fault.Phrase()+", and count as wrong", 1)
		case metrics.IsNoAnswer(reply.Text):
			outputs[i].Text = queries[i].Format.NoAnswer()
		default:
			outputs[i].Text = strings.TrimSpace(reply.Text)
		}
	}
	if mostlyFailed(failures, len(replies)) {
		return nil, fmt.Errorf("%d of %d replies of the reader %s were refused, empty, cut off or too long, so its "+
			"score would say nothing: raise body.max_tokens, or shorten its prompt",
			failures, len(replies), r.Endpoint.Model)
	}
	return outputs, err
}

// mostlyFailed needs enough replies that one dialogue on a refused topic does not stop a run.
func mostlyFailed(failures, replies int) bool { return failures > 16 && 4*failures > 3*replies }
