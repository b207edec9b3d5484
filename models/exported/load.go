package exported

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"reask/internal/source"
	"reask/internal/store"
	"reask/models"
	"reask/models/rewriter"
	"reask/models/rewriter/keywords"
	"reask/models/rewriter/route"
	"reask/models/torch"
	"reask/schemas"
)

// Options say how a rewriter is run. The zero value suits any that reask exported and that needs no key.
type Options struct {
	Device    string // auto, cpu or cuda:N; auto if it is empty
	Precision string // auto, fp32, bf16 or int8; likewise

	// Template is the prompt of a model that was trained elsewhere. Title and Turn lay out its {history}.
	Template, Title, Turn string

	// Form is one of schemas.Forms, in which keywords are then written. If it is empty, the model's own is used.
	Form string

	// KeyEnv names the variable whose value is sent as the key to an exported folder's service. A folder
	// that was exported with a key needs it, since the variables that a folder names are never read.
	KeyEnv string

	Download func(file string, done, total int64) // hears of a download's progress; may be nil
}

// Parts is a rewriter as a system takes it, for work on whole files. Open batches calls to it.
type Parts struct {
	Backend torch.Backend
	Files   []string // that it was read from

	model   models.Rewriter
	network network                               // the same, if the model works on the tensor thread
	around  func(models.Rewriter) models.Rewriter // puts whatever the folder has before the model
}

// network is a model that gains from batches, and has weights to free.
type network interface {
	models.Rewriter
	// Settled gives the outcome of a question for which the network need not run.
	Settled(query schemas.Query) (rewrite schemas.Rewrite, settled bool)
	Free()
}

func (o Options) hasPrompt() bool { return o.Template+o.Title+o.Turn != "" }

// Rewriter returns the model with whatever comes before it.
func (p Parts) Rewriter() models.Rewriter { return p.around(p.model) }

// Load opens what Open takes, which then stays in memory.
func Load(ctx context.Context, name string, options Options) (p Parts, err error) {
	name = cmp.Or(name, schemas.DefaultRewriter)
	p.Backend, err = torch.NewBackend(cmp.Or(options.Device, "auto"), cmp.Or(options.Precision, "auto"))
	if err != nil {
		return p, err
	}
	p.around = func(model models.Rewriter) models.Rewriter { return model }
	if name == schemas.KeywordsRewriter {
		return p.withKeywords(keywords.Default(), options)
	}
	p.Files = source.FilesOf(name)
	dir := source.Within(".", name)
	if !HasRouter(dir) && !HasSpec(dir) {
		return p.withNetwork(ctx, name, options)
	}
	if options.hasPrompt() {
		return p, fmt.Errorf("%s has a router, a service or a rule, which runs only as it was tested: "+
			"remove --template, --title and --turn", name)
	}
	if HasRouter(dir) {
		router, err := route.Read(store.Join(dir, schemas.RouterFile))
		if err != nil {
			return p, err
		}
		p.around = router.Before
	}
	spec, err := ReadSpec(dir)
	if err != nil {
		return p, err
	}
	if spec == nil {
		return p.withNetwork(ctx, store.Join(dir, ModelFolder), options)
	}
	if options.Form != "" {
		return p, errFormWithoutKeywords
	}
	if spec, err = WithKey(spec, options.KeyEnv, ""); err != nil {
		return p, fmt.Errorf("%s: %w, as --key-env (in Go, Options.KeyEnv)", name, err)
	}
	p.model, err = spec.OpenRewriter(models.LocalEnv())
	return p, err
}

func (p Parts) withNetwork(ctx context.Context, name string, options Options) (Parts, error) {
	model, err := source.FindModel(ctx, ".", name)
	if err != nil {
		return p, err
	}
	if keywords.IsFolder(model.Dir) {
		p.Files = slices.Concat(p.Files, source.FilesOf(model.Dir))
		if err := model.Fetch(ctx, options.Download); err != nil {
			return p, err
		}
		return p.withKeywords(keywords.Spec{Model: models.FileAt(model.Dir)}, options)
	}
	if options.Form != "" {
		return p, errFormWithoutKeywords
	}
	settings, err := options.settings(model.Dir)
	if err != nil {
		return p, fmt.Errorf("%s: %w", name, err)
	}
	if err := model.Fetch(ctx, options.Download); err != nil {
		return p, err
	}
	p.Files = slices.Concat(p.Files, source.FilesOf(model.Dir))
	// Package loaded shares weights by their path, and so would give the old ones of a folder that has been replaced.
	err = torch.Do(func() error {
		loaded, err := rewriter.Load(model.Dir, settings, p.Backend.Freezing())
		if err != nil {
			return err
		}
		loaded.Freeze()
		p.model, p.network = loaded, loaded
		return nil
	})
	return p, err
}

// settings lays the options over what the model remembers, as the keys of prompt are in an experiment.
func (o Options) settings(dir string) (schemas.Rewriting, error) {
	settings, _, err := rewriter.Describe(dir)
	if err != nil {
		return settings, err
	}
	settings.Prompt.Title = cmp.Or(o.Title, settings.Prompt.Title)
	settings.Prompt.Turn = cmp.Or(o.Turn, settings.Prompt.Turn)
	if o.Template != "" {
		settings = rewriter.Unguarded(settings)
		settings.Prompt.Template = o.Template
		return settings, nil
	}
	knows, err := rewriter.KnowsPrompt(dir)
	if err == nil && !knows {
		err = fmt.Errorf("%w: give the one that it was trained with as --template", rewriter.ErrUnknownPrompt)
	}
	return settings, err
}
