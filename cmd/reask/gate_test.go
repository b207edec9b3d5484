package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"reask/internal/store"
	"reask/models/modeltest/tiny"
	"reask/schemas"
)

// The stored project's reader knows the task, which spares these tests any training.
func atAGate(t *testing.T, dialogues int) (p project, lines []string) {
	p = storedProject(t)
	var stored schemas.Results
	p.must(store.ReadJSON(p.path("out/results.json"), &stored))
	for _, model := range stored.Models {
		p.must(store.CopyModel(p.path(strings.TrimPrefix(model.Path, "/project")), p.path("models/"+model.Name)))
	}
	p.must(os.RemoveAll(p.path("out")), store.CopyModel(p.path("models/base"), p.path("production")))
	lines = strings.SplitAfter(p.read("explicit.jsonl"), "\n")[:dialogues]
	p.write("support.jsonl", strings.Join(lines, ""))
	p.write("nightly.yaml", "precision: fp32\ndata: {support: {test: support.jsonl}}\n"+
		"readers: {ours: {from: production}}\nsystems: {plain: {reader: ours}}\n")
	return p, lines
}

func TestAGateFailsACollapseOnThreeDialoguesAndARetryToo(t *testing.T) {
	p, _ := atAGate(t, 3)
	good := p.night(0)
	p.worsen()
	var failed schemas.Results
	for range 2 {
		failed = p.night(3, "--gate", "out")
		if gate := failed.Gate; gate.Against != good.Run || gate.Systems[0].Collapse != schemas.CollapseOverall {
			t.Errorf("%+v", gate)
		}
		p.finish(p.start("gc", "--keep", "1", "--delete"), 0)
	}
	p.fails(p.start("run", "nightly.yaml", "--gate", failed.Run), 2, "failed its own gate")
	p.night(0, "--pin", "accepted")
	p.night(0, "--gate", "accepted")
}

func TestAGateFailsASystemThatOnlyAbstains(t *testing.T) {
	p, lines := atAGate(t, 4)
	// Three of five turns have no answer, so abstaining keeps over half of the score.
	unanswerable := `{"question":"what is it ?","answers":[]},`
	for i, line := range lines {
		line = strings.Replace(line, unanswerable, strings.Repeat(unanswerable, 6), 1)
		lines[i] = line
	}
	p.write("support.jsonl", strings.Join(lines, ""))
	s := p.night(0, "--pin", "live").Systems[0]
	if s.AbstainingF1 != 60 || s.AbstainRate != 60 || s.Dialogues != 4 || s.ReaderFrom != p.path("production") {
		t.Errorf("%+v and %+v", s.Abstention, s.Setup)
	}
	change := p.night(3, "--gate", "live", "--set", "readers.ours.threshold=-1000").Gate.Systems[0]
	if change.Collapse != schemas.CollapseAnswerable || *change.F1 != 60 {
		t.Errorf("%+v", change)
	}
}

func TestAGatePassesOnlyWhatItHasChecked(t *testing.T) {
	p, lines := atAGate(t, 12)
	second := []string{"--set", "systems.second={reader: ours, answers: own}"}
	p.night(0, append(second, "--pin", "live")...)
	run := func(args ...string) *process { return p.start(append([]string{"run", "nightly.yaml"}, args...)...) }

	p.fails(run("--gate", ""), 2, "--gate is empty")
	p.fails(run("--gate", "live", "--pin", "live"), 2, "gone (second)")
	p.fails(run("--gate", "live"), 2, "gone (second)") // so the run before was not pinned

	for i := range 7 {
		lines[i] = strings.Replace(lines[i], `","turns"`, ` ","turns"`, 1)
	}
	p.write("support.jsonl", strings.Join(lines, ""))
	p.fails(run(append(second, "--gate", "live")...), 2, "only 25 of the 60 turns")

	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	server := httptest.NewServer(http.FileServer(http.Dir(p.dir)))
	remote := []string{"--set", "data.support.test=" + server.URL + "/support.jsonl"}
	p.night(0, append(remote, "--pin", "live")...)
	p.night(0, append(remote, "--gate", "live")...)
	server.Close()
	p.fails(run(append(remote, "--gate", "live")...), 2, "cached copy of "+server.URL)
	if notes := p.night(0, remote...).Notes; len(notes) != 1 || !strings.Contains(notes[0], "out of reach") {
		t.Errorf("without a gate, the notes are %q", notes)
	}
}

func TestAGateOnFilesWantsAWholeBaselineAndFailsACollapse(t *testing.T) {
	p, _ := atAGate(t, 3)
	answer := func(out string) {
		p.finish(p.start("answer", "--reader", "production", "--data", "support.jsonl", "--out", out), 0)
	}
	answer("good.json")
	p.worsen()
	answer("bad.json")
	var answers []any
	p.must(store.ReadJSON(p.path("good.json"), &answers), store.WriteJSON(p.path("one.json"), answers[:1]))
	compare := func(baseline, candidate string) *process {
		return p.start("compare", "--gate", "--data", "support.jsonl", baseline, candidate)
	}
	p.finish(compare("good.json", "good.json"), 0)
	p.fails(compare("good.json", "bad.json"), 3, "hurts")
	p.fails(compare("one.json", "bad.json"), 2, "only 1 of the 15 turns")
}

