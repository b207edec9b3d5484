package opensearch_test

import (
	"reflect"
	"slices"
	"testing"

	"reask/internal/service"
	"reask/models"
	"reask/models/retriever/opensearch"
	"reask/schemas"
)

// searchWith opens a spec as a stage does, and returns what it finds with what it spends.
func searchWith(
	t *testing.T, spec opensearch.Spec, env models.Env, request models.Request,
) (found models.Found, usage schemas.Usage) {
	t.Helper()
	env.Spend = func(more schemas.Usage) { usage = usage.Plus(more) }
	search, err := spec.OpenRetriever(env)
	must(t, err)
	found, err = search.Search(t.Context(), request)
	must(t, err)
	return found, usage
}

// pinned returns the spec of the mock's index as it is now.
func (m *mock) pinned(t *testing.T) opensearch.Spec {
	t.Helper()
	spec := opensearch.Spec{Settings: settings{Address: m.URL + "/search/passages"}}
	spec.Requests = schemas.DefaultRequests()
	spec, _, err := spec.Pinned(t.Context())
	must(t, err)
	return spec
}

func TestASpecSearchesAgainOnlyInAFreshRoundOrAChangedIndex(t *testing.T) {
	m, env := newMock(t), models.LocalEnv()
	env.Cache = t.TempDir()
	request := models.Request{Queries: []schemas.Query{{Question: "dogs bark"}, {Question: "owls"}}, Depth: 1}
	want := [][]schemas.Hit{{{ID: "b", Score: 2}}, {}}
	for _, step := range []struct {
		name, round, uuid string
		sent              int
	}{
		{"the first run", "", "one", 1},
		{"a rerun", "", "one", 0},
		{"a fresh round", "a", "one", 1},
		{"that round again", "a", "one", 0},
		{"the next round", "b", "one", 1},
		{"a rerun after it", "", "one", 0},
		{"a rebuilt index", "", "two", 1},
	} {
		m.uuid = step.uuid
		spec := m.pinned(t)
		m.batches = nil
		env.Round = step.round
		found, usage := searchWith(t, spec, env, request)
		if !reflect.DeepEqual(found.Hits, want) || len(m.batches) != step.sent {
			t.Errorf("%s finds %v with %d requests, want %d", step.name, found.Hits, len(m.batches), step.sent)
		}
		if usage.Requests != spec.Forecast(env, request.Queries) || usage.Requests != 1 || usage.Cached != 1-step.sent {
			t.Errorf("%s spends %+v", step.name, usage)
		}
	}
}

func TestASpecGivesTrainingItsRanksAndStoresNoHitsOfIt(t *testing.T) {
	m, env := newMock(t), models.LocalEnv()
	env.Cache = t.TempDir()
	queries := []schemas.Query{{Question: "dogs bark"}, {Question: "dogs bark"}}
	request := models.Request{Queries: queries, Relevant: [][]string{{"c"}, {"a"}}}
	found, usage := searchWith(t, m.pinned(t), env, request)
	stored, err := service.Cache{Dir: env.Cache}.List()
	if !slices.Equal(found.Ranks, []int{2, 0}) || usage.Requests != 1 || len(stored) > 0 || err != nil {
		t.Errorf("got the ranks %v for %+v, with %d replies stored (%v)", found.Ranks, usage, len(stored), err)
	}
}
