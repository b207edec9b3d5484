// Package seeded derives independent random streams from an experiment's seed.
package seeded

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
)

// Stream returns the stream that the seed and the labels name, such as a purpose
// and a turn's id. Nothing drawn from one stream moves another, so results do
// not depend on the order of work or on how it is sharded.
func Stream(seed uint64, labels ...any) *rand.Rand {
	name := fmt.Append(nil, seed)
	for _, label := range labels {
		name = fmt.Appendf(name, "\x00%v", label)
	}
	return rand.New(rand.NewChaCha8(sha256.Sum256(name)))
}
