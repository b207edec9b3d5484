// Package route decides, before any call, which turns are worth sending to a rewriter.
package route

import (
	"fmt"

	"reask/internal/store"
	"reask/models/rewriter/prompt"
	"reask/schemas"
)

// Router is a trained model of what a rewrite will gain. It is safe for concurrent use.
type Router schemas.Router

// Read opens a router's file.
func Read(path string) (*Router, error) {
	var r Router
	if err := store.ReadJSON(path, &r); err != nil {
		return nil, err
	}
	if r.Features > featuresVersion {
		return nil, fmt.Errorf("%s is from a later release of reask: upgrade this one", path)
	}
	if r.Features < 1 || len(r.Weights) == 0 {
		return nil, fmt.Errorf("%s is no router of reask's: export it again", path)
	}
	return &r, nil
}

// IsFollowUp is true of a question that has something to refer to. A router sends no other.
func IsFollowUp(q schemas.Query) bool {
	return len(q.History) > 0 || !prompt.IsBlank(q.Title+q.Section)
}

// Gain is the points that the router expects a rewrite of this follow-up to add.
func (r *Router) Gain(q schemas.Query) (gain float64) {
	common := func(word string) bool {
		_, known := r.Weights[wordFeature+word]
		return known
	}
	for _, name := range features(q, common) {
		gain += r.Weights[name]
	}
	return gain
}

// Sends reports whether a query is to be rewritten.
func (r *Router) Sends(q schemas.Query) bool {
	return IsFollowUp(q) && r.Gain(q) > r.Threshold
}
