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
	// Unconfirmed names the inputs that came from the cache, as their source was out of reach.
	Unconfirmed []string

	resolved   *yaml.Node
	systems    []systemPlan
	rewriters  []rewriterPlan
	trained    []trainedModel
	sweeps     []sweepPlan
	headroom   []headroomPlan
	robustness []robustnessPlan
	outside    []outsideModel
}

// builder grows a Graph from a file.
type builder struct {
	*Graph
	*file
	download hub.Progress

	data         map[string]*dataSet
	seed         uint64                    // of training, in this pass over the file
	repeat       bool                      // this is a later pass, for another of the seeds
	givenBy      map[string]*givenRewrites // by rewriter
	readerOf     map[string]*readerNode    // nil while it is being built
	rewriterOf   map[string]*rewriterNode  // likewise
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
			Name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), Seed: 1, Scale: 1, Precision: "auto", Margin: 1,
		}},
		file: f, download: download,
		data: map[string]*dataSet{}, givenBy: map[string]*givenRewrites{}, outsideByRef: map[string]outsideModel{},
	}
	if err := f.root.Decode(&b.Experiment); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	if err := b.loadData(ctx); err != nil {
		return nil, err
	}
	seeds := b.Experiment.Seeds
	if len(seeds) == 0 {
		seeds = []uint64{b.Experiment.Seed}
	}
	for i, seed := range seeds {
		if slices.Contains(seeds[:i], seed) {
			return nil, b.errorf("seeds", "%d is given twice: remove one", seed)
		}
		b.seed, b.repeat = seed, i > 0
		if err := b.addModels(ctx); err != nil {
			return nil, err
		}
	}
	if len(b.Stages) == 0 {
		return nil, fmt.Errorf("%s: there is nothing to run: add a system, as in systems: {plain: {reader: NAME}}", path)
	}
	b.resolved, err = b.resolve()
	return b.Graph, err
}

// addModels adds all that depends on the training seed.
func (b *builder) addModels(ctx context.Context) error {
	var given schemas.Experiment // an earlier pass has filled in the entries
	if err := b.root.Decode(&given); err != nil {
		return err
	}
	b.Experiment.Readers, b.Experiment.Rewriters, b.Experiment.Systems = given.Readers, given.Rewriters, given.Systems
	b.readerOf, b.rewriterOf = map[string]*readerNode{}, map[string]*rewriterNode{}
	for _, name := range b.names("readers") {
		if _, err := b.reader(ctx, "readers", name); err != nil {
			return err
		}
	}
	for _, name := range b.names("rewriters") {
		if _, err := b.rewriter(ctx, "rewriters", name); err != nil {
			return err
		}
	}
	if err := b.addSystems(ctx); err != nil || b.repeat {
		return err
	}
	if err := b.addHeadroom(ctx); err != nil {
		return err
	}
	return b.addRobustness(ctx)
}

type inputs = map[string]schemas.Input

// add puts a stage into the graph, unless it is there under this name, and returns
// its output. Where a later seed makes a difference, the name gains that seed.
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
	if sized, trains := task.(transforms.Sized); trains {
		stage.DeviceSized = sized.SizedByDevice()
	}
	stage.Key = keyOf(stage)
	for _, stage.Name = range []string{name, b.seeded(name)} {
		if slices.ContainsFunc(b.Stages, func(s schemas.Stage) bool { return s.Name == stage.Name && s.Key == stage.Key }) {
			return schemas.Input{Stage: stage.Key}
		}
	}
	b.Stages = append(b.Stages, stage)
	return schemas.Input{Stage: stage.Key}
}

// seeded is the name of something that this pass makes anew.
func (b *builder) seeded(name string) string {
	if b.repeat {
		return fmt.Sprintf("%s/seed-%d", name, b.seed)
	}
	return name
}

// addCandidates is add for at least this many candidates. All that differ only in
// their number are one stage, which draws the most.
func (b *builder) addCandidates(name string, task transforms.Candidates, count int, in inputs) schemas.Input {
	candidates := b.add(name, task, in)
	for _, stage := range b.Stages {
		if stage.Key == candidates.Stage {
			count = max(count, stage.Extent)
		}
	}
	for i, stage := range b.Stages {
		if stage.Key == candidates.Stage {
			b.Stages[i].Extent = count
		}
	}
	return candidates
}

// keyOf hashes all that decides a stage's output, and nothing else: no name, path or device.
func keyOf(stage schemas.Stage) string {
	stage.Name, stage.Key, stage.Extent, stage.DeviceSized = "", "", 0, false
	stage.Inputs = maps.Clone(stage.Inputs)
	for role, input := range stage.Inputs {
		input.Path = ""
		stage.Inputs[role] = input
	}
	return store.DigestOf(stage)[:24]
}

// parentsOf lists the keys of a stage's parents, each once: Dataflow fails on a Flatten with one input twice.
func parentsOf(stage schemas.Stage) (keys []string) {
	for _, role := range slices.Sorted(maps.Keys(stage.Inputs)) {
		if key := stage.Inputs[role].Stage; key != "" && !slices.Contains(keys, key) {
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

// note tells the user something about the data, once.
func (b *builder) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(b.Notes, note) {
		b.Notes = append(b.Notes, note)
	}
}
