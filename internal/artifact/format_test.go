package artifact_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/parquet-go/parquet-go"

	"reask/internal/artifact"
	"reask/internal/store"
	"reask/schemas"
)

// testdata/format1 is part of an output folder as format 1 wrote it, without the
// models' weights. It must never be regenerated: a new format gets a new folder.
func TestFormat1OpensWhole(t *testing.T) {
	root := artifact.Root("testdata/format1")
	stages, err := os.ReadDir(root.Stage(""))
	if must(t, err); len(stages) != 8 {
		t.Fatalf("%d stages", len(stages))
	}
	for _, entry := range stages {
		dir := root.Stage(entry.Name())
		m, err := artifact.ReadManifest(dir)
		must(t, err)
		keepsJSON[schemas.Manifest](t, filepath.Join(dir, artifact.ManifestFile))
		switch m.Stage.Kind {
		case "split":
			keepsTables[schemas.Turn](t, dir+"/*/*.parquet")
		case "finetune":
			keepsJSON[schemas.Reading](t, dir+"/model/reask.json")
		case "candidates":
			keepsTables[schemas.Candidate](t, dir+"/*/*.parquet")
		case "select":
			keepsTables[schemas.Winner](t, dir+"/*/*.parquet")
		case "ppo":
			keepsJSON[schemas.Rewriting](t, dir+"/model/reask.json")
			keepsTables[schemas.Step](t, dir+"/*.parquet")
		case "predict":
			keepsTables[schemas.Prediction](t, dir+"/*/*.parquet")
		case "evaluate":
			keepsTables[schemas.Score](t, dir+"/*.parquet")
			_, err := root.Lookup(entry.Name())
			must(t, err)
		}
	}
}

func keepsJSON[Value any](t *testing.T, path string) {
	var value Value
	var stored, again any
	must(t, store.ReadJSON(path, &value), store.ReadJSON(path, &stored))
	text, err := json.Marshal(value)
	if must(t, err, json.Unmarshal(text, &again)); !holds(again, stored) {
		t.Errorf("%s is read as %s", path, text)
	}
}

func keepsTables[Row any](t *testing.T, pattern string) {
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Errorf("nothing matches %s", pattern)
	}
	for _, path := range paths {
		copied := filepath.Join(t.TempDir(), "copy.parquet")
		rows, err := store.ReadTable[Row](path)
		must(t, err, store.WriteTable(copied, rows))
		stored, err := parquet.ReadFile[any](path)
		must(t, err)
		again, err := parquet.ReadFile[any](copied)
		must(t, err)
		for i := range stored {
			if !holds(again[i], stored[i]) {
				t.Errorf("%s: %v is read as %v", path, stored[i], again[i])
			}
		}
	}
}

// holds reports whether now has all that was stored. It may have more keys.
func holds(now, stored any) bool {
	object, isObject := stored.(map[string]any)
	if !isObject {
		return reflect.DeepEqual(now, stored)
	}
	other, _ := now.(map[string]any)
	for key, value := range object {
		if !holds(other[key], value) {
			return false
		}
	}
	return true
}
