package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"reask/internal/artifact"
	"reask/internal/hub"
	"reask/internal/modelfiles"
	"reask/internal/store"
	"reask/models/nn/pretrained"
	"reask/schemas"
)

// Model is a folder or a hub model whose settings are at hand.
type Model struct {
	Dir string // on this machine

	// content is the folder, perhaps a remote one, whose files identify the model. It is empty if a commit does.
	content string
	given   string // the folder that was named, if any
	hub     *hub.Model
	// Unconfirmed names the hub model, or the adapter's base, that came from the cache unchecked.
	Unconfirmed string
}

// FindModel resolves a path from the folder, or else a hub name. An adapter that comes without its base is given it.
func FindModel(ctx context.Context, folder, name string) (Model, error) {
	m, err := locateModel(ctx, folder, name)
	if err != nil || !m.needsBase() {
		return m, err
	}
	return m.withBase(ctx, folder, name)
}

func locateModel(ctx context.Context, folder, name string) (Model, error) {
	dir := Within(folder, name)
	_, err := store.Stat(store.Join(dir, modelfiles.Config))
	if err == nil || pretrained.HasAdapter(dir) {
		here, err := store.LocalModel(dir)
		m := Model{Dir: here, content: dir, given: dir}
		if err == nil && !m.hasWeights() && !m.needsBase() {
			err = fmt.Errorf("%s has no %s or %s, whole or in shards: save the model there with save_pretrained",
				dir, modelfiles.Safetensors, modelfiles.Pickle)
		}
		return m, err
	}
	if store.Remote(dir) && !errors.Is(err, fs.ErrNotExist) {
		return Model{}, err
	}
	if !hub.IsName(name) || store.Exists(dir) {
		return Model{}, fmt.Errorf("there is no %s in %s: name a Hugging Face folder, or a model on the hub",
			modelfiles.Config, dir)
	}
	model, err := hub.Resolve(ctx, name)
	if err != nil {
		return Model{}, err
	}
	m := Model{hub: &model}
	if model.Unconfirmed {
		m.Unconfirmed = model.Name
	}
	m.Dir, err = hub.FetchSettings(ctx, model)
	return m, err
}

// Pin identifies the model for keys, and gives its location for the resolved experiment.
func (m Model) Pin() (input schemas.Input, location string, err error) {
	if m.hub != nil {
		input = schemas.Input{Commit: m.hub.Commit, Path: m.Dir}
		location = m.hub.Name + "@" + m.hub.Commit
	} else {
		location, err = store.Abs(m.given)
	}
	if err == nil && m.content != "" {
		input, err = artifact.Outside(m.content)
	}
	return input, location, err
}

// Fetch downloads the weights, if they are not here yet.
func (m Model) Fetch(ctx context.Context, download hub.Progress) error {
	if m.content != "" {
		return nil
	}
	_, err := hub.Fetch(ctx, *m.hub, download)
	return err
}

// FetchModules downloads the settings that a sentence-transformers model has beyond those of any other.
func (m Model) FetchModules(ctx context.Context) error {
	if m.has(modelfiles.AdapterConfig) { // whose own pooling would be lost beside its base
		return errors.New("a retriever cannot be an adapter: " +
			"merge it with peft, and save it with sentence-transformers")
	}
	if m.content != "" {
		return nil
	}
	return hub.FetchModules(ctx, *m.hub)
}

func (m Model) has(file string) bool { return store.Exists(filepath.Join(m.Dir, file)) }

func (m Model) hasWeights() bool { return slices.ContainsFunc(modelfiles.Weights, m.has) }

// needsBase follows transformers, which takes the base from beside an adapter only in a folder.
func (m Model) needsBase() bool {
	return m.has(modelfiles.AdapterConfig) && (m.hub != nil || !m.has(modelfiles.Config) || !m.hasWeights())
}

// withBase gives a folder that holds both an adapter and its base. So the two are hashed and copied as one model.
func (m Model) withBase(ctx context.Context, folder, name string) (Model, error) {
	config, err := pretrained.ReadAdapterConfig(m.Dir)
	if err != nil {
		return m, fmt.Errorf("%s: %w", name, err)
	}
	base, err := findBase(ctx, folder, config)
	if err != nil {
		return m, fmt.Errorf("%s is an adapter, and needs its base %q: put the base's files beside it, "+
			"or correct base_model_name_or_path in its %s (%w)", name, config.Base, modelfiles.AdapterConfig, err)
	}
	if err := m.Fetch(ctx, nil); err != nil {
		return m, err
	}

	ownTokenizer := modelfiles.HasVocabulary(m.has)
	fromAdapter := func(file string) bool {
		if slices.Contains(modelfiles.Tokenizer, file) {
			return ownTokenizer
		}
		return strings.HasPrefix(file, "adapter_") || file == modelfiles.Settings && m.has(file)
	}
	links := map[string]string{}
	for _, source := range []Model{base, m} {
		files, err := store.ModelFiles(source.Dir)
		if err != nil {
			return m, err
		}
		dir, err := filepath.Abs(source.Dir)
		if err != nil {
			return m, err
		}
		for _, file := range files {
			if fromAdapter(file) == (source == m) {
				links[file] = filepath.Join(dir, file)
			}
		}
	}
	m.Dir, err = linkedFolder(links)
	m.content = m.Dir
	m.Unconfirmed = cmp.Or(m.Unconfirmed, base.Unconfirmed)
	return m, err
}

// findBase looks from the folder, then from the working directory as transformers does, and then on the hub.
func findBase(ctx context.Context, folder string, config pretrained.AdapterConfig) (Model, error) {
	name := config.Base
	switch {
	case name == "":
		return Model{}, errors.New("it names none")
	case store.Exists(Within(folder, name)):
	case store.Exists(name):
		folder = "."
	case config.Revision != "":
		name += "@" + config.Revision
	}
	base, err := locateModel(ctx, folder, name)
	if err != nil {
		return base, err
	}
	if base.has(modelfiles.AdapterConfig) {
		return base, errors.New("the base has an adapter of its own")
	}
	return base, base.Fetch(ctx, nil)
}

// linkedFolder makes a folder in the user's cache with links, by name, to these files.
func linkedFolder(links map[string]string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "reask", "adapted", store.DigestOf(links)[:24])
	for name, target := range links {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777); err != nil {
			return "", err
		}
		if err := renameio.Symlink(target, filepath.Join(dir, name)); err != nil {
			return "", err
		}
	}
	return dir, nil
}

var hubFolder = regexp.MustCompile(`/models--([^/]+)/snapshots/`)

// HubName returns the name of a pinned model from the hub, which the layout of the hub's cache shows. It is empty for
// any other model.
func HubName(input schemas.Input) string {
	match := hubFolder.FindStringSubmatch(input.Path)
	if input.Commit == "" || match == nil {
		return ""
	}
	return strings.ReplaceAll(match[1], "--", "/")
}
