package exported_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"reask/internal/store"
	"reask/models/endpoint"
	"reask/models/exported"
	"reask/schemas"
)

// askFolder opens a router whose endpoint was exported with an access, and gives the headers of its first request.
func askFolder(t *testing.T, access schemas.Access, options exported.Options) (headers string, err error) {
	received := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		received <- fmt.Sprint(r.Header)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"choices": [{"message": {"content": "Why is Bo?"}, "finish_reason": "stop"}]}`)
	}))
	defer server.Close()
	dir, spec := t.TempDir(), endpoint.Rewriter{Prompt: endpoint.DefaultPrompt()}
	spec.Endpoint = schemas.Endpoint{URL: server.URL, Model: "m"}
	router := schemas.Router{Features: 1, Weights: map[string]float64{"word he": 1}}
	err = errors.Join(
		exported.WriteSpec(dir, spec, &access), store.WriteJSON(filepath.Join(dir, schemas.RouterFile), router))
	if err != nil {
		t.Fatal(err)
	}
	r, err := exported.Open(t.Context(), dir, options)
	if err != nil {
		return "", err
	}
	defer r.Close()
	query := schemas.Query{Question: "Why is he?", History: []schemas.Exchange{{Question: "Who?", Answer: "Bo."}}}
	if result, err := r.RewriteQuery(t.Context(), query); err != nil || result.Skipped {
		t.Fatalf("got %+v and %v", result, err)
	}
	return <-received, nil
}

func TestAFolderCannotChooseTheSecretThatItsEndpointGets(t *testing.T) {
	t.Setenv("UNRELATED", "unrelated-secret")
	t.Setenv("MEANT", "meant-key")
	for _, access := range []schemas.Access{
		{KeyEnv: "UNRELATED"},
		{KeyEnv: "UNRELATED", KeySecret: "no version, so that nothing could be fetched"},
	} {
		if _, err := askFolder(t, access, exported.Options{}); !strings.Contains(fmt.Sprint(err), "--key-env") {
			t.Errorf("%+v gave %v", access, err)
		}
		headers, err := askFolder(t, access, exported.Options{KeyEnv: "MEANT"})
		if err != nil || strings.Contains(headers, "unrelated") || !strings.Contains(headers, "meant-key") {
			t.Errorf("%+v sent %s: %v", access, headers, err)
		}
	}
	headers, err := askFolder(t, schemas.Access{}, exported.Options{})
	if err != nil || strings.Contains(headers, "Authorization") {
		t.Errorf("an endpoint without a key got %s: %v", headers, err)
	}
}
