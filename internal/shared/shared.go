// Package shared keeps what a process opens once for all of its work, such as a search index.
package shared

import (
	"io"
	"sync"
)

var (
	mutex  sync.Mutex
	opened = map[string]any{}
)

// Get returns what the process has opened under a key, and opens it if it has not.
// It stays until Close, which closes it if it is an io.Closer.
func Get[Thing any](key string, open func() (Thing, error)) (Thing, error) {
	mutex.Lock()
	defer mutex.Unlock()
	if thing, found := opened[key]; found {
		return thing.(Thing), nil
	}
	thing, err := open()
	if err == nil {
		opened[key] = thing
	}
	return thing, err
}

// Close forgets all that is open.
func Close() {
	mutex.Lock()
	defer mutex.Unlock()
	for _, thing := range opened {
		if closer, ok := thing.(io.Closer); ok {
			_ = closer.Close() // it was only read
		}
	}
	clear(opened)
}
