package artifact

import (
	"fmt"
	"slices"
	"time"

	"reask/internal/service"
	"reask/internal/store"
	"reask/schemas"
)

// unusedReplies returns the stored replies that no kept stage was made from, as at most one item of garbage.
// A stage records only the time in which its replies were received, so all replies of that time stay.
func (r Root) unusedReplies(kept []schemas.Stage) ([]Garbage, error) {
	replies, err := service.Cache{Dir: r.Requests()}.List()
	if err != nil || len(replies) == 0 {
		return nil, err
	}
	spans, err := r.askedBy(kept)
	if err != nil {
		return nil, err
	}
	unused := Garbage{Path: r.Requests()}
	for _, reply := range replies {
		if !slices.ContainsFunc(spans, func(span schemas.Span) bool { return span.Has(reply.Received) }) {
			unused.files = append(unused.files, reply.Path)
			unused.Bytes += reply.Size
		}
	}
	if len(unused.files) == 0 {
		return nil, nil
	}
	unused.What = fmt.Sprintf("%d of its %d stored replies", len(unused.files), len(replies))
	return []Garbage{unused}, nil
}

// askedBy gives the times in which the replies of some stages were received.
func (r Root) askedBy(stages []schemas.Stage) (spans []schemas.Span, err error) {
	seen := map[string]bool{}
	for _, stage := range stages {
		if seen[stage.Key] {
			continue
		}
		seen[stage.Key] = true
		manifest, err := ReadManifest(r.Stage(stage.Key))
		switch {
		case Pending(err):
		case err != nil:
			return nil, err
		case !manifest.Asked.To.IsZero():
			spans = append(spans, manifest.Asked)
		case len(manifest.Usage) > 0: // an earlier release recorded no time
			committed, err := store.Stat(store.Join(r.Stage(stage.Key), ManifestFile))
			if err != nil {
				return nil, err
			}
			spans = append(spans, schemas.Span{To: committed.Modified})
		}
	}
	broken, err := r.sinceLastWholeRun()
	return append(spans, broken...), err
}

// sinceLastWholeRun returns the span since the latest runs began to break off. A whole last run has no such span.
// The next run resumes from their replies.
func (r Root) sinceLastWholeRun() (spans []schemas.Span, err error) {
	runs, err := store.List(r.Runs())
	for _, run := range slices.Backward(runs) {
		began, misnamed := time.Parse(RunLayout, run.Name)
		if misnamed != nil {
			continue
		}
		if store.Exists(store.Join(r.Runs(), run.Name, ResultsFile)) {
			break
		}
		spans = []schemas.Span{{From: began, To: time.Now()}}
	}
	return spans, err
}
