package train

import (
	"archive/tar"
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"reask/internal/store"
	"reask/models/torch"
	"reask/schemas"
)

// A checkpoint is one file, so that it is replaced whole or not at all: a tar
// archive and then its SHA-256. The archive has stateMember, each parameter's
// value and moving averages as raw fp32, and the files of the best model so far.
//
// The schedule, the position in the data and every random stream follow from the
// number of steps.
const (
	stateMember = "state.json"
	bestPrefix  = "best/"
)

// Adaptive is a Learner that changes something beside its parameters.
type Adaptive interface {
	// State points to that, for JSON to save and restore.
	State() any
}

type state struct {
	Start   *schemas.Step  `json:"start,omitempty"`
	Steps   []schemas.Step `json:"steps"`
	Updates int            `json:"updates"`
	Reached []bool         `json:"reached"` // by parameter: whether it has ever had a gradient
	Learner any            `json:"learner"`
}

func (t *trainer) state() *state {
	s := &state{Start: t.start, Steps: t.steps, Updates: t.optimiser.updates}
	if adaptive, is := t.learner.(Adaptive); is {
		s.Learner = adaptive.State()
	}
	return s
}

// tensors names all that training changes.
func (o *AdamW) tensors(yield func(string, *torch.Tensor) bool) {
	for _, s := range o.slots {
		if !yield("value/"+s.Name, s.Value) || !yield("mean/"+s.Name, s.mean) || !yield("square/"+s.Name, s.square) {
			return
		}
	}
}

func (t *trainer) save() error {
	s := t.state()
	torch.Scope(func() {
		for _, slot := range t.optimiser.slots {
			s.Reached = append(s.Reached, slot.Value.Grad() != nil)
		}
	})
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	best, err := store.List(t.job.Out)
	if err != nil {
		return err
	}
	return store.Write(t.job.Checkpoint, func(out io.Writer) error {
		hash := sha256.New()
		archive := tar.NewWriter(io.MultiWriter(out, hash))
		add := func(name string, size int64, content io.Reader) error {
			if err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o666}); err != nil {
				return err
			}
			_, err := io.Copy(archive, content)
			return err
		}
		if err := add(stateMember, int64(len(text)), bytes.NewReader(text)); err != nil {
			return err
		}
		for name, tensor := range t.optimiser.tensors {
			data := tensor.Bytes()
			if err := add(name, int64(len(data)), bytes.NewReader(data)); err != nil {
				return err
			}
		}
		for _, file := range best {
			in, err := store.Open(store.Join(t.job.Out, file.Name))
			if err != nil {
				return err
			}
			if err := errors.Join(add(bestPrefix+file.Name, file.Size, in), in.Close()); err != nil {
				return err
			}
		}
		if err := archive.Close(); err != nil {
			return err
		}
		_, err := out.Write(hash.Sum(nil))
		return err
	})
}

// resume takes training up where the checkpoint, if there is one, left it.
func (t *trainer) resume() error {
	path, err := store.Local(t.job.Checkpoint)
	if path != t.job.Checkpoint {
		defer os.Remove(path) // no other checkpoint will be the same
	}
	var file *os.File
	if err == nil {
		file, err = os.Open(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()

	content, err := verified(file)
	if err != nil {
		return err
	}
	if content == nil {
		if err := store.RemoveAll(t.job.Checkpoint); err != nil {
			return err
		}
		return fmt.Errorf("%s was damaged, and is removed: "+
			"run again, which starts this stage from its first step", t.job.Checkpoint)
	}
	return t.restore(tar.NewReader(bufio.NewReader(content)))
}

// verified returns a checkpoint's archive, or nil if that does not match its checksum.
func verified(file *os.File) (io.Reader, error) {
	info, err := file.Stat()
	if err != nil || info.Size() < sha256.Size {
		return nil, err
	}
	size, hash, want := info.Size()-sha256.Size, sha256.New(), make([]byte, sha256.Size)
	if _, err := io.CopyN(hash, file, size); err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(file, want); err != nil || !bytes.Equal(hash.Sum(nil), want) {
		return nil, err
	}
	return io.NewSectionReader(file, 0, size), nil
}

func (t *trainer) restore(archive *tar.Reader) error {
	next := func(name string) ([]byte, error) {
		header, err := archive.Next()
		if err != nil || header.Name != name {
			return nil, fmt.Errorf("%s has no %s, so another version of reask made it: "+
				"go on with that one, or remove the file", t.job.Checkpoint, name)
		}
		data := make([]byte, header.Size)
		_, err = io.ReadFull(archive, data)
		return data, err
	}
	text, err := next(stateMember)
	if err != nil {
		return err
	}
	s := t.state()
	if err := json.Unmarshal(text, s); err != nil {
		return err
	}
	t.start, t.steps, t.optimiser.updates = s.Start, s.Steps, s.Updates

	for name, tensor := range t.optimiser.tensors {
		data, err := next(name)
		if err != nil {
			return err
		}
		torch.Scope(func() { tensor.Set(tensor.Device().FromBytes(data, torch.Float32, tensor.Shape()...)) })
	}
	for i, slot := range t.optimiser.slots {
		slot.Changed()
		if s.Reached[i] { // its momentum then moves it even in a step that does not reach it
			torch.Record(func() { slot.Value.Sum().Scale(0).Backward() })
		}
	}

	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		name, isBest := strings.CutPrefix(header.Name, bestPrefix)
		if !isBest || !fs.ValidPath(name) {
			return fmt.Errorf("%s holds %q, which is no part of a checkpoint: remove the file",
				t.job.Checkpoint, header.Name)
		}
		if err := store.Write(store.Join(t.job.Out, name), func(out io.Writer) error {
			_, err := io.Copy(out, archive)
			return err
		}); err != nil {
			return err
		}
	}
}
