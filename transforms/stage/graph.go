package stage

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"reask/internal/store"
	"reask/models"
	"reask/schemas"
)

// Ref is the output of a stage, or else a file or a model from outside. The zero Ref is nothing.
type Ref struct{ Input schemas.Input }

// Key is that of its stage. It is empty for what comes from outside.
func (r Ref) Key() string { return r.Input.Stage }

// Inputs are a stage's, by their roles. Those that are nothing are left out.
type Inputs map[string]Ref

// Graph is stages with their keys, which are known before anything runs.
type Graph struct {
	Precision string          // of the stages that run networks
	Stages    []schemas.Stage // parents first

	attached map[string][]string // by key
}

// Add puts a stage into the graph, unless it is there under one of these names. It takes
// the first of them that is free, or else the last with a number.
func (g *Graph) Add(task Task, inputs Inputs, names ...string) (Ref, error) {
	return g.AddInRound("", task, inputs, names)
}

// AddInRound is Add for a test. The round enters the key only of a task that asks a service.
func (g *Graph) AddInRound(round string, task Task, inputs Inputs, names []string) (Ref, error) {
	stage := schemas.Stage{Inputs: map[string]schemas.Input{}}
	stage.Kind, stage.Version = task.Kind()
	for role, ref := range inputs {
		if ref != (Ref{}) {
			stage.Inputs[role] = ref.Input
		}
	}
	var err error
	if stage.Settings, err = json.Marshal(task); err != nil {
		return Ref{}, err
	}
	if _, err := taskOf(stage); err != nil { // as a worker will
		return Ref{}, err
	}
	tree := models.TreeOf(task)
	addFiles(stage.Inputs, tree.Files)
	for _, spec := range tree.Specs {
		stage.Specs = append(stage.Specs, fmt.Sprint(spec.Kind().Name, " ", spec.Kind().Version))
	}
	if tree.UsesTensors() {
		stage.Precision = g.Precision
	}
	if len(tree.Services()) > 0 {
		stage.Round = round
	}
	if sized, trains := task.(Sized); trains {
		stage.DeviceSized = sized.SizedByDevice()
	}
	stage.Key = keyOf(stage)

	for attempt := 0; ; attempt++ {
		stage.Name = names[min(attempt, len(names)-1)]
		if attempt >= len(names) {
			stage.Name += fmt.Sprint("/", attempt-len(names)+2)
		}
		i := slices.IndexFunc(g.Stages, func(other schemas.Stage) bool { return other.Name == stage.Name })
		if i < 0 {
			g.Stages = append(g.Stages, stage)
		}
		if i < 0 || g.Stages[i].Key == stage.Key {
			return Ref{schemas.Input{Stage: stage.Key}}, nil
		}
	}
}

// addFiles makes the files that specs name inputs of their stage. A role that is taken gets a number.
func addFiles(inputs map[string]schemas.Input, files []models.Held) {
	for _, file := range files {
		role := cmp.Or(file.Role, "file")
		for i := 1; inputs[role] != (schemas.Input{}) && models.IDOf(inputs[role]) != file.ID; i++ {
			role = schemas.Numbered(cmp.Or(file.Role, "file"), i)
		}
		inputs[role] = file.Input
	}
}

// IndexRole is the role under which a stage takes an index that one of its specs needs.
func IndexRole(index models.Index) string {
	if index.By.Spec == nil {
		return schemas.CorpusInput
	}
	return schemas.IndexInput + "/" + store.DigestOf([]any{index.By.Spec.Kind().Name, index.By.Spec})[:8]
}

// keyOf hashes all that decides a stage's output, and nothing else: no name, path or device.
func keyOf(stage schemas.Stage) string {
	stage.DeviceSized = false
	stage.Inputs = maps.Clone(stage.Inputs)
	for role, input := range stage.Inputs {
		input.Path = ""
		stage.Inputs[role] = input
	}
	return store.DigestOf(stage)[:24]
}

// NeedSamples has a stage draw at least this many. All that differ only in their number are one stage.
func (g *Graph) NeedSamples(of Ref, count int) {
	for _, stage := range g.Stages {
		if stage.Key == of.Key() {
			count = max(count, stage.Samples)
		}
	}
	for i, stage := range g.Stages {
		if stage.Key == of.Key() {
			g.Stages[i].Samples = count
		}
	}
}

// Attach makes a child of a stage run whenever that stage is asked for.
func (g *Graph) Attach(child, to Ref) {
	if g.attached == nil {
		g.attached = map[string][]string{}
	}
	g.attached[to.Key()] = append(g.attached[to.Key()], child.Key())
}

// Until gives the stages that a name selects, with all that they need. The name
// is a stage's, or its beginning such as "finetune". An empty one selects all.
func (g *Graph) Until(name string) []schemas.Stage {
	if name == "" {
		return g.Stages
	}
	needed := map[string]bool{}
	selected := func(stage schemas.Stage) bool {
		return needed[stage.Key] || strings.HasPrefix(stage.Name+"/", name+"/")
	}
	for _, stage := range slices.Backward(g.Stages) {
		if selected(stage) {
			for _, key := range slices.Concat(Parents(stage), g.attached[stage.Key]) {
				needed[key] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(g.Stages), func(stage schemas.Stage) bool { return !selected(stage) })
}

// Parents lists the keys of a stage's parents, each once: Dataflow fails on a Flatten with one input twice.
func Parents(stage schemas.Stage) (keys []string) {
	for _, role := range slices.Sorted(maps.Keys(stage.Inputs)) {
		if key := stage.Inputs[role].Stage; key != "" && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}
