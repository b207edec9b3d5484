package config_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"reask/internal/store"
	_ "reask/pipelines" // which registers the kinds of entries
	"reask/pipelines/config"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// editor checks a file as an editor would, by the schema that init writes.
func editor(t *testing.T) func(text []byte) error {
	path := filepath.Join(t.TempDir(), "schema.json")
	must(t, store.WriteJSON(path, config.Schema()))
	schema, err := jsonschema.NewCompiler().Compile(path)
	must(t, err)
	return func(text []byte) error {
		var file any
		must(t, yaml.Unmarshal(text, &file))
		return schema.Validate(file)
	}
}

func TestTheManualsExamplesAreValid(t *testing.T) {
	manual, err := os.ReadFile("../../docs/experiments.md")
	must(t, err)
	paths, _ := filepath.Glob("../../experiments/*.yaml")
	nested, _ := filepath.Glob("../../experiments/*/*.yaml")
	paths = append(paths, nested...)
	for _, example := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(manual, -1) {
		paths = append(paths, filepath.Join(t.TempDir(), "example.yaml"))
		must(t, os.WriteFile(paths[len(paths)-1], example[1], 0o600))
	}
	check := editor(t)
	for _, path := range paths {
		if _, err := config.Read(path, nil); err != nil {
			t.Error(err)
		}
		text, err := os.ReadFile(path)
		must(t, err)
		if err := check(text); err != nil {
			t.Errorf("an editor refuses %s: %v", path, err)
		}
	}
}

func TestAnEditorSeesMistakesByTheSchema(t *testing.T) {
	check := editor(t)
	for text, where := range map[string]string{
		"sistems: {}":                                       "sistems",
		"scale: 2":                                          "/scale",
		"retrievers: {a: {from: bm25, b: 3}}":               "/retrievers/a",
		"retrievers: {a: {run: x, k1: 1}}":                  "/retrievers/a",
		"rewriters: {a: {rule: everything}}":                "/rewriters/a",
		"rewriters: {a: {method: ppo, rloo: {samples: 2}}}": "/rewriters/a",
		"rewriters: {a: {from: b, train: {epochs: 2}}}":     "/rewriters/a",
	} {
		if err := check([]byte(text)); err == nil || !strings.Contains(err.Error(), where) {
			t.Errorf("%s: got %v, want a mistake at %s", text, err, where)
		}
	}
}
