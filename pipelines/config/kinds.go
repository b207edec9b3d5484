package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/dustin/go-humanize/english"

	"reask/schemas"
)

// Kind is one sort of entry in a section. The keys of its struct are all that such an entry may have.
type Kind struct {
	Name string // as a message calls such an entry: "a rule"
	// Defaults points to a struct of the kind, with its default values.
	Defaults any
}

func (k Kind) keys() reflect.Type { return reflect.TypeOf(k.Defaults).Elem() }

var kinds = map[string][]Kind{} // by section

// Register adds a kind to a section. Call it in an init function.
// Two kinds of a section that share a key must give it the same type, unless one takes a name and the other
// takes schemas.Names.
func Register(section string, kind Kind) {
	for key, field := range fieldsOf(kind.keys()) {
		if other, shared := fieldsOf(anyKindOf(section))[key]; shared && widest(other.Type) != widest(field.Type) {
			panic(fmt.Sprintf("%s.%s is a %v for %s, and a %v for another kind: rename it",
				section, key, field.Type, kind.Name, other.Type))
		}
	}
	kinds[section] = append(kinds[section], kind)
}

var namesType = reflect.TypeFor[schemas.Names]()

func widest(t reflect.Type) reflect.Type {
	if t == reflect.TypeFor[string]() {
		return namesType
	}
	return t
}

// anyKindOf is a struct with the keys of all kinds of a section. Values are checked against it as the file is
// read, so that a typing error costs no reading of data. A key has the rules of the first kind that has it.
func anyKindOf(section string) reflect.Type {
	union := map[string]reflect.StructField{}
	for _, kind := range slices.Backward(kinds[section]) {
		for key, field := range fieldsOf(kind.keys()) {
			if union[key].Type != namesType {
				union[key] = field
			}
		}
	}
	var fields []reflect.StructField
	for i, key := range slices.Sorted(maps.Keys(union)) {
		fields = append(
			fields,
			reflect.StructField{Name: fmt.Sprint("F", i), Type: union[key].Type, Tag: union[key].Tag},
		)
	}
	return reflect.StructOf(fields)
}

// ReadAs lays an entry of a section over the defaults in keys, which points to the struct of the entry's kind.
// It refuses a key that only other kinds have.
func (p Place) ReadAs(section string, keys any) error {
	own := reflect.TypeOf(keys).Elem()
	for _, key := range p.Keys() {
		if _, known := fieldsOf(own)[key]; !known {
			return p.misplaced(key, section, own)
		}
	}
	if err := p.check(own, ""); err != nil {
		return err
	}
	p.Overlay(keys)
	return nil
}

func (p Place) misplaced(key, section string, own reflect.Type) error {
	var name string
	var others []string
	for _, kind := range kinds[section] {
		if _, has := fieldsOf(kind.keys())[key]; has {
			others = append(others, kind.Name)
		} else if kind.keys() == own {
			name = kind.Name
		}
	}
	const named = 4 // more would hide the point
	if len(others) > named {
		return p.Errorf(key, "it is not for %s: remove it", name)
	}
	return p.Errorf(key, "it is not for %s, but for %s: remove it", name, english.WordSeries(others, "or"))
}