func TestARewriterThatAlwaysFailsIsUnusableEverywhere(t *testing.T) {
	p, _ := atAGate(t, 3)
	with := func(args ...string) []string {
		return append(args, "--set", "rewriters={ours: {from: models/supervised}}",
			"--set", "systems.rewritten={reader: ours, rewriter: ours}")
	}
	sound := p.night(0, with("--pin", "live")...).Systems[1]
	if sound.Count() != 0 || sound.Asked != 15 || *sound.Verdict == schemas.Unusable {
		t.Errorf("a sound rewriter: %+v", sound)
	}

	// With these weights, every token is likelier than the end.
	settings := p.read("models/supervised/reask.json")
	p.must(os.RemoveAll(p.path("models/supervised")))
	words := strings.Fields("what is it the colour city pet food")
	p.must(tiny.Write(p.path("models/supervised"), tiny.Spec{Type: "gpt2", Words: words, Noise: 0.3, Stop: -5}))
	p.write("models/supervised/reask.json", settings)
	results := p.night(3, with("--gate", "live", "--summary", "summary.md")...)
	s := results.Systems[1]
	if *s.Verdict != schemas.Unusable || s.ByCause[schemas.FallbackUnfinished] != 15 ||
		s.CopyRate != 0 || results.Gate.Verdict != schemas.Unusable {
		t.Errorf("%+v at the gate %+v", s, results.Gate)
	}
	summary := p.read("summary.md")
	if !strings.Contains(summary, "ours is unusable: it fell back on 15 of 15 questions (15 did not finish") {
		t.Errorf("the summary is %s", summary)
	}

	var rewritten schemas.Fallbacks
	stderr := p.decode(&rewritten, "rewrite", "--rewriter", "models/supervised",
		"--data", "support.jsonl", "--out", "rewrites.jsonl")
	marked := strings.Count(p.read("rewrites.jsonl"), fmt.Sprintf(`"fallback":%q`, schemas.FallbackUnfinished))
	if rewritten.FallbackRate != 100 || marked != 15 || !strings.Contains(stderr, "unusable") {
		t.Errorf("%+v, with %d marked rows: %s", rewritten, marked, stderr)
	}

	fromFile := p.night(0, "--set", "rewriters.ours={rewrites: rewrites.jsonl}",
		"--set", "systems.rewritten={reader: ours, rewriter: ours}")
	if s := fromFile.Systems[1]; *s.Verdict != schemas.Unusable || s.Count() != 15 {
		t.Errorf("from its file: %+v", s)
	}

	// On explicit questions, falling back on all scores the most that can be had.
	sweep := p.night(0, "--set", "data.support={train: explicit.jsonl, test: test.jsonl, validation: 0.1}",
		"--set", "rewriters={dead: {from: models/supervised}, sound: {from: models/ppo}, "+
			"best: {sweep: {from: [dead, sound]}}}").Sweeps[0]
	if first := sweep.Variants[0]; !first.Unusable || first.Chosen || first.Score < sweep.Variants[1].Score {
		t.Errorf("%+v", sweep)
	}
}

func TestANegativeKLFromBeamRolloutsIsWarnedOf(t *testing.T) {
	p, _ := atAGate(t, 3)
	// Beams that may not end yet go on with tokens that training then makes less likely.
	rewriter := "rewriters.beam={from: models/supervised, method: ppo, decoding: {min_tokens: 7}, " +
		"ppo: {beam_rollouts: true}, train: {epochs: 5, learning_rate: 0.001}}"
	warnings := p.night(0, "--set", "data.support={train: train.jsonl, test: test.jsonl}", "--set", rewriter).Warnings
	if !strings.Contains(strings.Join(warnings, "\n"), "ppo.beam_rollouts") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestRewriteWantsThePromptOfAGPT2ThatReaskDidNotTrain(t *testing.T) {
	p, _ := atAGate(t, 3)
	args := []string{"rewrite", "--rewriter", "models/ppo", "--data", "test.jsonl", "--out", "rewrites.jsonl"}
	p.finish(p.start(args...), 0)
	want := p.read("rewrites.jsonl")
	p.must(os.Remove(p.path("models/ppo/reask.json")))
	p.fails(p.start(args...), 2, "--template")
	prompt := []string{"--template", "{history}Question: {question}\nRewrite:", "--title", "Title: {title}\n"}
	p.finish(p.start(append(args, prompt...)...), 0)
	if got := p.read("rewrites.jsonl"); got != want || !strings.Contains(got, "what is the pet ?") {
		t.Errorf("with its layout as a template it writes\n%s\nand not\n%s", got, want)
	}
}
