package service

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// capacity is divided among the requests that may be under way. Their number can thus be lowered later.
const capacity = 2 * maxParallel * maxParallel

// A server does not say what its limit is, so the throttle finds it. Each 429 widens the gap between attempts.
// Each success narrows the gap, and by more the longer no 429 has come, in case the limit has risen.
const (
	firstGap, widestGap = 10 * time.Millisecond, time.Minute

	widening                 = 1.15
	narrowing, mostNarrowing = 0.002, 0.2 // of the gap, for each success in a row

	// mostWidenings is how often the gap widens with no success between. Further 429s come from a limit
	// that is closed for a while, which says nothing about its rate.
	mostWidenings = 8
)

// throttle keeps all requests of a process to one service within the limits, both the user's and the server's.
// Attempts are spaced evenly, since servers enforce a minute's limit over shorter spans too.
type throttle struct {
	slots *semaphore.Weighted
	turn  *semaphore.Weighted // is held by the attempt that goes next

	mutex     sync.Mutex
	share     int64         // of the capacity, for each request
	leastGap  time.Duration // by the user's limit
	gap       time.Duration // by the server's 429s
	streak    int           // successes since the last 429
	widenings int           // since the last success
	sent      time.Time     // when the last attempt went
	widened   time.Time
	succeeded time.Time
}

var throttles sync.Map // from a server's name to *throttle

// throttleOf returns the throttle that has a server's name, after tightening it to the limits.
func throttleOf(name string, limits Limits) *throttle {
	fresh := &throttle{slots: semaphore.NewWeighted(capacity), turn: semaphore.NewWeighted(1)}
	shared, _ := throttles.LoadOrStore(name, fresh)
	t := shared.(*throttle)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.share = max(t.share, capacity/int64(limits.Parallel))
	if limits.PerMinute > 0 {
		const slowest = 1e-6 // a minute; it keeps a Duration from overflowing
		t.leastGap = max(t.leastGap, time.Duration(float64(time.Minute)/max(limits.PerMinute, slowest)))
	}
	return t
}

// enter waits until fewer requests than the limit are under way.
func (t *throttle) enter(ctx context.Context) (leave func(), err error) {
	t.mutex.Lock()
	share := t.share
	t.mutex.Unlock()
	if err := t.slots.Acquire(ctx, share); err != nil {
		return nil, err
	}
	return func() { t.slots.Release(share) }, nil
}

// await waits until an attempt may be sent. Attempts go one by one, so each is spaced by the newest gap.
func (t *throttle) await(ctx context.Context) error {
	if err := t.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer t.turn.Release(1)
	for wait := t.take(); wait > 0; wait = t.take() {
		if err := sleep(ctx, wait); err != nil {
			return err
		}
	}
	return nil
}

// take returns how long the next attempt must still wait. If it need not, it counts as sent.
func (t *throttle) take() time.Duration {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	wait := time.Until(t.sent.Add(max(t.gap, t.leastGap)))
	if wait <= 0 {
		t.sent = time.Now()
	}
	return wait
}

// succeed records that the server has let an attempt through.
func (t *throttle) succeed() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.streak++
	t.widenings = 0
	t.succeeded = time.Now()
	t.gap -= time.Duration(float64(t.gap) * min(narrowing*float64(t.streak), mostNarrowing))
	if t.gap < firstGap/100 {
		t.gap = 0
	}
}

// slow records a 429 for an attempt that was sent at a time, and returns when an attempt last succeeded.
// Attempts that were under way together widen the gap only once.
func (t *throttle) slow(sent time.Time) (succeeded time.Time) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.streak = 0
	if sent.After(t.widened) && t.widenings < mostWidenings {
		t.widenings++
		t.widened = time.Now()
		t.gap = min(time.Duration(float64(max(t.gap, t.leastGap))*widening), widestGap)
		if t.gap == 0 {
			t.gap = firstGap
		}
	}
	return t.succeeded
}

func sleep(ctx context.Context, pause time.Duration) error {
	if pause > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return ctx.Err()
}
