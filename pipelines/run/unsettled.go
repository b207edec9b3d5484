package run

import (
	"fmt"

	"reask/internal/artifact"
	"reask/internal/store"
	"reask/schemas"
)

// retries decides which finished stages run again, because some of their replies failed.
type retries struct {
	pinned map[string]bool // by key
	fresh  bool            // the run's round is
}

func newRetries(root artifact.Root, round schemas.Round) (retries, error) {
	pinned, err := root.PinnedStages()
	return retries{pinned, round.Fresh}, err
}

// reason says why a stage runs again. It is empty for a stage that stays.
func (r retries) reason(manifest schemas.Manifest) string {
	_, trained := manifest.Outputs[schemas.StepsFile]
	switch {
	case manifest.Unsettled() == 0:
	case trained: // whose failed rollouts taught it nothing, and would not come up again
	case r.pinned[manifest.Stage.Key]: // a baseline must not change
	case r.fresh && manifest.Stage.Round == "": // a gate tests the models that there are, and trains none again
	default:
		return fmt.Sprintf("unsettled: %d of its replies failed, and are asked for again", manifest.Unsettled())
	}
	return ""
}

// reopenUnsettled takes the manifests from such stages, so that workers make them again.
// The stages after one run again only if its output then differs.
func (r *run) reopenUnsettled() error {
	retries, err := newRetries(r.root, r.graph.Settings.Round)
	if err != nil {
		return err
	}
	for _, s := range r.pending() {
		dir := r.root.Stage(s.Key)
		manifest, err := artifact.ReadManifest(dir)
		if err != nil || retries.reason(manifest) == "" {
			continue
		}
		if err := store.RemoveAll(store.Join(dir, artifact.ManifestFile)); err != nil {
			return err
		}
	}
	return nil
}
