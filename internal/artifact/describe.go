package artifact

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"reask/internal/store"
	"reask/schemas"
)

// Description says what a data file or an artifact holds.
type Description struct {
	Format    string `json:"format"` // a data format, "parquet", "stage" or "model"
	Dialogues int    `json:"dialogues"`
	Turns     int    `json:"turns"`

	// Of a data file.
	Passages   int `json:"passages,omitempty"`
	Unanswered int `json:"unanswered,omitempty"`
	Rewrites   int `json:"rewrites,omitempty"`

	// Of what a run stored.
	Rows    int64    `json:"rows,omitempty"`
	Columns []string `json:"columns,omitempty"`
	Stage   string   `json:"stage,omitempty"`
	Model   string   `json:"model_type,omitempty"`
	Outputs []string `json:"outputs,omitempty"` // files, and folders of them
}

// DescribeDialogues counts what a data file holds.
func DescribeDialogues(dialogues []schemas.Dialogue) Description {
	d := Description{Format: string(dialogues[0][0].Format), Dialogues: len(dialogues)}
	passages := map[string]bool{}
	for _, dialogue := range dialogues {
		for _, turn := range dialogue {
			if turn.Passage != "" {
				passages[turn.Passage] = true
			}
			d.Turns++
			if turn.Unanswered {
				d.Unanswered++
			}
			if turn.Rewrite != "" {
				d.Rewrites++
			}
		}
	}
	d.Passages = len(passages)
	return d
}

// Describe describes a Parquet file, a folder of them, a model's folder, or a stage by its folder or manifest.
func Describe(path string) (d Description, err error) {
	if filepath.Base(path) == ManifestFile {
		path = store.Dir(path)
	}
	d.Format = "parquet"
	tables := []string{path}
	if entry, err := store.Stat(path); err == nil && entry.IsDir {
		if tables, err = d.folder(path); err != nil {
			return d, err
		}
	}
	for _, table := range tables {
		if err := d.addTable(table); err != nil {
			return d, fmt.Errorf("%s: %w", table, err)
		}
	}
	return d, nil
}

// folder notes the stage or model that a folder holds, if any, and lists its tables.
func (d *Description) folder(dir string) (tables []string, err error) {
	entries, err := store.List(dir)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	var config struct {
		ModelType string `json:"model_type"`
	}
	if m, err := ReadManifest(dir); err == nil {
		d.Format, d.Stage, names = "stage", m.Stage.Name, slices.Sorted(maps.Keys(m.Outputs))
		for _, name := range names {
			top, _, _ := strings.Cut(name, "/")
			d.Outputs = slices.Compact(append(d.Outputs, top))
		}
	} else if store.ReadJSON(store.Join(dir, "config.json"), &config) == nil {
		d.Format, d.Model, d.Outputs = "model", config.ModelType, names
		return nil, nil
	}
	for _, name := range names {
		if filepath.Ext(name) == ".parquet" {
			tables = append(tables, store.Join(dir, name))
		}
	}
	if d.Format != "stage" && len(tables) == 0 {
		return nil, fmt.Errorf("%s holds no tables, model or finished stage: name a file", dir)
	}
	return tables, nil
}

// addTable counts one table. No dialogue is in two tables of a stage.
func (d *Description) addTable(path string) error {
	count, columns, err := store.TableShape(path)
	d.Rows += count
	d.Columns = columns
	if !slices.Contains(columns, "dialogue_id") {
		return err
	}

	type ids struct {
		Turn     string `parquet:"id"`
		Dialogue string `parquet:"dialogue_id"`
	}
	rows, err := store.ReadTable[ids](path)
	dialogues, turns := map[string]bool{}, map[string]bool{}
	for _, row := range rows {
		dialogues[row.Dialogue], turns[row.Turn] = true, true
	}
	d.Dialogues, d.Turns = d.Dialogues+len(dialogues), d.Turns+len(turns)
	return err
}
