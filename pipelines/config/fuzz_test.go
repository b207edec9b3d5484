package config_test

import (
	"os"
	"path/filepath"
	"testing"

	"reask/pipelines/config"
	"reask/pipelines/pipelinetest"
)

// No file or override may crash or hang the reader.
func FuzzExperimentFile(f *testing.F) {
	f.Add(pipelinetest.EveryStage, "readers.base.train.epochs=1")
	f.Add("a: &a {<<: *a}\n", "seeds=[1, 2]")
	f.Add("rewriters: {a: &a {method: ppo, sweep: {ppo.beta: [1]}}, b: {<<: [*a]}}\n", "rewriters.a=null")
	path := filepath.Join(f.TempDir(), "experiment.yaml")
	f.Fuzz(func(t *testing.T, text, override string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, overrides := range [][]string{nil, {override}} {
			if file, err := config.Read(path, overrides); err == nil {
				for _, entry := range file.Rewriters.Entries {
					if entry.Has("sweep") {
						_, _ = config.Variants(entry.Place)
					}
				}
			}
		}
	})
}
