package keywords

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"sync"

	"reask/internal/modelfiles"
	"reask/internal/shared"
	"reask/internal/store"
	"reask/models"
	"reask/schemas"
)

// Spec is a keywords model without an encoder, as a rewriter. Start from Default for the built-in one.
type Spec struct {
	// Either Model or BuiltIn is set. BuiltIn is a digest, so that other built-in weights give other keys.
	Model   models.File `json:"model,omitzero" role:"rewriter"`
	BuiltIn string      `json:"built_in,omitempty"`
	// Form is one of schemas.Forms. If it is empty, the model's own is used.
	Form string `json:"form,omitempty"`
}

func init() { models.Register(Spec{}) }

// Default returns the spec of the built-in model.
func Default() Spec { return Spec{BuiltIn: builtInDigest()} }

func builtInFile(name string) []byte {
	content, _ := fs.ReadFile(builtIn, path.Join("builtin", name)) // it is embedded
	return content
}

var builtInDigest = sync.OnceValue(func() string {
	return store.DigestOf([][]byte{builtInFile(SettingsFile), builtInFile(modelfiles.Safetensors)})[:16]
})

// Kind implements models.Spec.
func (Spec) Kind() models.Kind { return models.Kind{Name: schemas.KeywordsRewriter, Version: 1} }

// Load returns the spec's model, and its folder unless it is the built-in one.
func (s Spec) Load(env models.Env) (m *Model, dir string, err error) {
	if s.BuiltIn == builtInDigest() {
		m, err = BuiltIn()
		return m, "", err
	}
	if s.BuiltIn != "" {
		return nil, "", errors.New("another release of reask had other built-in keywords: run the experiment again")
	}
	if dir, err = env.Path(s.Model); err != nil {
		return nil, "", err
	}
	if s.Model.ID == "" { // nothing says that the folder has not been replaced
		m, err = Load(dir)
	} else {
		m, err = shared.Get("keywords "+s.Model.ID+dir, func() (*Model, error) { return Load(dir) })
	}
	return m, dir, err
}

// OpenRewriter implements models.RewriterSpec.
func (s Spec) OpenRewriter(env models.Env) (models.Rewriter, error) {
	m, dir, err := s.Load(env)
	if err != nil {
		return nil, err
	}
	if m.Encoding != nil {
		return nil, fmt.Errorf("%s has an encoder: open it with a weigher.Spec", dir)
	}
	return NewRewriter(env, &m.Settings, s.Form, m.WeighAll)
}

// Copy writes the spec's model into a folder, which remembers the spec's form.
func (s Spec) Copy(env models.Env, to string) error {
	m, dir, err := s.Load(env)
	if err != nil {
		return err
	}
	if dir == "" {
		err = store.WriteBytes(store.Join(to, modelfiles.Safetensors), builtInFile(modelfiles.Safetensors))
	} else {
		err = store.CopyModel(dir, to)
	}
	if err != nil {
		return err
	}
	settings := m.Settings
	settings.Form = cmp.Or(s.Form, settings.Form)
	return settings.Save(to)
}

// Weigher gives the weights of each conversation's terms.
type Weigher func(ctx context.Context, conversations []*Conversation) ([][]float32, error)

// WeighAll is a Weigher.
func (m *Model) WeighAll(ctx context.Context, conversations []*Conversation) ([][]float32, error) {
	weights := make([][]float32, len(conversations))
	for i, c := range conversations {
		weights[i] = m.Weigh(c)
	}
	return weights, ctx.Err()
}

type rewriter struct {
	vocabulary *Vocabulary
	form       Form
	weigh      Weigher
	count      func(phrase string, count int)
}

// NewRewriter writes what a model weighs in a form, or in the model's own form if that is empty.
func NewRewriter(env models.Env, model *Settings, form string, weigh Weigher) (models.Rewriter, error) {
	form = cmp.Or(form, model.Form)
	return rewriter{&model.Vocabulary, Forms[form], weigh, env.Count}, CheckForm(form)
}

func (r rewriter) Rewrite(ctx context.Context, queries []schemas.Query) ([]schemas.Rewrite, error) {
	conversations := make([]*Conversation, len(queries))
	for i, query := range queries {
		conversations[i] = Read(query)
	}
	weights, err := r.weigh(ctx, conversations)
	if err != nil {
		return nil, err
	}
	rewrites := make([]schemas.Rewrite, len(queries))
	for i, c := range conversations {
		rewrites[i] = r.form.Write(c, weights[i])
		if !r.vocabulary.Knows(c) {
			rewrites[i].Keywords.Unfamiliar = true
			r.count(schemas.UnfamiliarPhrase, 1)
		}
	}
	return rewrites, nil
}
