package pipelines

import (
	"cmp"
	"strings"

	"reask/pipelines/config"
	"reask/schemas"
	"reask/transforms"
)

// splitData reads every data set before it splits any, since one may be kept within another.
func (b *builder) splitData() {
	entries := b.file.Data.Entries
	files := map[string]transforms.Files{}
	for _, entry := range entries {
		files[entry.Name] = b.readFiles(entry)
	}
	b.data = map[string]*transforms.Data{}
	for _, entry := range entries {
		s := b.At(entry).Named(entry.Name)
		parts := transforms.Parts{
			Validation:  entry.Value.ValidationShare,
			Test:        entry.Value.TestShare,
			Reward:      entry.Value.Reward,
			Sample:      entry.Value.Sample,
			KeepOverlap: entry.Value.Overlap == schemas.KeepOverlap,
			Labels:      entry.Value.Labels,
			Authors:     entry.Value.Answers,
		}
		if entry.Value.Within != "" {
			other, err := b.file.Data.Find(entry.Value.Within)
			s.Refuse("within", err)
			parts.Within = new(files[other.Name])
		}
		b.data[entry.Name] = transforms.Split(s, parts, files[entry.Name])
	}
	for _, entry := range entries { // so that the user hears of a set that nothing uses too
		b.data[entry.Name].Divide()
	}
}

func (b *builder) readFiles(entry config.Entry[config.Data]) transforms.Files {
	settings := entry.Value
	locations := transforms.Locations{
		Train: settings.Train, Columns: settings.Columns,
		Corpus: settings.Corpus, CorpusColumns: settings.CorpusColumns, Qrels: settings.Qrels,
	}
	if settings.ValidationShare == 0 {
		locations.Validation = settings.Validation
	}
	if settings.TestShare == 0 {
		locations.Test = settings.Test
	}
	files := transforms.ReadFiles(b.At(entry).Named(entry.Name), locations)

	settings.Train = files.Pinned.Train
	settings.Validation = cmp.Or(files.Pinned.Validation, settings.Validation)
	settings.Test = cmp.Or(files.Pinned.Test, settings.Test)
	settings.Corpus = files.Pinned.Corpus
	settings.Qrels = files.Pinned.Qrels
	b.Experiment.Data[entry.Name] = settings.Data
	return files
}

// chooseData finds the data set for an entry: the one that it names, or else the only one
// that passes the check. It fills in that name, and is nil if anything has been refused.
func (b *builder) chooseData(s transforms.Scope, name *string, check func(*transforms.Data) error) *transforms.Data {
	if s.Failed() {
		return nil
	}
	if *name == "" {
		*name = b.onlyFit(s, check)
	}
	entry, err := b.file.Data.Find(*name)
	if s.Refuse("data", err) || s.Refuse("data", check(b.data[entry.Name])) {
		return nil
	}
	*name = entry.Name
	return b.data[entry.Name]
}

func (b *builder) onlyFit(s transforms.Scope, check func(*transforms.Data) error) string {
	var fitting, reasons []string
	for _, name := range b.file.Data.Names() {
		if err := check(b.data[name]); err != nil {
			reasons = append(reasons, err.Error())
		} else {
			fitting = append(fitting, name)
		}
	}
	switch {
	case len(fitting) == 1:
		return fitting[0]
	case len(fitting) > 1:
		s.Failf("data", "it is missing, and several data sets fit: name one of %s", strings.Join(fitting, ", "))
	case len(reasons) > 0:
		s.Failf("data", "no data set fits: %s", strings.Join(reasons, "; "))
	default:
		s.Failf("data", "the file has no data: add some, as in data: {mine: {test: dialogues.jsonl}}")
	}
	return ""
}

// choosePart is chooseData for a consumer that is tested on a part.
func (b *builder) choosePart(
	s transforms.Scope, name *string, consumer transforms.Consumer, part string,
) transforms.Part {
	data := b.chooseData(s, name, func(data *transforms.Data) error {
		return transforms.CheckData(consumer, transforms.Part{Data: data, Name: part})
	})
	return transforms.Part{Data: data, Name: part}
}
