// Package loaded keeps frozen models, so that all the blocks and systems that use one share a single copy.
package loaded

import (
	"slices"
	"sync"

	"reask/internal/shared"
	"reask/models"
	"reask/models/torch"
)

// key has all that decides which weights are loaded, and how. Other settings differ between users of one copy.
type key struct {
	kind, dir string
	backend   torch.Backend
}

type entry struct {
	key
	model Network
	bytes int
	users int // leases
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

// Device is the Device of a models.Env: where networks run, and the lease that keeps their weights loaded.
type Device struct {
	Backend torch.Backend
	Lease   *Lease
}

// DeviceOf returns the device of an Env that was made for a spec which uses tensors.
func DeviceOf(env models.Env) Device { return env.Device.(Device) }

// LocalEnv is models.LocalEnv with a backend, and with a lease of its own.
func LocalEnv(backend torch.Backend) models.Env {
	env := models.LocalEnv()
	env.Device = Device{backend, new(Lease)}
	return env
}

// Network is a model that embeds its *nn.Weights.
type Network interface {
	Freeze() (bytes int)
	Free()
}

// Get returns the frozen model of a kind in a folder, and calls load on the tensor thread if it is not loaded.
// The kind names all else that decides which weights are loaded.
func Get[Model Network](
	env models.Env, kind string, folder models.File, load func(dir string, backend torch.Backend) (Model, error),
) (model Model, err error) {
	dir, err := env.Path(folder)
	if err != nil {
		return model, err
	}
	device := DeviceOf(env)
	found, err := device.Lease.get(key{kind, dir, device.Backend}, func() (Network, error) {
		return load(dir, device.Backend.Freezing())
	})
	model, _ = found.(Model)
	return model, err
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

func (l *Lease) get(k key, load func() (Network, error)) (model Network, err error) {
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
		if e.model, err = load(); err != nil {
			return err
		}
		model, e.bytes = e.model, e.model.Freeze()
		mutex.Lock()
		defer mutex.Unlock()
		entries = append(entries, e)
		l.held = append(l.held, e)
		loads++
		return nil
	})
	return model, err
}

// find leases a model that is loaded, or else gives nil.
func (l *Lease) find(k key) Network {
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

// MakeRoom frees models that nobody uses, as before training. A GPU keeps what it can well spare.
// Call it inside torch.Do.
func MakeRoom(device torch.Device) { evict(device.Memory() / 16) }

// FreeIdle frees all models that nobody uses. Call it inside torch.Do.
func FreeIdle() { evict(0) }

// Clear is FreeIdle, and also closes all that package shared holds. Call it inside torch.Do.
func Clear() {
	FreeIdle()
	shared.Close()
}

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
		e.model.Free()
		total -= e.bytes
		return true
	})
	torch.Trim()
}
