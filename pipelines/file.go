// Package pipelines turns an experiment file into a graph of stages, and runs
// the unfinished part of that graph as one Beam job.
package pipelines

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"reask/internal/store"
	"reask/schemas"
)

const (
	maxFileBytes = 1 << 20
	maxNodes     = 100_000 // aliases can make a small file stand for a huge one
)

// file is an experiment file as a tree, so that an error can name its line.
// Nodes that --set put there have no line. A path is keys joined by dots.
type file struct {
	path string
	root *yaml.Node
}

// readFile parses an experiment file, applies KEY=VALUE overrides, and checks
// every key and value on its own.
func readFile(path string, overrides []string) (*file, error) {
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
		return nil, fmt.Errorf("%s is over 1 MB, too large for an experiment file: name the YAML file that points to your data", path)
	}

	f := &file{path: path}
	if f.root, err = parse(text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if f.root == nil || f.root.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("%s is not an experiment file: it should have the keys data, readers, rewriters and systems", path)
	}
	for _, override := range overrides {
		if err := f.set(override); err != nil {
			return nil, fmt.Errorf("--set %s: %w", override, err)
		}
	}
	return f, f.check(f.root, reflect.TypeFor[schemas.Experiment](), "", "", "")
}

// parse returns the one document in the text, with its aliases written out, or nil if there is none.
func parse(text []byte) (root *yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			budget := maxNodes
			if root = expand(root, &budget); budget < 0 {
				return nil, errors.New("its aliases refer to themselves, or stand for too much: write them out")
			}
			return root, nil
		case err != nil:
			return nil, fmt.Errorf("%s: it must be plain YAML, indented with spaces and not tabs", strings.TrimPrefix(err.Error(), "yaml: "))
		case isNull(document.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("line %d: a second document starts: keep one experiment to a file", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

// expand copies a tree with aliases and merge keys written out, so that an
// override changes one place only.
func expand(node *yaml.Node, budget *int) *yaml.Node {
	if *budget--; node == nil || *budget < 0 {
		return node
	}
	if node.Kind == yaml.AliasNode {
		return expand(node.Alias, budget)
	}
	copied := *node
	copied.Content = nil
	var merged []*yaml.Node
	for i := 0; i < len(node.Content); i++ {
		if node.Kind != yaml.MappingNode || i%2 == 1 || node.Content[i].Tag != "!!merge" {
			copied.Content = append(copied.Content, expand(node.Content[i], budget))
			continue
		}
		i++
		if source := expand(node.Content[i], budget); source.Kind == yaml.SequenceNode {
			merged = append(merged, source.Content...)
		} else {
			merged = append(merged, source)
		}
	}
	for _, source := range merged {
		for pair := range slices.Chunk(source.Content, 2) {
			if *budget >= 0 && find(&copied, pair[0].Value) < 0 {
				copied.Content = append(copied.Content, pair...)
			}
		}
	}
	return &copied
}

// find gives the index of a key in a mapping's content, or -1. Letter case does not count.
func find(mapping *yaml.Node, key string) int {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if strings.EqualFold(mapping.Content[i].Value, key) {
			return i
		}
	}
	return -1
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func emptyMapping(line int) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map", Line: line}
}

// set applies one KEY=VALUE. The value is YAML, and null removes the key.
func (f *file) set(override string) error {
	path, text, found := strings.Cut(override, "=")
	if !found || path == "" {
		return errors.New("write KEY=VALUE, such as readers.base.train.epochs=1")
	}
	value, err := parse([]byte(text))
	if err != nil {
		return err
	}
	return put(f.root, path, value, 0)
}

// put gives the key at a path this value, as if it stood on this line. nil removes the key.
func put(node *yaml.Node, path string, value *yaml.Node, line int) error {
	keys := strings.Split(path, ".")
	for depth, key := range keys {
		if isNull(node) {
			*node = *emptyMapping(node.Line)
		}
		if node.Kind != yaml.MappingNode {
			return fmt.Errorf("%s is a single value, and has no keys", strings.Join(keys[:depth], "."))
		}
		i := find(node, key)
		if i < 0 && value == nil {
			return fmt.Errorf("the file has no %s to remove", strings.Join(keys[:depth+1], "."))
		}
		if i < 0 {
			i = len(node.Content)
			node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key, Line: line}, emptyMapping(line))
		}
		switch {
		case depth < len(keys)-1:
			node = node.Content[i+1]
		case value == nil:
			node.Content = slices.Delete(node.Content, i, i+2)
		default:
			node.Content[i].Line, node.Content[i+1] = line, onLine(value, line)
		}
	}
	return nil
}

func onLine(node *yaml.Node, line int) *yaml.Node {
	node.Line = line
	for _, child := range node.Content {
		onLine(child, line)
	}
	return node
}

// lookup returns the value at a path, or nil, and the line of the last key on the way to it.
func (f *file) lookup(path string) (node *yaml.Node, line int) {
	node, line = f.root, f.root.Line
	for key := range strings.SplitSeq(path, ".") {
		i := find(node, key)
		if i < 0 {
			return nil, line
		}
		node, line = node.Content[i+1], node.Content[i].Line
	}
	return node, line
}

// has reports whether the file gives this key.
func (f *file) has(path string) bool {
	node, _ := f.lookup(path)
	return node != nil
}

// names lists the keys at a path, in the file's order.
func (f *file) names(path string) (names []string) {
	if node, _ := f.lookup(path); node != nil {
		for pair := range slices.Chunk(node.Content, 2) {
			names = append(names, pair[0].Value)
		}
	}
	return names
}

// decode overwrites those settings that the file gives at a path.
func (f *file) decode(path string, settings any) error {
	if node, _ := f.lookup(path); node != nil {
		if err := node.Decode(settings); err != nil {
			return f.errorf(path, "%w", err)
		}
	}
	return nil
}

// folder is what a relative path at this key starts from: the experiment file's
// folder, or for one typed after --set, the current one.
func (f *file) folder(path string) string {
	if _, line := f.lookup(path); line == 0 {
		return "."
	}
	return store.Dir(f.path)
}

// errorf makes an error that starts with the file, line and key.
func (f *file) errorf(path, format string, args ...any) error {
	_, line := f.lookup(path)
	return f.errorAt(line, path, format, args...)
}

func (f *file) errorAt(line int, path, format string, args ...any) error {
	place := fmt.Sprintf("%s:%d: %s", f.path, line, path)
	if line == 0 {
		place = "--set " + path
	}
	return fmt.Errorf("%s: %w", strings.TrimSuffix(place, ": "), fmt.Errorf(format, args...))
}
