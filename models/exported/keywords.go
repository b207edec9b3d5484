package exported

import (
	"errors"

	"reask/models"
	"reask/models/rewriter/keywords"
	"reask/models/rewriter/keywords/weigher"
	"reask/models/torch"
	"reask/schemas"
)

var errFormWithoutKeywords = errors.New("only keywords have a form: remove --form (in Go, Options.Form)")

// withKeywords takes the built-in model, or a folder on this machine. Only an encoder needs libtorch.
func (p Parts) withKeywords(spec keywords.Spec, options Options) (Parts, error) {
	if options.hasPrompt() {
		return p, errors.New("keywords have no prompt: remove --template, --title and --turn")
	}
	env := models.LocalEnv()
	m, dir, err := spec.Load(env)
	if err != nil {
		return p, err
	}
	if m.Encoding == nil {
		p.Backend = torch.Reference
		p.model, err = keywords.NewRewriter(env, &m.Settings, options.Form, m.WeighAll)
		return p, err
	}
	err = torch.Do(func() error {
		loaded, err := weigher.New(m, weigher.OwnEncoder(m, dir), p.Backend)
		if err != nil {
			return err
		}
		loaded.Freeze()
		if p.model, err = keywords.NewRewriter(env, &loaded.Settings, options.Form, loaded.Weigh); err != nil {
			loaded.Free()
			return err
		}
		p.network = encoded{p.model, loaded}
		return nil
	})
	return p, err
}

// encoded is keywords with an encoder, as a network.
type encoded struct {
	models.Rewriter
	*weigher.Model
}

func (encoded) Settled(schemas.Query) (schemas.Rewrite, bool) { return schemas.Rewrite{}, false }
