// Package serve puts a rewriter behind HTTP. It neither logs nor stores what users say.
package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"reask/models/exported"
)

// TokenVariable holds the token that clients must give.
const TokenVariable = "REASK_TOKEN"

// The limits that docs/serving.md states.
const (
	DefaultQueue   = 256
	DefaultTimeout = 30 * time.Second

	maxBodyBytes   = 1 << 20
	maxTitleBytes  = 10_000
	maxHeaderBytes = 16 << 10
	readTimeout    = 10 * time.Second // for a whole request
	writeTimeout   = 10 * time.Second // for a reply
	idleTimeout    = 2 * time.Minute
	minTokenLength = 16
)

// Settings are a server's.
type Settings struct {
	Token   string        // empty for none
	Queue   int           // the most requests that are being read, waiting or being rewritten
	Timeout time.Duration // for the rewrite of one
	Log     func(line string)
}

// Listen opens an address. Without a token, it refuses any that another machine could reach.
func Listen(address, token string) (net.Listener, error) {
	if token != "" && len(token) < minTokenLength {
		return nil, fmt.Errorf("%s is too easy to guess: use at least %d characters, as from openssl rand -hex 16",
			TokenVariable, minTokenLength)
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w: give a host and a port, as in 127.0.0.1:8080", err)
	}
	if token == "" && !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("other machines could reach %s: put a token into %s, which clients must then send",
			address, TokenVariable)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("%w: name another address", err)
	}
	return listener, nil
}

// Serve answers until the context ends. It then takes no new request, and returns once it has answered the others.
func Serve(ctx context.Context, listener net.Listener, rewriter *exported.Rewriter, settings Settings) error {
	settings.Queue = cmp.Or(settings.Queue, DefaultQueue)
	settings.Timeout = cmp.Or(settings.Timeout, DefaultTimeout)
	server := &http.Server{
		Handler:        newService(rewriter, settings).handler(),
		MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout:    readTimeout,
		WriteTimeout:   readTimeout + settings.Timeout + writeTimeout, // it runs from the request's header
		IdleTimeout:    idleTimeout,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	settings.Log("finishing the requests that are under way")
	return server.Shutdown(context.Background()) // the timeouts bound each of them
}
