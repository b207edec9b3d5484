package service

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"reask/schemas"
)

// Limits say how hard a server is pressed. PerMinute and Parallel hold for all clients of a process
// whose servers have the same name. Where those clients differ in their limits, the strictest hold.
type Limits struct {
	PerMinute float64       // requests, retries included; 0 is no limit
	Parallel  int           // requests under way at once; 0 is the default
	Retries   int           // attempts after the first; 0 is none
	Timeout   time.Duration // of each attempt; 0 is the default
}

// LimitsOf returns the limits that an experiment's requests key gives. The zero value gives the default limits.
func LimitsOf(requests schemas.Requests) Limits {
	r := cmp.Or(requests, schemas.DefaultRequests())
	return Limits{r.PerMinute, r.Parallel, r.Retries, time.Duration(r.Timeout * float64(time.Second))}
}

const maxParallel = 4096

// Check refuses limits that cannot work.
func (l Limits) Check() error {
	switch {
	case !(l.PerMinute >= 0): // or NaN
		return errors.New("the number of requests a minute must be positive, or 0 for no limit")
	case l.Parallel < 0 || l.Parallel > maxParallel:
		return fmt.Errorf("the number of parallel requests must be from 1 to %d", maxParallel)
	case l.Retries < 0:
		return errors.New("the number of retries must be 0 or more")
	case l.Timeout < 0:
		return errors.New("the timeout must be positive")
	}
	return nil
}

func (l Limits) withDefaults() Limits {
	defaults := LimitsOf(schemas.Requests{})
	l.Parallel = cmp.Or(l.Parallel, defaults.Parallel)
	l.Timeout = cmp.Or(l.Timeout, defaults.Timeout)
	return l
}
