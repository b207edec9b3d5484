package models

import (
	"encoding/json"
	"fmt"
	"reflect"

	"reask/models/nn/loaded"
	"reask/models/torch"
	"reask/schemas"
)

// Spec is a model or a metric as data. Its exported fields are its settings: as JSON they enter
// the keys of stages, and travel to workers. Its type must be given to Register in an init function.
type Spec interface {
	// Kind names it. The version must rise whenever the same settings come to give another output.
	Kind() (name string, version int)
}

// RewriterSpec opens as a Rewriter.
type RewriterSpec interface {
	Spec
	OpenRewriter(env Env) (Rewriter, error)
}

// ConsumerSpec opens as a Consumer.
type ConsumerSpec interface {
	Spec
	OpenConsumer(env Env) (Consumer, error)
}

// Env is what a spec is opened with. That happens for every block, so it must be quick.
type Env struct {
	Path  string // on this machine, of the folder or file that the spec was given, if any
	Index string // the folder of the stage that indexed the corpus, for a retriever that has one
	// Count tells the user of what was skipped, cut or not found. The phrase follows the number.
	Count func(phrase string, count int)

	// These are for an EndpointSpec.
	Access map[string]schemas.Access // by the endpoint's name
	Cache  string                    // the folder of replies
	// Round, unless it is empty, names a run that asks again. Only replies that were stored in that round serve.
	Round string
	Spend func(schemas.Usage)

	// Only a NetworkSpec has these.
	Backend torch.Backend
	Lease   *loaded.Lease // keeps its weights loaded
}

// NetworkSpec is that of a model which works on the tensor thread. Its stages take turns on the device.
type NetworkSpec interface{ UsesTensors() }

// ServiceSpec is that of a model which lives outside reask, and so can change behind its name.
// A gated, pinned or refreshed run asks it again.
type ServiceSpec interface{ AsksService() }

// EndpointSpec is that of a model behind an API. A plan counts its requests.
type EndpointSpec interface{ Server() schemas.Endpoint }

// DenseSpec is that of a Dense consumer.
type DenseSpec interface {
	// DenseSignal is the name of its reward: schemas.ProbabilitySignal or schemas.RankSignal.
	DenseSignal() string
}

// DataSpec is that of a consumer which cannot work on all data, or whose settings follow from it.
type DataSpec interface {
	// ForData gives the spec to use on a part of a data set, and perhaps a note for the user. all is every
	// dialogue of that set. An error reads on from the set's name, as in "has no passages".
	ForData(part, all []schemas.Dialogue) (spec ConsumerSpec, note string, err error)
}

var (
	kinds    = map[string]reflect.Type{}
	implicit = map[reflect.Type]reflect.Type{} // by interface
)

// Register lets workers find a spec's type by its kind.
func Register(spec Spec) {
	name, _ := spec.Kind()
	if other, taken := kinds[name]; taken {
		panic(fmt.Sprintf("%v and %T both have the kind %q: rename one", other, spec, name))
	}
	kinds[name] = reflect.TypeOf(spec)
}

// RegisterImplicit makes a spec's type the one that is stored without its kind, as the usual one of its
// interface. The version of a task that uses it then stands for its own.
func RegisterImplicit[S Spec](spec S) { implicit[reflect.TypeFor[S]()] = reflect.TypeOf(spec) }

// Stored is a spec as a field of a task. Its JSON says what kind it is.
type Stored[S Spec] struct{ Spec S }

type envelope struct {
	Kind     string          `json:"kind"`
	Version  int             `json:"version"`
	Settings json.RawMessage `json:"settings"`
}

// MarshalJSON implements json.Marshaler.
func (s Stored[S]) MarshalJSON() ([]byte, error) {
	settings, err := json.Marshal(s.Spec)
	if err != nil || reflect.TypeOf(s.Spec) == implicit[reflect.TypeFor[S]()] {
		return settings, err
	}
	name, version := s.Spec.Kind()
	if kinds[name] != reflect.TypeOf(s.Spec) {
		return nil, fmt.Errorf("%T is not registered: call models.Register with it in an init function", s.Spec)
	}
	return json.Marshal(envelope{name, version, settings})
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Stored[S]) UnmarshalJSON(text []byte) error {
	var stored envelope
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	kind := implicit[reflect.TypeFor[S]()]
	if stored.Kind != "" {
		kind = kinds[stored.Kind]
		text = stored.Settings
	}
	if kind == nil || !kind.Implements(reflect.TypeFor[S]()) {
		return fmt.Errorf("this program does not know %q: use the one that registers it", stored.Kind)
	}
	spec := reflect.New(kind)
	err := json.Unmarshal(text, spec.Interface())
	s.Spec = spec.Elem().Interface().(S)
	return err
}
