package service

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"reask/internal/store"
)

// Job is the work of getting one reply, whose type R embeds a Receipt and is stored as JSON.
type Job[R any] struct {
	// Digest names the stored reply. It must cover all that decides the reply, and no secret.
	Digest string
	// Ask gets the reply from the server. It sets the receipt's Seconds and Unsettled.
	Ask func(*Slot) (R, error)
	// Serves reports whether a stored reply may be used, and may bring it up to date. Nil lets every reply serve.
	Serves func(stored *R) bool
}

// firstOfEach gives the index of the first job that has each digest.
func firstOfEach[R any](jobs []Job[R]) map[string]int {
	first := map[string]int{}
	for i, job := range jobs {
		if _, seen := first[job.Digest]; !seen {
			first[job.Digest] = i
		}
	}
	return first
}

// Ask gives the reply of each job, in their order. Equal jobs are done once. After a job has failed no more are
// begun, and Ask returns when those under way have ended and are stored. The end of ctx abandons those too.
func Ask[R any, P withReceipt[R]](ctx context.Context, c *Client, jobs []Job[R]) ([]R, error) {
	waiting, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	first := firstOfEach(jobs)
	replies := make([]R, len(jobs))
	var group errgroup.Group
	group.SetLimit(c.limits.Parallel + store.Parallel) // some read the cache while the others wait for the server
	for i, job := range jobs {
		if first[job.Digest] == i && waiting.Err() == nil {
			group.Go(func() (err error) {
				replies[i], err = fetch[R, P](&Slot{client: c, sending: ctx, waiting: waiting}, job, fail)
				return err
			})
		}
	}
	err := group.Wait()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, c.explain(context.Cause(waiting))
	}

	for i, job := range jobs {
		if first[job.Digest] != i {
			replies[i] = replies[first[job.Digest]]
			P(&replies[i]).receipt().Cached = true
		}
	}
	return replies, nil
}

// claims has a channel for each reply that is being fetched, under the cache and the digest. It closes at the end.
var claims sync.Map

// claim waits until no other call of Ask is fetching a reply, which may then be found in the cache. That call's
// failure is not shared, as it would be by singleflight, because it may come of its own context, key or limits.
func (c Cache) claim(ctx context.Context, digest string) (release func(), err error) {
	if c.Dir == "" {
		return func() {}, nil
	}
	name, own := [2]any{c, digest}, make(chan struct{})
	for {
		other, taken := claims.LoadOrStore(name, own)
		if !taken {
			return func() {
				claims.Delete(name)
				close(own)
			}, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-other.(chan struct{}):
		}
	}
}

// fetch keeps its place among the parallel requests until the reply is stored, or it has called fail.
// So a killed process loses only that many replies, and no request starts after a failure.
func fetch[R any, P withReceipt[R]](slot *Slot, job Job[R], fail context.CancelCauseFunc) (reply R, err error) {
	cache := slot.client.cache
	release, err := cache.claim(slot.waiting, job.Digest)
	if err != nil {
		return reply, err
	}
	defer release()
	reply, found, err := read[R, P](cache, job)
	if err != nil {
		fail(err)
	}
	if err != nil || found {
		return reply, err
	}
	leave, err := slot.client.throttle.enter(slot.waiting)
	if err != nil {
		return reply, err
	}
	defer leave()
	reply, err = job.Ask(slot)
	receipt := P(&reply).receipt()
	receipt.Received, receipt.Round = time.Now().UTC(), cache.Round
	if err == nil && !receipt.Unsettled {
		err = cache.write(job.Digest, reply)
	}
	if err != nil {
		fail(err)
	}
	return reply, err
}
