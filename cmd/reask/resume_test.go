package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"reask/internal/artifact"
	"reask/internal/seeded"
	"reask/internal/store"
	"reask/schemas"
)

// longer has all trainers take several validations, and PPO's β move.
var longer = []string{
	"tiny.yaml", "--set", "readers.base.train={epochs: 4, learning_rate: 0.003, validate_every: 7, patience: 9}",
	"--set", "rewriters.ppo.train={epochs: 10, learning_rate: 0.001, validate_every: 6, patience: 9}",
	"--set", "rewriters.ppo.ppo={horizon: 50}",
	"--set", "rewriters.rloo={from: supervised, method: rloo, data: vague, " +
		"train: {epochs: 4, learning_rate: 0.001, patience: 9}}",
	"--set", "systems.rloo={reader: base, rewriter: rloo}",
}

func with(args []string, more ...string) []string { return slices.Concat(args, more) }

func TestARunThatIsKilledGivesTheUnbrokenRunsBytes(t *testing.T) { survivesKills(t, 5, 1) }

// survivesKills kills runs so many times, and goes on until enough of the kills have hit a training.
func survivesKills(t *testing.T, times, timesInTraining int) {
	p := newProject(t, 40)
	started := time.Now()
	want := p.run(longer...)
	whole, random := time.Since(started), seeded.Stream(1, "kills")

	kills, inTraining := 0, 0
	enough := func() bool { return kills >= times && inTraining >= timesInTraining || kills >= 10*times }
	for round := 0; !enough(); round++ {
		args := with(longer, "--out", fmt.Sprint("round", round), "--checkpoint-every", "20ms")
		for finished := false; !finished && !enough(); {
			runs, _ := store.List(p.path(fmt.Sprint("round", round, "/runs")))
			c := p.start(with([]string{"run"}, args...)...)
			p.await("a start", func() bool { // what comes before changes nothing
				now, _ := store.List(p.path(fmt.Sprint("round", round, "/runs")))
				return len(now) > len(runs)
			})
			timer := time.AfterFunc(time.Duration(random.Float64()*float64(whole)/5), func() { _ = c.Process.Kill() })
			_ = c.Wait()
			if timer.Stop(); c.ProcessState.Exited() && !c.ProcessState.Success() {
				t.Fatalf("after %d kills: %s", kills, &c.stderr)
			}
			if finished = c.ProcessState.Exited(); !finished {
				kills++
				inTraining += min(1, len(checkpoints(p.path(fmt.Sprint("round", round)), "")))
			}
		}
		p.same(p.run(args...), want)
	}
	if t.Logf("%d of the kills left a checkpoint", inTraining); inTraining < timesInTraining {
		t.Error("that is too few to test resuming")
	}
}

func TestOneShardAndEightGiveTheSameBytes(t *testing.T) {
	p := newProject(t, 160) // eight blocks of training dialogues, and two for validation
	args := []string{
		"tiny.yaml", "--set", "readers.base.train.steps=10", "--set", "rewriters.supervised.train.steps=10",
	}
	one := p.run(with(args, "--out", "one", "--shards", "1")...)
	eight := p.run(with(args, "--out", "eight", "--shards", "8")...)
	p.same(one, eight)
}

// interrupt signals a run in the middle of PPO, long before its first timed checkpoint.
func (p project) interrupt(signal syscall.Signal, want schemas.Results, args ...string) (checkpoint string) {
	out := p.path(signal.String())
	c := p.start(with(args, "--out", out)...)
	p.await("a step of PPO", func() bool {
		boards, _ := store.List(out + "/.work/boards")
		if len(boards) == 0 {
			return false
		}
		share, _ := artifact.Root(out).Board(boards[0].Name).Progress(keyOf(want, "ppo/ppo"))
		return share > 0
	})
	p.must(c.Process.Signal(signal))
	p.fails(c, 1, "interrupted")
	saved := checkpoints(out, keyOf(want, "ppo/ppo"))
	if len(saved) != 1 {
		p.Fatalf("%v left the checkpoints %v", signal, saved)
	}
	return saved[0]
}

