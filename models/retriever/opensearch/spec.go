package opensearch

import (
	"cmp"
	"context"

	"reask/internal/service"
	"reask/models"
	"reask/schemas"
)

// Spec is a team's own index as a retriever.
type Spec struct {
	Settings
	// Fingerprint is that of the index when the run was planned, so that new content gives new keys.
	Fingerprint string `json:"fingerprint"`
	// Requests bounds how the server is asked. A spec loses it on its way to a worker, whose Env has it.
	Requests schemas.Requests `json:"-"`
}

func init() { models.Register(Spec{}) }

// Pinned returns the spec with the index's fingerprint. The notes are what the user must be told,
// such as vectors that the search does not use.
func (s Spec) Pinned(ctx context.Context) (_ Spec, notes []string, err error) {
	client, err := Open(s.Settings, service.LimitsOf(s.Requests), service.Cache{})
	if err != nil {
		return s, nil, err
	}
	description, err := client.Describe(ctx)
	s.Fingerprint = description.Fingerprint
	return s, description.Notes, err
}

// Kind implements models.Spec.
func (Spec) Kind() models.Kind { return models.Kind{Name: "opensearch", Version: 1} }

// Reach implements models.ServiceSpec.
func (s Spec) Reach() (string, schemas.Access) {
	return s.Address, schemas.Access{Requests: s.Requests}
}

// Corpus implements models.RemoteIndex.
func (s Spec) Corpus() any {
	s.CredentialsEnv, s.CredentialsSecret = "", ""
	return s
}

// CheckSecrets implements models.ServiceSpec. Pinned has already read the credentials in this process.
func (s Spec) CheckSecrets(remote bool) error {
	if remote {
		return s.CheckRemote()
	}
	return nil
}

// Forecast implements models.ServiceSpec.
func (Spec) Forecast(_ models.Env, queries []schemas.Query) int {
	return (len(queries) + batchQueries - 1) / batchQueries
}

// OpenRetriever implements models.RetrieverSpec.
func (s Spec) OpenRetriever(env models.Env) (models.Retriever, error) {
	return models.SearchFunc(func(ctx context.Context, request models.Request) (models.Found, error) {
		cache := env.Replies()
		if request.Relevant != nil { // training's queries are sampled, and would only fill the disk
			cache = service.Cache{}
		}
		client, err := Open(s.Settings, service.LimitsOf(cmp.Or(env.Access[s.Address].Requests, s.Requests)), cache)
		if err != nil {
			return models.Found{}, err
		}
		found, err := client.Search(ctx, s.Fingerprint, request.Texts(), models.Depth)
		if err != nil {
			return models.Found{}, err
		}
		env.Spend(found.Usage)
		env.Count("queries have more terms than the server allows, and find nothing", found.TooLong)
		return request.Among(found.Hits), nil
	}), s.Check()
}
