package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"reask/internal/metrics"
	"reask/internal/store"
	"reask/internal/store/storetest"
	"reask/models/httpapi/httpapitest"
	"reask/models/modeltest/tiny"
	"reask/pipelines/pipelinetest"
	"reask/schemas"
)

// inProduction gives a project nightly.yaml, which tests a reader that knows the task on 40 dialogues.
func inProduction(t *testing.T) (p project, dialogues []string) {
	p = newProject(t, 160)
	trained := p.run("tiny.yaml", "--out", "training", "--until", "finetune",
		"--set", "readers.base.train={epochs: 8, patience: 8, learning_rate: 0.003, dropout: 0}")
	dialogues = slices.Collect(strings.Lines(p.read("explicit.jsonl")))
	p.must(store.CopyModel(trained.Models[0].Path, p.path("production")))
	p.write("support.jsonl", strings.Join(dialogues[:40], ""))
	p.write("nightly.yaml", "precision: fp32\ndata: {support: {test: support.jsonl}}\n"+
		"readers: {ours: {from: production}}\nsystems: {plain: {reader: ours}}\n")
	return p, dialogues
}

func (p project) worsen() {
	p.must(os.RemoveAll(p.path("production")),
		tiny.Write(p.path("production"), tiny.Spec{Type: "roberta", SpanHead: true, Gain: 6}))
}

// night runs a command that must end with this status, and print results.
func (p project) night(status int, args ...string) (results schemas.Results) {
	p.Helper()
	c := p.start(append([]string{"run", "nightly.yaml", "--json"}, args...)...)
	p.finish(c, status)
	p.must(json.Unmarshal(c.stdout.Bytes(), &results))
	return results
}

func (p project) history(dir string) []schemas.Outcome {
	entries, err := store.List(dir)
	p.must(err)
	var paths []string
	for _, entry := range entries {
		paths = append(paths, store.Join(dir, entry.Name))
	}
	rows, err := store.ReadTable[schemas.Outcome](paths...)
	p.must(err)
	return rows
}

func TestThreeNights(t *testing.T) {
	p, dialogues := inProduction(t)
	p.fails(p.start("run", "nightly.yaml", "--gate", "live"), 2, "no pin or run")
	pinned := p.night(0, "--pin", "live")

	same := p.night(0, "--gate", "live", "--strict", "--summary", "summary.md")
	if cached(same.Stages) != len(same.Stages) || same.Gate.Verdict != schemas.Equivalent ||
		!strings.Contains(p.read("summary.md"), "missed no drop") {
		t.Errorf("an unchanged night: %+v\n%s", same, p.read("summary.md"))
	}

	p.must(store.CopyModel(p.path("production"), p.path("good")))
	p.worsen()
	worse := p.night(3, "--gate", "live", "--pin", "live", "--summary", "summary.md")
	gate := worse.Gate
	if gate.Verdict != schemas.Hurts || gate.High > -30 || gate.Against != pinned.Run ||
		!strings.Contains(p.read("summary.md"), "The gate failed") {
		t.Errorf("a worse model: %+v", gate)
	}

	p.must(os.Remove(p.path("support.jsonl")))
	p.fails(p.start("run", "nightly.yaml", "--gate", "live", "--summary", "summary.md"), 2, "no file")
	if !strings.Contains(p.read("summary.md"), "no verdict") {
		t.Errorf("a night without data leaves the summary %s", p.read("summary.md"))
	}
	rows := p.history(p.path("out/history"))
	if len(rows) != 3 || *rows[0].F1 != pinned.Systems[0].F1 || rows[0].GateRun != nil ||
		*rows[2].GateVerdict != schemas.Hurts || rows[2].Time.Year() < 2026 {
		t.Errorf("the history is %+v", rows)
	}
	page := p.read("out/report.html")
	if !strings.Contains(page, worse.Run) || !strings.Contains(page, "<h2>Trend</h2>") ||
		!strings.Contains(page, "since the earlier run") {
		t.Error("the report is not that of the last whole night")
	}

	t.Run("gc keeps the pinned run, which a failed one did not replace, even after a move", func(t *testing.T) {
		p := project{t, p.dir}
		p.finish(p.start("gc", "--keep", "1", "--delete"), 0)
		p.must(os.Rename(p.path("out"), p.path("moved")))
		p.finish(p.start("compare", "--out", "moved", "live", "moved"), 0)
		p.fails(p.start("compare", "--out", "moved", "--gate", "live", worse.Run), 3, "hurts")
		p.fails(p.start("compare", "--out", "moved", same.Run, "live"), 2, "no pin or run")
		p.must(os.Rename(p.path("moved"), p.path("out")))
	})

	t.Run("a grown test set is compared on its unchanged turns", func(t *testing.T) {
		p := project{t, p.dir}
		// Ten dialogues come in front, the last one goes, and one is edited from its fourth turn of five on.
		edited := strings.Replace(dialogues[0], "what is the pet ?", "what pet ?", 1)
		p.write("support.jsonl", strings.Join(slices.Concat(dialogues[40:50], []string{edited}, dialogues[1:39]), ""))
		p.must(os.RemoveAll(p.path("production")), store.CopyModel(p.path("good"), p.path("production")))
		change := p.night(0, "--gate", "live").Gate.Systems[0]
		if change.Compared != 193 || change.New != 52 || change.Gone != 7 || change.Verdict != schemas.Equivalent {
			t.Errorf("%+v", change)
		}
		p.write("support.jsonl", strings.Join(dialogues[100:120], ""))
		p.fails(p.start("run", "nightly.yaml", "--gate", "live"), 2, "only 0 of the 200 turns that plain had")
	})
}

