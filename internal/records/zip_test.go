package records_test

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"reask/internal/datasets"
	"reask/internal/records"
)

// archive writes a zip in which each member holds one dialogue, with the member's name as its id.
func archive(t *testing.T, members ...string) string {
	t.Helper()
	var content strings.Builder
	writer := zip.NewWriter(&content)
	for _, member := range members {
		w, err := writer.Create(member)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := fmt.Fprintf(
			w,
			`{"id": %q, "passage": "Text.", "turns": [{"question": "Why?"}]}`,
			member,
		); err != nil {
			t.Fatal(err)
		}
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "data.zip")
	if err := os.WriteFile(path, []byte(content.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReadChoosesAMember(t *testing.T) {
	canard := archive(
		t,
		"R/train.json",
		"R/dev.json",
		"R/test.json",
		"R/multiple_refs.json",
		"R/README",
		"__MACOSX/R/._dev.json",
	)
	qrecc := archive(t, "qrecc_train.json", "qrecc_test.json")
	for _, c := range []struct {
		path          string
		split         records.Split
		member, fault string
	}{
		{canard, records.Train, "R/train.json", ""},
		{canard, records.Validation, "R/dev.json", ""},
		{canard, records.Test, "R/test.json", ""},
		{canard + "#R/dev.json", records.Train, "R/dev.json", ""},
		{canard + "#dev.json", "", "", `has no member "dev.json"; name one of ["R/train.json" "R/dev.json"`},
		{canard, "", "", `"R/multiple_refs.json"] as ` + canard + "#MEMBER"},
		{qrecc, records.Test, "qrecc_test.json", ""},
		{qrecc, records.Validation, "", "hold out a share of the training data"},
		{archive(t, "test.json"), records.Validation, "", "has no single validation file"},
		{archive(t, "val_v0.2.json", "LICENSE", "__MACOSX/val_v0.2.json"), records.Test, "val_v0.2.json", ""},
		{archive(t, "train/a.jsonl", "test/a.jsonl"), records.Train, "train/a.jsonl", ""},
		{archive(t, "latest.json", "train.json"), records.Test, "", "has no single test file"},
		{archive(t, "train1.json", "train2.json"), records.Train, "", "has no single train file"},
		{archive(t), "", "", "holds no JSON, CSV"},
		{write(t, "PK\x03\x04 cut short"), "", "", "fetch it again"},
	} {
		dialogues, err := datasets.Read(c.path, c.split)
		file, _ := records.SplitMember(c.path)
		switch {
		case c.fault != "":
			rejected(t, err, file, c.fault)
		case err != nil:
			t.Error(err)
		default:
			equal(t, "member", ids(dialogues), []string{c.member})
		}
	}
}

func TestSplitMember(t *testing.T) {
	for path, want := range map[string][2]string{
		"a.zip#dir/dev.json": {"a.zip", "dir/dev.json"},
		"c#/A.ZIP#no#1.json": {"c#/A.ZIP", "no#1.json"},
		"a.zip":              {"a.zip", ""},
		"take#2.json":        {"take#2.json", ""},
	} {
		file, member := records.SplitMember(path)
		equal(t, path, [2]string{file, member}, want)
	}
}