func TestASignalSavesACheckpointAndADamagedOneIsRefused(t *testing.T) {
	p := newProject(t, 40)
	args := []string{
		"tiny.yaml", "--set", "rewriters.ppo.train={epochs: 150, learning_rate: 0.001, validate_every: 100}",
	}
	want, run := p.run(args...), with([]string{"run"}, args...)

	p.interrupt(syscall.SIGINT, want, run...)
	p.same(p.run(with(args, "--out", syscall.SIGINT.String())...), want)

	checkpoint := p.interrupt(syscall.SIGTERM, want, run...)
	p.must(os.Truncate(checkpoint, 5000))
	p.fails(p.start(with(run, "--out", syscall.SIGTERM.String())...), 1,
		"ppo/ppo: "+checkpoint+" was damaged", "run again")
	p.recovers(want, "ppo/ppo", with(args, "--out", syscall.SIGTERM.String())...)
}

// recovers requires a run to do a stage that a fault has hit, and to give the right result.
func (p project) recovers(want schemas.Results, hit string, args ...string) (stderr string) {
	p.Helper()
	var got schemas.Results
	stderr = p.decode(&got, with([]string{"run"}, args...)...)
	p.same(got, want)
	redone := func(s schemas.PlannedStage) bool { return s.Name == hit && !s.Cached }
	if !slices.ContainsFunc(got.Stages, redone) {
		p.Errorf("%s was taken from the cache", hit)
	}
	return stderr
}

func TestAFaultGivesOneMessageAndTheNextRunRecovers(t *testing.T) {
	p := newProject(t, 40)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	want := p.run("tiny.yaml", "--out", "reference")

	// A loss that is not finite is no result, however often it is run.
	for range 2 {
		diverging := "rewriters.supervised.train.learning_rate=1e30"
		p.fails(p.start("run", "tiny.yaml", "--set", diverging, "--checkpoint-every", "0s"), 1,
			"pretrain/supervised: training diverged", "lower train.learning_rate")
	}
	p.recovers(want, "pretrain/supervised", "tiny.yaml")

	p.must(os.Truncate(p.path("out/stages/"+keyOf(want, "candidates/augmented")+"/train/000001.parquet"), 100))
	if said := p.recovers(want, "candidates/augmented", "tiny.yaml"); strings.Count(said, "runs again") != 1 ||
		!strings.Contains(said, "candidates/augmented runs again, as it is stale: train/000001.parquet was changed") {
		t.Errorf("of a truncated shard it said:\n%s", said)
	}

	var mended atomic.Bool
	content, err := os.ReadFile(p.path("test.jsonl"))
	p.must(err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(len(content)))
		end := strings.Index(string(content), "\n") + 1
		if mended.Load() {
			end = len(content)
		}
		_, _ = w.Write(content[:end])
	}))
	defer server.Close()
	args := []string{
		"tiny.yaml", "--out", "fetched", "--set", "data.vague.test=" + server.URL + "/test.jsonl?signature=secret",
	}
	p.fails(p.start(with([]string{"run"}, args...)...), 2, "cannot download "+server.URL+"/test.jsonl ")
	mended.Store(true)
	p.recovers(want, "split/vague/test", args...)
	p.lacks(p.path("fetched"), "secret")
}

// lacks requires that no file of a folder holds a text.
func (p project) lacks(dir string, texts ...string) {
	p.Helper()
	files, err := store.Walk(dir)
	p.must(err)
	for _, file := range files {
		content, err := store.Read(store.Join(dir, file.Name))
		for _, text := range texts {
			if p.must(err); strings.Contains(string(content), text) {
				p.Errorf("%s holds %q", file.Name, text)
			}
		}
	}
}
