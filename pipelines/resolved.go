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
		if i := find(node, key); i >= 0 {
			node.Content = slices.Delete(node.Content, i, i+2)
		}
	}
	// These have values here, but a file may not give them.
	for name, reader := range b.readerOf {
		if reader.settings.Tuned {
			remove("readers."+name, "threshold")
		}
	}
	for name, rewriter := range b.Experiment.Rewriters {
		path, node := "rewriters."+name, b.rewriterOf[name]
		if rewriter.Method == schemas.MethodPPO || rewriter.Method == schemas.MethodRLOO {
			remove(path+".train", "dropout")
		}
		for _, swept := range node.settings.Swept {
			group, key, _ := strings.Cut(swept, ".")
			remove(path+"."+group, key)
		}
		if !node.hasModel() {
			remove(path, "prompt")
			remove(path, "decoding")
		}
	}

	// Maps are written in the order of the alphabet, and systems are shown in that of the file.
	for section := range strings.FieldsSeq("data readers rewriters systems headroom robustness") {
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
