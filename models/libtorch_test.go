package models_test

import (
	"os/exec"
	"strings"
	"testing"

	// With these imports, Go runs the test again whenever one of the packages changes.
	_ "reask/models/metric"
	_ "reask/models/retriever/bm25"
	_ "reask/models/rewriter/rules"
)

func linksLibtorch(t *testing.T, name string) bool {
	t.Helper()
	command := exec.CommandContext(t.Context(), "go", "list", "-deps", name)
	imports, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, imports)
	}
	return strings.Contains(string(imports), "gotch") || strings.Contains(string(imports), "reask/models/torch")
}

func TestTheInterfacesTheRulesAndTheMetricsBuildWithoutLibtorch(t *testing.T) {
	for name, want := range map[string]bool{
		"reask/models":                false,
		"reask/models/metric":         false,
		"reask/models/rewriter/rules": false,
		"reask/models/retriever/bm25": false,
		"reask/models/reader":         true, // which shows that the check can tell
	} {
		if got := linksLibtorch(t, name); got != want {
			t.Errorf("%s links libtorch: got %v, want %v", name, got, want)
		}
	}
}
