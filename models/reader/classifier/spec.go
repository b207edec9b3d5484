package classifier

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"reask/models"
	"reask/models/nn/loaded"
	"reask/schemas"
)

// Spec is a classifier as a consumer. It labels each query's question.
type Spec struct {
	Labels []string    `json:"labels"` // what the data calls each of the model's labels
	Model  models.File `json:"model" role:"reader"`
}

func init() { models.Register(Spec{}) }

// Kind implements models.Spec.
func (Spec) Kind() models.Kind { return models.Kind{Name: "classifier", Version: 1, Tensors: true} }

// ForData implements models.DataSpec. Labels match by name, or else by order if the data numbers them
// all from 0 or from 1.
func (s Spec) ForData(_, all iter.Seq[schemas.Dialogue]) (models.Spec, string, error) {
	used := map[string]bool{}
	for dialogue := range all {
		if dialogue[0].Format != schemas.Labelled {
			return nil, "", errors.New("has no labelled texts, and the model is a classifier")
		}
		used[dialogue[0].Answer] = true
	}
	found := slices.Sorted(maps.Keys(used))
	if !slices.ContainsFunc(found, func(label string) bool { return !slices.Contains(s.Labels, label) }) {
		return s, "", nil
	}
	for first := range 2 {
		var numbers, pairs []string
		for i, name := range s.Labels {
			numbers = append(numbers, strconv.Itoa(first+i))
			pairs = append(pairs, fmt.Sprintf("%d as %s", first+i, name))
		}
		if slices.Equal(found, slices.Sorted(slices.Values(numbers))) {
			const note = "its labels are read in the classifier's order, %s; set its labels if that is wrong"
			return Spec{numbers, s.Model}, fmt.Sprintf(note, strings.Join(pairs, ", ")), nil
		}
	}
	const shown = 8
	return nil, "", fmt.Errorf("has the labels %.20q and the classifier %.20q: match them, as in labels: {%s: %s}",
		found[:min(len(found), shown)], s.Labels[:min(len(s.Labels), shown)], found[0], s.Labels[0])
}

// OpenConsumer implements models.ConsumerSpec.
func (s Spec) OpenConsumer(env models.Env) (models.Consumer, error) {
	c, err := loaded.Get(env, "classifier", s.Model, Load)
	return labeller{c, s.Labels}, err
}

type labeller struct {
	*Classifier
	labels []string
}

func (l labeller) Consume(ctx context.Context, queries []schemas.Query) ([]schemas.Output, error) {
	texts := make([]string, len(queries))
	for i, q := range queries {
		texts[i] = q.Question
	}
	logits, err := l.Logits(ctx, texts)
	outputs := make([]schemas.Output, len(logits))
	for i, scores := range logits {
		outputs[i].Text = l.labels[max(0, slices.Index(scores, slices.Max(scores)))]
	}
	return outputs, err
}
