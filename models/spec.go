package models

import (
	"encoding/json"
	"fmt"
	"iter"
	"reflect"

	"reask/schemas"
)

// Spec is a part as data. Its exported fields are its settings: as JSON they enter the keys of stages, and travel
// to workers. A field may also be a Stored child, a File or an Index, and a stage then gets all that those need.
// A spec's type must be given to Register in an init function.
type Spec interface {
	Kind() Kind
}

// Kind says what a spec is by itself, without its children.
type Kind struct {
	Name string
	// Version must rise whenever the same settings come to give another output.
	Version int

	Tensors bool   // it works on the tensor thread, so its stages take turns on the device
	Free    bool   // it takes no time to speak of, as a rule does
	Fixed   bool   // its output does not depend on the question, so no rewriter can come before it
	Texts   bool   // it is a retriever whose hits come with their texts, so that it needs no corpus for them
	Ranks   bool   // it is a metric of searches, whose turns need judgements
	Signal  string // the name of a Dense consumer's reward
}

// ServiceSpec is the spec of a part that lives outside reask, and so can change behind its name.
// A gated, pinned or refreshed run asks it again.
type ServiceSpec interface {
	Spec
	// Reach returns the service's name, and the settings for asking it that change no reply and enter no key.
	Reach() (name string, access schemas.Access)
	// CheckSecrets refuses a secret that this process cannot read, or with remote one that a cloud's workers cannot.
	CheckSecrets(remote bool) error
	// Forecast returns the most requests that these queries will take, given the stored replies.
	Forecast(env Env, queries []schemas.Query) int
}

// RemoteIndex is the spec of a retriever whose passages lie with a service.
type RemoteIndex interface {
	// Corpus returns the settings that tell those passages from others, and none that only give access to them.
	Corpus() any
}

// DataSpec is the spec of a reader or a retriever that cannot work on all data, or whose settings follow from it.
type DataSpec interface {
	// ForData returns the spec to use on a part of a data set, and perhaps a note for the user. all has every
	// dialogue of that set. An error reads on from the set's name, as in "has no passages".
	ForData(part, all iter.Seq[schemas.Dialogue]) (spec Spec, note string, err error)
}

var kinds = map[string]reflect.Type{}

// Register lets workers find a spec's type by the name of its kind.
func Register(spec Spec) {
	name := spec.Kind().Name
	if other, taken := kinds[name]; taken {
		panic(fmt.Sprintf("%v and %T both have the kind %q: rename one", other, spec, name))
	}
	kinds[name] = reflect.TypeOf(spec)
}

// Stored is a spec as a field of a task or of another spec. Its JSON says what kind it is.
type Stored[S Spec] struct{ Spec S }

// Store wraps a spec, which may be nil.
func Store[S Spec](spec S) Stored[S] { return Stored[S]{spec} }

type envelope struct {
	Kind     string          `json:"kind"`
	Version  int             `json:"version"`
	Settings json.RawMessage `json:"settings"`
}

// MarshalJSON implements json.Marshaler.
func (s Stored[S]) MarshalJSON() ([]byte, error) {
	kind := s.Spec.Kind()
	if kinds[kind.Name] != reflect.TypeOf(s.Spec) {
		return nil, fmt.Errorf("%T is not registered: call models.Register with it in an init function", s.Spec)
	}
	settings, err := json.Marshal(s.Spec)
	if err != nil {
		return nil, err
	}
	return json.Marshal(envelope{kind.Name, kind.Version, settings})
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Stored[S]) UnmarshalJSON(text []byte) error {
	var stored envelope
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	kind := kinds[stored.Kind]
	if kind == nil || !kind.Implements(reflect.TypeFor[S]()) {
		return fmt.Errorf("this program does not know %q: use the one that registers it", stored.Kind)
	}
	spec := reflect.New(kind)
	err := json.Unmarshal(stored.Settings, spec.Interface())
	s.Spec = spec.Elem().Interface().(S)
	return err
}
