package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"reask/internal/datasets"
	"reask/internal/datasets/datasetstest"
	"reask/internal/metrics"
	"reask/internal/openai/openaitest"
	"reask/internal/report"
	"reask/internal/store"
	"reask/models/httpapi/httpapitest"
	"reask/models/modeltest/tiny"
	"reask/pipelines/pipelinetest"
	"reask/schemas"
)

// onHub puts tiny models into a hub cache of the test's own, under the names that the manual uses.
func (p project) onHub() {
	p.Setenv("HF_HUB_CACHE", p.path("hub"))
	for names, spec := range map[string]tiny.Spec{
		"deepset/roberta-base-squad2 deepset/tinyroberta-squad2 FacebookAI/roberta-base " +
			"distilbert/distilbert-base-cased-distilled-squad": {Type: "roberta", SpanHead: true},
		"openai-community/gpt2 distilbert/distilgpt2": {Type: "gpt2"},
		schemas.DefaultRewriter:                       pipelinetest.ChatModel(),
		"google/flan-t5-base google/flan-t5-small":    {Type: "t5-1.1"},
		"distilbert/distilbert-base-uncased-finetuned-sst-2-english": {
			Type: "distilbert", Labels: []string{"NEGATIVE", "POSITIVE"},
		},
	} {
		for name := range strings.FieldsSeq(names) {
			p.must(pipelinetest.PutOnHub(p.path("hub"), name, spec))
		}
	}
}

// spreadsheet has two turns a dialogue.
func spreadsheet(dialogues int, rewrites bool) string {
	text := "Dialogue ID;Passage;Question;Answer;Rewrite\r\n"
	for i := range dialogues {
		rewrite := map[bool]string{true: fmt.Sprintf("Where is order %d?", i)}[rewrites]
		text += fmt.Sprintf("%d;Order %[1]d is late. It is in Oslo.;What is late?;Order %[1]d;What is late?\r\n"+
			"%[1]d;;Where is it?;in Oslo;%s\r\n", i, rewrite)
	}
	return map[bool]string{true: text, false: strings.ReplaceAll(text, ";What is late?\r", ";\r")}[rewrites]
}

func TestInitRunsToAVerdictWhateverTheDataHas(t *testing.T) {
	p := newProject(t, 1)
	p.onHub()
	for name, c := range map[string]struct {
		data           string
		flags          []string
		systems, train int
	}{
		"two dialogues: #1": {spreadsheet(2, false), nil, 2, 0},
		"few rewrites":      {spreadsheet(12, true), nil, 3, 0},
		"many":              {spreadsheet(160, true), []string{"--train"}, 4, 1},
	} {
		p.write("data/"+name+".csv", c.data)
		file := "plans/" + name + ".yaml"
		p.finish(p.start(append([]string{"init", "data/" + name + ".csv", "--out", file}, c.flags...)...), 0)
		p.fails(p.start("init", "data/"+name+".csv", "--out", file), 2, "exists")
		short := []string{file, "--set", "rewriters.model.decoding={beams: 1, max_tokens: 12}"}
		if c.train > 0 {
			short = append(short, "--set", "rewriters.trained.train.steps=2", "--set", "data.mine.sample.test=10")
		}
		results := p.run(short...)
		if len(results.Systems) != c.systems || results.Systems[1].Verdict == nil || len(results.Models) != c.train {
			t.Errorf("%s: %v", name, &results)
		}
	}
	// What the comments offer works too.
	optional := regexp.MustCompile(`# (tuned|upc|headroom|robustness):`)
	p.write("plans/all.yaml", optional.ReplaceAllString(p.read("plans/many.yaml"), "$1:"))
	p.finish(p.start("plan", "plans/all.yaml"), 0)

	p.write("reviews.tsv", "text\tlabel\nDull.\t0\nA good film.\t1\n")
	if p.finish(p.start("init", "reviews.tsv"), 0); len(p.run("experiment.yaml").Robustness) != 1 {
		t.Error("labelled texts gave no robustness")
	}
	p.write("bare.csv", "dialogue_id,passage,question\n1,Here.,Where?\n")
	p.fails(p.start("init", "bare.csv", "--out", "bare.yaml"), 2, "bare.csv", "no answers")
}

func TestInitTestsASearchWithoutADownloadAndTrainsOnlyWhenAsked(t *testing.T) {
	p := newProject(t, 1)
	p.Setenv("HF_HUB_CACHE", p.path("empty"))
	p.must(pipelinetest.WriteChats(p.dir, 48))
	first := []string{"init", "chats.jsonl", "--corpus", "docs.jsonl", "--answers", "people"}
	said := p.decode(new(any), first...)
	if results := p.run("experiment.yaml"); systemOf(results, "keywords").AgainstRule == nil ||
		len(results.Models) > 0 || !strings.Contains(said, "with --train") {
		t.Errorf("init said %s, and the run has %v", said, report.Of(&results))
	}
	said = p.decode(new(any), append(first, "--train", "--out", "trained.yaml")...)
	if results := p.run("trained.yaml"); systemOf(results, "adapted").Verdict == nil ||
		len(results.Models) != 1 || !strings.Contains(said, "training will take about") {
		t.Errorf("init said %s, and the run has %v", said, report.Of(&results))
	}

	p.onHub()
	p.decode(new(any), append(first, "--reader", "deepset/roberta-base-squad2", "--out", "read.yaml")...)
	if results := p.run("read.yaml", "--set", "data.mine.sample.test=2"); len(results.Systems) != 8 {
		t.Errorf("got %v", report.Of(&results))
	}
}

