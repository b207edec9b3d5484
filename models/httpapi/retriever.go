package httpapi

import (
	"context"
	"errors"
	"slices"

	"reask/internal/service"
	"reask/models"
	"reask/schemas"
)

// Retriever is a team's own search. Each query is one request.
type Retriever struct {
	API
	Paths
	// TopK is how many results every request asks for, whatever depth is wanted.
	// One stored reply so serves a test, a reward and a reranker.
	TopK int `json:"top_k"`
}

// DefaultRetriever posts {"query", "top_k"} to an address, and reads {"results": [{"id", "text"}]}.
func DefaultRetriever(url string) Retriever {
	return Retriever{API: API{URL: url}, Paths: defaultPaths, TopK: 30}
}

// Kind implements models.Spec.
func (r Retriever) Kind() models.Kind {
	return models.Kind{Name: "http search", Version: 1, Texts: r.Text != ""}
}

// Corpus implements models.RemoteIndex. reask cannot see what lies behind the address.
func (r Retriever) Corpus() any { return r.URL }

// Check refuses settings that cannot work. It asks no server, and reads no variable.
func (r Retriever) Check() error {
	switch {
	case r.TopK < 1:
		return errors.New("top_k must be at least 1")
	case r.Hits == "":
		return errors.New("hits is empty: give the path to the list of results")
	case r.ID == "" && r.Text == "":
		return errors.New("a result needs an id or a text: give the path to one of them")
	case r.Title != "" && r.Text == "":
		return errors.New("a title goes before a text: give the path to the text, or remove title")
	}
	return r.check(r.valuesOf(schemas.Query{}), "{query}", "{messages}")
}

func (r Retriever) valuesOf(q schemas.Query) values {
	filling := conversationOf(q)
	filling["{query}"], filling["{top_k}"] = q.Question, r.TopK
	return filling
}

// jobs needs an open session only if the jobs are to be asked.
func (r Retriever) jobs(s session, queries []schemas.Query) []service.Job[results] {
	if !r.hasTemplate() {
		r.Request = Template{"query": "{query}", "top_k": "{top_k}"}
	}
	most := max(r.TopK, models.Depth) // a server may give more than it was asked for
	jobs := make([]service.Job[results], len(queries))
	for i, q := range queries {
		c := r.callFor(q, r.valuesOf(q))
		jobs[i].Digest = r.digest(c, r.Kind().Name, r.Kind().Version, r.Paths, most)
		jobs[i].Ask = func(slot *service.Slot) (results, error) {
			reply, err := s.send(slot, c)
			if err != nil {
				return results{}, err
			}
			found, err := reading{r.Paths, s, c}.results(reply, most)
			found.Seconds = slot.Seconds
			return found, err
		}
	}
	return jobs
}

// Forecast implements models.ServiceSpec.
func (r Retriever) Forecast(env models.Env, queries []schemas.Query) int {
	return service.Missing(env.Replies(), r.jobs(session{}, queries))
}

// OpenRetriever implements models.RetrieverSpec.
func (r Retriever) OpenRetriever(env models.Env) (models.Retriever, error) {
	if err := r.Check(); err != nil {
		return nil, err
	}
	s, err := r.open(env)
	return models.SearchFunc(func(ctx context.Context, request models.Request) (models.Found, error) {
		replies, err := service.Ask(ctx, s.client, r.jobs(s, request.Queries))
		if err != nil {
			return models.Found{}, err
		}
		hits := make([][]schemas.Hit, len(replies))
		for i, reply := range replies {
			hits[i] = slices.Clone(reply.Hits) // equal queries share a reply, and a caller may reorder its hits
			reply.count(env)
			env.Spend(reply.Usage())
		}
		return request.Among(hits), nil
	}), err
}
