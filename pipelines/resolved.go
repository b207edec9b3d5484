package pipelines

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"reask/schemas"
)

// resolve writes the experiment out with every default, absolute paths and
// pinned commits, as a file that gives the same stage keys from any folder.
func (b *builder) resolve() (*yaml.Node, error) {
	out := &file{root: new(yaml.Node)}
	if err := out.root.Encode(b.Experiment); err != nil {
		return nil, err
	}
	remove := func(path, key string) {
		node, _ := out.lookup(path)
		i := find(node, key)
		node.Content = slices.Delete(node.Content, i, i+2)
	}
	// These two have values here, but a file may not give them.
	for name, reader := range b.readerOf {
		if reader.settings.Tuned {
			remove("readers."+name, "threshold")
		}
	}
	for name, rewriter := range b.Experiment.Rewriters {
		if rewriter.Method == schemas.MethodPPO {
			remove("rewriters."+name+".train", "dropout")
		}
	}

	// Maps are written in the order of the alphabet, and systems are shown in that of the file.
	for section := range strings.FieldsSeq("data readers rewriters systems") {
		if node, _ := out.lookup(section); node != nil {
			var ordered []*yaml.Node
			for _, name := range b.names(section) {
				ordered = append(ordered, node.Content[find(node, name):][:2]...)
			}
			node.Content = ordered
		}
	}
	return out.root, nil
}
