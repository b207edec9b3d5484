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

	"reask/schemas"
)

// Task is what a stage does. Its exported fields are its settings: as JSON they enter its key, and
// travel to workers. The specs among those fields say which files the stage reads, whether it uses tensors,
// and which services it asks. Its type must be given to Register in an init function.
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
