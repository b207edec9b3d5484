package retriever

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"reask/internal/ranking"
	"reask/internal/records"
	"reask/internal/shared"
	"reask/models"
	"reask/schemas"
)

// RunFile has the results of a search that was made elsewhere. It goes by a turn's id, and ignores the question.
type RunFile struct {
	File   models.File `json:"run" role:"run"`
	Member string      `json:"member,omitempty"` // its sheet, or its member of an archive
	// Turns has the ids of the turns that the file has results for. It is only for ForData.
	Turns map[string]bool `json:"-"`
}

func init() { models.Register(RunFile{}) }

// Kind implements models.Spec.
func (RunFile) Kind() models.Kind { return models.Kind{Name: "run", Version: 1, Fixed: true} }

// ForData implements models.DataSpec.
func (s RunFile) ForData(part, _ iter.Seq[schemas.Dialogue]) (models.Spec, string, error) {
	var example string
	for dialogue := range part {
		if slices.ContainsFunc(dialogue, func(turn schemas.Turn) bool { return s.Turns[turn.ID] }) {
			return s, "", nil
		}
		example = cmp.Or(example, dialogue[0].ID)
	}
	return nil, "", fmt.Errorf("has no turn to test that the run has: its turns have ids such as %.80q", example)
}

// OpenRetriever implements models.RetrieverSpec.
func (s RunFile) OpenRetriever(env models.Env) (models.Retriever, error) {
	path, err := env.Path(s.File)
	if err != nil {
		return nil, err
	}
	path = records.JoinMember(path, s.Member)
	run, err := shared.Get(path, func() (map[string][]schemas.Hit, error) {
		run, _, err := ranking.ReadRun(path)
		return run, err
	})
	return models.SearchFunc(func(_ context.Context, request models.Request) (models.Found, error) {
		hits := make([][]schemas.Hit, len(request.Queries))
		for i, query := range request.Queries {
			hits[i] = slices.Clone(run[query.ID]) // which a retriever around this one may reorder
		}
		return request.Among(hits), nil
	}), err
}
