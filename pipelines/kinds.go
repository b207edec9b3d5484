package pipelines

import (
	"fmt"
	"slices"
	"strings"

	"reask/internal/spelling"
	"reask/models"
	"reask/pipelines/config"
	"reask/transforms"
)

// Keys is a pointer to the struct of one kind of entry. The struct's yaml tags are the entry's keys, and its other
// tags their rules, as package schemas lists them. The JSON Schema for editors comes from the same tags.
type Keys[Built any] interface {
	// Build makes what the entry stands for, once the file's values are in the struct. It may write defaults and
	// pinned paths back into the struct, which is what a run records of the entry.
	Build(e Entry) Built
}

// Kind is one kind of entry in a section of the experiment file.
type Kind[Built any] struct {
	Name string // as a message calls such an entry: "a rule"
	// Claims reports whether an entry is of this kind. The kind that was registered last is asked first.
	Claims func(e Entry) bool
	// Defaults returns a new struct, over which the file's values are laid.
	Defaults func(at config.Place) Keys[Built]
}

// HasKey is the Claims of a kind that one key marks.
func HasKey(key string) func(Entry) bool { return func(e Entry) bool { return e.Has(key) } }

func always(Entry) bool { return true }

// Section is a section of the experiment file whose entries come in kinds.
type Section[Built any] struct {
	key   string
	kinds []Kind[Built]
}

// The sections to which a program can add kinds of its own.
var (
	Readers    = &Section[transforms.Reader]{key: "readers"}
	Retrievers = &Section[transforms.Retriever]{key: "retrievers"}
	Rewriters  = &Section[transforms.Rewriter]{key: "rewriters"}
	Judges     = &Section[models.MetricSpec]{key: "judges"}
)

// Register adds a kind. Call it in an init function, beside models.Register for the kind's spec.
func (s *Section[Built]) Register(kind Kind[Built]) {
	config.Register(s.key, config.Kind{Name: kind.Name, Defaults: kind.Defaults(config.Place{})})
	s.kinds = append(s.kinds, kind)
}

// register adds a kind whose defaults are the same for every entry. Each entry starts from a copy of them.
func register[Built, Own any, Pointer interface {
	*Own
	Keys[Built]
}](section *Section[Built], name string, claims func(Entry) bool, defaults Own) {
	section.Register(Kind[Built]{name, claims, func(config.Place) Keys[Built] { return Pointer(new(defaults)) }})
}

// read returns the struct of an entry's kind, with the file's values in it. It is nil if anything has been refused.
func (s *Section[Built]) read(e Entry) Keys[Built] {
	for _, kind := range slices.Backward(s.kinds) {
		if !kind.Claims(e) || e.Failed() {
			continue
		}
		keys := kind.Defaults(e.Place)
		if e.Fail(e.ReadAs(s.key, keys)); !e.Failed() {
			return keys
		}
	}
	return nil
}

// Entry is an entry that is being built. It is the scope for that entry's transforms and errors.
type Entry struct {
	transforms.Scope
	config.Place
	name string
	b    *builder
}

// Retriever builds the retriever that one of the entry's keys names, unless it has been built.
func (e Entry) Retriever(key, name string) transforms.Retriever {
	return e.b.retrievers.get(e.Scope, key, name)
}

// Reader builds the reader that one of the entry's keys names, unless it has been built.
func (e Entry) Reader(key, name string) transforms.Reader { return e.b.readers.get(e.Scope, key, name) }

// Rewriter builds the rewriter that one of the entry's keys names. It is nil if anything has been refused.
func (e Entry) Rewriter(key, name string) transforms.Rewriter {
	return e.b.rewriters.get(e.Scope, key, name)
}

// omit leaves keys out of what a run records of the entry. They have values there, but a file may not give them.
func (e Entry) omit(keys ...string) {
	for _, key := range keys {
		e.b.unresolved = append(e.b.unresolved, e.Path(key))
	}
}

// entries is a section of one file, with what has been built of it.
type entries[Built any] struct {
	config.Section[config.Unread]
	kinds    *Section[Built]
	scope    transforms.Scope
	b        *builder
	built    map[string]*Built // nil while an entry is being built
	resolved map[string]any
}

func newEntries[Built any](
	b *builder, s transforms.Scope, kinds *Section[Built], file config.Section[config.Unread], resolved map[string]any,
) entries[Built] {
	return entries[Built]{file, kinds, s, b, map[string]*Built{}, resolved}
}

func (all entries[Built]) buildAll() {
	for _, entry := range all.Entries {
		all.get(all.scope, all.Key, entry.Name)
	}
}

// get returns what the entry that a key names is built into, and builds that unless it has been.
// It is the zero value if anything has been refused.
func (all entries[Built]) get(s transforms.Scope, key, name string) (nothing Built) {
	entry, err := all.Find(name)
	if s.Refuse(key, err) {
		return nothing
	}
	if _, begun := all.built[entry.Name]; !begun {
		all.built[entry.Name] = nil
		e := Entry{all.scope.At(entry).Named(entry.Name), entry.Place, entry.Name, all.b}
		if keys := all.kinds.read(e); keys != nil {
			all.built[entry.Name] = new(keys.Build(e))
			all.resolved[entry.Name] = keys
		}
	}
	if all.built[entry.Name] == nil {
		s.Failf(key, "%s is made from itself: name a model, or one of the %s that does not lead back to it",
			entry.Name, all.Key)
	}
	if s.Failed() {
		return nothing
	}
	return *all.built[entry.Name]
}

// start returns the name of the entry that e's "from" names, and builds that entry.
// The name is empty if "from" names a model from outside.
func (all entries[Built]) start(e Entry) string {
	other, err := all.Find(e.Text("from"))
	if err != nil || other.Name == e.name { // gpt2: {from: gpt2} means the hub's
		return ""
	}
	all.get(e.Scope, "from", other.Name)
	return other.Name
}

// findOutside pins an entry's "from" as a model from outside. If there is none, it offers a close name of an entry.
func (all entries[Built]) findOutside(e Entry, from string) {
	if from == "" {
		e.Failf("from", "it is missing: name a model on the hub, a folder, or another of the %s", all.Key)
	}
	_, err := transforms.LookUpModel(e.Scope, from)
	others := slices.DeleteFunc(all.Names(), func(other string) bool { return strings.EqualFold(other, e.name) })
	if err != nil && spelling.Nearest(from, others) != "" {
		err = fmt.Errorf("%s %w", spelling.Suggest(from, others), err)
	}
	e.Refuse("from", err)
}