// asTheManualAssumes gives a project the files that the manual's commands name,
// with made-up data in place of the publishers'.
func (p project) asTheManualAssumes() (env []string) {
	p.onHub()
	p.must(pipelinetest.PutRetrieversOnHub(p.path("hub")))
	p.write("rewritten.jsonl", `{"id": "test0#1", "rewrite": "what is the colour ?"}`)
	p.must(pipelinetest.WritePublished(p.dir, 120),
		tiny.Write(p.path("models/our-reader"), tiny.Spec{Type: "bert", SpanHead: true}))
	for _, name := range []string{"coqa", "quac"} {
		var file struct{ Data []json.RawMessage }
		p.must(store.ReadJSON(p.path(name+".json"), &file))
		p.must(store.WriteJSON(p.path(name+"-train.json"), file.Data[:80]),
			store.WriteJSON(p.path(name+"-dev.json"), file.Data[80:]))
	}
	p.write("quac-val.json", p.read("quac-dev.json"))
	p.write("fresh.json", p.read("coqa-dev.json"))
	var canard []json.RawMessage // three turns each of three dialogues in four
	p.must(store.ReadJSON(p.path("canard.json"), &canard))
	p.must(store.WriteJSON(p.path("canard-train.json"), canard[:180]),
		store.WriteJSON(p.path("canard-dev.json"), canard[180:]))
	p.write("dialogues.csv", spreadsheet(metrics.MinDialogues, false))
	p.write("reviews.tsv", "text\tlabel\nDull.\t0\nA good film.\t1\n")
	p.write("old.json", `[{"id": "1", "turn_id": 1, "answer": "Oslo"}]`)
	p.write("new.json", `[{"id": "1", "turn_id": 1, "answer": "Order 1"}]`)
	p.must(pipelinetest.WriteChats(p.dir, metrics.MinDialogues))
	p.write("vague.tsv", p.read("qrels.tsv"))
	p.write("qrels.tsv", p.read("judged.tsv"))
	p.write("old.run", "ship0000#1 Q0 ship0000-builder 1 1 old\n")
	p.write("new.run", "ship0000#1 Q0 ship0000-route 1 1 new\n")
	p.write("paper.yaml", pipelinetest.EveryStage)
	stories, err := datasets.Read(p.path("coqa.json"), "")
	p.must(err)
	ruled := "dialogue_id,passage,question,answer,rewrite\n"
	for _, turn := range slices.Concat(stories...) {
		ruled += strings.Join([]string{turn.DialogueID, turn.Passage, turn.Question, turn.Answer, "what?\n"}, ",")
	}
	p.write("ruled.jsonl", ruled)

	address := regexp.MustCompile(`https://\S*?(coqa-train|coqa-dev|train_v0|val_v0|CANARD|qrecc|polarity)[^\s,}"]*`)
	local := map[string]string{
		"coqa-train": "coqa-train.json", "coqa-dev": "coqa-dev.json",
		"train_v0": "quac-train.json", "val_v0": "quac-val.json",
		"CANARD": "canard.json", "qrecc": "qrecc.json", "polarity": "reviews.tsv",
	}
	root := os.DirFS(datasetstest.Root(p.T))
	p.must(fs.WalkDir(root, "experiments", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path == "experiments/nightly/nightly.yaml" {
			return err
		}
		content, err := fs.ReadFile(root, path)
		text := address.ReplaceAllStringFunc(string(content), func(found string) string {
			return p.path(local[address.FindStringSubmatch(found)[1]])
		})
		if strings.HasSuffix(path, ".yaml") && strings.Contains(text, "://") {
			return fmt.Errorf("%s still names a host", path)
		}
		p.write(path, text)
		return err
	}))
	// The made-up task stands in for all the sets of these.
	for _, name := range []string{"search", "default", "distil", "route", "hybrid"} {
		name = "experiments/" + name + ".yaml"
		p.write(name, regexp.MustCompile(`retrieval/[^\s,\]}]+`).ReplaceAllStringFunc(p.read(name), madeUp))
	}
	p.nightlyExample()
	return strings.Fields(`COQA_TRAIN=coqa-train.json COQA_DEV=coqa-dev.json ` +
		`QUAC_TRAIN=quac-train.json QUAC_TEST=quac-val.json DOQA_COOKING=quac-val.json
		CANARD_TRAIN=canard-train.json CANARD_DEV=canard-dev.json QRECC=qrecc.json ` +
		`AMAZON=reviews.tsv SST2=reviews.tsv BLIND=models/our-reader
		BUCKET=gs://bucket PROJECT=project REGION=region IMAGE=image WORKER=worker`)
}

