package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"reask/internal/openai/openaitest"
	remote "reask/internal/service"
	"reask/internal/store"
	"reask/pipelines/pipelinetest"
	"reask/schemas"
)

func TestAKilledRunRepeatsNoFinishedRequest(t *testing.T) {
	const chats, beforeTheKill = 40, 25
	p := newProject(t, 1)
	p.must(pipelinetest.WriteChats(p.dir, chats))
	server := openaitest.NewServer(t, func([]schemas.Message) string { return "Who built the ship?" })
	t.Setenv("OUR_KEY", "sk-ours")
	server.RequireKey("sk-ours")
	p.finish(p.start("init", "chats.jsonl", "--corpus", "docs.jsonl", "--qrels", "judged.tsv",
		"--endpoint", server.URL, "--model", "m", "--key-env", "OUR_KEY"), 0)
	repliesSince := func(since time.Time) (count int) {
		files, _ := remote.Cache{Dir: p.path("out/requests")}.List() // the run may be writing one
		for _, file := range files {
			if strings.HasSuffix(file.Path, ".json") && file.Received.After(since) {
				count++
			}
		}
		return count
	}

	for night, flags := range [][]string{{"--pin", "live"}, {"--gate", "live"}} {
		var served atomic.Int64
		server.FaultBy(func(openaitest.Request) openaitest.Fault {
			if served.Add(1) > beforeTheKill {
				return openaitest.Stall
			}
			return openaitest.None
		})
		args := append([]string{"run", "experiment.yaml"}, flags...)
		began := time.Now()
		c := p.start(args...)
		p.await("the first replies", func() bool { return repliesSince(began) == beforeTheKill })
		p.must(c.Process.Kill())
		_ = c.Wait()

		server.FaultBy(func(openaitest.Request) openaitest.Fault { return openaitest.None })
		plan := p.start("plan", "experiment.yaml", "--refresh")
		p.finish(plan, 0)
		want := fmt.Sprintf("at most %d requests", chats-beforeTheKill)
		if !strings.Contains(plan.stdout.String(), want) {
			t.Errorf("want %q in:\n%s", want, &plan.stdout)
		}
		p.finish(p.start(args...), 0)
		answered, kept := len(server.Answered()), repliesSince(time.Time{})
		if answered != (night+1)*chats || kept != chats || repliesSince(began) != chats {
			t.Errorf("night %d: %d requests were answered, and %d replies are kept", night, answered, kept)
		}
	}
}

// withEndpoint is a project as init makes it for an endpoint that resolves each follow-up.
func withEndpoint(t *testing.T, chats int) (project, *openaitest.Server) {
	p := newProject(t, 1)
	p.must(pipelinetest.WriteChats(p.dir, chats))
	ship := regexp.MustCompile(`ship\d+`)
	server := openaitest.NewServer(t, func(messages []schemas.Message) string {
		return "Who built " + ship.FindString(messages[len(messages)-1].Content) + "?"
	})
	p.finish(p.start("init", "chats.jsonl", "--corpus", "docs.jsonl", "--qrels", "judged.tsv",
		"--endpoint", server.URL, "--model", "m"), 0)
	return p, server
}

// The share of the limit that is reached depends on the machine here. Package openai holds it by a fake clock.
func TestARunFinishesAgainstAReasoningModelBehindALimit(t *testing.T) {
	const chats = 40
	p, server := withEndpoint(t, chats)
	server.Imitate(openaitest.Ways{
		Refuses: []string{"max_tokens", "temperature"}, Thinks: 3000,
		Limit: openaitest.NewLimit(3000, 5, time.Millisecond),
	})
	results := p.run("experiment.yaml")
	for _, system := range results.Systems {
		if system.Asked == chats && system.Changed == chats && system.Score == 100 {
			if said := fmt.Sprint(results.Warnings); !strings.Contains(said, "40 requests went without a temperature") {
				t.Errorf("the warnings are %s", said)
			}
			return
		}
	}
	t.Errorf("no system has rewritten every follow-up: %+v", results.Systems)
}

func TestAFailedRunPrintsNoDialogue(t *testing.T) {
	p, server := withEndpoint(t, 4)
	server.FaultBy(func(openaitest.Request) openaitest.Fault { return openaitest.Echoing })
	c := p.start("run", "experiment.yaml")
	p.fails(c, exitFailed, "status 400: Cannot handle this input")
	if printed := c.stderr.String() + c.stdout.String(); strings.Contains(printed, "ship0") {
		t.Errorf("a dialogue is in:\n%s", printed)
	}
}

func TestTheSchedulerScriptPassesSecretsByTheirNames(t *testing.T) {
	p := project{t, t.TempDir()}
	p.must(os.Mkdir(p.path("stubs"), 0o777),
		os.WriteFile(p.path("stubs/gcloud"), []byte("#!/bin/sh\necho \"$*\" >>gcloud.log\n"), 0o700),
		store.Copy("../../experiments/nightly/cloud-scheduler.sh", p.path("cloud.sh")))
	const command = "sh cloud.sh project region gs://bucket"
	path := "PATH=" + p.path("stubs") + ":" + os.Getenv("PATH")
	if printed := p.shell(2, command, path, "SECRETS=KEY=sk-hidden"); strings.Contains(printed, "hidden") {
		t.Errorf("a secret is repeated: %s", printed)
	}
	p.shell(0, command, path, "SECRETS=KEY=llm-key:latest,LOGIN=search:2")
	log := p.read("gcloud.log")
	inOrder := `(?s)secrets add-iam-policy-binding llm-key .*secrets add-iam-policy-binding search .*` +
		`jobs deploy [^\n]* --set-secrets KEY=llm-key:latest,LOGIN=search:2 `
	if !regexp.MustCompile(inOrder).MatchString(log) || strings.Contains(log, "hidden") {
		t.Errorf("gcloud was told:\n%s", log)
	}
}
