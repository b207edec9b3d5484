//go:build acceptance

package opensearch_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"
	"testing"

	"reask/models/retriever/opensearch/opensearchtest"
	"reask/schemas"
)

func TestAcceptanceOfARealServer(t *testing.T) {
	server := opensearchtest.Start(t)
	address := server.Load(t, "passages", []schemas.Passage{
		{ID: "a", Title: "Cats", Text: "A cat purrs when it is content."},
		{ID: "b", Title: "Dogs", Text: "Dogs bark at cats."},
		{ID: "c/1", Text: "Owls hunt at night."},
		{ID: "c/2", Text: "Owls hunt at night."},
	})
	client := open(t, settings{Address: address})

	t.Run("text is analysed, and is never syntax", func(t *testing.T) {
		wantIDs(t, client, "Why do cats keep purring?", "a", "b")
		wantIDs(t, client, `owl AND NOT -night title:("x*~ /`, "c/2", "c/1")
		wantIDs(t, client, "")
		wantIDs(t, open(t, settings{Address: address, Fields: []string{"title^2"}, IDField: "id"}), "cat", "a")
	})

	t.Run("a history that is too long finds nothing", func(t *testing.T) {
		for _, words := range []int{700, 1600} { // too many for both fields, and for one
			var history strings.Builder
			for i := range words {
				fmt.Fprintf(&history, "w%d ", i)
			}
			wantTooLong(t, client, "purr "+history.String()+"bark")
		}
	})

	t.Run("the fingerprint follows the content", func(t *testing.T) {
		after := func(method, path, body string) string {
			server.Request(t, method, path, body)
			description := describe(t, client)
			if wantNotes(t, description); description.Documents != 4 {
				t.Errorf("counted %d documents", description.Documents)
			}
			return description.Fingerprint
		}
		first := after(http.MethodPost, "passages/_refresh", "")
		flushed := after(http.MethodPost, "passages/_flush", "")
		replicated := after(http.MethodPut, "passages/_settings", `{"number_of_replicas": 1}`)
		if flushed != first || replicated != first {
			t.Errorf("the same content gave %v, %v and %v", first, flushed, replicated)
		}
		written := after(http.MethodPut, "passages/_doc/b", `{"id": "b", "text": "Dogs sleep."}`)
		refreshed := after(http.MethodPost, "passages/_refresh", "")
		if written == first || refreshed == written {
			t.Errorf("a write and its refresh took %v to %v and %v", first, written, refreshed)
		}
	})

	// The server has no security plugin, so a proxy denies what such a role would.
	t.Run("search alone is enough", func(t *testing.T) {
		target, err := url.Parse(server.URL)
		must(t, err)
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if path.Base(r.URL.Path) != "_search" {
				reply(w, http.StatusForbidden, nil)
				return
			}
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
		}))
		defer proxy.Close()
		limited := open(t, settings{Address: proxy.URL + "/passages", Fields: []string{"text", "body"}})
		wantNotes(t, describe(t, limited), `["body"]`, "by words", "rebuilt")
		wantIDs(t, limited, "owls", "c/2", "c/1")
		wantTooLong(t, limited, strings.Repeat("owls hunt ", 1000))
	})

	// Of the types for vectors, only this one needs no plugin.
	t.Run("vectors are named", func(t *testing.T) {
		server.Request(t, http.MethodPut, "passages/_mapping", `{"properties": {"sparse": {"type": "rank_features"}}}`)
		wantNotes(t, describe(t, client), `vectors in ["sparse"]`)
	})

	t.Run("what could find nothing is an error", func(t *testing.T) {
		wantFailure(t, open(t, settings{Address: address + "-typo"}), "no open index")
		wantFailure(t, open(t, settings{Address: address + "-*"}), "no open index")
		wantFailure(t, open(t, settings{Address: address, Fields: []string{"body"}}), `no field "body"`)
		wantFailure(t, open(t, settings{Address: server.Load(t, "empty", nil)}), "has no documents")

		// An alias over a second index, whose shard no node may hold.
		server.Request(t, http.MethodPut, "passages/_alias/both", "")
		both := open(t, settings{Address: server.URL + "/both"})
		wantIDs(t, both, "purr", "a")
		server.Request(t, http.MethodPut, "lost?wait_for_active_shards=0",
			`{"aliases": {"both": {}}, "settings": {"routing.allocation.require._name": "absent"}}`)
		wantFailure(t, both, "health")

		server.Stop()
		wantFailure(t, client, "start it")
	})
}
