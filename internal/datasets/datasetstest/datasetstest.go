// Package datasetstest finds the real data that some tests read. That data is
// not part of the repository.
package datasetstest

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
)

// Path returns the absolute path of a file such as "quac/val.whole50.json" in
// the folder that REASK_TEST_DATA names, by default ../shared/data. A relative
// folder starts at the repository's root. Without the folder the test is
// skipped; a folder that lacks the file fails it, so that a misspelt name
// cannot turn a test off.
func Path(t testing.TB, name string) string {
	t.Helper()
	folder := cmp.Or(os.Getenv("REASK_TEST_DATA"), "../shared/data")
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(Root(t), folder)
	}
	if _, err := os.Stat(folder); err != nil {
		t.Skipf("needs real data: set REASK_TEST_DATA to a folder that holds %s (%v)", name, err)
	}
	path := filepath.Join(folder, name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("the test data is incomplete: %v", err)
	}
	return path
}

// Root returns the repository's root: the nearest folder with a go.mod, from
// the working directory up.
func Root(t testing.TB) string {
	t.Helper()
	folder, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			return folder
		}
		parent := filepath.Dir(folder)
		if parent == folder {
			t.Fatal("no go.mod above the working directory; look test data up before changing it")
		}
		folder = parent
	}
}
