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

// FindFile pins a path, or a gs or https address, that is given at a key. It can be a stage's input, or a consumer's.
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
	}
	return model, err
}

// trial opens a model from outside as a stage will.
type trial struct {
	stage string // its key
	model Model
	open  func(models.Env) error
}

// willOpen has a run try a stage's model before any training, so that a broken one does not come to light hours in.
func (s Scope) willOpen(user stage.Ref, model Model, open func(models.Env) error) {
	if model.outside != nil {
		s.trials = append(s.trials, trial{user.Key(), model, open})
	}
}

// Prepare fetches the outside models that these stages read, and tries each. Frozen ones stay loaded
// as far as there is room.
func (c *Chain) Prepare(ctx context.Context, stages []schemas.Stage, backend torch.Backend) error {
	tried := map[stage.Ref]bool{}
	for _, t := range c.trials {
		pending := slices.ContainsFunc(stages, func(s schemas.Stage) bool { return s.Key == t.stage })
		if !pending || tried[t.model.Ref] {
			continue
		}
		tried[t.model.Ref] = true
		if err := t.model.outside.Fetch(ctx, c.Settings.Download); err != nil {
			return err
		}
		if err := t.run(backend); err != nil {
			return t.model.outside.place.Errorf("from", "%w", err)
		}
	}
	return nil
}

func (t trial) run(backend torch.Backend) (err error) {
	env := models.Env{Backend: backend, Lease: new(loaded.Lease), Count: func(string, int) {}}
	defer env.Lease.Release()
	if env.Path, err = source.Local(t.model.Input.Path); err != nil {
		return err
	}
	return t.open(env)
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
