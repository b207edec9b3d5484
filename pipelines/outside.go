package pipelines

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"reask/internal/artifact"
	"reask/internal/hub"
	"reask/internal/store"
	"reask/models/torch"
	"reask/schemas"
)

// outsideModel is a model that no stage of the experiment trains.
type outsideModel struct {
	Model
	input schemas.Input
	from  string       // pinned, for the resolved file
	try   func() error // loads it as the experiment will
}

// parent returns the entry of a section that another's "from" names, or "" for an outside model.
func (b *builder) parent(section, child, from string) string {
	for _, name := range b.names(section) {
		if strings.EqualFold(name, from) && name != child { // gpt2: {from: gpt2} means the hub's
			return name
		}
	}
	return ""
}

// findOutside resolves the "from" of an entry of a section.
func (b *builder) findOutside(ctx context.Context, section, name, from string) (m outsideModel, err error) {
	path := section + "." + name + ".from"
	if from == "" {
		return m, b.errorf(path, "it is missing: name a model on the hub, a folder, or another of the %s", section)
	}
	reference := store.Join(b.folder(path), from)
	if known, found := b.outsideByRef[reference]; found {
		return known, nil
	}
	if m.Model, err = FindModel(ctx, b.folder(path), from); err != nil {
		if others := slices.DeleteFunc(b.names(section), func(n string) bool { return n == name }); nearest(from, others) != "" {
			err = fmt.Errorf("%s %w", suggest(from, others), err)
		}
		return m, b.errorf(path, "%w", err)
	}
	if m.unconfirmed != "" {
		b.note("%s: the hub is out of reach, so %s is used as it was cached, and may have changed since", path, m.unconfirmed)
		b.Unconfirmed = append(b.Unconfirmed, m.unconfirmed)
	}
	if err := m.pin(); err != nil {
		return m, b.errorf(path, "%w", err)
	}
	b.outsideByRef[reference] = m
	return m, nil
}

// pin identifies the model, for keys and for the resolved file.
func (m *outsideModel) pin() (err error) {
	if m.hub != nil {
		m.input = schemas.Input{Commit: m.hub.Commit, Path: m.Dir}
		m.from = m.hub.Name + "@" + m.hub.Commit
	} else {
		m.from, err = store.Abs(m.given)
	}
	if err == nil && m.content != "" {
		m.input, err = artifact.Outside(m.content)
	}
	m.input.Revision = m.Revision()
	return err
}

// willLoad has a run load the model once before any training, so that a broken
// one does not come to light hours in.
func willLoad[Loaded interface{ Free() }](b *builder, path string, m outsideModel, load func() (Loaded, error)) {
	if b.repeat {
		return
	}
	f := b.file // and not b, which holds all the data
	m.try = func() error {
		err := torch.Do(func() error {
			model, err := load()
			if err == nil {
				model.Free()
			}
			return err
		})
		if err != nil {
			return f.errorf(path, "%w", err)
		}
		return nil
	}
	b.outside = append(b.outside, m)
}

// prepareModels fetches and tries the outside models that these stages read.
func (g *Graph) prepareModels(ctx context.Context, stages []schemas.Stage, download hub.Progress) error {
	used := map[schemas.Input]bool{}
	for _, stage := range stages {
		for _, input := range stage.Inputs {
			used[input] = true
		}
	}
	for _, m := range g.outside {
		if !used[m.input] {
			continue
		}
		if err := m.Fetch(ctx, download); err != nil {
			return err
		}
		if err := m.try(); err != nil {
			return err
		}
	}
	return nil
}
