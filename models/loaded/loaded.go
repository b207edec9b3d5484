// Package loaded keeps frozen models, so that all the blocks and systems that use one share a single copy.
package loaded

import (
	"slices"
	"sync"

	"reask/models/classifier"
	"reask/models/nn"
	"reask/models/reader"
	"reask/models/rewriter"
	"reask/models/torch"
	"reask/schemas"
)

// key has all that decides which weights are loaded, and how. Other settings differ between users of one copy.
type key struct {
	kind, dir string
	backend   torch.Backend
}

type entry struct {
	key
	model   any
	weights *nn.Weights
	bytes   int
	users   int // leases
}

var (
	mutex   sync.Mutex // is never held while waiting for the tensor thread
	entries []*entry   // the one that was used last comes last
	loads   int
)

// Loads counts the models that this process has loaded.
func Loads() int {
	mutex.Lock()
	defer mutex.Unlock()
	return loads
}

// Lease is the models that one piece of work uses. They are valid until Release.
type Lease struct{ held []*entry }

// Reader gives a frozen reader.
func (l *Lease) Reader(dir string, settings schemas.Reading, backend torch.Backend) (*reader.Reader, error) {
	model, err := l.get(key{"reader with " + settings.Heads, dir, backend}, func() (any, *nn.Weights, error) {
		r, err := reader.Load(dir, settings, backend)
		if err != nil {
			return nil, nil, err
		}
		return r, r.Weights, nil
	})
	if err != nil {
		return nil, err
	}
	return model.(*reader.Reader).With(settings)
}

// Rewriter gives a frozen rewriter.
func (l *Lease) Rewriter(dir string, settings schemas.Rewriting, backend torch.Backend) (*rewriter.Rewriter, error) {
	model, err := l.get(key{"rewriter", dir, backend}, func() (any, *nn.Weights, error) {
		r, err := rewriter.Load(dir, settings, backend)
		if err != nil {
			return nil, nil, err
		}
		return r, r.Weights, nil
	})
	if err != nil {
		return nil, err
	}
	return model.(*rewriter.Rewriter).With(settings)
}

// Classifier gives a frozen classifier.
func (l *Lease) Classifier(dir string, backend torch.Backend) (*classifier.Classifier, error) {
	model, err := l.get(key{"classifier", dir, backend}, func() (any, *nn.Weights, error) {
		c, err := classifier.Load(dir, backend)
		if err != nil {
			return nil, nil, err
		}
		return c, c.Weights, nil
	})
	if err != nil {
		return nil, err
	}
	return model.(*classifier.Classifier), nil
}

// Release ends the lease. Its models stay loaded for others, as far as there is room.
func (l *Lease) Release() {
	mutex.Lock()
	defer mutex.Unlock()
	for _, e := range l.held {
		e.users--
	}
	l.held = nil
}

func (l *Lease) get(k key, load func() (any, *nn.Weights, error)) (model any, err error) {
	if model := l.find(k); model != nil {
		return model, nil
	}
	err = torch.Do(func() error {
		if model = l.find(k); model != nil { // another block loaded it while this one waited
			return nil
		}
		evict(room(k.backend.Device))
		e := &entry{key: k, users: 1}
		var err error
		if e.model, e.weights, err = load(); err != nil {
			return err
		}
		model, e.bytes = e.model, e.weights.Freeze()
		mutex.Lock()
		defer mutex.Unlock()
		entries, l.held = append(entries, e), append(l.held, e)
		loads++
		return nil
	})
	return model, err
}

// find leases a model that is loaded, or else gives nil.
func (l *Lease) find(k key) any {
	mutex.Lock()
	defer mutex.Unlock()
	i := slices.IndexFunc(entries, func(e *entry) bool { return e.key == k })
	if i < 0 {
		return nil
	}
	e := entries[i]
	entries = append(slices.Delete(entries, i, i+1), e)
	l.held = append(l.held, e)
	e.users++
	return e.model
}

// room is the bytes of models that stay when another is loaded.
func room(device torch.Device) int {
	const onCPU = 3 << 29 // three models of GPT-2's size in fp32
	if device.IsGPU() {
		return device.Memory() / 4
	}
	return onCPU
}

// MakeRoom frees models that nobody uses, as before training. A GPU keeps what it can well spare. Call it inside torch.Do.
func MakeRoom(device torch.Device) { evict(device.Memory() / 16) }

// Clear frees all models that nobody uses. Call it inside torch.Do.
func Clear() { evict(0) }

// evict frees idle models, the longest unused first, until all that are left take at most these bytes.
func evict(bytes int) {
	mutex.Lock()
	defer mutex.Unlock()
	total := 0
	for _, e := range entries {
		total += e.bytes
	}
	entries = slices.DeleteFunc(entries, func(e *entry) bool {
		if e.users > 0 || total <= bytes {
			return false
		}
		e.weights.Free()
		total -= e.bytes
		return true
	})
	torch.Trim()
}
