package models

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
)

// Tree is all that a value holds in its exported fields, at any depth. What a stage needs follows from the tree
// of its task: its inputs, whether it uses tensors, and whether it asks a service.
type Tree struct {
	Specs   []Spec // parents first
	Files   []Held
	Indexes []Index
}

// Held is a File in a Tree.
type Held struct {
	File
	Role string // from the tag of its field
	By   Spec   // the innermost spec that holds it, or nil
}

// TreeOf walks a task or a spec.
func TreeOf(value any) (tree Tree) {
	tree.walk(reflect.ValueOf(value), "", nil)
	return tree
}

func (t *Tree) walk(value reflect.Value, role string, holder Spec) {
	switch value.Kind() {
	case reflect.Interface, reflect.Pointer:
		t.walk(value.Elem(), role, holder)
	case reflect.Slice, reflect.Array:
		for i := range value.Len() {
			t.walk(value.Index(i), role, holder)
		}
	case reflect.Map:
		t.walkMap(value, role, holder)
	case reflect.Struct:
		t.walkStruct(value, role, holder)
	}
}

// walkMap goes in the order of the keys, since the order of a tree enters the key of its stage.
func (t *Tree) walkMap(value reflect.Value, role string, holder Spec) {
	if value.Type().Elem().Kind() == reflect.Bool { // a set holds no spec, and may have every turn's id
		return
	}
	byText := func(a, b reflect.Value) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) }
	for _, key := range slices.SortedFunc(value.Seq(), byText) {
		t.walk(value.MapIndex(key), role, holder)
	}
}

func (t *Tree) walkStruct(value reflect.Value, role string, holder Spec) {
	switch node := value.Interface().(type) {
	case File:
		if node.ID != "" {
			t.Files = append(t.Files, Held{node, role, holder})
		}
		return
	case Index: // its indexer works in a stage of its own
		t.Indexes = append(t.Indexes, node)
		return
	case Spec:
		t.Specs = append(t.Specs, node)
		holder = node
	}
	for field, inner := range value.Fields() {
		if field.IsExported() {
			t.walk(inner, field.Tag.Get("role"), holder)
		}
	}
}

// Any reports whether the kind of some spec in the tree passes a test.
func (t Tree) Any(test func(Kind) bool) bool {
	return slices.ContainsFunc(t.Specs, func(spec Spec) bool { return test(spec.Kind()) })
}

// UsesTensors reports whether some spec in the tree works on the tensor thread.
func (t Tree) UsesTensors() bool { return t.Any(func(kind Kind) bool { return kind.Tensors }) }

// IsFree reports whether no spec in the tree takes time to speak of.
func (t Tree) IsFree() bool { return !t.Any(func(kind Kind) bool { return !kind.Free }) }

// Services lists the specs in the tree that ask a service.
func (t Tree) Services() (services []ServiceSpec) {
	for _, spec := range t.Specs {
		if service, asks := spec.(ServiceSpec); asks {
			services = append(services, service)
		}
	}
	return services
}
