package retriever

import (
	"context"

	"reask/internal/ranking"
	"reask/models"
	"reask/models/nn/loaded"
	"reask/models/retriever/opensearch"
	"reask/schemas"
)

// OpenSearch searches a team's own index.
type OpenSearch struct {
	ranked
	opensearch.Settings
	// Fingerprint is that of the index when the run was planned, so that new content gives new keys.
	Fingerprint string `json:"fingerprint"`
	// Notes are what Pinned found that the user must be told, such as vectors that the search does not use.
	Notes []string `json:"-"`
}

// RunFile has the results of a search that was made elsewhere. It goes by a turn's id, and ignores its question.
type RunFile struct{}

func init() {
	models.Register(OpenSearch{})
	models.Register(RunFile{})
}

// Kind implements models.Spec.
func (OpenSearch) Kind() (string, int) { return "opensearch", 2 }

// OpenConsumer implements models.ConsumerSpec.
func (s OpenSearch) OpenConsumer(env models.Env) (models.Consumer, error) { return s.Open(env) }

// AsksService implements models.ServiceSpec.
func (OpenSearch) AsksService() {}

// Pinned asks the server for the fingerprint and the notes.
func (s OpenSearch) Pinned(ctx context.Context) (OpenSearch, error) {
	client, err := opensearch.Open(s.Settings)
	if err != nil {
		return s, err
	}
	defer client.Close()
	description, err := client.Describe(ctx)
	s.Fingerprint, s.Notes = description.Fingerprint, description.Notes
	return s, err
}

// Open implements Spec.
func (s OpenSearch) Open(env models.Env) (Retriever, error) {
	return func(ctx context.Context, request Request) (Found, error) {
		client, err := opensearch.Open(s.Settings)
		if err != nil {
			return Found{}, err
		}
		defer client.Close()
		hits, err := client.Search(ctx, request.texts(), Depth)
		if err != nil {
			return Found{}, err
		}
		env.Count("queries have more terms than the server allows, and find nothing", client.TooLong())
		return request.among(hits), nil
	}, s.Check()
}

// Kind implements models.Spec.
func (RunFile) Kind() (string, int) { return "run", 2 }

// OpenConsumer implements models.ConsumerSpec.
func (s RunFile) OpenConsumer(env models.Env) (models.Consumer, error) { return s.Open(env) }

// Open implements Spec.
func (RunFile) Open(env models.Env) (Retriever, error) {
	run, err := loaded.Shared(env.Path, func() (map[string][]schemas.Hit, error) {
		run, _, err := ranking.ReadRun(env.Path)
		return run, err
	})
	return func(_ context.Context, request Request) (Found, error) {
		hits := make([][]schemas.Hit, len(request.Queries))
		for i, query := range request.Queries {
			hits[i] = run[query.ID]
		}
		return request.among(hits), nil
	}, err
}
