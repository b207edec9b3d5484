// Package service is the one client for what reask asks over HTTP, such as a chat endpoint or a search.
// It sends requests side by side within limits, retries them, keeps their secrets, and stores their replies.
//
// The package knows no protocol. Its caller makes each request, and says what each response means.
package service

import (
	"context"
	"fmt"
	"net/http"
	"strings"
)

// Server is a service that can be asked. It says where secrets are, and holds none.
type Server struct {
	// Name begins every error. The clients of a process that have the same name share their limits.
	Name string
	URL  string // begins the address of every request
	Auth
}

// Client asks one server. It is safe for concurrent use, and needs no closing.
type Client struct {
	server    Server
	limits    Limits
	cache     Cache
	header    http.Header
	secrets   []string // those in the header
	transport http.RoundTripper
	throttle  *throttle
}

// Open reads the secrets, and asks nothing of the server yet. The server's Auth must have passed its Check.
func Open(server Server, limits Limits, cache Cache) (*Client, error) {
	c := &Client{server: server, limits: limits.withDefaults(), cache: cache, transport: anywhere}
	if err := limits.Check(); err != nil {
		return nil, c.explain(err)
	}
	if err := c.readHeaders(); err != nil {
		return nil, c.explain(err)
	}
	if len(c.secrets) > 0 && !strings.HasPrefix(strings.ToLower(server.URL), "https:") {
		c.transport = privateOnly
	}
	c.throttle = throttleOf(server.Name, c.limits)
	return c, nil
}

func (c *Client) explain(err error) error { return fmt.Errorf("%s: %w", c.server.Name, err) }

// Slot is a place among the requests that may be under way at once. Its holder sends one request after another.
type Slot struct {
	// Seconds is the sum of the latencies of the slot's requests. Only the last attempt at each request counts.
	Seconds float64

	client  *Client
	sending context.Context // the caller's context, which alone ends an attempt
	waiting context.Context // ends the waits between attempts, and so also ends when another request fails
}

// Do gives a slot to work whose replies are not stored.
func Do[T any](ctx context.Context, c *Client, work func(*Slot) (T, error)) (result T, err error) {
	leave, err := c.throttle.enter(ctx)
	if err != nil {
		return result, err
	}
	defer leave()
	result, err = work(&Slot{client: c, sending: ctx, waiting: ctx})
	if err != nil {
		err = c.explain(err)
	}
	return result, err
}
