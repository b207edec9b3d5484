package main

import (
	"os"
	"strings"
	"testing"

	"reask/internal/corpora"
	"reask/internal/records"
	"reask/internal/store"
	"reask/internal/store/storetest"
	"reask/pipelines/pipelinetest"
)

// upload copies the project into a new bucket.
func (p project) upload() string {
	bucket := storetest.Bucket(p)
	files, err := store.Walk(p.dir)
	for _, file := range files {
		p.must(err, store.Copy(p.path(file.Name), store.Join(bucket, "in", file.Name)))
	}
	return bucket
}

func TestARunInAFlakyBucketGivesTheLocalRunsBytes(t *testing.T) {
	p := newProject(t, 40)
	bucket := p.upload()
	want := p.run("tiny.yaml")
	p.same(p.run(bucket+"/in/tiny.yaml", "--out", bucket+"/calm"), want)

	p.must(os.RemoveAll(os.Getenv("XDG_CACHE_HOME")))
	failures := storetest.Flaky(t, 17)
	got := p.run(bucket+"/in/tiny.yaml", "--out", bucket+"/out")
	storetest.Intercept(t, nil)
	if p.same(got, want); failures.Load() < 40 || !strings.HasPrefix(got.Models[0].Path, bucket+"/out/stages/") {
		t.Errorf("%d failures gave %+v", failures.Load(), got.Models)
	}
	left, err := store.Walk(bucket + "/out/.work")
	if err != nil || len(left) > 0 || !store.Exists(bucket+"/out/report.html") || store.Exists(bucket+"/out/.lock") {
		t.Errorf("the run left %v (%v)", left, err)
	}

	// Inputs enter by content, so the local files find the same stages.
	if again := p.run("tiny.yaml", "--out", bucket+"/out"); cached(again.Stages) != len(again.Stages) {
		t.Errorf("the second run did work: %+v", again.Stages)
	}

	// The other commands take addresses too.
	var answered, scored struct{ Questions, F1 float64 }
	var described struct{ Format string }
	var exported struct{ Files []struct{ Path string } }
	data := bucket + "/in/test.jsonl"
	p.decode(&answered, "answer", "--reader", got.Models[0].Path, "--data", data,
		"--out", bucket+"/answers.json", "--precision", "fp32")
	p.decode(&scored, "score", "--data", data, "--predictions", bucket+"/answers.json")
	p.decode(&described, "inspect", got.Stages[0].Path)
	p.decode(&exported, "export", "augmented", "--from", bucket+"/out", "--out", bucket+"/export")
	if scored.F1 != want.Systems[0].F1 || scored.Questions != 48 ||
		described.Format != "stage" || !store.Exists(exported.Files[0].Path) {
		t.Errorf("%+v, %+v, %+v", scored, described, exported)
	}
	p.fails(p.start("answer", "--reader", got.Models[0].Path, "--data", data, "--out", data), 2,
		"would overwrite what this command reads")
	p.fails(p.start("run", "tiny.yaml", "--set", "data.vague.test="+bucket+"/none.jsonl"), 2,
		"there is no file "+bucket+"/none.jsonl")
	p.fails(p.start("run", "tiny.yaml", "--out", bucket+"-not/out"), 2, "no such bucket")
}

func TestTwoRunsAtOnceShareTheirWork(t *testing.T) {
	p := newProject(t, 40)
	want := p.run("tiny.yaml")
	for _, out := range []string{p.path("shared"), storetest.Bucket(t)} {
		first, second := p.start("run", "tiny.yaml", "--out", out), p.start("run", "tiny.yaml", "--out", out)
		p.finish(first, 0)
		p.finish(second, 0)
		if said := first.stderr.String() + second.stderr.String(); strings.Count(said, "\n0 stages ran") != 1 {
			t.Errorf("they said:\n%s", said)
		}
		p.same(p.run("tiny.yaml", "--out", out), want)
	}
}

func TestASearchOfAFolderOfTextsRunsInABucket(t *testing.T) {
	p := newProject(t, 1)
	p.onHub()
	p.must(pipelinetest.WriteChats(p.dir, 12))
	for passage, err := range corpora.Passages(records.File{Path: p.path("docs.jsonl")}) {
		p.must(err)
		p.write("docs/ships/"+passage.ID+".md", passage.Title+" "+passage.Text)
	}
	p.finish(p.start("init", "chats.jsonl", "--corpus", "docs"), 0)
	bucket := p.upload()
	both := []string{"--set", "precision=fp32", "--set", "retrievers.dense.from=" + p.path("dense"),
		"--set", "systems.dense.retriever=dense"}
	want := p.run(append([]string{"experiment.yaml"}, both...)...)
	p.same(p.run(append([]string{bucket + "/in/experiment.yaml", "--out", bucket + "/out"}, both...)...), want)
	if questions := want.Systems[2]; questions.Score != 100 {
		t.Errorf("got %+v", questions)
	}
}
