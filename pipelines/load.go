package pipelines

import (
	"context"
	"fmt"
	"slices"

	"reask/internal/hub"
	"reask/internal/spelling"
	"reask/models"
	"reask/pipelines/config"
	"reask/schemas"
	"reask/transforms"
)

// builder grows a Graph from a file. Like the transforms, it goes on after an error, and does nothing more.
type builder struct {
	*Graph
	file *config.File

	data       map[string]*transforms.Data
	retrievers map[string]*transforms.Consumer
	judges     map[string]*models.Metric
	given      map[string]transforms.Given // by the rewriter that names them
	// unresolved lists the keys that have values in Experiment, but that a file may not give.
	unresolved []string

	// These are of one pass over the file, which is made for each seed.
	pass      transforms.Scope
	readers   map[string]*transforms.Consumer // nil while it is being built
	rewriters map[string]*rewriterNode        // likewise
}

// Load reads an experiment file, with KEY=VALUE overrides, and all its data. It
// resolves models but leaves their weights. An error names the place in the file.
func Load(ctx context.Context, path string, overrides []string, download hub.Progress) (*Graph, error) {
	return LoadGated(ctx, path, overrides, download, schemas.Round{})
}

// LoadGated is Load for tests that ask their services in the round that run.Round or run.LatestRound gives.
func LoadGated(
	ctx context.Context, path string, overrides []string, download hub.Progress, round schemas.Round,
) (*Graph, error) {
	file, err := config.Read(path, overrides)
	if err != nil {
		return nil, err
	}
	top := file.Settings
	settings := transforms.Settings{
		Seed: top.Seed, Scale: top.Scale, Precision: top.Precision, Round: round, Download: download,
	}
	b := &builder{Graph: NewGraph(ctx, top.Name, settings), file: file, given: map[string]transforms.Given{}}
	b.Experiment, b.Margin, b.Seeds = top, top.Margin, top.Seeds

	b.splitData()
	b.addRetrievers()
	b.addJudges()
	seeds := b.Seeds
	if len(seeds) == 0 {
		seeds = []uint64{top.Seed}
	}
	b.addModels(b.Seeded(seeds[0]))
	b.addHeadroom()
	b.addRobustness()
	for _, seed := range seeds[1:] {
		b.addModels(b.Repeated(seed))
	}
	b.chooseBaselines()

	if b.Failed() {
		return nil, b.Err()
	}
	if len(b.Stages) == 0 {
		return nil, fmt.Errorf("%s: there is nothing to run: "+
			"add a system, as in systems: {plain: {reader: NAME}}", path)
	}
	b.Resolved, err = file.Resolved(b.Experiment, b.unresolved)
	return b.Graph, err
}

// addModels adds all that depends on the training seed.
func (b *builder) addModels(pass transforms.Scope) {
	b.pass = pass
	b.readers = map[string]*transforms.Consumer{}
	b.rewriters = map[string]*rewriterNode{}
	for _, entry := range b.file.Readers.Entries {
		b.reader(b.pass, "readers", entry.Name)
	}
	for _, entry := range b.file.Rewriters.Entries {
		b.rewriter(b.pass, "rewriters", entry.Name)
	}
	for _, entry := range b.file.Systems.Entries {
		b.addSystem(entry)
	}
}

// once gives what the entry that a key names is built into, and builds that unless it has been.
// It is the zero value if anything has been refused.
func once[Settings, Built any](
	s transforms.Scope, key, name string,
	section config.Section[Settings], built map[string]*Built, build func(config.Entry[Settings]) Built,
) (nothing Built) {
	entry, err := section.Find(name)
	if s.Refuse(key, err) {
		return nothing
	}
	if _, begun := built[entry.Name]; !begun {
		built[entry.Name] = nil
		built[entry.Name] = new(build(entry))
	}
	if built[entry.Name] == nil {
		s.Failf(key, "%s is made from itself: start one of the %s from a model", entry.Name, section.Key)
		return nothing
	}
	return *built[entry.Name]
}

// startsFromEntry reports whether an entry's "from" names another of its section, and not a model from outside.
func startsFromEntry[Settings any](section config.Section[Settings], name, from string) bool {
	other, err := section.Find(from)
	return err == nil && other.Name != name // gpt2: {from: gpt2} means the hub's
}

// findOutside pins an entry's "from" as a model from outside. If there is none, it offers a close name of an entry.
func findOutside[Settings any](s transforms.Scope, section config.Section[Settings], name, from string) {
	if from == "" {
		s.Failf("from", "it is missing: name a model on the hub, a folder, or another of the %s", section.Key)
	}
	_, err := transforms.LookUpModel(s, from)
	others := slices.DeleteFunc(section.Names(), func(other string) bool { return other == name })
	if err != nil && spelling.Nearest(from, others) != "" {
		err = fmt.Errorf("%s %w", spelling.Suggest(from, others), err)
	}
	s.Refuse("from", err)
}
