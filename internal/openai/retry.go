package openai

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	// maxPause is the longest that a server may ask to wait. A longer pause means that a day's quota is spent.
	maxPause = 10 * time.Minute
	// patience is how long after any request's success a 429 costs no retry. It outlasts a limit by the minute.
	patience = 90 * time.Second
)

// transient is a failure that another attempt may not meet.
type transient struct {
	error
	rateLimited bool
	retryAfter  time.Duration // what the server asked for, or 0
	stalled     time.Duration // how long the attempt waited in vain, or 0
}

// retry makes attempts at the throttle's pace until one ends in anything but a *transient, or the retries are spent.
// A pause holds back this request alone, which keeps its place among the parallel ones meanwhile.
func retry[T any](ctx context.Context, t *throttle, retries int, attempt func() (T, error)) (none T, err error) {
	var spent, inARow int
	var previous time.Time
	for attempts := 1; ; attempts++ {
		if err := t.await(ctx); err != nil {
			return none, err
		}
		sent := time.Now()
		result, err := attempt()
		fault, passing := errors.AsType[*transient](err)
		if !passing {
			if err == nil {
				t.succeed()
			}
			return result, err
		}

		var succeeded time.Time
		if fault.rateLimited {
			succeeded = t.slow(sent)
		}
		if succeeded.After(previous) {
			inARow = 0
		}
		if time.Since(succeeded) > patience {
			spent++
		}
		pause := fault.pause(inARow)
		inARow, previous = inARow+1, sent
		if pause > maxPause {
			return none, fmt.Errorf("%w; it asks to wait for %v, so run again after that",
				err, pause.Round(time.Second))
		}
		if spent > retries {
			return none, fmt.Errorf("gave up at attempt %d: %w", attempts, err)
		}
		if err := sleep(ctx, pause); err != nil {
			return none, err
		}
	}
}

// pause doubles with each failure in a row from a second to about a minute, unless the server has named one.
func (t *transient) pause(inARow int) time.Duration {
	if t.retryAfter > 0 && t.rateLimited && inARow > 0 {
		// The named pause was too short before, so it is not believed if it stays short.
		return max(t.retryAfter, firstGap<<min(inARow, 12))
	}
	if t.retryAfter > 0 {
		return t.retryAfter
	}
	pause := time.Second << min(inARow, 6)
	if t.stalled > 0 {
		pause = min(pause, t.stalled)
	}
	return pause + rand.N(pause/4+1) // so that requests that failed together do not return together
}
