package endpoint

import (
	"context"
	"iter"
	"strings"

	"reask/internal/datasets"
	"reask/internal/metrics"
	"reask/internal/openai"
	"reask/models"
	"reask/models/rewriter/prompt"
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
func (Reader) Kind() models.Kind { return models.Kind{Name: "endpoint reader", Version: 2} }

// Check refuses its prompt, if that cannot work.
func (r Reader) Check() error {
	return checkAsking(r.Prompt, []string{"{question}"}, "{history}", "{passage}")
}

// ForData implements models.DataSpec. A prompt without a passage is for an assistant that finds its own.
func (r Reader) ForData(part, _ iter.Seq[schemas.Dialogue]) (models.Spec, string, error) {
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
		requests[i] = openai.Request{
			Messages: chat,
			Body:     r.Endpoint.Body,
			Tokens:   answerTokens,
			Accept:   func(text string) bool { return answerIn(text, r.Endpoint.ReplyField, q).form != notice },
		}
	}
	return requests
}

// Forecast implements models.ServiceSpec.
func (r Reader) Forecast(env models.Env, queries []schemas.Query) int {
	return r.forecast(env, r.requests(queries))
}

type openReader struct {
	Reader
	session
}

// Consume implements models.Consumer. A reply that has failed is schemas.NoReply.
func (r openReader) Consume(ctx context.Context, queries []schemas.Query) ([]schemas.Output, error) {
	replies, err := r.ask(ctx, r.requests(queries))
	outputs := make([]schemas.Output, len(replies))
	for i, reply := range replies {
		outputs[i].Text = r.answerOf(queries[i], reply)
	}
	return outputs, err
}

func (r openReader) answerOf(q schemas.Query, reply openai.Reply) string {
	if fault := faultOf(reply); fault != "" {
		r.env.Count("of the reader's replies "+fault.Phrase(), 1)
		return schemas.NoReply
	}
	found := answerIn(reply.Text, r.Endpoint.ReplyField, q)
	r.countForm("reader", found.form)
	r.countIf(found.form == notice, "of the reader's replies were a refusal or a notice in place of an answer")
	switch {
	case found.failed():
		return schemas.NoReply
	case metrics.IsNoAnswer(found.text):
		return q.Format.NoAnswer()
	}
	return found.text
}
