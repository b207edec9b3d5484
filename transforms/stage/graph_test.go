package stage

import (
	"context"
	"maps"
	"slices"
	"testing"

	"reask/models"
	"reask/schemas"
)

// part is a spec that may hold others.
type part struct {
	Setting  int                          `json:"setting"`
	Model    models.File                  `json:"model" role:"model"`
	Children []models.Stored[models.Spec] `json:"children"`
}

func (part) Kind() models.Kind { return models.Kind{Name: "part", Version: 1} }

// release is added to the version of network, and so stands for a change of its code.
var release int

type network struct{}

func (network) Kind() models.Kind {
	return models.Kind{Name: "network", Version: 1 + release, Tensors: true}
}

type service struct {
	Endpoint schemas.Endpoint `json:"endpoint"`
}

func (service) Kind() models.Kind                        { return models.Kind{Name: "service", Version: 1} }
func (s service) Reach() (string, schemas.Access)        { return s.Endpoint.Name(), s.Endpoint.Access }
func (service) CheckSecrets(bool) error                  { return nil }
func (service) Forecast(models.Env, []schemas.Query) int { return 0 }

// training is a task that holds its spec bare, so that its JSON lacks the version.
type training struct {
	Network network `json:"network"`
}

func (training) Kind() (string, int)              { return "training", 1 }
func (training) Run(context.Context, *Work) error { return nil }

type holding struct {
	Spec models.Stored[models.Spec] `json:"spec"`
}

func (holding) Kind() (string, int)              { return "holding", 1 }
func (holding) Run(context.Context, *Work) error { return nil }

func init() {
	models.Register(part{})
	models.Register(network{})
	models.Register(service{})
	Register(training{})
	Register(holding{})
}

// around returns a spec that holds another two levels down.
func around(spec models.Spec) models.Spec {
	for range 2 {
		spec = part{Children: []models.Stored[models.Spec]{models.Store(spec)}}
	}
	return spec
}

// plan is all that goes into the adding of a stage.
type plan struct {
	task                   Task
	spec                   models.Spec // of a holding task, if there is no other
	inputs                 Inputs
	name, round, precision string
	release                int
}

func (p plan) key(t *testing.T) string {
	t.Helper()
	release = p.release
	defer func() { release = 0 }()
	if p.spec == nil {
		p.spec = part{}
	}
	if p.task == nil {
		p.task = holding{models.Store(around(p.spec))}
	}
	graph := Graph{Precision: p.precision}
	ref, err := graph.Add(p.round, p.task, p.inputs, p.name)
	if err != nil {
		t.Fatal(err)
	}
	return ref.Key()
}

func TestAKeyHasAllThatDecidesTheOutputAndNothingElse(t *testing.T) {
	reading := func(role string, input schemas.Input) plan { return plan{inputs: Inputs{role: {input}}} }
	opening := func(input schemas.Input, within string) plan {
		return plan{spec: part{Model: models.FileOf(input, within)}}
	}
	asking := func(model string, access schemas.Access) plan {
		return plan{spec: service{schemas.Endpoint{Model: model, Access: access}}}
	}
	file := schemas.Input{Digest: "one", Path: "here"}
	moved, edited := schemas.Input{Digest: "one", Path: "there"}, schemas.Input{Digest: "two", Path: "here"}
	parent, otherParent := schemas.Input{Stage: "one"}, schemas.Input{Stage: "two"}
	access := schemas.Access{KeyEnv: "KEY", Requests: schemas.DefaultRequests(), Price: schemas.Price{Input: 1}}
	for _, c := range []struct {
		what       string
		one, other plan
		changes    bool
	}{
		{"the name", plan{name: "one"}, plan{name: "two"}, false},
		{"an input that is nothing", plan{}, reading("data", schemas.Input{}), false},
		{"an input's path", reading("data", file), reading("data", moved), false},
		{"an input's content", reading("data", file), reading("data", edited), true},
		{"an input's role", reading("data", file), reading("corpus", file), true},
		{"a parent", reading("data", parent), reading("data", otherParent), true},
		{"a child's settings", plan{spec: part{Setting: 1}}, plan{spec: part{Setting: 2}}, true},
		{"a child's version", plan{spec: network{}}, plan{spec: network{}, release: 1}, true},
		{"the version of a bare spec", plan{task: training{}}, plan{task: training{}, release: 1}, true},
		{"the version of a spec that it lacks", plan{}, plan{release: 1}, false},
		{"the path of a child's file", opening(file, ""), opening(moved, ""), false},
		{"the content of a child's file", opening(file, ""), opening(edited, ""), true},
		{"the stage of a child's file", opening(parent, "a"), opening(otherParent, "a"), true},
		{"the file within that stage", opening(parent, "a"), opening(parent, "b"), true},
		{"the access to a service", asking("m", schemas.Access{}), asking("m", access), false},
		{"the model of a service", asking("m", access), asking("n", access), true},
		{"the round, with a service", plan{spec: service{}}, plan{spec: service{}, round: "next"}, true},
		{"the round, without one", plan{spec: network{}}, plan{spec: network{}, round: "next"}, false},
		{"the precision, with tensors", plan{spec: network{}}, plan{spec: network{}, precision: "bf16"}, true},
		{"the precision, without them", plan{spec: service{}}, plan{spec: service{}, precision: "bf16"}, false},
	} {
		if changes := c.one.key(t) != c.other.key(t); changes != c.changes {
			t.Errorf("%s changes the key: got %v", c.what, changes)
		}
	}
}

