package pipelines

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"reask/internal/datasets"
	"reask/schemas"
	"reask/transforms"
)

// A need says why a data set does not fit a use, or nil if it does.
type need func(*dataSet) error

// forAnswerTraining is what a reader or a reward needs.
func forAnswerTraining(d *dataSet) error {
	return firstError(d.answered(transforms.TrainPart), d.answered(d.rewardPart()), d.answered(transforms.ValidationPart))
}

func forRewriteTraining(d *dataSet) error {
	return firstError(d.rewritten(transforms.TrainPart), d.rewritten(transforms.ValidationPart))
}

// forAnswering is what a system needs, to be scored on a part.
func forAnswering(part string) need { return func(d *dataSet) error { return d.answered(part) } }

// forLabelling is what a classifier needs.
func forLabelling(part string) need {
	return func(d *dataSet) error {
		if d.isLabelled(part) {
			return nil
		}
		return firstError(d.present(part), fmt.Errorf("%s has no labelled texts, and the model is a classifier", d.name))
	}
}

func firstError(errs ...error) error {
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return errs[i]
	}
	return nil
}

func (d *dataSet) present(part string) error {
	switch {
	case len(d.parts[part]) > 0:
		return nil
	case part == transforms.TestPart || part == transforms.TrainPart:
		return fmt.Errorf("%s has no %s file", d.name, part)
	case d.training.files == nil:
		return fmt.Errorf("%s has no %s dialogues: give it a train file", d.name, part)
	default:
		return fmt.Errorf("%s has too few passages to hold any out for %s: add dialogues", d.name, part)
	}
}

func (d *dataSet) answered(part string) error {
	if d.isLabelled(part) {
		return fmt.Errorf("%s has labelled texts, which need a classifier", d.name)
	}
	if err := firstError(datasets.NeedPassages(d.parts[part]), datasets.NeedAnswers(d.parts[part])); err != nil {
		return fmt.Errorf("%s %w", d.name, err)
	}
	return d.present(part)
}

func (d *dataSet) rewritten(part string) error {
	if d.any(part, func(turn schemas.Turn) bool { return strings.TrimSpace(turn.Rewrite) != "" }) {
		return nil
	}
	return firstError(d.present(part), fmt.Errorf("%s has no rewrites in its %s dialogues", d.name, part))
}

// any reports whether some turn of the part passes the test.
func (d *dataSet) any(part string, test func(schemas.Turn) bool) bool {
	return slices.ContainsFunc(d.parts[part], func(dialogue schemas.Dialogue) bool { return slices.ContainsFunc(dialogue, test) })
}

// chooseData finds the data set for the entry at a path: the one that it names,
// or else the only one that fits, whose name it fills in.
func (b *builder) chooseData(path string, name *string, fits need) (_ *dataSet, err error) {
	path += ".data"
	if *name != "" {
		if *name, err = b.defined(path, "data", *name); err != nil {
			return nil, err
		}
		if err := fits(b.data[*name]); err != nil {
			return nil, b.errorf(path, "%w", err)
		}
		return b.data[*name], nil
	}

	var fitting, reasons []string
	for _, candidate := range b.names("data") {
		if err := fits(b.data[candidate]); err != nil {
			reasons = append(reasons, err.Error())
		} else {
			fitting = append(fitting, candidate)
		}
	}
	switch {
	case len(fitting) == 1:
		*name = fitting[0]
		return b.data[*name], nil
	case len(fitting) > 1:
		err = fmt.Errorf("it is missing, and several data sets fit: name one of %s", strings.Join(fitting, ", "))
	case len(reasons) > 0:
		err = fmt.Errorf("no data set fits: %s", strings.Join(reasons, "; "))
	default:
		err = errors.New("the file has no data: add some, as in data: {mine: {test: dialogues.jsonl}}")
	}
	return nil, b.errorf(path, "%w", err)
}
