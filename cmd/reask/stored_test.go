package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"reask/internal/openai/openaitest"
	"reask/internal/store"
	"reask/schemas"
)

// storedProject unpacks a project as commit a864266 left it: its data and models, its
// experiment.yaml with every kind of stage, and an output folder
// with two runs, the pin "production" and their history. The archive must never be
// made again. A new format gets an archive of its own.
func storedProject(t *testing.T) project { return unpacked(t, "testdata/format1.tar.gz") }

func unpacked(t *testing.T, archive string) project {
	t.Setenv("HF_HUB_OFFLINE", "1")
	t.Setenv("OMP_NUM_THREADS", "1")
	p := project{t, t.TempDir()}
	p.must(exec.CommandContext(t.Context(), "tar", "-xzf", archive, "-C", p.dir).Run())
	return p
}

func TestAStoredProjectOpensWholeAndGatesANewRun(t *testing.T) {
	p := storedProject(t)
	var stored schemas.Results
	p.must(store.ReadJSON(p.path("out/results.json"), &stored))

	p.finish(p.start("compare", "production", stored.Run), 0)
	p.finish(p.start("export", "augmented", "--out", "release", "--model-only"), 0)
	stages, err := filepath.Glob(p.path("out/stages/*"))
	p.must(err)
	for _, stage := range stages {
		p.finish(p.start("inspect", stage), 0)
	}

	// The experiment that the run recorded is still one, and its models can be kept as the changelog says.
	recorded := "out/runs/" + stored.Run + "/experiment.yaml"
	p.write(recorded, strings.ReplaceAll(p.read(recorded), "/project", p.dir))
	p.finish(p.start("plan", recorded), 0)
	kept := map[string]string{}
	for _, model := range stored.Models {
		kept[model.Name] = p.path(strings.TrimPrefix(model.Path, "/project"))
	}
	args := []string{"experiment.yaml", "--gate", "production", "--set", "readers.base={from: " + kept["base"] + "}"}
	for _, name := range []string{"supervised", "augmented", "ppo", "rloo", "best"} {
		args = append(args, "--set", "rewriters."+name+"={from: "+kept[name]+"}")
	}

	now := p.run(args...)
	if !now.Gate.Passed || now.Gate.Verdict != schemas.Equivalent {
		t.Errorf("an unchanged run has the gate %+v", now.Gate)
	}
	for i, want := range stored.Systems {
		if got := now.Systems[i]; got.Name != want.Name || got.F1 != want.F1 || got.EM != want.EM {
			t.Errorf("%s has %v F1 and %v EM, want %v and %v", want.Name, got.F1, got.EM, want.F1, want.EM)
		}
	}
	if rows := p.history(p.path("out/history")); len(rows) != 3*len(stored.Systems) {
		t.Errorf("the history of three runs has %d rows", len(rows))
	}

	// The stored models answer again, with a rewriter that only copies in place of a good one.
	args = append(args, "--set", "systems.ppo.rewriter=supervised", "--set", "systems.ppo.answers=own")
	p.finish(p.start(append([]string{"run"}, args...)...), exitRegression)
}

// storedSearch unpacks a project as commit b9937ad left it: a search with qrels and one with derived judgements,
// an endpoint with its stored replies, the pin "production", a gated run, and the exported router release/sparing.
// That archive must never be made again either. Its endpoint is moved to a mock that replies as it did.
func storedSearch(t *testing.T) project {
	p := unpacked(t, "testdata/format1-search.tar.gz")
	server := openaitest.NewServer(t, func(messages []schemas.Message) string {
		return resolves(shipName.FindString(messages[len(messages)-1].Content))
	})
	t.Setenv("OUR_KEY", "sk-ours")
	server.RequireKey("sk-ours")
	for _, file := range []string{"experiment.yaml", "release/sparing/rewriter.json"} {
		p.write(file, strings.ReplaceAll(p.read(file), "http://127.0.0.1:18431/v1", server.URL))
	}
	return p
}

func TestAStoredSearchOpensWholeAndGatesANewRun(t *testing.T) {
	p := storedSearch(t)
	var stored schemas.Results
	p.must(store.ReadJSON(p.path("out/results.json"), &stored))
	p.finish(p.start("compare", "--gate", "production", stored.Run), 0)
	p.finish(p.start("export", "sparing", "--out", "again"), 0)
	for _, stage := range stored.Stages {
		p.finish(p.start("inspect", p.path("out/stages/"+stage.Key)), 0)
	}

	// The exported router is one more system, which the gate names as new.
	now := p.run("experiment.yaml", "--gate", "production",
		"--set", "rewriters.live={from: release/sparing, key_env: OUR_KEY}",
		"--set", "systems.live={retriever: words, rewriter: live, data: chats}")
	if !now.Gate.Passed || now.Gate.Verdict != schemas.Equivalent || len(now.Gate.Systems) != len(stored.Systems) {
		t.Errorf("an unchanged run has the gate %+v", now.Gate)
	}
	for _, change := range now.Gate.Systems {
		if change.Compared != 48 || change.Delta != 0 {
			t.Errorf("%+v", change)
		}
	}
	if live := now.Systems[len(stored.Systems)]; live.Score != 100 {
		t.Errorf("the exported router scores %v", live.Score)
	}
	if rows := p.history(p.path("out/history")); len(rows) != 3*len(stored.Systems)+1 {
		t.Errorf("the history of three runs has %d rows", len(rows))
	}

	p.finish(p.start("rewrite", "--data", "chats.jsonl", "--rewriter", "release/sparing", "--key-env", "OUR_KEY",
		"--out", "rewrites.jsonl"), 0)
	if rewrites := p.read("rewrites.jsonl"); strings.Count(rewrites, "Who built ship") != 40 {
		t.Errorf("the exported router wrote %s", rewrites)
	}
}
