// Package stage is what every stage of an experiment stands on: the Task that says what it does, the Graph that
// gives it a key, and the Job that runs it as a Beam transform.
//
// Beam carries only the names of files. Rows and weights stay in the output folder.
package stage

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"reask/models"
	"reask/schemas"
)

// Task is what a stage does. Its exported fields are its settings: as JSON they enter its key, and
// travel to workers. Its type must be given to Register in an init function.
type Task interface {
	// Kind names the task. Its version must rise whenever the same settings and
	// inputs come to give another output.
	Kind() (name string, version int)
	// Run may be repeated, or killed at any point. It writes only through the Work.
	Run(ctx context.Context, w *Work) error
}

// Fanned is a Task that runs once for each block of a parent, and not just once.
type Fanned interface {
	// Blocks names that parent by its role, and the parts of it to work on.
	Blocks() (role string, parts []string)
}

// ModelUser is a Task that opens models. If one is a network, the precision enters the stage's key.
// If one is not, several blocks run at once, since it may wait for a service.
type ModelUser interface {
	Specs() []models.Spec
}

// Sized is a Task that trains.
type Sized interface {
	// SizedByDevice is true if the user has left batch_tokens to the device.
	SizedByDevice() bool
}

var tasks = map[string]reflect.Type{}

// Register lets workers find a task's type by its kind.
func Register(task Task) {
	name, _ := task.Kind()
	if other, taken := tasks[name]; taken {
		panic(fmt.Sprintf("%v and %T both have the kind %q: rename one", other, task, name))
	}
	tasks[name] = reflect.TypeOf(task)
}

func taskOf(stage schemas.Stage) (Task, error) {
	kind, known := tasks[stage.Kind]
	if !known {
		return nil, fmt.Errorf("no task of the kind %q is registered: "+
			"call stage.Register in an init function", stage.Kind)
	}
	task := reflect.New(kind)
	err := json.Unmarshal(stage.Settings, task.Interface())
	return task.Elem().Interface().(Task), err
}

func isNetwork(spec models.Spec) bool {
	_, network := spec.(models.NetworkSpec)
	return network
}

// uses says which sorts of model a task opens.
func uses(task Task) (networks, others bool) {
	user, ok := task.(ModelUser)
	if !ok {
		return false, false
	}
	for _, spec := range user.Specs() {
		networks = networks || isNetwork(spec)
		others = others || spec != nil && !isNetwork(spec)
	}
	return networks, others
}

// Services lists the specs of the services that a task asks.
func Services(task Task) (services []models.Spec) {
	user, ok := task.(ModelUser)
	if !ok {
		return nil
	}
	for _, spec := range user.Specs() {
		if _, asks := spec.(models.ServiceSpec); asks {
			services = append(services, spec)
		}
	}
	return services
}
