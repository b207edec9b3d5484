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
	"reask/models"
	"reask/models/endpoint"
	"reask/models/exported"
	"reask/schemas"
)

// askFolder opens a router whose endpoint has these settings, and gives the headers of its first request.
func askFolder(t *testing.T, stored schemas.Endpoint, options exported.Options) (headers string, err error) {
	received := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		received <- fmt.Sprint(r.Header)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"choices": [{"message": {"content": "Why is Bo?"}, "finish_reason": "stop"}]}`)
	}))
	defer server.Close()
	dir, spec := t.TempDir(), endpoint.Rewriter{Prompt: endpoint.DefaultPrompt()}
	stored.URL, stored.Model = server.URL, "m"
	spec.Endpoint = stored
	router := schemas.Router{Features: 1, Weights: map[string]float64{"word he": 1}}
	// A stranger's folder need not come from WriteSpec, which would refuse some of these.
	file := map[string]any{"rewriter": models.Store(spec), "access": stored.Access}
	err = errors.Join(
		store.WriteJSON(filepath.Join(dir, exported.SpecFile), file),
		store.WriteJSON(filepath.Join(dir, schemas.RouterFile), router))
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
	for _, stored := range []schemas.Endpoint{
		{Access: schemas.Access{KeyEnv: "UNRELATED"}},
		{Access: schemas.Access{KeyEnv: "UNRELATED"}, RequestHeaders: schemas.RequestHeaders{KeyHeader: "api-key"}},
		{Access: schemas.Access{KeySecret: "no version, so that nothing could be fetched"}},
	} {
		if _, err := askFolder(t, stored, exported.Options{}); !strings.Contains(fmt.Sprint(err), "--key-env") {
			t.Errorf("%+v gave %v", stored, err)
		}
		headers, err := askFolder(t, stored, exported.Options{KeyEnv: "MEANT"})
		if err != nil || strings.Contains(headers, "unrelated") || !strings.Contains(headers, "meant-key") {
			t.Errorf("%+v sent %s: %v", stored, headers, err)
		}
	}
	var stored schemas.Endpoint
	stored.SecretHeaders = map[string]schemas.Secret{"X-Key": {Env: "UNRELATED"}}
	_, err := askFolder(t, stored, exported.Options{KeyEnv: "MEANT"})
	if !strings.Contains(fmt.Sprint(err), "cannot have secret_headers") {
		t.Errorf("a secret header gave %v", err)
	}
	err = exported.WriteSpec(t.TempDir(), endpoint.Rewriter{Service: endpoint.Service{Endpoint: stored}}, nil)
	if !strings.Contains(fmt.Sprint(err), "cannot have secret_headers") {
		t.Errorf("exporting a secret header gave %v", err)
	}
	headers, err := askFolder(t, schemas.Endpoint{}, exported.Options{})
	if err != nil || strings.Contains(headers, "Authorization") {
		t.Errorf("an endpoint without a key got %s: %v", headers, err)
	}
}
