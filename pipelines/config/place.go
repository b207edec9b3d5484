package config

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"reask/internal/store"
)

// Place is a mapping in an experiment file, such as an entry. A key is a path within it, joined by dots.
// It is empty for the place itself.
type Place struct {
	file string
	path string
	node *yaml.Node // nil if the file lacks it
	line int        // 0 for what --set put there

	base *Place // whose keys this one starts from
}

// Under is the place at a key. If the file lacks that, it has the line of the last key on the way to it.
func (p Place) Under(key string) Place {
	if key == "" {
		return p
	}
	under := Place{file: p.file, path: p.Path(key), node: p.node, line: p.line}
	for name := range strings.SplitSeq(key, ".") {
		if under.node == nil {
			break
		}
		i := find(under.node, name)
		if i < 0 {
			under.node = nil
			break
		}
		under.line = under.node.Content[i].Line
		under.node = under.node.Content[i+1]
	}
	return under
}

// Has reports whether the file gives this key.
func (p Place) Has(key string) bool { return p.Under(key).node != nil }

// Text returns the single value at a key, or nothing if the file lacks it.
func (p Place) Text(key string) (text string) {
	p.Under(key).Overlay(&text)
	return text
}

// Keys lists the keys that the file gives here.
func (p Place) Keys() (keys []string) {
	for pair := range slices.Chunk(p.node.Content, 2) {
		keys = append(keys, pair[0].Value)
	}
	return keys
}

// Path spells a key as --set takes it.
func (p Place) Path(key string) string { return strings.Trim(p.path+"."+key, ".") }

// Folder is what a relative path at this key starts from: the experiment file's
// folder, or for one typed after --set, the current one.
func (p Place) Folder(key string) string {
	if p.base != nil && !p.Has(key) {
		return p.base.Folder(key)
	}
	if p.Under(key).line == 0 {
		return "."
	}
	return store.Dir(p.file)
}

// Errorf makes an error that starts with the file, line and key.
func (p Place) Errorf(key, format string, args ...any) error {
	under := p.Under(key)
	where := fmt.Sprintf("%s:%d: %s", p.file, under.line, under.path)
	if under.line == 0 {
		where = "--set " + under.path
	}
	return fmt.Errorf("%s: %w", strings.TrimSuffix(where, ": "), fmt.Errorf(format, args...))
}

func (p Place) onLine(line int) Place {
	p.line = line
	return p
}

// Overlay overwrites those settings that the file gives here.
func (p Place) Overlay(settings any) {
	if p.node != nil {
		_ = p.node.Decode(settings) // it has been checked, and decoded as a whole
	}
}
