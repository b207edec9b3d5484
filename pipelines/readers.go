package pipelines

import (
	"context"
	"errors"

	"reask/internal/metrics"
	"reask/models/classifier"
	"reask/models/reader"
	"reask/models/torch"
	"reask/schemas"
	"reask/transforms"
)

// readerNode is a reader as later stages use it.
type readerNode struct {
	model    schemas.Input
	settings transforms.Reader
	ready    bool     // it has the heads that its settings call for
	labels   []string // of a classifier, which is never ready
}

// ErrNoHead is why a language model cannot be a reader as it is.
var ErrNoHead = errors.New("this model has no heads for these answers: train it first, or use one that was tuned on SQuAD")

// reader builds the named reader, and what it is made from. at is the place that asks for it.
func (b *builder) reader(ctx context.Context, at, name string) (*readerNode, error) {
	name, err := b.defined(at, "readers", name)
	if err != nil {
		return nil, err
	}
	if node, seen := b.readerOf[name]; node != nil {
		return node, nil
	} else if seen {
		return nil, b.errorf(at, "%s is made from itself: start one of the readers from a model", name)
	}
	b.readerOf[name] = nil
	path, entry := "readers."+name, b.Experiment.Readers[name]

	var node readerNode
	var outside outsideModel
	if parent := b.parent("readers", name, entry.From); parent != "" {
		start, err := b.reader(ctx, path+".from", parent)
		if err != nil {
			return nil, err
		}
		node = *start
	} else {
		if outside, err = b.findOutside(ctx, "readers", name, entry.From); err != nil {
			return nil, err
		}
		if node.settings.Reading, node.ready, err = reader.Describe(outside.Dir); err != nil {
			return nil, b.errorf(path+".from", "%w", err)
		}
		if node.labels, err = classifier.Describe(outside.Dir); err != nil {
			return nil, b.errorf(path+".from", "%w", err)
		}
		node.model = outside.input
	}

	// Settings are inherited, and then overwritten by those that the entry gives.
	inherited := node.settings.Reading
	entry.Reading = inherited
	if entry.Train != nil {
		entry.Train = new(schemas.DefaultReaderTraining())
	}
	if b.has(path + ".excord") {
		entry.EXCORD = new(schemas.DefaultEXCORD())
	}
	if err := b.decode(path, &entry); err != nil {
		return nil, err
	}
	node.settings.Tuned = node.settings.Tuned && !b.has(path+".threshold")
	node.ready = node.ready && entry.Heads == inherited.Heads
	if outside.Dir != "" {
		entry.From = outside.from
		willLoad(b, path+".from", outside, func() (interface{ Free() }, error) {
			if entry.Train == nil && node.labels != nil {
				return classifier.Load(outside.Dir, torch.Reference)
			}
			if entry.Train == nil && node.ready {
				return reader.Load(outside.Dir, inherited, torch.Reference)
			}
			return reader.LoadForTraining(outside.Dir, inherited, torch.Reference, 0)
		})
	}

	if entry.EXCORD != nil && entry.Rewriter == "" {
		return nil, b.errorf(path+".excord", "it needs rewrites to be consistent with: name a rewriter in %s.rewriter", path)
	}
	if entry.Train != nil {
		if node.model, err = b.finetune(ctx, name, &entry, node.model); err != nil {
			return nil, err
		}
		node.ready, node.settings.Tuned, node.labels = true, true, nil
	} else if entry.Data != "" || entry.Rewriter != "" {
		return nil, b.errorf(path, "only a reader that is trained has data or a rewriter: add train: {}, or name them in the system")
	}
	node.settings.Reading = entry.Reading
	b.Experiment.Readers[name], b.readerOf[name] = entry, &node
	return &node, nil
}

// readyReader is reader, for a place that has it answer questions.
func (b *builder) readyReader(ctx context.Context, at, name string) (*readerNode, error) {
	node, err := b.reader(ctx, at, name)
	if err == nil && !node.ready {
		return nil, b.errorf(at, "%s: %w", name, ErrNoHead)
	}
	return node, err
}

func (b *builder) finetune(ctx context.Context, name string, entry *schemas.Reader, start schemas.Input) (schemas.Input, error) {
	path := "readers." + name
	if b.has(path + ".threshold") {
		return start, b.errorf(path+".threshold", "training chooses it: to use your own, set it in a second reader with from: %s", name)
	}
	data, err := b.chooseData(path, &entry.Data, forAnswerTraining)
	if err != nil {
		return start, err
	}
	if !b.has(path+".heads") && data.any(transforms.TrainPart, saysYesOrNo) {
		entry.Heads = schemas.CoQAHeads
	}
	entry.Threshold = 0

	split := b.split(data, transforms.TrainPart)
	in := inputs{transforms.ReaderInput: start, transforms.DataInput: split}
	if entry.Rewriter != "" {
		rewriter, err := b.rewriter(ctx, path+".rewriter", entry.Rewriter)
		if err != nil {
			return start, err
		}
		parts := []string{transforms.TrainPart, transforms.ValidationPart}
		if entry.EXCORD != nil { // validated as it is tested, on the questions
			parts = parts[:1]
		}
		for _, part := range parts {
			if in[part], err = b.predict(name+"/"+part, use{path: path + ".rewriter", rewriter: rewriter, data: data, part: part}); err != nil {
				return start, err
			}
		}
	}
	task := transforms.Finetune{Fit: b.fit(entry.Train, transforms.TrainPart), Reading: entry.Reading, EXCORD: entry.EXCORD}
	model := b.add("finetune/"+name, task, in)
	b.trained = append(b.trained, trainedModel{name: b.seeded(name), role: transforms.ReaderInput, key: model.Stage})
	return model, nil
}

func saysYesOrNo(turn schemas.Turn) bool {
	answer := metrics.Normalize(turn.Answer)
	return turn.Format != schemas.QuAC && (answer == "yes" || answer == "no")
}

// fit scales the settings that count steps along with the data.
func (b *builder) fit(training *schemas.Training, parts ...string) transforms.Fit {
	t, scale := *training, b.Experiment.Scale
	t.Steps, t.ValidateEvery = scaled(t.Steps, scale), scaled(t.ValidateEvery, scale)
	if t.Warmup >= 1 {
		t.Warmup = max(1, t.Warmup*scale)
	}
	deviceSized := t.BatchTokens == 0
	if deviceSized {
		t.BatchTokens = schemas.CPUBatchTokens
	}
	return transforms.Fit{Train: t, Seed: b.seed, Parts: parts, DeviceSized: deviceSized}
}
