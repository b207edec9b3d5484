package httpapi_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"reask/models/httpapi"
	"reask/models/httpapi/httpapitest"
	"reask/schemas"
)

func rewriterAt(t *testing.T, handler http.HandlerFunc) (httpapi.Rewriter, *httpapitest.Server) {
	server := httpapitest.NewServer(t, "/rewrite", handler)
	return httpapi.Rewriter{API: httpapi.API{URL: server.URL, Access: schemas.Access{Requests: once}}}, server
}

func (s *stage) rewrite(
	ctx context.Context, spec httpapi.Rewriter, queries ...schemas.Query,
) ([]schemas.Rewrite, error) {
	rewriter, err := spec.OpenRewriter(s.Env)
	if err != nil {
		return nil, err
	}
	return rewriter.Rewrite(ctx, queries)
}

func TestARewriterGetsTheWholeConversationOrItsOwnRequest(t *testing.T) {
	spec, server := rewriterAt(t, ok(`{"rewrite": "When?", "out": {"queries": ["zappa  leave"]}}`))
	titled := schemas.Query{Title: "Zappa", Question: "When?", History: []schemas.Exchange{{Question: "Hello"}}}
	_, err := newStage(t).rewrite(t.Context(), spec, titled)
	must(t, err)
	wantJSON(t, server.Received()[0].Body, `{"title": "Zappa", "section": "",
		"messages": [{"role": "user", "content": "Hello"}, {"role": "user", "content": "When?"}]}`)

	spec.Request, spec.ReplyField = httpapi.Template{"input": "{question}", "earlier": "{history}"}, "out.queries.0"
	rewrites, err := newStage(t).rewrite(t.Context(), spec, schemas.Query{Question: "When?"})
	must(t, err)
	wantJSON(t, server.Received()[1].Body, `{"input": "When?", "earlier": []}`)
	if rewrites[0] != (schemas.Rewrite{Text: "zappa  leave"}) {
		t.Errorf("got %+v", rewrites)
	}

	spec.ReplyField = "out.query"
	_, err = newStage(t).rewrite(t.Context(), spec, private)
	wantError(t, err, `no text at "out.query" (it has rewrite, out)`, "reply_field")
}

func TestAnUnusableRewriteIsAFallbackThatIsAskedForAgain(t *testing.T) {
	for _, c := range []struct {
		reply  string
		want   schemas.Rewrite
		stored bool
	}{
		{`{"rewrite": " "}`, schemas.Rewrite{Fallback: schemas.FallbackEmpty}, false},
		{`{"rewrite": null}`, schemas.Rewrite{Fallback: schemas.FallbackEmpty}, false},
		{`{"rewrite": "Sorry, something went wrong."}`, schemas.Rewrite{Fallback: schemas.FallbackNoRewrite}, false},
		{`{"rewrite": "x", "fallback": "altered"}`, schemas.Rewrite{Fallback: schemas.FallbackAltered}, true},
		{`{"rewrite": "When did Zappa leave?", "skipped": true}`, schemas.Rewrite{Skipped: true}, true},
	} {
		spec, _ := rewriterAt(t, ok(c.reply))
		stage := newStage(t)
		rewrites, err := stage.rewrite(t.Context(), spec, private)
		must(t, err)
		c.want.Text = private.Question
		stored := spec.Forecast(stage.Env, []schemas.Query{private}) == 0
		if rewrites[0] != c.want || stored != c.stored || (stage.usage.Unsettled == 0) != c.stored {
			t.Errorf("%s gave %+v, which took %+v", c.reply, rewrites[0], stage.usage)
		}
	}
}

func TestTheSameNoticeForManyQuestionsIsNoRewrite(t *testing.T) {
	spec, _ := rewriterAt(t, ok(`{"rewrite": "Palvelu on tilapäisesti poissa."}`))
	var queries []schemas.Query
	for i := range 3 {
		queries = append(queries, schemas.Query{Question: fmt.Sprint("Who built ship ", i)})
	}
	stage := newStage(t)
	rewrites, err := stage.rewrite(t.Context(), spec, queries...)
	must(t, err)
	used := func(r schemas.Rewrite) bool { return r.Fallback != schemas.FallbackNoRewrite }
	if slices.ContainsFunc(rewrites, used) || spec.Forecast(stage.Env, queries) != 3 {
		t.Errorf("got %+v", rewrites)
	}
}

func TestOneRefusalIsAFallbackAndARefusalOfAllAnError(t *testing.T) {
	for status, want := range map[int]schemas.Fallback{400: schemas.FallbackRefused, 413: schemas.FallbackContext} {
		spec, server := rewriterAt(t, func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "Zappa") {
				w.WriteHeader(status)
			}
			fmt.Fprint(w, `{"rewrite": "When was the tower built?"}`)
		})
		rewrites, err := newStage(t).rewrite(t.Context(), spec, private, schemas.Query{Question: "When was it built?"})
		must(t, err)
		if rewrites[0] != (schemas.Rewrite{Text: private.Question, Fallback: want}) || rewrites[1].Fallback != "" {
			t.Errorf("%d gave %+v", status, rewrites)
		}
		server.Deploy(httpapitest.Searching(nil)) // which takes no messages
		_, err = newStage(t).rewrite(t.Context(), spec, private)
		wantError(t, err, "status 422", "give the fields that it takes")
	}
}
