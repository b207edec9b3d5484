package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

// Each folder has one job, and so may import only these beside itself.
var layers = map[string][]string{
	"schemas":    {},
	"internal":   {"schemas"},
	"models":     {"schemas", "internal"},
	"transforms": {"schemas", "internal", "models", "beam"},
	"pipelines":  {"schemas", "internal", "models", "transforms", "beam"},
	"runners":    {"schemas", "internal", "beam"},
	"cmd":        {"schemas", "internal", "models", "transforms", "pipelines", "runners", "beam"},
}

func TestFoldersImportOnlyWhatTheirJobNeeds(t *testing.T) {
	for layer, allowed := range layers {
		err := fs.WalkDir(os.DirFS("../.."), layer, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), "../../"+path, nil, parser.ImportsOnly)
			if err != nil {
				return err
			}
			for _, spec := range file.Imports {
				imported, fine := strings.Trim(spec.Path.Value, `"`), true
				switch parts := strings.Split(imported, "/"); {
				case parts[0] == "reask":
					fine = parts[1] == layer || slices.Contains(allowed, parts[1])
				case slices.Contains(parts, "beam"):
					fine = slices.Contains(allowed, "beam")
				case slices.Contains(parts, "gotch"):
					fine = strings.HasPrefix(path, "models/torch/")
				}
				if !fine {
					t.Errorf("%s imports %s", path, imported)
				}
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	}
}
