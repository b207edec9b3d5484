package store

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"sync"
	"syscall"
	"time"
)

// Every block of a stage checks its models, which can take longer than its work.
// So a process reads a large file of this machine once for each state of it.
const (
	worthRemembering = 1 << 20
	// settled is beyond the tick of any file system's clock. A file that changed more
	// lately could change again and keep its times.
	settled = 3 * time.Second
)

// state changes with a file's content. Unlike the time of modification, the time of change cannot be set back.
type state struct {
	device, inode     uint64
	size              int64
	modified, changed syscall.Timespec
}

type sumKey struct {
	path string
	size int // of the sum, which tells the kinds apart
}

type knownSum struct {
	of  state
	sum []byte
}

var sums sync.Map // from sumKey to knownSum

// sumOf gives a fresh hash's sum of a file's content.
func sumOf(path string, hash hash.Hash) ([]byte, error) {
	var info syscall.Stat_t
	steady := !Remote(path) && syscall.Stat(path, &info) == nil &&
		info.Size >= worthRemembering && time.Since(time.Unix(info.Ctim.Unix())) > settled
	key, now := sumKey{path, hash.Size()}, state{info.Dev, info.Ino, info.Size, info.Mtim, info.Ctim}
	if known, found := sums.Load(key); steady && found && known.(knownSum).of == now {
		return known.(knownSum).sum, nil
	}
	if err := contentOf(path)(hash); err != nil {
		return nil, err
	}
	if steady {
		sums.Store(key, knownSum{now, hash.Sum(nil)})
	}
	return hash.Sum(nil), nil
}

func digestContent(path string) (string, error) {
	sum, err := sumOf(path, sha256.New())
	return hex.EncodeToString(sum), err
}
