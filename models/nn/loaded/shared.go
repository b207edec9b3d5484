package loaded

import (
	"io"
	"sync"
)

var (
	sharedMutex sync.Mutex
	shared      = map[string]any{}
)

// Shared gives what the process has opened under a key, such as a search index, and opens it if it has not.
// It stays until Clear, which closes it if it is an io.Closer.
func Shared[Thing any](key string, open func() (Thing, error)) (Thing, error) {
	sharedMutex.Lock()
	defer sharedMutex.Unlock()
	if thing, found := shared[key]; found {
		return thing.(Thing), nil
	}
	thing, err := open()
	if err == nil {
		shared[key] = thing
	}
	return thing, err
}

func closeShared() {
	sharedMutex.Lock()
	defer sharedMutex.Unlock()
	for _, thing := range shared {
		if closer, ok := thing.(io.Closer); ok {
			_ = closer.Close() // it was only read
		}
	}
	clear(shared)
}
