package openai

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"reask/internal/secret"
)

const (
	maxReplyBytes = 8 << 20

	// A connection is tried briefly, and apart from the retries, so that a server that is down fails the run soon.
	dials       = 3
	dialTimeout = 4 * time.Second
	dialPause   = 200 * time.Millisecond
)

var errTooLarge = fmt.Errorf("the reply is larger than %d MiB: check the URL, and limit the reply with max_tokens",
	maxReplyBytes>>20)

// All clients share their connections. Those that carry a secret without TLS stay in private networks,
// and avoid any proxy, which would read it.
var (
	anywhere    = newTransport(&net.Dialer{Timeout: dialTimeout}, true)
	privateOnly = newTransport(&net.Dialer{Timeout: dialTimeout, Control: secret.OnlyPrivate}, false)
)

// unreachable is the failure to connect.
type unreachable struct{ error }

func newTransport(dialer *net.Dialer, proxied bool) *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	if !proxied {
		transport.Proxy = nil
	}
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		for tried := 1; ; tried++ {
			connection, err := dialer.DialContext(ctx, network, address)
			if err == nil || errors.Is(err, secret.ErrPlain) {
				return connection, err
			}
			if tried == dials || sleep(ctx, dialPause) != nil {
				return nil, unreachable{err}
			}
		}
	}
	return transport
}

// response is the whole of what a server sent back.
type response struct {
	status  int
	header  http.Header
	content []byte
}

// post sends JSON once. It follows no redirect, so the secrets and the body reach no other server.
// Its error is a *transient if another attempt may succeed.
func (c *Client) post(ctx context.Context, body []byte) (response, error) {
	ctx, cancel := context.WithTimeout(ctx, c.limits.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.server.address(), bytes.NewReader(body))
	if err != nil {
		return response{}, err
	}
	request.Header = c.header
	answer, err := c.transport.RoundTrip(request)
	if err != nil {
		return response{}, c.unanswered(ctx, err)
	}
	defer answer.Body.Close()
	content, err := io.ReadAll(io.LimitReader(answer.Body, maxReplyBytes+1))
	if err != nil {
		return response{}, c.unanswered(ctx, err)
	}
	if len(content) > maxReplyBytes {
		return response{}, errTooLarge
	}
	return response{answer.StatusCode, answer.Header, content}, nil
}

// unanswered turns the lack of a whole response into advice. It wraps no error, whose text may hold a secret.
func (c *Client) unanswered(ctx context.Context, err error) error {
	_, down := errors.AsType[unreachable](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	said := quote(err.Error(), c.secrets, "")
	switch {
	case errors.Is(err, secret.ErrPlain):
		return secret.ErrPlain
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return &transient{stalled: c.limits.Timeout, error: fmt.Errorf(
			"no reply came within %v: raise the timeout, or send fewer requests in parallel", c.limits.Timeout)}
	case down:
		return fmt.Errorf("the server cannot be reached (%s): start it, or check the URL", said)
	case untrusted:
		return fmt.Errorf("the server's certificate is not trusted (%s): "+
			"for a private certificate authority, set SSL_CERT_FILE", said)
	case plain:
		return errors.New("the server does not speak TLS: check the port, or begin the URL with http://")
	}
	return &transient{error: fmt.Errorf("the connection broke (%s): check the server's log, and run again", said)}
}

// retryAfter is the pause that a response asks for, or 0. OpenAI and Azure also give it in milliseconds.
func retryAfter(header http.Header) time.Duration {
	const year = 365 * 24 * 60 * 60 // in seconds; it keeps a Duration from overflowing
	seconds, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64)
	seconds /= 1000
	if err != nil {
		seconds, err = strconv.ParseFloat(header.Get("Retry-After"), 64)
	}
	if err == nil && seconds > 0 {
		return time.Duration(min(seconds, year) * float64(time.Second))
	}
	date, err := http.ParseTime(header.Get("Retry-After"))
	if err != nil {
		return 0
	}
	return max(0, time.Until(date))
}
