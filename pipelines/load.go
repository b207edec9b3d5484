package pipelines

import (
	"context"
	"fmt"

	"reask/internal/hub"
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
	retrievers entries[transforms.Retriever]
	judges     entries[models.MetricSpec]
	given      map[string]transforms.Given // by the rewriter that names them
	// unresolved lists the keys that have values in Experiment, but that a file may not give.
	unresolved []string

	// These are of one pass over the file, which is made for each seed.
	pass      transforms.Scope
	readers   entries[transforms.Reader]
	rewriters entries[transforms.Rewriter]
	// heirs has, by a rewriter's name, what an entry inherits that starts from it.
	heirs map[string]heritage
	// beside has, by a rewriter's name, what it adds to the graph for each system that tests it.
	beside map[string]func(s transforms.Scope, name string, system schemas.System)
}

// Load reads an experiment file, with KEY=VALUE overrides, and all its data. It
// resolves models but leaves their weights. An error names the place in the file.
func Load(ctx context.Context, path string, overrides []string, download hub.Progress) (*Graph, error) {
	return LoadInRound(ctx, path, overrides, download, schemas.Round{})
}

// LoadInRound is Load for tests that ask their services in the round that run.Round or run.LatestRound gives.
func LoadInRound(
	ctx context.Context, path string, overrides []string, download hub.Progress, round schemas.Round,
) (*Graph, error) {
	file, err := config.Read(path, overrides)
	if err != nil {
		return nil, err
	}
	return Build(ctx, file, transforms.Settings{Round: round, Download: download})
}

// Build is Load for a file that has been read. The file's seed, scale and precision replace those of the settings.
func Build(ctx context.Context, file *config.File, settings transforms.Settings) (graph *Graph, err error) {
	top := file.Settings
	settings.Seed, settings.Scale, settings.Precision = top.Seed, top.Scale, top.Precision
	b := &builder{Graph: NewGraph(ctx, top.Name, settings), file: file, given: map[string]transforms.Given{}}
	b.Experiment, b.Margin, b.Seeds = top, top.Margin, top.Seeds

	b.splitData()
	b.addJudges()
	b.addRetrievers()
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
	b.Settle()
	b.chooseBaselines()
	b.addRequirements()

	if b.Failed() {
		return nil, b.Err()
	}
	if len(b.Stages) == 0 {
		return nil, fmt.Errorf("%s: there is nothing to run: "+
			"add a system, as in systems: {plain: {reader: NAME}}", file.Name())
	}
	b.Resolved, err = file.Resolved(b.Experiment, b.unresolved)
	return b.Graph, err
}

// addModels adds all that depends on the training seed.
func (b *builder) addModels(pass transforms.Scope) {
	b.pass = pass
	b.readers = newEntries(b, pass, Readers, b.file.Readers, b.Experiment.Readers)
	b.rewriters = newEntries(b, pass, Rewriters, b.file.Rewriters, b.Experiment.Rewriters)
	b.heirs = map[string]heritage{}
	b.beside = map[string]func(transforms.Scope, string, schemas.System){}
	b.readers.buildAll()
	b.rewriters.buildAll()
	for _, entry := range b.file.Rewriters.Entries {
		if rewriter := b.rewriters.get(pass, "rewriters", entry.Name); rewriter != nil {
			pass.Deploy(entry.Name, rewriter)
		}
	}
	for _, entry := range b.file.Systems.Entries {
		b.addSystem(entry)
	}
}

// consumer returns the reader or the retriever of an entry that names one of the two.
func (b *builder) consumer(s transforms.Scope, reader, retriever string) transforms.Consumer {
	switch {
	case reader != "" && retriever != "":
		s.Failf("retriever", "only a system can have both a retriever and a reader: remove one")
	case retriever != "" || reader == "" && len(b.readers.Entries) == 0 && len(b.retrievers.Entries) > 0:
		return b.retrievers.get(s, "retriever", retriever)
	}
	return b.readyReader(s, "reader", reader)
}