func example(p project, name string) string {
	text, err := os.ReadFile(filepath.Join("../../experiments/nightly", name))
	p.must(err)
	return string(text)
}

// nightlyExample writes the example's nightly.yaml, with mocks for its services, and returns the rewriter's mock.
// The project must have the files of WriteChats.
func (p project) nightlyExample() (rewriter *httpapitest.Server) {
	byWords := httpapitest.ByWords(httpapitest.ReadPassages(p.T, p.path("docs.jsonl")))
	search := httpapitest.NewServer(p.T, "/search", httpapitest.Searching(byWords))
	rewriter = httpapitest.NewServer(p.T, "/rewrite", httpapitest.Rewriting(resolvingFollowUps))
	text := strings.NewReplacer(
		"http://localhost:8000/search", search.URL,
		"http://localhost:8000/rewrite", rewriter.URL,
		"p95_ms: 800", "p95_ms: 800000", // a busy machine must not fail the test
	).Replace(example(p, "nightly.yaml"))
	if strings.Count(text, "://") != strings.Count(text, "://127.0.0.1:") {
		p.Fatalf("a service has no mock:\n%s", text)
	}
	p.write("nightly.yaml", text)
	p.write("qrels.tsv", p.read("judged.tsv"))
	return rewriter
}

func resolvingFollowUps(messages []schemas.Message) string {
	if len(messages) == 1 {
		return messages[0].Content
	}
	return resolving(messages)
}

// shell runs a script that must end with this status.
func (p project) shell(status int, script string, env ...string) string {
	p.Helper()
	command := exec.CommandContext(p.Context(), "sh", "-ec", script)
	command.Dir, command.Env = p.dir, append(os.Environ(), env...)
	output, _ := command.CombinedOutput()
	if command.ProcessState.ExitCode() != status {
		p.Fatalf("%s: %v, want status %d\n%s", script, command.ProcessState, status, output)
	}
	return string(output)
}

