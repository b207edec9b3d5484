package pipelines_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"reask/internal/store"
	"reask/pipelines"
	"reask/pipelines/pipelinetest"
	"reask/pipelines/run"
	"reask/runners"
	"reask/schemas"
)

// project is a folder with the made-up task, and an experiment file for it.
type project struct {
	*testing.T
	dir string
}

func newProject(t *testing.T, dialogues int, experiment string) project {
	t.Helper()
	t.Setenv("HF_HUB_OFFLINE", "1")
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	p := project{t, t.TempDir()}
	p.must(pipelinetest.Write(p.dir, dialogues))
	p.write("experiment.yaml", experiment)
	return p
}

func (p project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p project) path(name string) string { return filepath.Join(p.dir, name) }

func (p project) read(name string) string {
	p.Helper()
	text, err := os.ReadFile(p.path(name))
	p.must(err)
	return string(text)
}

func (p project) write(name, text string) {
	p.Helper()
	p.must(os.WriteFile(p.path(name), []byte(text), 0o600))
}

func (p project) load(overrides ...string) *pipelines.Graph {
	p.Helper()
	graph, err := pipelines.Load(p.Context(), p.path("experiment.yaml"), overrides, nil)
	p.must(err)
	return graph
}

func (p project) options() run.Options {
	return run.Options{
		Out: p.path("out"), Device: cmp.Or(os.Getenv("REASK_TEST_DEVICE"), "cpu"),
		Runner: runners.Local, CheckpointEvery: time.Hour,
	}
}

func (p project) run(overrides ...string) *schemas.Results {
	p.Helper()
	results, err := run.Run(p.Context(), p.load(overrides...), p.options())
	p.must(err)
	return results
}

// ran names the stages that were not cached.
func ran(stages []schemas.PlannedStage) (names []string) {
	for _, stage := range stages {
		if !stage.Cached {
			names = append(names, stage.Name)
		}
	}
	return names
}

func named(results *schemas.Results, name string) schemas.PlannedStage {
	return results.Stages[slices.IndexFunc(results.Stages, func(s schemas.PlannedStage) bool { return s.Name == name })]
}

func system(results *schemas.Results, name string) schemas.SystemResult {
	matches := func(s schemas.SystemResult) bool { return s.Name == name }
	return results.Systems[slices.IndexFunc(results.Systems, matches)]
}

// table reads the files of a stage that match a pattern.
func table[Row any](p project, s schemas.PlannedStage, pattern string) []Row {
	p.Helper()
	paths, err := filepath.Glob(filepath.Join(s.Path, pattern))
	p.must(err)
	rows, err := store.ReadTable[Row](paths...)
	p.must(err)
	if len(rows) == 0 {
		p.Fatalf("%s has no rows in %s", s.Name, pattern)
	}
	return rows
}

// resolved gives the value at a path such as readers.base.from, in the experiment as a run records it.
func (p project) resolved(graph *pipelines.Graph, path string) string {
	p.Helper()
	var value any
	p.must(yaml.Unmarshal(graph.Resolved, &value))
	for key := range strings.SplitSeq(path, ".") {
		mapping, _ := value.(map[string]any)
		value = mapping[key]
	}
	return fmt.Sprint(value)
}
