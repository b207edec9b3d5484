package pipelines

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"reask/schemas"
)

var namePattern = regexp.MustCompile(`^[\pL\pN_+-]+$`)

// check holds a node to the type that it will be decoded into and to the rules
// in that field's tag, which package schemas describes. It brings keys and fixed
// words to lower case. Within a rewriter, method is that rewriter's.
func (f *file) check(node *yaml.Node, t reflect.Type, rules reflect.StructTag, path, method string) error {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() == reflect.Slice {
		if node.Kind != yaml.SequenceNode || len(node.Content) == 0 {
			return f.errorf(path, "it needs a list, as in [1, 2, 3]")
		}
		for _, item := range node.Content {
			if err := f.check(item, t.Elem(), rules, path, method); err != nil {
				return err
			}
		}
		return nil
	}
	if t.Kind() != reflect.Struct && t.Kind() != reflect.Map {
		if problem := checkValue(node, t, rules); problem != "" {
			return f.errorf(path, "%s", problem)
		}
		return nil
	}

	if isNull(node) {
		*node = *emptyMapping(node.Line)
	}
	if node.Kind != yaml.MappingNode {
		return f.errorf(path, "it needs keys with values, as in {key: value}")
	}
	if t == reflect.TypeFor[schemas.Sweep]() {
		return nil // each combination is checked as an entry
	}
	if t == reflect.TypeFor[schemas.Rewriter]() {
		if method = "none"; find(node, "sweep") >= 0 {
			method = "sweep"
		}
		if i := find(node, "method"); i >= 0 {
			field := fieldsOf(t)["method"]
			if err := f.check(node.Content[i+1], field.Type, field.Tag, path+".method", ""); err != nil {
				return err
			}
			method = node.Content[i+1].Value
		}
	}

	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, lower := pair[0], strings.ToLower(pair[0].Value)
		if seen[lower] {
			return f.errorAt(key.Line, path, "%q is given twice: remove one", key.Value)
		}
		seen[lower] = true

		var field reflect.StructField
		if t.Kind() == reflect.Map {
			if field.Type = t.Elem(); !namePattern.MatchString(key.Value) {
				return f.errorAt(key.Line, path, "%q cannot be a name: use letters, digits, - and _", key.Value)
			}
		} else {
			fields, known := fieldsOf(t), false
			if field, known = fields[lower]; !known {
				return f.errorAt(key.Line, path, "unknown key %q: %s", key.Value, suggest(key.Value, slices.Sorted(maps.Keys(fields))))
			}
			key.Value = lower
		}
		if methods := strings.Fields(field.Tag.Get("for")); method != "" && len(methods) > 0 && !slices.Contains(methods, method) {
			methods = slices.DeleteFunc(methods, func(m string) bool { return m == "sweep" })
			return f.errorAt(key.Line, path, "%s is only for the method %s: set that, or remove it", key.Value, strings.Join(methods, " or "))
		}
		if err := f.check(pair[1], field.Type, field.Tag, strings.TrimPrefix(path+"."+key.Value, "."), method); err != nil {
			return err
		}
	}
	return nil
}

// fieldsOf gives a struct's fields by key. Those of an inlined struct also carry its tag.
func fieldsOf(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for field := range t.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" {
			fields[key] = field
			continue
		}
		for key, inner := range fieldsOf(field.Type) {
			inner.Tag += " " + field.Tag
			fields[key] = inner
		}
	}
	return fields
}

var bounds = []struct {
	tag, words string
	holds      func(value, bound float64) bool
}{
	{"min", "at least", func(value, bound float64) bool { return value >= bound }},
	{"max", "at most", func(value, bound float64) bool { return value <= bound }},
	{"above", "above", func(value, bound float64) bool { return value > bound }},
	{"below", "below", func(value, bound float64) bool { return value < bound }},
}

// largestCount is far above any sensible setting, and keeps products of two from overflowing.
const largestCount = 1e9

// checkValue says what is wrong with a single value, if anything.
func checkValue(node *yaml.Node, t reflect.Type, rules reflect.StructTag) (problem string) {
	wanted := cmp.Or(map[reflect.Kind]string{
		reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.Uint64: "a whole number from 0", reflect.Float64: "a number",
	}[t.Kind()], "a single value")
	if node.Kind != yaml.ScalarNode || isNull(node) || node.Value == "" {
		return "it needs " + wanted
	}
	if t.Kind() != reflect.String { // quotes around a number do not matter
		node.Style, node.Tag = 0, ""
	}
	value := reflect.New(t).Elem()
	var number float64
	numeric := value.CanInt() || value.CanUint() || value.CanFloat()
	if node.Decode(value.Addr().Interface()) != nil || numeric && (node.Decode(&number) != nil || math.IsInf(number, 0) ||
		math.IsNaN(number) || !value.CanFloat() && number != math.Trunc(number)) {
		return fmt.Sprintf("%q is not %s", node.Value, wanted)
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
		if node.Value = strings.ToLower(node.Value); !slices.Contains(words, node.Value) {
			return fmt.Sprintf("unknown value %q: %s", node.Value, suggest(node.Value, words))
		}
	}
	return ""
}

// suggest names the choice that a mistyped word was probably meant to be, or else all of them.
func suggest(word string, choices []string) string {
	if len(choices) == 0 {
		return "the file defines none"
	}
	if choice := nearest(word, choices); choice != "" {
		return fmt.Sprintf("did you mean %q?", choice)
	}
	return "use one of " + strings.Join(choices, ", ")
}

func nearest(word string, choices []string) (best string) {
	limit := 2 + (len(word)+1)/4
	for _, choice := range choices {
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(choice)); distance < limit {
			best, limit = choice, distance
		}
	}
	return best
}