func TestTheSchedulingExamplesPassAGoodNightAndFailABadOne(t *testing.T) {
	bucket := storetest.Bucket(t)
	p := newProject(t, 1)
	p.must(pipelinetest.WriteChats(p.dir, metrics.MinDialogues))
	rewriter := p.nightlyExample()

	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ Run string } }
	}
	p.must(yaml.Unmarshal([]byte(example(p, "github-actions.yml")), &workflow))
	var steps string
	for _, step := range workflow.Jobs["evaluate"].Steps {
		steps += step.Run + "\n"
	}
	// This stands in for curl and for gcloud, so that nothing is asked of any host.
	p.shell(0, `mkdir -p package/bin stubs && ln -s "$(command -v reask)" package/bin/reask && `+
		`tar -czf package.tar.gz package && ln -s . evaluation
		printf '#!/bin/sh\ncat "$2"\n' >stubs/curl && `+
		`printf '#!/bin/sh\nprintf "%%s\\n" "$@" >>gcloud.log\n' >stubs/gcloud && chmod +x stubs/*`)
	env := []string{
		"PATH=" + p.path("stubs") + ":" + os.Getenv("PATH"), "HOME=" + p.dir,
		"RUNNER_TEMP=temp", "ARCHIVE=package.tar.gz", "GITHUB_STEP_SUMMARY=step.md",
	}

	var cron []string
	for line := range strings.Lines(example(p, "crontab")) {
		if fields := strings.SplitN(line, " ", 6); line[0] >= '0' && line[0] <= '9' {
			cron = append(cron, fields[5])
		}
	}
	p.write("cloud.sh", example(p, "cloud-scheduler.sh"))
	p.shell(0, "sh cloud.sh project region "+bucket, env...)
	_, args, _ := strings.Cut(p.read("gcloud.log"), "--args=")
	args, _, _ = strings.Cut(args, "\n")
	for _, name := range []string{"nightly.yaml", "chats.jsonl", "qrels.tsv"} {
		p.must(store.Copy(p.path(name), bucket+"/"+name))
	}

	p.run(bucket+"/nightly.yaml", "--out", bucket+"/out", "--pin", "production")
	p.shell(0, steps, append(env, "PIN=true")...)
	p.shell(0, steps, env...)
	if printed := p.shell(0, cron[0]+cron[1], env...); printed != "" {
		t.Errorf("cron would mail a good night: %s", printed)
	}
	p.finish(p.start(strings.Split(args, ",")...), 0)

	rewriter.Deploy(httpapitest.Rewriting(func([]schemas.Message) string { return misleads("") }))
	p.shell(3, steps, env...)
	p.fails(p.start(strings.Split(args, ",")...), 3, "the gate failed")
	mail := p.shell(1, cron[0], env...)
	if !strings.Contains(mail, "The gate failed") || !strings.Contains(p.read("step.md"), "The gate failed") {
		t.Errorf("cron would mail %s", mail)
	}
	if rows := p.history(bucket + "/out/history"); len(rows) != 3*2 { // nights and systems
		t.Errorf("the bucket's history is %+v", rows)
	}
}

func TestANewCommitOfAHubModelIsEvaluatedAgain(t *testing.T) {
	p := newProject(t, 1)
	p.onHub()
	p.write("dialogues.csv", spreadsheet(3, false))
	p.write("nightly.yaml", `
data: {support: {test: dialogues.csv}}
readers: {ours: {from: deepset/roberta-base-squad2}}
rewriters: {ours: {from: google/flan-t5-base, decoding: {beams: 1}}}
systems: {plain: {reader: ours}, rewritten: {reader: ours, rewriter: ours}}
`)
	p.night(0, "--pin", "production")

	dir, commit := "hub/models--google--flan-t5-base", strings.Repeat("b", 40)
	p.write(dir+"/refs/main", commit)
	p.must(tiny.Write(p.path(dir+"/snapshots/"+commit), tiny.Spec{Type: "t5", Seed: 2}))
	for _, stage := range p.night(0, "--gate", "production").Stages {
		affected := strings.HasSuffix(stage.Name, "/rewritten") || strings.HasPrefix(stage.Name, "rewrite/")
		if stage.Cached == affected {
			t.Errorf("%+v", stage)
		}
	}
}
