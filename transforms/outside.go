package transforms

import (
	"context"
	"slices"

	"reask/internal/hub"
	"reask/internal/source"
	"reask/models"
	"reask/models/nn/loaded"
	"reask/models/torch"
	"reask/schemas"
	"reask/transforms/stage"
)

// Model is a folder of weights: the output of a stage, or one from outside.
type Model struct {
	stage.Ref
	Origin

	outside *outsideModel
}

// Origin is where a model came from before any training.
type Origin struct {
	From    string // pinned
	Trained bool
	Teacher string // the last rewriter whose output it was trained on, if any
}

// File names the model in a spec.
func (m Model) File() models.File { return models.FileOf(m.Input, schemas.ModelFolder) }

// trainedAs is the model that a stage makes of this one.
func (m Model) trainedAs(output stage.Ref) Model {
	return Model{Ref: output, Origin: Origin{From: m.From, Trained: true, Teacher: m.Teacher}}
}

// located is a location, with the folder that it starts from if it is a relative path.
type located struct{ folder, location string }

type outsideModel struct {
	source.Model
	place Place
}

// FindFile pins a path, or a gs or https address, that is given at a key. Its File can be a field of a spec.
func FindFile(s Scope, key, location string) Model {
	file := s.findFile(key, location)
	return Model{Ref: stage.Ref{Input: file.Input}, Origin: Origin{From: file.Pinned}}
}

func (s Scope) findFile(key, location string) source.File {
	file, err := s.lookUpFile(key, location, source.FindFile)
	s.Refuse(key, err)
	return file
}

// finder is source.FindFile or source.FindCorpus.
type finder func(ctx context.Context, folder, location string, download hub.Progress) (source.File, error)

func (s Scope) lookUpFile(key, location string, find finder) (source.File, error) {
	folder := s.place.Folder(key)
	if file, known := s.files[located{folder, location}]; known || s.Failed() {
		return file, nil
	}
	file, err := find(s.ctx, folder, location, s.Settings.Download)
	if err != nil {
		return file, err
	}
	if file.Unconfirmed != "" && !slices.Contains(s.Unconfirmed, file.Unconfirmed) {
		s.notef(key, "%s", source.UnconfirmedNote(file.Unconfirmed))
		s.Unconfirmed = append(s.Unconfirmed, file.Unconfirmed)
	}
	s.files[located{folder, location}] = file
	return file, nil
}

// FindModel pins a Hugging Face folder, or a name on the hub. It fetches no weights.
func FindModel(s Scope, from string) Model {
	model, err := LookUpModel(s, from)
	s.Refuse("from", err)
	return model
}

// LookUpModel is FindModel for a caller that deals with the error itself.
func LookUpModel(s Scope, from string) (Model, error) {
	folder := s.place.Folder("from")
	if model, known := s.outside[located{folder, from}]; known || s.Failed() {
		return model, nil
	}
	found, err := source.FindModel(s.ctx, folder, from)
	if err != nil {
		return Model{}, err
	}
	if found.Unconfirmed != "" {
		s.notef("from", "the hub is out of reach, so %s is used as it was cached, and may have changed since",
			found.Unconfirmed)
		s.Unconfirmed = append(s.Unconfirmed, found.Unconfirmed)
	}
	model := Model{outside: &outsideModel{found, s.place}}
	if model.Input, model.From, err = found.Pin(); err == nil {
		s.outside[located{folder, from}] = model
		s.fetchable[model.File().ID] = model.outside
	}
	return model, err
}

// trial opens a model from outside as a stage will.
type trial struct {
	stage string // its key
	model *outsideModel
	open  func(models.Env) error // nil if the model is only fetched
}

// trainer is a task that opens its model to train it, which a frozen model may not allow.
type trainer interface{ try(env models.Env) error }

// willOpen has a run try a stage's models before any training, so that a broken one does not come to light hours in.
func (s Scope) willOpen(user stage.Ref, task stage.Task, files []models.Held) {
	for _, file := range files {
		model, outside := s.fetchable[file.ID]
		if !outside {
			continue
		}
		open := opener(file.By)
		if trains, is := task.(trainer); is {
			open = trains.try
		}
		s.trials = append(s.trials, trial{user.Key(), model, open})
	}
}

func opener(spec models.Spec) func(models.Env) error {
	switch spec := spec.(type) {
	case models.RewriterSpec:
		return discarding(spec.OpenRewriter)
	case models.ConsumerSpec:
		return discarding(spec.OpenConsumer)
	case models.RetrieverSpec:
		return discarding(spec.OpenRetriever)
	}
	return nil
}

func discarding[Part any](open func(models.Env) (Part, error)) func(models.Env) error {
	return func(env models.Env) error {
		_, err := open(env)
		return err
	}
}

// Prepare fetches the outside models that these stages read, and tries each. Frozen ones stay loaded
// as far as there is room.
func (c *Chain) Prepare(ctx context.Context, stages []schemas.Stage, backend torch.Backend) error {
	tried := map[*outsideModel]bool{}
	for _, t := range c.trials {
		pending := slices.ContainsFunc(stages, func(s schemas.Stage) bool { return s.Key == t.stage })
		if !pending || tried[t.model] {
			continue
		}
		if err := t.model.Fetch(ctx, c.Settings.Download); err != nil {
			return err
		}
		if t.open == nil {
			continue
		}
		tried[t.model] = true
		env := loaded.LocalEnv(backend)
		env.Path = func(file models.File) (string, error) { return source.Local(file.Input.Path) }
		err := t.open(env)
		loaded.DeviceOf(env).Lease.Release()
		if err != nil {
			return t.model.place.Errorf("from", "%w", err)
		}
	}
	return nil
}

// loadOnce loads a model that is to be trained, and frees it.
func loadOnce[Network interface{ Free() }](load func() (Network, error)) error {
	return torch.Do(func() error {
		network, err := load()
		if err == nil {
			network.Free()
		}
		return err
	})
}
