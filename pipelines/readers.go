package pipelines

import (
	"cmp"

	"reask/models/endpoint"
	"reask/pipelines/config"
	"reask/schemas"
	"reask/transforms"
)

func init() {
	Readers.Register(Kind[transforms.Reader]{Name: "a model that reask runs", Claims: always, Defaults: readerDefaults})
	spec := endpoint.DefaultReader()
	remote := endpointReaderKeys{Endpoint: defaultEndpoint(), Prompt: spec.Prompt, History: spec.History}
	register(Readers, "an endpoint", isEndpointReader, remote)
}

// readerKeys is a model that finds answers, or else labels texts. Without Train it is used as it is.
// Its settings for reading have no defaults here, since it inherits them from its model.
type readerKeys struct {
	// From is the model to start from.
	From string `yaml:"from,omitempty"`
	// Judge scores the reader's answers in place of F1, as a reward too.
	Judge string `yaml:"judge,omitempty"`
	// Data is the data set to train on.
	Data string `yaml:"data,omitempty"`
	// Rewriter trains and validates the reader on this rewriter's output. A system still names its own rewriter.
	Rewriter string `yaml:"rewriter,omitempty"`
	// EXCORD trains on both the questions and that output, and validates on the questions. `{}` takes the defaults.
	EXCORD          *schemas.EXCORD `yaml:"excord,omitempty"`
	schemas.Reading `yaml:",inline"`
	// Train trains the reader. `{}` takes the defaults. An untrained reader needs a span head.
	Train *schemas.Training `yaml:"train,omitempty"`
}

func readerDefaults(at config.Place) Keys[transforms.Reader] {
	var k readerKeys
	if at.Has("train") {
		k.Train = new(schemas.DefaultReaderTraining())
	}
	if at.Has("excord") {
		k.EXCORD = new(schemas.DefaultEXCORD())
	}
	return &k
}

func (k *readerKeys) Build(e Entry) transforms.Reader {
	reader := k.start(e)
	reader.Name = e.name
	spec := reader.Reading()
	e.Overlay(&spec.Reading)
	spec.Tuned = spec.Tuned && !e.Has("threshold")
	switch {
	case k.EXCORD != nil && k.Rewriter == "":
		e.Failf("excord", "it needs rewrites to be consistent with: name a rewriter in %s", e.Path("rewriter"))
	case k.Train != nil:
		reader = k.train(e, reader, spec.Reading)
	case k.Data != "" || k.Rewriter != "":
		e.Failf("", "only a reader that is trained has data or a rewriter: add train: {}, or name them in the system")
	default:
		reader = reader.WithReading(spec)
	}
	k.Reading = reader.Reading().Reading
	if reader.Reading().Tuned {
		e.omit("threshold")
	}
	return e.b.judged(e.Scope, reader, k.Judge)
}

// start follows the entry's "from", and pins it.
func (k *readerKeys) start(e Entry) transforms.Reader {
	if name := e.b.readers.start(e); name != "" {
		if other, local := e.b.readers.resolved[name].(*readerKeys); local {
			k.Judge = cmp.Or(k.Judge, other.Judge)
		}
		return e.Reader("from", name)
	}
	e.b.readers.findOutside(e, k.From)
	reader := transforms.LoadReader(e.Scope, k.From)
	k.From = reader.Model.From
	return reader
}

func (k *readerKeys) train(e Entry, start transforms.Reader, reading schemas.Reading) transforms.Reader {
	if e.Has("threshold") {
		e.Failf("threshold", "training chooses it: to use your own, set it in a second reader with from: %s", e.name)
	}
	data := e.b.chooseData(e.Scope, &k.Data, transforms.CheckReaderTraining)
	settings := transforms.ReaderTraining{
		Train:      *k.Train,
		Reading:    reading,
		HeadsGiven: e.Has("heads"),
		Rewriter:   e.b.optionalRewriter(e.Scope, k.Rewriter),
		EXCORD:     k.EXCORD,
	}
	return transforms.TrainReader(e.Scope, settings, start, data)
}

// readyReader returns the reader that a key names, to be used as it is.
func (b *builder) readyReader(s transforms.Scope, key, name string) transforms.Reader {
	reader := b.readers.get(s, key, name)
	s.Refuse(key, transforms.CheckReady(reader))
	return reader
}

// judged returns a reader with the judge that an entry names, if it names one.
func (b *builder) judged(s transforms.Scope, reader transforms.Reader, judge string) transforms.Reader {
	if judge != "" {
		reader.Metric = b.judges.get(s, "judge", judge)
	}
	return reader
}
