package artifact

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"

	"reask/internal/store"
	"reask/schemas"
)

// Garbage is a folder that no kept run uses, or some files in a folder.
type Garbage struct {
	Path  string `json:"path"`
	What  string `json:"what"`
	Bytes int64  `json:"bytes"`

	files []string // the part of the folder that is garbage; nil for all of it
}

// Remove deletes the garbage.
func (g Garbage) Remove(ctx context.Context) error {
	paths := g.files
	if paths == nil {
		paths = []string{g.Path}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(store.Parallel)
	for _, path := range paths {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return store.RemoveAll(path)
		})
	}
	return group.Wait()
}

// Only what reask would have named so is ever garbage.
var (
	runName    = regexp.MustCompile(`^\d{8}-\d{6}\.\d{3}$`)
	keyName    = regexp.MustCompile(`^[0-9a-f]{24}$`)
	stagePaths = regexp.MustCompile(`/stages/([0-9a-f]{24})(/|$)`)
)

// Garbage lists what the kept runs do not use, runs first. Those are all runs if
// keep is 0, and else the latest few of each experiment, those named, and any that a user pinned or renamed.
func (r Root) Garbage(keep int, named ...string) ([]Garbage, error) {
	garbage, kept, err := r.olderRuns(keep, named)
	if err != nil {
		return nil, err
	}
	unused, err := r.unusedBy(kept)
	if err != nil {
		return nil, err
	}
	garbage = append(garbage, unused...)
	for i := range garbage {
		files, err := store.Walk(garbage[i].Path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			garbage[i].Bytes += file.Size
		}
	}
	replies, err := r.unusedReplies(kept)
	return append(garbage, replies...), err
}

// olderRuns also gives the stages of the runs that are kept.
func (r Root) olderRuns(keep int, named []string) (garbage []Garbage, kept []schemas.Stage, err error) {
	runs, err := store.List(r.Runs())
	if err != nil {
		return nil, nil, err
	}
	pinned, err := r.pinnedRuns()
	if err != nil {
		return nil, nil, err
	}
	counted := map[string]int{} // by experiment, the runs that reask named
	for _, run := range slices.Backward(runs) {
		dir := store.Join(r.Runs(), run.Name)
		if !run.IsDir {
			continue
		}
		if runName.MatchString(run.Name) {
			experiment := experimentOf(dir)
			counted[experiment]++
			if keep > 0 && counted[experiment] > keep && !slices.Contains(named, run.Name) && !pinned[run.Name] {
				garbage = append(garbage, Garbage{Path: dir, What: "an older run"})
				continue
			}
		}
		stages, err := stagesOf(dir)
		if err != nil {
			return nil, nil, err
		}
		kept = append(kept, stages...)
	}
	return garbage, kept, nil
}

// stagesOf lists the stages of the run in a folder. A run that broke off at once has no stages.
func stagesOf(run string) (stages []schemas.Stage, err error) {
	if err := store.ReadOptionalJSON(store.Join(run, StagesFile), &stages); err != nil {
		return nil, fmt.Errorf("%w: so what that run uses is unknown; remove its folder if you do not need it", err)
	}
	return stages, nil
}

func (r Root) unusedBy(kept []schemas.Stage) (garbage []Garbage, err error) {
	used := namesIn(kept)

	for _, folder := range []struct {
		dir  string
		what func(name string) string // empty for what stays
	}{
		{r.stages(), func(key string) string {
			if used[key] || !keyName.MatchString(key) {
				return ""
			}
			m, _ := ReadManifest(r.Stage(key))
			return cmp.Or(m.Stage.Name, "an unfinished stage")
		}},
		{r.drafts(), func(name string) string {
			resumes := func(s schemas.Stage) bool { return strings.HasPrefix(name, s.Key) && r.unfinished(s) }
			if slices.ContainsFunc(kept, resumes) {
				return ""
			}
			return "a checkpoint or shards"
		}},
		{r.inputs(), func(digest string) string {
			if used[digest] {
				return ""
			}
			return "a copy for workers"
		}},
		{r.Temp(), func(string) string { return "a job's own files" }},
	} {
		entries, err := store.List(folder.dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if what := folder.what(entry.Name); what != "" && entry.IsDir {
				garbage = append(garbage, Garbage{Path: store.Join(folder.dir, entry.Name), What: what})
			}
		}
	}
	return garbage, nil
}

func (r Root) unfinished(stage schemas.Stage) bool {
	_, err := r.Done(stage)
	return err != nil
}

// experimentOf is the name of a run's experiment. It is empty if the run broke off before it stored its experiment.
func experimentOf(run string) string {
	var experiment struct{ Name string }
	text, _ := store.Read(store.Join(run, ExperimentFile))
	_ = yaml.Unmarshal(text, &experiment)
	return experiment.Name
}

// namesIn gives the keys, digests and commits that stages use.
func namesIn(stages []schemas.Stage) map[string]bool {
	used := StagesRead(stages)
	for _, stage := range stages {
		used[stage.Key] = true
		for _, input := range stage.Inputs {
			used[cmp.Or(input.Digest, input.Commit)] = true
		}
	}
	return used
}

// StagesRead gives the keys of the stage folders that inputs from outside lie in, or link
// into. An experiment may start from a model that another one trained.
func StagesRead(stages []schemas.Stage) map[string]bool {
	keys, seen := map[string]bool{}, map[string]bool{"": true}
	for _, stage := range stages {
		for _, input := range stage.Inputs {
			if seen[input.Path] {
				continue
			}
			seen[input.Path] = true
			for _, target := range store.Targets(input.Path) {
				for _, inside := range stagePaths.FindAllStringSubmatch(target, -1) {
					keys[inside[1]] = true
				}
			}
		}
	}
	return keys
}
