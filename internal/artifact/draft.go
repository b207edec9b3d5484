package artifact

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"reask/internal/store"
	"reask/schemas"
)

// Draft is a stage that is being made. Any number of attempts, one after another
// or at once, may work on it: each writes into a folder of its own, and the first
// to leave a receipt for a block has made that block.
type Draft struct {
	root    Root
	stage   schemas.Stage
	parents map[string]string
	dir     string
}

// receipt says that a block is finished.
type receipt struct {
	Attempt string            `json:"attempt"` // the folder, within the draft's
	Outputs map[string]string `json:"outputs"`
	schemas.Cost
}

// ErrUnfinished is why a draft with a block missing is not committed.
var ErrUnfinished = errors.New("not all of its shards finished: run again")

var errDamaged = errors.New("is damaged")

// Draft needs the stage's parents to be done. Its folder is named after their
// outputs too, so that nothing made from earlier ones is ever taken up.
func (r Root) Draft(stage schemas.Stage) (Draft, error) {
	d := Draft{root: r, stage: stage, parents: map[string]string{}}
	for _, input := range stage.Inputs {
		if input.Stage != "" {
			parent, err := ReadManifest(r.Stage(input.Stage))
			if err != nil {
				return d, fmt.Errorf("its parent %s: %w", r.Stage(input.Stage), err)
			}
			d.parents[input.Stage] = store.DigestOf(parent.Outputs)
		}
	}
	d.dir = store.Join(r.drafts(), stage.Key+"-"+store.DigestOf([]any{d.parents, stage.Samples})[:12])
	return d, nil
}

// Name is what Reopen takes.
func (d Draft) Name() string { return filepath.Base(d.dir) }

// Reopen gives a draft that can Make, and not Commit. It spares each of a stage's
// blocks the parents' manifests, which list all the others.
func (r Root) Reopen(stage schemas.Stage, name string) Draft {
	return Draft{root: r, stage: stage, dir: store.Join(r.drafts(), name)}
}

// Checkpoint is the file from which a training stage resumes.
func (d Draft) Checkpoint() string { return store.Join(d.dir, "checkpoint") }

func (d Draft) receiptPath(block string) string {
	return store.Join(d.dir, "receipts", store.DigestOf(block)[:24]+".json")
}

// receipt reads a block's receipt and checks its files. It forgets one that is damaged.
func (d Draft) receipt(block string) (r receipt, err error) {
	damaged := d.receiptPath(block)
	err = store.ReadJSON(damaged, &r)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return r, err
	}
	if err == nil {
		dir := store.Join(d.dir, r.Attempt)
		if damaged, err = firstChanged(dir, r.Outputs); damaged == "" {
			return r, err
		}
		damaged = store.Join(dir, damaged)
	}
	if err := store.RemoveAll(d.receiptPath(block)); err != nil {
		return r, err
	}
	return r, fmt.Errorf("%s %w: run again, which makes it anew", damaged, errDamaged)
}

// Make has fill write a block's outputs into a folder, unless the block is
// finished. A stage that does not fan out has one block, with an empty name.
func (d Draft) Make(block string, fill func(dir string) (schemas.Cost, error)) (err error) {
	if _, err := d.receipt(block); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errDamaged) {
		return err
	}
	if err := d.inputsUnchanged(); err != nil {
		return err
	}
	r := receipt{Attempt: store.Join("attempts", rand.Text())}
	dir := store.Join(d.dir, r.Attempt)
	if r.Cost, err = fill(dir); err != nil {
		_ = store.RemoveAll(dir) // or else with the draft
		return err
	}
	files, err := store.Walk(dir)
	if err != nil {
		return err
	}
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.Name
	}
	if r.Outputs, err = digests(dir, names); err != nil {
		return err
	}
	// Until the receipt, a file that changed meanwhile has done no harm.
	if err := d.inputsUnchanged(); err != nil {
		return err
	}
	return store.CreateJSON(d.receiptPath(block), r)
}

// inputsUnchanged keeps a result from being filed under the key of content that it was not made from.
func (d Draft) inputsUnchanged() error {
	for _, input := range d.stage.Inputs {
		if input.Digest == "" {
			continue // a stage, or a commit, which cannot change
		}
		now, err := identify(input.Path, input.Texts)
		if err != nil {
			return err
		}
		if now.Digest != input.Digest {
			return fmt.Errorf("%s changed during the run: run again", input.Path)
		}
	}
	return nil
}

// Commit moves the blocks into the stage's folder, writes the manifest last, and
// removes the draft. It may be repeated, and cut off anywhere.
func (d Draft) Commit(blocks []string) error {
	_, err := d.root.Done(d.stage)
	if errors.Is(err, ErrStale) { // its manifest must never stand beside half the new files
		if err := store.RemoveAll(store.Join(d.root.Stage(d.stage.Key), ManifestFile)); err != nil {
			return err
		}
	}
	if !Pending(err) {
		return err
	}
	if err := d.publish(blocks); err != nil {
		if _, undone := d.root.Done(d.stage); undone != nil { // or another attempt has just taken the draft away
			return err
		}
	}
	return store.RemoveAll(d.dir)
}

func (d Draft) publish(blocks []string) error {
	dir, receipts := d.root.Stage(d.stage.Key), make([]receipt, len(blocks))
	err := store.Each(blocks, func(i int, block string) (err error) {
		if receipts[i], err = d.receipt(block); errors.Is(err, fs.ErrNotExist) {
			return ErrUnfinished
		} else if err != nil {
			return err
		}
		// The files are copied, so that the draft stays whole until the manifest stands.
		for name := range receipts[i].Outputs {
			if err := store.Copy(store.Join(d.dir, receipts[i].Attempt, name), store.Join(dir, name)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}

	m := schemas.Manifest{Format: schemas.FormatVersion, Stage: d.stage, Parents: d.parents}
	m.Outputs = map[string]string{}
	backends := map[string]bool{}
	for _, r := range receipts {
		maps.Copy(m.Outputs, r.Outputs)
		m.Add(r.Cost)
		backends[r.Backend] = true
	}
	m.Backend = strings.Join(slices.Sorted(maps.Keys(backends)), ", ")
	files, err := store.Walk(dir)
	if err != nil {
		return err
	}
	for _, file := range files { // pandas reads all that a folder holds
		if _, listed := m.Outputs[file.Name]; !listed && file.Name != ManifestFile {
			if err := store.RemoveAll(store.Join(dir, file.Name)); err != nil {
				return err
			}
		}
	}
	return store.CreateJSON(store.Join(dir, ManifestFile), m)
}
