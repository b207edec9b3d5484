package config_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"reask/internal/datasets/datasetstest"
)

// This file turns the structs of the experiment file into rows of the manual. reference_test.go says into which tables.

// group is a struct with its default values, and what the file has before each of its keys.
type group struct {
	prefix   string
	defaults any
}

// key is one key of the experiment file.
type key struct {
	path  string
	owner reflect.Type // the struct that declares it
	reflect.StructField
	value reflect.Value
}

// describer makes rows, and remembers which keys it has described.
type describer struct {
	*testing.T
	comments map[string]map[string]string // by package, and then by "Struct.Field"
	tabled   map[reflect.Type]bool        // the structs whose keys have a table of their own
	seen     map[string]bool              // by section and path
	shown    map[string]bool              // by struct and field
}

// comment returns the comment above a key's field, on one line.
func (d describer) comment(k key) string {
	folder := strings.TrimPrefix(k.owner.PkgPath(), "reask/")
	if d.comments[folder] == nil {
		d.comments[folder] = fieldComments(d.T, filepath.Join(datasetstest.Root(d), folder))
	}
	return d.comments[folder][k.owner.Name()+"."+k.Name]
}

func fieldComments(t *testing.T, folder string) map[string]string {
	paths, err := filepath.Glob(filepath.Join(folder, "*.go"))
	must(t, err)
	comments := map[string]string{}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		must(t, err)
		var owner string
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.TypeSpec:
				owner = node.Name.Name
			case *ast.Field:
				if node.Doc != nil && len(node.Names) > 0 {
					comments[owner+"."+node.Names[0].Name] = strings.Join(strings.Fields(node.Doc.Text()), " ")
				}
			}
		}
	}
	return comments
}

// keys lists a struct's keys in order. A struct within it is one key if its field has a comment. Otherwise it
// stands for its own keys, or for none if those have a table of their own.
func (d describer) keys(prefix string, value reflect.Value) (all []key) {
	for field, inner := range value.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		k := key{prefix + name, value.Type(), field, inner}
		isGroup := d.comment(k) == "" && field.Type.Kind() != reflect.Map &&
			element(field.Type).Kind() == reflect.Struct
		switch {
		case name == "" && options != "inline", isGroup && d.tabled[element(field.Type)]:
		case options == "inline":
			all = append(all, d.keys(prefix, inner)...)
		case isGroup && inner.Kind() == reflect.Struct:
			all = append(all, d.keys(k.path+".", inner)...)
		default:
			all = append(all, k)
		}
	}
	return all
}

// element returns the type behind any pointers, lists and maps.
func element(t reflect.Type) reflect.Type {
	for slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, t.Kind()) {
		t = t.Elem()
	}
	return t
}

// sentence splits a comment into the fields that are its subject, and what it says of them.
var sentence = regexp.MustCompile(`^([A-Z]\w*(?:(?:, | and )[A-Z]\w*)*) (?:is |are )?(.+)$`)

// rows describes those keys of a group that no earlier row has. A key needs a comment, unless another
// kind of entry in its section has described it.
func (d describer) rows(section string, g group) (rows [][]string) {
	keys := d.keys(g.prefix, reflect.Indirect(reflect.ValueOf(g.defaults)))
	for _, k := range keys {
		field, parts := k.owner.String()+"."+k.Name, sentence.FindStringSubmatch(d.comment(k))
		if parts == nil {
			continue
		}
		names := strings.Split(strings.ReplaceAll(parts[1], " and ", ", "), ", ")
		subjects := slices.DeleteFunc(slices.Clone(keys), func(other key) bool {
			return other.owner != k.owner || !slices.Contains(names, other.Name)
		})
		if len(subjects) != len(names) || names[0] != k.Name {
			d.Errorf(
				"the comment of %s opens with %s: name its own field first, and then only other keys",
				field,
				names,
			)
		}
		if row := d.row(section, subjects, parts[2]); !d.shown[field] {
			rows = append(rows, row)
		}
		d.shown[field] = true
	}
	for _, k := range keys {
		if !d.seen[section+" "+k.path] {
			d.Errorf(
				"%s has no description: put a comment above %v.%s that opens with its name",
				k.path,
				k.owner,
				k.Name,
			)
		}
	}
	return rows
}

func (d describer) row(section string, keys []key, meaning string) []string {
	var paths, defaults []string
	for _, k := range keys {
		d.seen[section+" "+k.path] = true
		paths = append(paths, "`"+k.path+"`")
		if value := defaultOf(k); value != "" {
			defaults = append(defaults, value)
		}
		for _, word := range d.words(k.StructField) {
			if !strings.Contains(meaning, "`"+word+"`") {
				d.Errorf("the comment of %v.%s does not explain `%s`: add it", k.owner, k.Name, word)
			}
		}
		if most := k.Tag.Get("max"); most != "" && k.Type.Kind() == reflect.Int && len(keys) == 1 {
			bounds := " At most " + most + "."
			if least, _ := strconv.Atoi(k.Tag.Get("min")); least > 1 {
				bounds = fmt.Sprintf(" From %d to %s.", least, most)
			}
			meaning += bounds
		}
	}
	return []string{strings.Join(paths, ", "), strings.Join(defaults, ", "), strings.ToUpper(meaning[:1]) + meaning[1:]}
}

// words lists what a field's comment must name: the words that it allows, and those keys below it that have no table.
func (d describer) words(field reflect.StructField) []string {
	words := strings.Fields(field.Tag.Get("oneof"))
	if t := element(field.Type); t.Kind() == reflect.Struct && !d.tabled[t] {
		for inner := range t.Fields() {
			name, _, _ := strings.Cut(inner.Tag.Get("yaml"), ",")
			words = append(append(words, name), d.words(inner)...)
		}
	}
	return words
}

// longestDefault is the most bytes of a default that a table shows. The longer ones are prompts.
const longestDefault = 100

// defaultOf spells a key's default for a table. It is empty for a key that is simply absent.
func defaultOf(k key) string {
	mayBeZero := (k.value.CanInt() || k.value.CanUint() || k.value.CanFloat()) &&
		!strings.Contains(k.Tag.Get("yaml"), "omitempty")
	text := spell(k.value)
	switch {
	case k.Tag.Get("marks") != "", k.value.Kind() == reflect.Map:
		return ""
	case k.value.IsZero() && !mayBeZero && k.value.Kind() != reflect.Bool:
		return ""
	case len(text) > longestDefault:
		return "reask's own"
	}
	return "`" + text + "`"
}

// spell writes a value as YAML on one line.
func spell(value reflect.Value) string {
	var items []string
	switch value.Kind() {
	case reflect.Slice:
		for _, item := range value.Seq2() {
			items = append(items, spell(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case reflect.Struct:
		for field, inner := range value.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); !inner.IsZero() {
				items = append(items, name+": "+spell(inner))
			}
		}
		return "{" + strings.Join(items, ", ") + "}"
	case reflect.Float64:
		return strings.Replace(fmt.Sprint(value), "e-0", "e-", 1)
	}
	if text := fmt.Sprint(value); strings.ContainsAny(text, " {") {
		return fmt.Sprintf("%q", text)
	}
	return fmt.Sprint(value)
}

// changes lists the defaults in which one value of a struct differs from another.
func (d describer) changes(from, to any) string {
	var changed []string
	before := d.keys("", reflect.ValueOf(from))
	for i, k := range d.keys("", reflect.ValueOf(to)) {
		if value := defaultOf(k); value != defaultOf(before[i]) {
			changed = append(changed, "`"+k.path+"` "+value)
		}
	}
	return strings.Join(changed, ", ")
}
