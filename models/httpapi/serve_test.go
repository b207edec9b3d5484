package httpapi_test

import (
	"context"
	"path/filepath"
	"slices"
	"testing"

	"reask/internal/serve"
	"reask/internal/store"
	"reask/models/exported"
	"reask/models/httpapi"
	"reask/models/rewriter/rules"
	"reask/schemas"
)

// The served folder has a router that sends what has "he" to a rule, which pastes the history.
func TestReaskServeIsARewriterWithoutFurtherSettings(t *testing.T) {
	const token = "0123456789abcdef"
	dir := t.TempDir()
	must(t, exported.WriteSpec(dir, rules.Rule{Paste: "history"}, nil))
	router := schemas.Router{Features: 1, Weights: map[string]float64{"word he": 1}}
	must(t, store.WriteJSON(filepath.Join(dir, schemas.RouterFile), router))
	served, err := exported.Open(t.Context(), dir, exported.Options{})
	must(t, err)
	listener, err := serve.Listen("127.0.0.1:0", token)
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		ended <- serve.Serve(ctx, listener, served, serve.Settings{Token: token, Log: func(string) {}})
	}()
	defer func() {
		stop()
		must(t, <-ended)
	}()

	spec := httpapi.Rewriter{API: httpapi.API{URL: "http://" + listener.Addr().String() + "/rewrite"}}
	_, err = newStage(t).rewrite(t.Context(), spec, private)
	wantError(t, err, "wants a key")

	t.Setenv("SERVE_TOKEN", token)
	spec.KeyEnv = "SERVE_TOKEN"
	queries := []schemas.Query{
		{Question: "Who is Zappa?"},
		{Question: "When did he leave?", History: private.History},
		{Question: "Is he well?", History: []schemas.Exchange{{Question: "Hello"}, private.History[0]}},
		private,
	}
	got, err := newStage(t).rewrite(t.Context(), spec, queries...)
	must(t, err)
	var want []schemas.Rewrite
	for _, q := range queries {
		result, err := served.RewriteQuery(t.Context(), q)
		must(t, err)
		want = append(want, schemas.Rewrite{Text: result.Rewrite, Skipped: result.Skipped})
	}
	if !slices.Equal(got, want) || got[1].Text == queries[1].Question || !got[3].Skipped {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
