package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"reask/internal/artifact"
	"reask/internal/report"
	"reask/internal/store"
	"reask/pipelines/pipelinetest"
	"reask/schemas"
)

// project is a folder with the made-up task and tiny.yaml, in which the program is run.
type project struct {
	*testing.T
	dir string
}

func newProject(t *testing.T, dialogues int) project {
	t.Setenv("HF_HUB_OFFLINE", "1")
	t.Setenv("OMP_NUM_THREADS", "1")
	p := project{t, t.TempDir()}
	p.must(pipelinetest.Write(p.dir, dialogues),
		os.WriteFile(p.path("tiny.yaml"), []byte(pipelinetest.EveryStage), 0o600))
	return p
}

func (p project) must(errs ...error) {
	p.Helper()
	if err := errors.Join(errs...); err != nil {
		p.Fatal(err)
	}
}

func (p project) path(name string) string { return filepath.Join(p.dir, name) }

// process is the program at work.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func (p project) start(args ...string) *process {
	p.Helper()
	c := &process{Cmd: exec.CommandContext(p.Context(), "reask", args...)}
	c.Dir, c.Stdout, c.Stderr = p.dir, &c.stdout, &c.stderr
	p.must(c.Start())
	return c
}

// finish waits for a process that must end with this status.
func (p project) finish(c *process, status int) {
	p.Helper()
	if _ = c.Wait(); c.ProcessState.ExitCode() != status {
		p.Fatalf("%v: %v, want status %d\n%s", c.Args, c.ProcessState, status, &c.stderr)
	}
}

// decode runs a command that must succeed, and reads its JSON.
func (p project) decode(into any, args ...string) (stderr string) {
	p.Helper()
	c := p.start(append(args, "--json")...)
	p.finish(c, 0)
	p.must(json.Unmarshal(c.stdout.Bytes(), into))
	return c.stderr.String()
}

func (p project) run(args ...string) (results schemas.Results) {
	p.Helper()
	p.decode(&results, append([]string{"run"}, args...)...)
	return results
}

// fails waits for a process that must end with this status, and with one message that has all these parts.
func (p project) fails(c *process, status int, parts ...string) {
	p.Helper()
	p.finish(c, status)
	_, message, _ := strings.Cut(c.stderr.String(), "reask: ")
	for _, part := range parts {
		if !strings.Contains(message, part) || strings.Count(message, "\n") != 1 {
			p.Errorf("%v: want one line with %q:\n%s", c.Args, part, &c.stderr)
		}
	}
}

// await polls for what another process is about to do.
func (p project) await(what string, happened func() bool) {
	p.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatalf("%s never happened", what)
		}
	}
}

// checkpoints lists those of the stages with this key, or of all stages.
func checkpoints(out, key string) (paths []string) {
	files, _ := store.Walk(store.Join(out, ".work/drafts"))
	for _, file := range files {
		if strings.HasPrefix(file.Name, key) && filepath.Base(file.Name) == "checkpoint" {
			paths = append(paths, store.Join(out, ".work/drafts", file.Name))
		}
	}
	return paths
}

// same requires two runs to have the same scores, and the same bytes in every file of every stage.
func (p project) same(got, want schemas.Results) {
	p.Helper()
	got.Recommendations, want.Recommendations = nil, nil // which tell of times and folders
	if len(got.Stages) != len(want.Stages) || len(want.Systems) == 0 ||
		report.Of(&got).String() != report.Of(&want).String() {
		p.Fatalf("got\n%v\nwant\n%v", report.Of(&got), report.Of(&want))
	}
	contents := func(dir string) map[string]string {
		files, err := store.Walk(dir)
		p.must(err)
		sums := map[string]string{}
		for _, file := range files {
			content, err := store.Read(store.Join(dir, file.Name))
			if p.must(err); file.Name != artifact.ManifestFile { // which has timings
				sums[file.Name] = store.DigestOf(content)
			}
		}
		return sums
	}
	for i, stage := range want.Stages {
		if a, b := contents(got.Stages[i].Path), contents(stage.Path); len(b) == 0 || !maps.Equal(a, b) {
			p.Errorf("%s differs:\n%v\n%v", stage.Name, a, b)
		}
	}
}

func keyOf(results schemas.Results, name string) string {
	for _, stage := range results.Stages {
		if stage.Name == name {
			return stage.Key
		}
	}
	return "absent"
}

func (p project) read(name string) string {
	p.Helper()
	text, err := os.ReadFile(p.path(name))
	p.must(err)
	return string(text)
}

func (p project) write(name, text string) {
	p.Helper()
	p.must(store.WriteBytes(p.path(name), []byte(text)))
}