func madeUp(file string) string {
	switch {
	case strings.Contains(file, "corpus"):
		return "../corpus.jsonl"
	case strings.Contains(file, "qrels"):
		return "../vague.tsv"
	case strings.Contains(file, "rewrite"):
		return "../rewritten.jsonl"
	case strings.Contains(file, "train"):
		return "../train.jsonl"
	}
	return "../test.jsonl"
}

// Commands run in the order of the pages, as a reader would run them.
// One that is long, or needs a cloud or a GPU, is parsed and then planned.
func TestTheCommandsOfTheManualAndOfHelpWork(t *testing.T) {
	storeless := func(args []string) bool {
		return !slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "://") })
	}
	p := newProject(t, 20)
	env := p.asTheManualAssumes()
	p.run("tiny.yaml", "--out", "trained")

	// The manual's addresses stand for the reader's own services.
	found := httpapitest.ByWords(httpapitest.ReadPassages(t, p.path("docs.jsonl")))
	mocks := strings.NewReplacer(
		"http://localhost:8000/search", httpapitest.NewServer(t, "/search", httpapitest.Searching(found)).URL,
		"http://localhost:8080/v1", openaitest.NewServer(t, pipelinetest.GradeShips).URL)

	lines := p.documentedLines()
	ran, call := map[string]bool{}, regexp.MustCompile(`^\s*(?:\w+=\S+\s+)*(?:\S*bin/)?reask ([^|]*)`)
	for _, line := range lines {
		isRepeat := ran[strings.TrimSpace(line)] && !strings.Contains(line, "reask init") // later lines read its file
		if !call.MatchString(line) || isRepeat {
			continue
		}
		ran[strings.TrimSpace(line)] = true
		printed := p.shell(0, `printf '%s\n' `+mocks.Replace(call.FindStringSubmatch(line)[1]), env...)
		args := strings.Split(strings.TrimSuffix(printed, "\n"), "\n")
		var cli commands
		if args[0] != "--version" {
			if _, err := kong.Must(&cli, helpVariables()).Parse(args); err != nil {
				t.Errorf("%s: %v", line, err)
				continue
			}
		}
		switch run := cli.Run; {
		case args[0] == "run" &&
			(strings.Contains(run.Experiment, "experiments/") || run.Runner != "local" || !storeless(args)):
			args = []string{"plan", strings.TrimPrefix(run.Experiment, "share/reask/")}
			for _, set := range run.Set {
				args = append(args, "--set", set)
			}
		case args[0] == "doctor" && cli.Doctor.Device == "cuda:0":
			args = args[:1]
		case args[0] == "serve":
			_, stop := p.serve(args...)
			stop()
			continue
		case args[0] == "init":
			p.must(os.RemoveAll(p.path(cli.Init.Out)))
		case args[0] == "label":
			p.must(os.RemoveAll(p.path(cli.Label.Out)))
		case args[0] == "export":
			p.must(os.RemoveAll(p.path(cli.Export.Out)))
			args = append(args, "--from", "trained")
		}
		if c := p.start(args...); c.Wait() != nil {
			t.Errorf("%s\n%s", line, &c.stderr)
		}
	}
	if len(ran) < 35 {
		t.Errorf("only %d commands were found", len(ran))
	}
}

// documentedLines gives the lines of the manual's shell blocks, and then those of each command's help.
func (p project) documentedLines() []string {
	pages, _ := filepath.Glob("../../docs/*.md")
	var lines []string
	for _, page := range append([]string{"../../README.md"}, pages...) {
		text, err := os.ReadFile(page)
		p.must(err)
		for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
			lines = append(lines, strings.Split(strings.ReplaceAll(block[1], "\\\n", ""), "\n")...)
		}
	}
	for _, command := range kong.Must(&commands{}, helpVariables()).Model.Children {
		if !strings.Contains(command.Detail, "reask "+command.Name) {
			p.Errorf("the help of %s has no example", command.Name)
		}
		lines = append(lines, strings.Split(command.Detail, "\n")...)
	}
	return lines
}

func TestAShellCanCompleteEveryFlag(t *testing.T) {
	p := project{t, t.TempDir()}
	for _, command := range kong.Must(&commands{}, helpVariables()).Model.Children {
		offered := p.shell(0, "reask", "COMP_LINE=reask "+command.Name+" --")
		for _, flag := range command.Flags {
			if !strings.Contains(offered, "--"+flag.Name+"\n") {
				t.Errorf("%s --%s is not among %q", command.Name, flag.Name, offered)
			}
		}
	}
}
