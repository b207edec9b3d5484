package transforms

import (
	"fmt"
	"reflect"

	"reask/internal/store"
	"reask/models"
	"reask/schemas"
	"reask/transforms/stage"
)

// Consumer is whatever takes a rewritten question, as stages use it: a Reader or a Retriever.
type Consumer interface {
	consumer() consumer
}

// consumer is what readers and retrievers have in common.
type consumer struct {
	name    string
	spec    models.ConsumerSpec
	metric  models.MetricSpec
	origin  Origin
	unready error // why it cannot be used as it is
}

func (c consumer) consumer() consumer { return c }

// MetricOf returns the metric that scores a consumer's outputs.
func MetricOf(c Consumer) models.MetricSpec { return c.consumer().metric }

// CheckReady refuses a consumer that cannot be used as it is.
func CheckReady(c Consumer) error {
	switch c := c.consumer(); {
	case c.spec == nil || c.metric == nil:
		return fmt.Errorf("the consumer %s needs a Spec and a Metric", c.name)
	case c.unready != nil:
		return fmt.Errorf("%s: %w", c.name, c.unready)
	}
	return nil
}

// CheckData refuses parts that a consumer cannot work on, or on which its metric scores nothing.
func CheckData(c Consumer, parts ...Part) error {
	for _, part := range parts {
		if err := CheckInput(c, part); err != nil {
			return err
		}
		if err := checkScored(MetricOf(c), part); err != nil {
			return err
		}
	}
	return nil
}

// CheckInput refuses a part that a consumer cannot work on.
func CheckInput(c Consumer, part Part) error {
	_, _, err := c.consumer().specFor(part, ownPassages)
	return err
}

// passageSource says where a reader's passages come from.
type passageSource bool

const (
	ownPassages   passageSource = false
	foundPassages passageSource = true // by a retriever
)

// adaptation is what a spec has made of a part. A plan asks for each several times, and a spec may read the whole part.
type adaptation struct {
	of       models.DataSpec
	part     string
	passages passageSource

	spec models.Spec
	note string
	err  error
}

func (p Part) adapt(spec models.DataSpec, passages passageSource) adaptation {
	for _, known := range p.Data.adaptations {
		if known.part == p.Name && known.passages == passages && reflect.DeepEqual(known.of, spec) {
			return known
		}
	}
	dialogues := p.dialogues().Each()
	if passages == foundPassages {
		dialogues = changed(p.dialogues(), func(turn *schemas.Turn) { turn.Passage = "(found by the retriever)" })
	}
	a := adaptation{of: spec, part: p.Name, passages: passages}
	a.spec, a.note, a.err = spec.ForData(dialogues, p.division().task.relabel(p.division().all()))
	p.Data.adaptations = append(p.Data.adaptations, a)
	return a
}

// specFor returns the spec to use on a part, and any note.
func (c consumer) specFor(part Part, passages passageSource) (spec models.ConsumerSpec, note string, err error) {
	if err := part.checkPresent(); err != nil {
		return nil, "", err
	}
	tree := models.TreeOf(c.spec)
	if len(tree.Indexes) > 0 && !part.Data.HasCorpus() {
		return nil, "", fmt.Errorf("%s has no corpus for %s to search: add one", part.Data.Name, c.name)
	}
	spec = c.spec
	for i, node := range tree.Specs {
		particular, depends := node.(models.DataSpec)
		if !depends {
			continue
		}
		adapted := part.adapt(particular, passages)
		if adapted.err != nil {
			return nil, "", fmt.Errorf("%s %w", part.Data.Name, adapted.err)
		}
		if i == 0 { // a child can only refuse
			spec, note = adapted.spec.(models.ConsumerSpec), adapted.note
		}
	}
	return spec, note, nil
}

// on returns the spec with which the consumer works on a part, and adds the indexes that it needs to the inputs.
func (c consumer) on(s Scope, part Part, passages passageSource, inputs stage.Inputs) models.ConsumerSpec {
	spec, note, err := c.specFor(part, passages)
	if s.Refuse("data", err) {
		return nil
	}
	if note != "" {
		part.Data.scope.notef("", "%s", note)
	}
	part.Data.addIndexes(c.name, spec, inputs)
	return spec
}

// checkRewritable refuses a consumer on which no rewrite has any effect.
func (c consumer) checkRewritable() error {
	tree := models.TreeOf(c.spec)
	asks := tree.Any(func(kind models.Kind) bool { return !kind.Fixed && !kind.Free })
	if !asks && tree.Any(func(kind models.Kind) bool { return kind.Fixed }) {
		return fmt.Errorf(
			"%s is a file of results, which no rewrite can change: name a retriever that searches",
			c.name,
		)
	}
	return nil
}

// digest tells consumers apart by their settings and their models, whatever their names are.
func (c consumer) digest() string { return store.DigestOf(models.Store(c.spec))[:24] }

// checkScored refuses a part on which a metric scores nothing.
func checkScored(metric models.MetricSpec, part Part) error {
	if metric.Kind().Ranks {
		return part.checkJudged()
	}
	if !part.Any(metric.Counts) {
		return fmt.Errorf("%s has no %s turn that %s can score", part.Data.Name, part.Name, metric.Kind().Name)
	}
	return nil
}
