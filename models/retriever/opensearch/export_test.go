package opensearch

import (
	"testing"
	"time"
)

// Hurry shortens the waits between retries until the test ends.
func Hurry(t *testing.T) {
	before := firstWait
	firstWait = time.Microsecond
	t.Cleanup(func() { firstWait = before })
}
