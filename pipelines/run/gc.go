package run

import (
	"context"
	"fmt"

	"reask/internal/artifact"
	"reask/internal/report"
	"reask/internal/store"
	"reask/pipelines"
	"reask/schemas"
)

// CollectGarbage lists what no kept run in o.Out uses, and on request removes it. All runs are
// kept if keep is 0, and else that many of each experiment, and the one behind the latest results.
func CollectGarbage(ctx context.Context, o Options, keep int, remove bool) ([]artifact.Garbage, error) {
	if !store.Exists(artifact.Root(o.Out).Runs()) {
		return nil, pipelines.Refuse(fmt.Errorf("%s holds no runs: name the --out of one", o.Out))
	}
	ctx, root, unlock, err := claim(ctx, o)
	if err != nil {
		return nil, pipelines.Refuse(err)
	}
	defer unlock()
	if s, found, err := recorded(o, root); err != nil {
		return nil, err
	} else if found {
		return nil, fmt.Errorf("the job %s may be at work in %s: "+
			"first collect it, with the command that started it", s.Job.Name, o.Out)
	}

	var latest schemas.Results
	if err := store.ReadOptionalJSON(store.Join(string(root), report.ResultsFile), &latest); err != nil {
		return nil, err
	}
	named := []string{latest.Run}
	if latest.Gate != nil && !latest.Gate.Passed { // then that is still the folder's baseline
		named = append(named, latest.Gate.Against)
	}
	garbage, err := root.Garbage(keep, named...)
	if err != nil || !remove {
		return garbage, err
	}
	for _, g := range garbage {
		if err := g.Remove(ctx); err != nil {
			return nil, err
		}
	}
	return garbage, nil
}
