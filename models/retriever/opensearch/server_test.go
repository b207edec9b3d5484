package opensearch_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"reask/internal/service"
	"reask/models/retriever/opensearch"
)

type object = map[string]any

// maxClauses is the mock's indices.query.bool.max_clause_count.
const maxClauses = 1024

// mock serves the index "passages" under /search, in the forms that OpenSearch 3.5 gives.
// A document scores the number of the query's words that it has.
type mock struct {
	*httptest.Server

	mutex     sync.Mutex
	documents []document
	fields    object // as _field_caps gives them
	uuid      string
	written   int // the last sequence number
	visible   int // the sum of those that searches see
	replicas  int

	// actions are the beginnings of those that the user's role allows, as the security plugin names them.
	actions    []string
	serverless bool // it is Elastic Serverless, which has no statistics
	lacksSeqNo bool // it cannot aggregate sequence numbers

	override func(http.ResponseWriter, *http.Request) bool // true if it answered
	spoil    func(query string, result object)             // changes the result of a match
	batches  [][]string                                    // the queries of each _msearch that had some
	alone    int                                           // requests to _search
}

type document struct {
	id, text string
	key      any // the field of that name
}

func field(kind string, searchable bool) object {
	return object{kind: object{"type": kind, "searchable": searchable}}
}

func newMock(t *testing.T) *mock {
	m := &mock{
		documents: []document{
			{"a", "cats purr", "first"}, {"b", "dogs bark at cats", int64(1<<53 + 1)}, {"c", "dogs sleep", nil},
		},
		fields: object{
			"title": field("text", true), "text": field("text", true), "key": field("keyword", true),
			"stored": field("text", false), "parts": field("nested", false), "parts.text": field("text", true),
			"newer": object{"text": object{"searchable": true}, "unmapped": object{"searchable": false}},
		},
		uuid:    "one",
		actions: []string{""},
	}
	m.Server = httptest.NewServer(m)
	t.Cleanup(m.Close)
	return m
}

func (m *mock) open(t *testing.T, s opensearch.Settings) *opensearch.Client {
	t.Helper()
	s.Address = m.URL + "/search/" + s.Address
	if strings.HasSuffix(s.Address, "/search/") {
		s.Address += "passages"
	}
	return open(t, s)
}

// openWith opens the mock's index with the default settings.
func (m *mock) openWith(t *testing.T, limits service.Limits, cache service.Cache) *opensearch.Client {
	t.Helper()
	client, err := opensearch.Open(opensearch.Settings{Address: m.URL + "/search/passages"}, limits, cache)
	must(t, err)
	return client
}

func open(t *testing.T, s opensearch.Settings) *opensearch.Client {
	t.Helper()
	client, err := opensearch.Open(s, service.Limits{Retries: 1}, service.Cache{})
	must(t, err)
	return client
}

func failed(status int, kind, reason string) object {
	root := object{"type": kind, "reason": reason}
	return object{"status": status, "error": object{
		"type": "search_phase_execution_exception", "reason": "all shards failed", "root_cause": []object{root},
	}}
}

func reply(w http.ResponseWriter, status int, body object) bool {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
	return true
}

