package service

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"syscall"
	"time"
)

const (
	// A connection is tried briefly, and apart from the retries, so that a server that is down fails the run soon.
	dials       = 3
	dialTimeout = 4 * time.Second
	dialPause   = 200 * time.Millisecond
)

// All clients share their connections. Those that carry a secret without TLS stay in private networks,
// and avoid any proxy, which would read it.
var (
	anywhere    = newTransport(&net.Dialer{Timeout: dialTimeout}, true)
	privateOnly = newTransport(&net.Dialer{Timeout: dialTimeout, Control: onlyPrivate}, false)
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
			if err == nil || errors.Is(err, errPlain) {
				return connection, err
			}
			if tried == dials || sleep(ctx, dialPause) != nil {
				return nil, unreachable{err}
			}
		}
	}
	return transport
}

// Request is what one attempt sends.
type Request struct {
	Path   string // follows the server's URL, and may have a query
	Body   []byte // is posted; a request without a body is a GET
	Type   string // of the body, unless that is JSON
	MaxMiB int    // the size of the largest response that is read
}

// Response is the whole of what a server sent back.
type Response struct {
	Status  int
	Content []byte
	header  http.Header
}

// exchange sends a request once. It follows no redirect, so the secrets and the body reach no other server.
func (c *Client) exchange(ctx context.Context, r Request) (Response, error) {
	attempt, cancel := context.WithTimeout(ctx, c.limits.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(attempt, http.MethodPost, c.server.URL+r.Path, bytes.NewReader(r.Body))
	if err != nil {
		return Response{}, err
	}
	request.Header = c.header.Clone()
	if r.Body == nil {
		request.Method = http.MethodGet
	}
	if r.Type != "" {
		request.Header.Set("Content-Type", r.Type)
	}
	var content []byte
	answer, err := c.transport.RoundTrip(request)
	if err == nil {
		defer answer.Body.Close()
		content, err = io.ReadAll(io.LimitReader(answer.Body, int64(r.MaxMiB)<<20+1))
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return Response{}, ctx.Err()
	case err != nil:
		return Response{}, c.unanswered(attempt, err)
	case len(content) > r.MaxMiB<<20:
		return Response{}, fmt.Errorf("the reply is larger than %d MiB: check the URL, or ask for less", r.MaxMiB)
	}
	return Response{answer.StatusCode, content, answer.Header}, nil
}

// unanswered turns the lack of a whole response into advice. It wraps no error, whose text may hold a secret.
func (c *Client) unanswered(ctx context.Context, err error) error {
	_, down := errors.AsType[unreachable](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	said := c.Quote(err.Error(), "")
	switch {
	case errors.Is(err, errPlain):
		return errPlain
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
	return Transient(fmt.Errorf("the connection broke (%s): check the server's log, and run again", said))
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

// errPlain refuses to send a secret where anybody on the way could read it.
var errPlain = errors.New("a secret goes over plain http only to this machine or a private network: use https")

// clusterRanges are not routed on the internet, though they are not among the private ranges.
var clusterRanges = []netip.Prefix{
	netip.MustParsePrefix("100.64.0.0/10"),   // shared addresses, as in many clusters and VPNs
	netip.MustParsePrefix("34.118.224.0/20"), // the services of a GKE cluster
}

func isPrivate(host netip.Addr) bool {
	host = host.Unmap()
	inCluster := slices.ContainsFunc(clusterRanges, func(p netip.Prefix) bool { return p.Contains(host) })
	return host.IsLoopback() || host.IsUnspecified() || host.IsPrivate() || inCluster
}

// checkURL returns errPlain for plain http to a public address. onlyPrivate judges a host that is given by name.
func checkURL(address *url.URL) error {
	host, err := netip.ParseAddr(address.Hostname())
	if err == nil && address.Scheme == "http" && !isPrivate(host) {
		return errPlain
	}
	return nil
}

// onlyPrivate is the Control of a net.Dialer that carries a secret without TLS.
// It sees the address that a name has resolved to, before anything connects.
func onlyPrivate(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil || !isPrivate(target.Addr()) {
		return errPlain
	}
	return nil
}
