// Package config reads an experiment file into typed entries, with the defaults that need no model or data.
// The YAML is read and checked once, and never changed after that.
package config

import (
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"reask/internal/spelling"
	"reask/internal/store"
	"reask/schemas"
)

const maxFileBytes = 1 << 20

// File is an experiment file. Its Place is the top level.
type File struct {
	Place
	Settings schemas.Experiment // without the sections

	Data       Section[Data]
	Readers    Section[Unread]
	Retrievers Section[Unread]
	Rewriters  Section[Unread]
	Judges     Section[Unread]
	Systems    Section[schemas.System]
	Headroom   Section[schemas.Headroom]
	Robustness Section[schemas.Robustness]
	Require    Section[schemas.Requirement]
}

// Name returns the path of the file.
func (f *File) Name() string { return f.file }

// Unread stands for the settings of an entry that comes in kinds. Place.ReadAs reads them once the kind is known.
type Unread struct{}

// Entry is a named member of a section.
type Entry[Settings any] struct {
	Place
	Name  string
	Value Settings
}

// Section has its entries in the file's order.
type Section[Settings any] struct {
	Key     string
	Entries []Entry[Settings]
}

// Names lists the names of the entries.
func (s Section[Settings]) Names() (names []string) {
	for _, entry := range s.Entries {
		names = append(names, entry.Name)
	}
	return names
}

// Under is the place of an entry that the section has.
func (s Section[Settings]) Under(name string) Place {
	entry, _ := s.Find(name)
	return entry.Place
}

// Find gives the entry of a name, in which letter case does not count. The error says what else to write.
func (s Section[Settings]) Find(name string) (Entry[Settings], error) {
	for _, entry := range s.Entries {
		if strings.EqualFold(entry.Name, name) {
			return entry, nil
		}
	}
	if name == "" {
		return Entry[Settings]{}, fmt.Errorf("it is missing: name one of the %s", s.Key)
	}
	return Entry[Settings]{}, fmt.Errorf("%q is not among the %s: %s", name, s.Key, spelling.Suggest(name, s.Names()))
}

// Read parses an experiment file, applies KEY=VALUE overrides, and checks every key and value on its own.
func Read(path string, overrides []string) (*File, error) {
	root, err := readTree(path)
	if err != nil {
		return nil, err
	}
	for _, override := range overrides {
		if err := set(root, override); err != nil {
			return nil, fmt.Errorf("--set %s: %w", override, err)
		}
	}
	top := Place{file: path, node: root, line: root.Line}
	if err := top.check(reflect.TypeFor[schemas.Experiment](), ""); err != nil {
		return nil, err
	}

	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	settings := schemas.Experiment{Name: name, Seed: 1, Scale: 1, Precision: "auto", Margin: schemas.DefaultMargin}
	if err := root.Decode(&settings); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for i, seed := range settings.Seeds {
		if slices.Contains(settings.Seeds[:i], seed) {
			return nil, top.Errorf("seeds", "%d is given twice: remove one", seed)
		}
	}
	f := &File{
		Place:      top,
		Settings:   settings.WithoutEntries(),
		Readers:    section(top, "readers", Unread{}),
		Retrievers: section(top, "retrievers", Unread{}),
		Rewriters:  section(top, "rewriters", Unread{}),
		Judges:     section(top, "judges", Unread{}),
		Systems:    section(top, "systems", schemas.System{Split: schemas.TestPart, Answers: schemas.GoldAnswers}),
		Headroom:   section(top, "headroom", schemas.Headroom{Sampling: schemas.DefaultSampling()}),
		Robustness: section(top, "robustness", schemas.Robustness{Split: schemas.TestPart}),
		Require:    section(top, "require", schemas.Requirement{}),
	}
	f.Data, err = dataSection(top)
	return f, err
}

func readTree(path string) (*yaml.Node, error) {
	in, err := store.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	text, err := io.ReadAll(io.LimitReader(in, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s is over 1 MB, too large for an experiment file: "+
			"name the YAML file that points to your data", path)
	}
	root, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if root == nil || root.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("%s is not an experiment file: "+
			"it should have the keys data, readers, rewriters and systems", path)
	}
	return root, nil
}

// section lays each entry over its defaults.
func section[Settings any](top Place, key string, defaults Settings) Section[Settings] {
	s, all := Section[Settings]{Key: key}, top.Under(key)
	if all.node == nil {
		return s
	}
	for pair := range slices.Chunk(all.node.Content, 2) {
		place := Place{file: all.file, path: all.Path(pair[0].Value), node: pair[1], line: pair[0].Line}
		entry := Entry[Settings]{Place: place, Name: pair[0].Value, Value: defaults}
		place.Overlay(&entry.Value)
		s.Entries = append(s.Entries, entry)
	}
	return s
}