// actions are what each endpoint needs, by the end of its path. An _msearch needs a permission on the cluster,
// which no action group for an index grants.
var actions = map[string]string{
	"passages":    "indices:admin/get",
	"_field_caps": "indices:data/read/field_caps",
	"docs":        "indices:monitor/stats",
	"_search":     "indices:data/read/search",
	"_msearch":    "cluster indices:data/read/msearch",
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	w.Header().Set("Retry-After-Ms", "1") // so that no test waits for a retry
	if m.override != nil && m.override(w, r) {
		return
	}
	switch action := actions[path.Base(r.URL.Path)]; {
	case !slices.ContainsFunc(m.actions, func(allowed string) bool { return strings.HasPrefix(action, allowed) }):
		reply(w, 403, failed(403, "security_exception", "no permissions for ["+action+"] and User [name=hushed]"))
		return
	case m.serverless && action == actions["docs"]:
		reply(w, 410, failed(410, "api_not_available_exception", "it is not available in serverless mode"))
		return
	}
	switch r.Method + " " + r.URL.Path {
	case "GET /search/passages":
		settings := object{"index": object{"uuid": m.uuid, "number_of_replicas": m.replicas}}
		reply(w, 200, object{"passages": object{"mappings": m.fields, "settings": settings}})
	case "GET /search/passages/_field_caps":
		fields, asked := maps.Clone(m.fields), strings.Split(r.URL.Query().Get("fields"), ",")
		if !slices.Contains(asked, "*") {
			maps.DeleteFunc(fields, func(name string, _ any) bool { return !slices.Contains(asked, name) })
		}
		reply(w, 200, object{"indices": []string{"passages"}, "fields": fields})
	case "GET /search/closed/_field_caps":
		reply(w, 200, object{"indices": []string{}, "fields": object{}})
	case "GET /search/passages/_stats/docs":
		reply(w, 200, object{
			"_shards": object{"total": 1 + m.replicas, "successful": 1, "failed": 0},
			"indices": object{"passages": object{"shards": object{
				"0": []object{{"seq_no": object{"max_seq_no": m.written}}},
			}}},
		})
	case "POST /search/passages/_msearch":
		m.msearch(w, r)
	case "POST /search/passages/_search":
		var s search
		if json.NewDecoder(r.Body).Decode(&s) != nil || r.Header.Get("Content-Type") != "application/json" {
			reply(w, 400, failed(400, "illegal_argument_exception", "malformed"))
			return
		}
		m.alone++
		result := m.search(s)
		status := result["status"].(int)
		if status == 200 {
			delete(result, "status")
		}
		reply(w, status, result)
	default:
		reply(w, 404, failed(404, "index_not_found_exception", "no such index"))
	}
}

type search struct {
	Size   int
	Fields []string
	Aggs   object
	Query  struct {
		Match *struct {
			Query  string
			Fields []string
		} `json:"multi_match"`
		Exists *struct{ Field string }
	}
}

func (m *mock) msearch(w http.ResponseWriter, r *http.Request) {
	var results []object
	var queries []string
	for lines := json.NewDecoder(r.Body); lines.More(); {
		var s search
		if lines.Decode(&object{}) != nil || lines.Decode(&s) != nil || r.Header.Get("Content-Type") == "" {
			reply(w, 400, failed(400, "illegal_argument_exception", "malformed"))
			return
		}
		result := m.search(s)
		if s.Query.Match != nil {
			queries = append(queries, s.Query.Match.Query)
			if m.spoil != nil {
				m.spoil(s.Query.Match.Query, result)
			}
		}
		results = append(results, result)
	}
	if queries != nil {
		m.batches = append(m.batches, queries)
	}
	reply(w, 200, object{"responses": results})
}

func (m *mock) search(s search) object {
	match := s.Query.Match
	if match != nil && len(strings.Fields(match.Query))*len(match.Fields) > maxClauses {
		return failed(500, "too_many_clauses", fmt.Sprint("maxClauseCount is set to ", maxClauses))
	}
	if s.Aggs != nil && m.lacksSeqNo {
		return failed(400, "illegal_argument_exception", "Fielddata is not supported on field [_seq_no]")
	}
	hits := []object{}
	for _, d := range m.documents {
		hit := object{"_id": d.id, "_score": 1}
		if match != nil {
			lacks := func(word string) bool { return !slices.Contains(strings.Fields(d.text), word) }
			hit["_score"] = len(slices.DeleteFunc(strings.Fields(match.Query), lacks))
		}
		if slices.Contains(s.Fields, "key") && d.key != nil {
			hit["fields"] = object{"key": []any{d.key}}
		}
		if hit["_score"] != 0 && (s.Query.Exists == nil || s.Query.Exists.Field == "text") {
			hits = append(hits, hit)
		}
	}
	slices.SortStableFunc(hits, func(a, b object) int { return b["_score"].(int) - a["_score"].(int) })
	result := object{
		"status": 200, "timed_out": false,
		"_shards": object{"total": 2, "successful": 2, "skipped": 0, "failed": 0},
		"hits":    object{"total": object{"value": len(hits)}, "hits": hits[:min(s.Size, len(hits))]},
	}
	if s.Aggs != nil {
		result["aggregations"] = object{"writes": object{"value": m.visible}}
	}
	return result
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hushed") {
		t.Errorf("got the error %v, want one with %q and no secret", err, want)
	}
}

func wantFailure(t *testing.T, client *opensearch.Client, want string, queries ...string) {
	t.Helper()
	found, err := client.Search(t.Context(), "", append([]string{"cats"}, queries...), 10)
	if wantError(t, err, want); found.Hits != nil {
		t.Errorf("a failed search gave %v", found)
	}
}
