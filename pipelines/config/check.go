package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"reask/internal/spelling"
	"reask/schemas"
)

var namePattern = regexp.MustCompile(`^[\pL\pN_+-]+$`)

// check holds a place to the type that it will be decoded into and to the rules
// in that field's tag, which package schemas describes. It brings keys and fixed
// words to lower case.
func (p Place) check(t reflect.Type, rules reflect.StructTag) error {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch t.Kind() {
	case reflect.Slice:
		return p.checkList(t, rules)
	case reflect.Struct, reflect.Map:
		return p.checkMapping(t)
	case reflect.Interface: // an entry of some kind, which is known only once the entries that it names are
		section, _, _ := strings.Cut(p.path, ".")
		return p.checkMapping(anyKindOf(section))
	}
	if problem := checkValue(p.node, t, rules); problem != "" {
		return p.Errorf("", "%s", problem)
	}
	return nil
}

func (p Place) checkList(t reflect.Type, rules reflect.StructTag) error {
	if p.node.Kind == yaml.ScalarNode && t == namesType { // it stays single, since its kind may not take a list
		return p.check(t.Elem(), rules)
	}
	if p.node.Kind == yaml.ScalarNode && rules.Get("single") != "" {
		item := *p.node
		*p.node = yaml.Node{Kind: yaml.SequenceNode, Tag: "!!seq", Line: item.Line, Content: []*yaml.Node{&item}}
	}
	if p.node.Kind != yaml.SequenceNode || len(p.node.Content) == 0 && rules.Get("empty") == "" {
		return p.Errorf("", "it needs a list, as in [1, 2, 3]")
	}
	for _, node := range p.node.Content {
		item := p
		item.node = node
		if err := item.check(t.Elem(), rules); err != nil {
			return err
		}
	}
	return nil
}

func (p Place) checkMapping(t reflect.Type) error {
	if isNull(p.node) {
		*p.node = *emptyMapping(p.node.Line)
	}
	switch {
	case p.node.Kind != yaml.MappingNode:
		return p.Errorf("", "it needs keys with values, as in {key: value}")
	case t == reflect.TypeFor[schemas.Sweep]():
		return nil // each combination is checked as an entry
	case t == reflect.TypeFor[schemas.Body]():
		return p.checkJSON()
	}

	seen := map[string]bool{}
	for pair := range slices.Chunk(p.node.Content, 2) {
		key := pair[0]
		lower := strings.ToLower(key.Value)
		if seen[lower] {
			return p.onLine(key.Line).Errorf("", "%q is given twice: remove one", key.Value)
		}
		seen[lower] = true
		field, err := fieldFor(t, key)
		if err != nil {
			return p.onLine(key.Line).Errorf("", "%w", err)
		}
		value := Place{file: p.file, path: p.Path(key.Value), node: pair[1], line: key.Line}
		if err := value.check(field.Type, field.Tag); err != nil {
			return err
		}
	}
	return nil
}

// checkJSON refuses a mapping that cannot be sent as a request's fields.
func (p Place) checkJSON() error {
	var body schemas.Body
	err := p.node.Decode(&body)
	if err == nil {
		_, err = json.Marshal(body)
	}
	if err != nil {
		return p.Errorf("", "it must be plain JSON, with texts as its keys: %w", err)
	}
	return nil
}

// fieldFor says what the value at a key of a struct or a map must be.
func fieldFor(t reflect.Type, key *yaml.Node) (field reflect.StructField, err error) {
	if t.Kind() == reflect.Map {
		if !namePattern.MatchString(key.Value) {
			return field, fmt.Errorf("%q cannot be a name: use letters, digits, - and _", key.Value)
		}
		return reflect.StructField{Type: t.Elem()}, nil
	}
	fields := fieldsOf(t)
	field, known := fields[strings.ToLower(key.Value)]
	if !known {
		suggestion := spelling.Suggest(key.Value, slices.Sorted(maps.Keys(fields)))
		return field, fmt.Errorf("unknown key %q: %s", key.Value, suggestion)
	}
	key.Value = strings.ToLower(key.Value)
	return field, nil
}

// fieldsOf gives a struct's fields by key, with those of any inlined struct.
func fieldsOf(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for field := range t.Fields() {
		key, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if options == "inline" {
			maps.Copy(fields, fieldsOf(field.Type))
		} else if key != "" && key != "-" {
			fields[key] = field
		}
	}
	return fields
}

var bounds = []struct {
	tag, keyword, words string // the keyword is JSON Schema's
	holds               func(value, bound float64) bool
}{
	{"min", "minimum", "at least", func(value, bound float64) bool { return value >= bound }},
	{"max", "maximum", "at most", func(value, bound float64) bool { return value <= bound }},
	{"above", "exclusiveMinimum", "above", func(value, bound float64) bool { return value > bound }},
	{"below", "exclusiveMaximum", "below", func(value, bound float64) bool { return value < bound }},
}

// largestCount is far above any sensible setting, and keeps products of two from overflowing.
const largestCount = 1e9

// checkValue says what is wrong with a single value, if anything.
func checkValue(node *yaml.Node, t reflect.Type, rules reflect.StructTag) (problem string) {
	if node.Kind != yaml.ScalarNode || isNull(node) || node.Value == "" && rules.Get("empty") == "" {
		return "it needs " + wanted(t)
	}
	if t.Kind() != reflect.String { // quotes around a number do not matter
		node.Style, node.Tag = 0, ""
	}
	value := reflect.New(t).Elem()
	valid := node.Decode(value.Addr().Interface()) == nil
	var number float64
	if valid && (value.CanInt() || value.CanUint() || value.CanFloat()) {
		valid = node.Decode(&number) == nil && !math.IsInf(number, 0) && !math.IsNaN(number)
		valid = valid && (value.CanFloat() || number == math.Trunc(number))
	}
	if !valid {
		return fmt.Sprintf("%q is not %s", node.Value, wanted(t))
	}
	if value.CanInt() && number > largestCount {
		return fmt.Sprintf("it is %s, and must be at most %d", node.Value, int(largestCount))
	}
	for _, b := range bounds {
		if bound, err := strconv.ParseFloat(rules.Get(b.tag), 64); err == nil && !b.holds(number, bound) {
			return fmt.Sprintf("it is %s, and must be %s %v", node.Value, b.words, bound)
		}
	}
	if words := strings.Fields(rules.Get("oneof")); len(words) > 0 {
		node.Value = strings.ToLower(node.Value)
		if !slices.Contains(words, node.Value) {
			return fmt.Sprintf("unknown value %q: %s", node.Value, spelling.Suggest(node.Value, words))
		}
	}
	return ""
}

func wanted(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.Int:
		return "a whole number"
	case reflect.Uint64:
		return "a whole number from 0"
	case reflect.Float64:
		return "a number"
	}
	return "a single value"
}
