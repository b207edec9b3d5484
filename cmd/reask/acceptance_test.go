//go:build acceptance

package main

import (
	"cmp"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"reask/internal/datasets/datasetstest"
	"reask/internal/store"
	"reask/schemas"
)

// experiment runs one of the bundled files twice, and has pyarrow read all that
// it stored. With REASK_TEST_OUT set, it keeps its stages there and reuses them.
func experiment(t *testing.T, name string, data map[string]string, flags ...string) (results schemas.Results) {
	out := filepath.Join(cmp.Or(os.Getenv("REASK_TEST_OUT"), t.TempDir()), name)
	args := append([]string{"run", "../../experiments/" + name + ".yaml", "--json", "--out", out}, flags...)
	for key, file := range data {
		args = append(args, "--set", "data."+key+"="+datasetstest.Path(t, file))
	}
	for range 2 {
		command := exec.CommandContext(t.Context(), "reask", args...)
		command.Stderr = t.Output()
		output, err := command.Output()
		if err == nil {
			err = json.Unmarshal(output, &results)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if t.Log("\n", &results); cached(results.Stages) != len(results.Stages) {
		t.Errorf("the second run did work: %+v", results.Stages)
	}
	const python, tables = "../../bench/reference/python.sh", "../../bench/reference/tables.py"
	output, err := exec.CommandContext(t.Context(), python, tables, "read", out).CombinedOutput()
	if t.Logf("%s", output); err != nil {
		t.Error(err)
	}
	return results
}

func rowsOf[Row any](t *testing.T, path string) []Row {
	rows, err := store.ReadTable[Row](path)
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestAcceptanceDemoResolvesPronounsAndHelpsASearch(t *testing.T) {
	results := experiment(t, "demo", nil)
	if guided := results.Systems[6]; *guided.Verdict != schemas.Helps || len(results.Models) != 5 {
		t.Errorf("the search has %+v", guided)
	}
	pronoun := regexp.MustCompile(`(?i)\b(he|she|it|they|his|her|its|their|him|them)\b`)
	var asked, resolved int
	for _, turn := range rowsOf[schemas.Score](t, results.Systems[3].Scores) {
		if pronoun.MatchString(turn.Question) {
			if asked++; !pronoun.MatchString(turn.Rewrite) {
				resolved++
			}
		}
	}
	rewriter := results.Rewriters[0]
	t.Logf("%d of %d pronouns are gone", resolved, asked)
	if 2*resolved <= asked || rewriter.BLEU < rewriter.Copying.BLEU+15 {
		t.Errorf("BLEU is %.1f, and %.1f for copying", rewriter.BLEU, rewriter.Copying.BLEU)
	}
}

func TestAcceptanceQuAC(t *testing.T) {
	results := experiment(t, "quac-small", map[string]string{
		"quac.train":    "quac/train.merged.json",
		"rewards.train": "quac/train.merged.json",
		"quac.test":     "quac/val.whole50.json",
		"canard.train":  "canard/train.joinable.json",
		"canard.test":   "canard/dev.json",
	})
	if bleu, f1 := results.Rewriters[0].BLEU, results.Systems[1].F1; bleu < 44 || f1 < 35 {
		t.Errorf("the rewriter has %.1f BLEU and the reader %.1f F1, want 44 and 35", bleu, f1)
	}
	isPPO := func(s schemas.PlannedStage) bool { return s.Name == "ppo/ppo" }
	ppo := results.Stages[slices.IndexFunc(results.Stages, isPPO)]
	for _, step := range rowsOf[schemas.Step](t, filepath.Join(ppo.Path, "steps.parquet")) {
		if !(math.Abs(*step.KL) < 2*schemas.DefaultPPO().TargetKL) {
			t.Errorf("step %d has a KL of %v", step.Step, *step.KL)
		}
	}
	// A rewriter that has collapsed no longer ends its questions where people do.
	var asked, kept int
	for _, turn := range rowsOf[schemas.Score](t, results.Systems[4].Scores) {
		if strings.HasSuffix(turn.Question, "?") {
			if asked++; strings.HasSuffix(turn.Rewrite, "?") {
				kept++
			}
		}
	}
	if 100*kept < 95*asked {
		t.Errorf("after PPO only %d of %d questions are still questions", kept, asked)
	}
}

func TestAcceptanceCoQA(t *testing.T) {
	results := experiment(t, "coqa-small", map[string]string{
		"coqa.train": "coqa/train.sample.json", "coqa.test": "coqa/dev.sample.json", "qrecc.train": "qrecc/sample.json",
	})
	for _, s := range results.Systems {
		if s.Questions != 131 || s.Missing != 0 || len(s.Domains) != 4 || s.F1 < 25 {
			t.Errorf("%s: %+v", s.Name, s.AnswerScores)
		}
	}
}

func TestAcceptanceEveryPerturbationChangesEnoughRealTexts(t *testing.T) {
	results := experiment(t, "robustness", map[string]string{
		"coqa.train":  "coqa/dev.rebuilt.json",
		"quac.train":  "quac/train.merged.json",
		"quac.test":   "quac/val.whole50.json",
		"amazon.test": "sentiment/amazon.test1000.ft.txt", "sst2.test": "sentiment/sst2.dev.tsv",
	})
	for _, entry := range results.Robustness {
		for _, p := range entry.Perturbations {
			if len(entry.Perturbations) != 4 || p.Texts < 270 || p.Changed < 30 || p.Original < 35 {
				t.Errorf("%s with %s: %+v", entry.Name, p.Name, p.Sensitivity)
			}
		}
	}
}

// That is what allows bf16 as a default.
func TestAcceptanceTheDefaultPrecisionCostsNoF1(t *testing.T) {
	data := map[string]string{"doqa.test": "doqa/cooking.json"}
	lower := experiment(t, "precision", data)
	if lower.Precision == "fp32" {
		t.Skip("the default is fp32 on this machine")
	}
	full := experiment(t, "precision", data, "--set", "precision=fp32")
	got, want := lower.Systems[0].F1, full.Systems[0].F1
	t.Logf("%.3f F1 in %s, and %.3f in %s", got, lower.Precision, want, full.Precision)
	if math.Abs(got-want) > 0.3 || full.Precision != "fp32" {
		t.Error("want them within 0.3")
	}
}

func TestAcceptanceARunThatIsKilledTwentyTimesGivesTheUnbrokenRunsBytes(t *testing.T) {
	survivesKills(t, 20, 3)
}
