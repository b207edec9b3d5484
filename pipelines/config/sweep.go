package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"reask/schemas"
)

const maxVariants = 64

// Variant is a rewriter's entry with one combination of its sweep's values.
type Variant struct {
	Place
	Settings map[string]any // those values, by path
	Lists    schemas.Sweep  // all the sweep's lists, likewise
}

// Variants expands a sweep, on copies of its entry. The last key in the alphabet varies fastest.
func Variants(entry Place) ([]Variant, error) {
	sweep := entry.Under("sweep")
	axes := map[string]*yaml.Node{}
	if err := gatherAxes(sweep, sweep.node, "", axes); err != nil {
		return nil, err
	}
	count := 1
	for _, values := range axes {
		count = min(count*len(values.Content), maxVariants+1)
	}
	if len(axes) == 0 {
		return nil, sweep.Errorf("", "it lists nothing: give values to try, as in {train.learning_rate: [1e-5, 3e-5]}")
	}
	if count > maxVariants {
		return nil, sweep.Errorf("", "it has over %d combinations: list fewer values", maxVariants)
	}
	variants := make([]Variant, count)
	for i := range variants {
		var err error
		if variants[i], err = variant(entry, axes, i); err != nil {
			return nil, err
		}
	}
	return variants, nil
}

// gatherAxes enters a sweep's lists by their paths within the entry.
func gatherAxes(sweep Place, mapping *yaml.Node, prefix string, axes map[string]*yaml.Node) error {
	for pair := range slices.Chunk(mapping.Content, 2) {
		key := prefix + strings.ToLower(pair[0].Value)
		values := pair[1]
		first, _, _ := strings.Cut(key, ".")
		here := sweep.onLine(pair[0].Line)
		switch {
		case slices.Contains([]string{"method", "data", "reward", "rewrites", "rule", "sweep"}, first):
			return here.Errorf("", "%s cannot be swept: write an entry for each, and sweep over them with from", first)
		case values.Kind == yaml.MappingNode:
			if err := gatherAxes(sweep, values, key+".", axes); err != nil {
				return err
			}
		case values.Kind != yaml.SequenceNode || len(values.Content) == 0:
			return here.Errorf("", "%s needs a list of values, as in [1, 2]", key)
		case axes[key] != nil:
			return here.Errorf("", "%q is given twice: remove one", key)
		default:
			axes[key] = values
		}
	}
	return nil
}

// variant writes the i-th combination into a copy of the entry, and checks that.
func variant(entry Place, axes map[string]*yaml.Node, i int) (Variant, error) {
	v := Variant{Place: entry, Settings: map[string]any{}, Lists: schemas.Sweep{}}
	v.node = copyOf(entry.node)
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(axes))) {
		values := axes[key].Content
		value := copyOf(values[i%len(values)])
		i /= len(values)
		var plain any
		if err := cmp.Or(value.Decode(&plain), put(v.node, key, value, value.Line)); err != nil {
			return v, entry.Errorf("sweep", "%w", err)
		}
		v.Settings[key] = plain
		v.Lists[key] = axes[key]
	}
	return v, v.check(anyKindOf("rewriters"), "")
}