func TestEachFileOfASpecGetsARoleOfItsOwn(t *testing.T) {
	held := func(role, digest string) models.Held {
		return models.Held{File: models.FileOf(schemas.Input{Digest: digest}, ""), Role: role}
	}
	type digests = map[string]string // by role
	for _, c := range []struct {
		name  string
		files []models.Held
		want  digests
	}{
		{"a tag names it", []models.Held{held("model", "a")}, digests{"model": "a"}},
		{"it has no tag", []models.Held{held("", "a"), held("", "b")}, digests{"file": "a", "file/2": "b"}},
		{"the stage has it already", []models.Held{held("data", "given")}, digests{}},
		{"the stage has another in its role", []models.Held{held("data", "a")}, digests{"data/2": "a"}},
		{
			"files share a role, and repeat",
			[]models.Held{held("m", "a"), held("m", "b"), held("m", "a"), held("m", "b"), held("m", "c")},
			digests{"m": "a", "m/2": "b", "m/3": "c"},
		},
	} {
		inputs := map[string]schemas.Input{"data": {Digest: "given"}}
		addFiles(inputs, c.files)
		c.want["data"] = "given"
		hasDigest := func(input schemas.Input, digest string) bool { return input.Digest == digest }
		if !maps.EqualFunc(inputs, c.want, hasDigest) {
			t.Errorf("%s: got %v, want %v", c.name, inputs, c.want)
		}
	}
}

func TestAStageThatAChildReadsIsAParentOnce(t *testing.T) {
	var graph Graph
	trained, err := graph.Add("", training{}, nil, "train")
	if err != nil {
		t.Fatal(err)
	}
	spec := around(part{Model: models.FileOf(trained.Input, "model")})
	for name, inputs := range map[string]Inputs{"alone": nil, "twice": {"data": trained}} {
		if _, err := graph.Add("", holding{models.Store(spec)}, inputs, name); err != nil {
			t.Fatal(err)
		}
		needed := graph.Until(name)
		if len(needed) != 2 || !slices.Equal(Parents(needed[1]), []string{trained.Key()}) {
			t.Errorf("%s needs %+v", name, needed)
		}
	}
}

func TestAnotherStageOfATakenNameGetsTheNextOne(t *testing.T) {
	var graph Graph
	for _, setting := range []int{1, 1, 2, 3, 2, 4} {
		task := holding{models.Store[models.Spec](part{Setting: setting})}
		if _, err := graph.Add("", task, nil, "a", "b"); err != nil {
			t.Fatal(err)
		}
	}
	var names []string
	for _, stage := range graph.Stages {
		names = append(names, stage.Name)
	}
	if want := []string{"a", "b", "b/2", "b/3"}; !slices.Equal(names, want) {
		t.Errorf("got %q, want %q", names, want)
	}
}
