package pipelines

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"reask/internal/hub"
	"reask/internal/store"
	"reask/schemas"
	"reask/transforms"
)

// Graph is an experiment, checked and ready to run.
type Graph struct {
	Experiment schemas.Experiment // with every default filled in
	Stages     []schemas.Stage    // parents first
	Notes      []string           // what the user should know about the data

	resolved  *yaml.Node
	systems   []systemPlan
	rewriters []rewriterPlan
	trained   []trainedModel
	outside   []outsideModel
}

// builder grows a Graph from a file.
type builder struct {
	*Graph
	*file
	download hub.Progress

	data         map[string]*dataSet
	readerOf     map[string]*readerNode   // nil while it is being built
	rewriterOf   map[string]*rewriterNode // likewise
	outsideByRef map[string]outsideModel
}

// Load reads an experiment file, with KEY=VALUE overrides, and all its data. It
// resolves models but leaves their weights. An error names the place in the file.
func Load(ctx context.Context, path string, overrides []string, download hub.Progress) (*Graph, error) {
	f, err := readFile(path, overrides)
	if err != nil {
		return nil, err
	}
	b := &builder{
		Graph: &Graph{Experiment: schemas.Experiment{
			Name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), Seed: 1, Precision: "auto", Margin: 1,
		}},
		file: f, download: download,
		data: map[string]*dataSet{}, readerOf: map[string]*readerNode{}, rewriterOf: map[string]*rewriterNode{},
		outsideByRef: map[string]outsideModel{},
	}
	if err := f.root.Decode(&b.Experiment); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	if err := b.loadData(ctx); err != nil {
		return nil, err
	}
	for _, name := range f.names("readers") {
		if _, err := b.reader(ctx, "readers", name); err != nil {
			return nil, err
		}
	}
	for _, name := range f.names("rewriters") {
		if _, err := b.rewriter(ctx, "rewriters", name); err != nil {
			return nil, err
		}
	}
	if err := b.addSystems(ctx); err != nil {
		return nil, err
	}
	if len(b.Stages) == 0 {
		return nil, fmt.Errorf("%s: there is nothing to run: add a system, as in systems: {plain: {reader: NAME}}", path)
	}
	b.resolved, err = b.resolve()
	return b.Graph, err
}

type inputs = map[string]schemas.Input

// add puts a stage into the graph, unless it is there under this name, and returns its output.
func (b *builder) add(name string, task transforms.Task, in inputs) schemas.Input {
	stage := schemas.Stage{Name: name, Inputs: in}
	stage.Kind, stage.Version = task.Kind()
	var err error
	if stage.Settings, err = json.Marshal(task); err != nil {
		panic(err) // check has refused the only values that JSON cannot hold
	}
	if in[transforms.ReaderInput] != (schemas.Input{}) || in[transforms.RewriterInput] != (schemas.Input{}) {
		stage.Precision = b.Experiment.Precision
	}
	stage.Key = keyOf(stage)
	if !slices.ContainsFunc(b.Stages, func(s schemas.Stage) bool { return s.Name == name }) {
		b.Stages = append(b.Stages, stage)
	}
	return schemas.Input{Stage: stage.Key}
}

// keyOf hashes all that decides a stage's output, and nothing else: no name, path or device.
func keyOf(stage schemas.Stage) string {
	stage.Name, stage.Key, stage.Inputs = "", "", maps.Clone(stage.Inputs)
	for role, input := range stage.Inputs {
		input.Path = ""
		stage.Inputs[role] = input
	}
	return store.DigestOf(stage)[:24]
}

// parentsOf lists the keys of a stage's parents.
func parentsOf(stage schemas.Stage) (keys []string) {
	for _, role := range slices.Sorted(maps.Keys(stage.Inputs)) {
		if key := stage.Inputs[role].Stage; key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

// until gives the stages that a name selects, with all that they need. The name
// is a stage's, or its beginning such as "finetune". An empty one selects all.
func (g *Graph) until(name string) ([]schemas.Stage, error) {
	if name == "" {
		return g.Stages, nil
	}
	var selected []schemas.Stage
	var names []string
	needed := map[string]bool{}
	for _, stage := range slices.Backward(g.Stages) {
		names = append(names, stage.Name)
		if needed[stage.Key] || strings.HasPrefix(stage.Name+"/", name+"/") {
			selected = append(selected, stage)
			for _, key := range parentsOf(stage) {
				needed[key] = true
			}
		}
	}
	slices.Reverse(selected)
	slices.Reverse(names)
	if len(selected) == 0 {
		return nil, fmt.Errorf("--until: there is no stage %q: %s", name, suggest(name, names))
	}
	return selected, nil
}

// defined checks that the value at a path names an entry of a section, and
// returns the name as that section spells it.
func (b *builder) defined(path, section, name string) (string, error) {
	names := b.names(section)
	if i := slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) }); i >= 0 {
		return names[i], nil
	}
	if name == "" {
		return "", b.errorf(path, "it is missing: name one of the %s", section)
	}
	return "", b.errorf(path, "%q is not among the %s: %s", name, section, suggest(name, names))
}
