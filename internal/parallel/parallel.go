// Package parallel spreads small, independent pieces of work over the host's cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Map gives f of every item, in the items' order.
func Map[In, Out any](items []In, f func(In) Out) []Out {
	results := make([]Out, len(items))
	Each(len(items), func(i int) { results[i] = f(items[i]) })
	return results
}

// Each calls f with every index below count, in any order, and returns when all calls have.
func Each(count int, f func(index int)) {
	var taken atomic.Int64
	work := func() {
		for {
			index := int(taken.Add(1)) - 1
			if index >= count {
				return
			}
			f(index)
		}
	}
	var helpers sync.WaitGroup
	for range min(count, runtime.NumCPU()) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
}
