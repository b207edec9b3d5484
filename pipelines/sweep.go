package pipelines

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"reask/schemas"
	"reask/transforms"
)

const maxVariants = 64

// sweepPlan is a sweep, with the key of the stage that chooses its winner.
type sweepPlan struct {
	name, data, metric, choose string
	variants                   []variant
}

// variant is one combination of a sweep's values.
type variant struct {
	label    string
	settings map[string]any // by path
}

// sweep builds a rewriter for each combination of the listed values, and the stage that keeps the best.
func (b *builder) sweep(ctx context.Context, name string) (node rewriterNode, entry schemas.Rewriter, err error) {
	path := "rewriters." + name
	axes, count, err := b.axes(path + ".sweep")
	if err != nil {
		return node, entry, err
	}
	// Each variant stands in for the entry while it is built, so that errors name its keys.
	inFile, _ := b.lookup(path)
	written := *inFile
	defer func() { *inFile = written }()

	plan, in := sweepPlan{name: b.seeded(name)}, inputs{}
	var choose transforms.Choose
	var sources []any
	for i := range count {
		*inFile = *expand(&written, new(maxNodes))
		v := variant{label: fmt.Sprint(name, "/", i+1)}
		if v.settings, err = b.vary(path, axes, i); err != nil {
			return node, entry, err
		}
		built, resolved, err := b.buildRewriter(ctx, name, v.label)
		if err != nil {
			return node, entry, err
		}
		validation, err := b.validation(ctx, path, &resolved, &built)
		if err != nil {
			return node, entry, err
		}
		if in[transforms.Numbered(transforms.ScoresInput, i)], err = b.evaluate(v.label+"/validation", validation); err != nil {
			return node, entry, err
		}
		in[transforms.Numbered(transforms.RewriterInput, i)] = built.model
		choose.Variants, plan.variants = append(choose.Variants, built.settings), append(plan.variants, v)
		if i == 0 {
			node, entry = built, resolved
		}
		if node.positions = min(node.positions, built.positions); !slices.Contains(sources, any(resolved.From)) {
			sources = append(sources, resolved.From)
		}
	}

	node.model, node.settings.Swept = b.add("choose/"+name, choose, in), differing(choose.Variants)
	entry.Sweep = schemas.Sweep{}
	for key, values := range axes {
		entry.Sweep[key] = values
	}
	if axes["from"] != nil {
		entry.Sweep["from"] = sources // pinned
	}
	plan.data, plan.choose, plan.metric = entry.Data, node.model.Stage, "f1"
	if entry.Method == schemas.MethodSupervised {
		plan.metric = "bleu"
	}
	b.sweeps = append(b.sweeps, plan)
	b.trained = append(b.trained, trainedModel{name: plan.name, role: transforms.RewriterInput, key: plan.choose})
	return node, entry, nil
}

// axes gives a sweep's lists by their paths within the entry, and counts the combinations.
func (b *builder) axes(path string) (axes map[string]*yaml.Node, count int, err error) {
	axes, count = map[string]*yaml.Node{}, 1
	var gather func(mapping *yaml.Node, prefix string) error
	gather = func(mapping *yaml.Node, prefix string) error {
		for pair := range slices.Chunk(mapping.Content, 2) {
			key, values := prefix+strings.ToLower(pair[0].Value), pair[1]
			first, _, _ := strings.Cut(key, ".")
			switch {
			case slices.Contains([]string{"method", "data", "reward", "rewrites", "sweep"}, first):
				return b.errorAt(pair[0].Line, path, "%s cannot be swept: write an entry for each, and sweep over them with from", first)
			case values.Kind == yaml.MappingNode:
				if err := gather(values, key+"."); err != nil {
					return err
				}
			case values.Kind != yaml.SequenceNode || len(values.Content) == 0:
				return b.errorAt(pair[0].Line, path, "%s needs a list of values, as in [1, 2]", key)
			case axes[key] != nil:
				return b.errorAt(pair[0].Line, path, "%q is given twice: remove one", key)
			default:
				axes[key], count = values, min(count*len(values.Content), maxVariants+1)
			}
		}
		return nil
	}
	sweep, _ := b.lookup(path)
	switch err := gather(sweep, ""); {
	case err != nil:
		return nil, 0, err
	case len(axes) == 0:
		return nil, 0, b.errorf(path, "it lists nothing: give values to try, as in {train.learning_rate: [1e-5, 3e-5]}")
	case count > maxVariants:
		return nil, 0, b.errorf(path, "it has over %d combinations: list fewer values", maxVariants)
	}
	return axes, count, nil
}

// vary writes the i-th combination into the entry, and checks that. The last key in the alphabet varies fastest.
func (b *builder) vary(path string, axes map[string]*yaml.Node, i int) (map[string]any, error) {
	entry, _ := b.lookup(path)
	settings := map[string]any{}
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(axes))) {
		values := axes[key].Content
		value := expand(values[i%len(values)], new(maxNodes))
		i /= len(values)
		var plain any
		if err := firstError(value.Decode(&plain), put(entry, key, value, value.Line)); err != nil {
			return nil, b.errorf(path+".sweep", "%w", err)
		}
		settings[key] = plain
	}
	return settings, b.check(entry, reflect.TypeFor[schemas.Rewriter](), "", path, "")
}

// validation is how a variant is scored: a supervised one by its rewrites, and any other by its reader's answers.
func (b *builder) validation(ctx context.Context, path string, entry *schemas.Rewriter, node *rewriterNode) (u use, err error) {
	u = use{rewriter: node, data: b.data[entry.Data], part: transforms.ValidationPart}
	if entry.Method == schemas.MethodSupervised {
		return u, nil
	}
	if u.reader, err = b.judge(ctx, path, entry); err == nil {
		u.data, err = b.chooseData(path, &entry.Data, forAnswering(u.part))
	}
	return u, err
}

// differing lists the settings that are not known until the winner is.
func differing(variants []transforms.Rewriter) (paths []string) {
	leaves := func(r transforms.Rewriter) map[string]string {
		text, _ := json.Marshal(r.Rewriting) // it has been through add
		return flatten(text)
	}
	first := leaves(variants[0])
	for _, variant := range variants {
		paths = append(paths, variant.Swept...)
		other := leaves(variant)
		for _, path := range slices.Concat(slices.Collect(maps.Keys(first)), slices.Collect(maps.Keys(other))) {
			if first[path] != other[path] {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
