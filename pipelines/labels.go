package pipelines

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"reask/schemas"
)

// labelsFor says what the data calls each of a classifier's labels. They match by name, or else
// by order if the data numbers them all from 0 or from 1. That guess is said aloud.
func (b *builder) labelsFor(u use) ([]string, error) {
	model, used := u.reader.labels, map[string]bool{}
	for _, file := range u.data.files() {
		for _, dialogue := range file.Dialogues {
			used[u.data.test.task.Relabelled(dialogue[0].Answer)] = true
		}
	}
	found := slices.Sorted(maps.Keys(used))
	if !slices.ContainsFunc(found, func(label string) bool { return !slices.Contains(model, label) }) {
		return model, nil
	}
	for first := range 2 {
		var numbers, pairs []string
		for i, name := range model {
			numbers, pairs = append(numbers, strconv.Itoa(first+i)), append(pairs, fmt.Sprintf("%d as %s", first+i, name))
		}
		if slices.Equal(found, slices.Sorted(slices.Values(numbers))) {
			b.note("data.%s: its labels are read in the classifier's order, %s; set its labels if that is wrong", u.data.name, strings.Join(pairs, ", "))
			return numbers, nil
		}
	}
	return nil, b.errorf("data."+u.data.name, "it has the labels %.20q and the classifier %.20q: match them, as in labels: {%s: %s}",
		found[:min(len(found), 8)], model[:min(len(model), 8)], found[0], model[0])
}

func (d *dataSet) isLabelled(part string) bool {
	return len(d.parts[part]) > 0 && d.parts[part][0][0].Format == schemas.Labelled
}
