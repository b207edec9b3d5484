package service

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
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
	stalled     time.Duration // how long the attempt waited in vain, or 0
}

// Transient marks an error as one that another attempt may not meet.
func Transient(err error) error { return &transient{error: err} }

// StatusError returns the error for a status that means the same for every service, and nil for any other status.
// The error repeats said, which has the status and what Quote has made of the server's words.
func StatusError(status int, said string) error {
	switch {
	case status == http.StatusTooManyRequests:
		return &transient{rateLimited: true, error: fmt.Errorf(
			"the server limits the rate, and lets no request through (%s): run again later", said)}
	case status >= http.StatusInternalServerError || status == http.StatusRequestTimeout:
		return Transient(fmt.Errorf("the server failed (%s): check its health and load, and run again", said))
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		return fmt.Errorf("the server redirects (status %d): give the URL that it redirects to", status)
	}
	return nil
}

// Send makes attempts at the throttle's pace, until one ends without a transient error or the retries are spent.
// Each attempt sends what request then returns, and passes the response to read, whatever its status.
// A pause holds back this request alone, which keeps its slot meanwhile.
func (s *Slot) Send(request func() Request, read func(Response) error) error {
	t := s.client.throttle
	var spent, inARow int
	var previous time.Time
	for attempts := 1; ; attempts++ {
		if err := t.await(s.waiting); err != nil {
			return err
		}
		sent := time.Now()
		response, err := s.client.exchange(s.sending, request())
		latency := time.Since(sent)
		if err == nil {
			err = read(response)
		}
		fault, passing := errors.AsType[*transient](err)
		if !passing {
			if err == nil {
				t.succeed()
			}
			s.Seconds += latency.Seconds()
			return err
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
		pause := fault.pause(inARow, retryAfter(response.header))
		inARow, previous = inARow+1, sent
		if pause > maxPause {
			return fmt.Errorf("%w; it asks to wait for %v, so run again after that", err, pause.Round(time.Second))
		}
		if spent > s.client.limits.Retries {
			return fmt.Errorf("gave up at attempt %d: %w", attempts, err)
		}
		if err := sleep(s.waiting, pause); err != nil {
			return err
		}
	}
}

// pause doubles with each failure in a row from a second to about a minute, unless the server has named one.
func (t *transient) pause(inARow int, named time.Duration) time.Duration {
	if named > 0 && t.rateLimited && inARow > 0 {
		// The named pause was too short before, so it is not believed if it stays short.
		return max(named, firstGap<<min(inARow, 12))
	}
	if named > 0 {
		return named
	}
	pause := time.Second << min(inARow, 6)
	if t.stalled > 0 {
		pause = min(pause, t.stalled)
	}
	return pause + rand.N(pause/4+1) // so that requests that failed together do not return together
}
