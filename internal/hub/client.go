package hub

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	retries      = 4
	maxRedirects = 10
	limitWindow  = 5 * time.Minute // over which the hub counts requests
)

// Variables, so that tests need not wait.
var (
	firstRetryWait = 250 * time.Millisecond
	hurriedWait    = 2500 * time.Millisecond
)

// client makes requests. Its zero value follows every redirect and sends no token.
type client struct {
	hub   *url.URL // the only place that is sent the token
	token string

	// describing returns a redirect that describes the file or leaves the hub,
	// rather than follow it: the storage behind it knows no commits.
	describing bool

	// hurried makes one brief attempt, for callers with a cached answer to use.
	hurried bool
}

// request returns a response whose status is below 400, or an error.
func (c client) request(ctx context.Context, method, address string, header http.Header) (*http.Response, error) {
	response, err := c.send(ctx, method, address, header)
	if c.token == "" || !hasStatus(err, http.StatusUnauthorized) {
		return response, err
	}
	// A token expires, and the hub then refuses it even for a public file.
	c.token = ""
	response, err = c.send(ctx, method, address, header)
	if hasStatus(err, http.StatusUnauthorized) {
		return nil, errTokenRefused
	}
	if err == nil || absent(err) {
		notify(ctx, "%v; public models are fetched without it", errTokenRefused)
	}
	return response, err
}

var errTokenRefused = errors.New("the hub refused your token, which may have expired: " +
	"run hf auth login, or set a new HF_TOKEN")

// send repeats a request while the server or the network fails.
func (c client) send(ctx context.Context, method, address string, header http.Header) (*http.Response, error) {
	retrying := &retryablehttp.Client{
		HTTPClient:   &http.Client{Transport: c, CheckRedirect: c.checkRedirect},
		RetryMax:     retries,
		RetryWaitMin: firstRetryWait,
		RetryWaitMax: firstRetryWait << retries,
		CheckRetry:   retryablehttp.DefaultRetryPolicy,
		Backoff: func(shortest, longest time.Duration, attempt int, response *http.Response) time.Duration {
			return backoff(ctx, retryablehttp.DefaultBackoff(shortest, longest, attempt, response), response)
		},
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	if c.hurried {
		retrying.RetryMax = 0
	}
	// A deadline would also cut off the body, which may take as long as it likes.
	attempt, cancel := context.WithCancelCause(ctx)
	if c.hurried {
		defer time.AfterFunc(hurriedWait, func() { cancel(errSilent) }).Stop()
	}
	request, err := retryablehttp.NewRequestWithContext(attempt, method, address, nil)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	maps.Copy(request.Header, header)
	request.Header.Set("User-Agent", "reask")
	request.Header.Set("Accept-Encoding", "identity") // sizes and ranges count the file's own bytes

	response, err := retrying.Do(request)
	if err != nil {
		cancel(nil)
		return nil, failure(ctx, err)
	}
	response.Body = watch(response.Body, cancel)
	if response.StatusCode >= http.StatusBadRequest {
		_ = response.Body.Close()
		return nil, &statusError{response.StatusCode, response.Header.Get("X-Error-Code")}
	}
	return response, nil
}

// RoundTrip adds the token hop by hop. net/http would pass it on when
// redirected to a subdomain or to another port.
func (c client) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	defer time.AfterFunc(patience(), func() { cancel(errSilent) }).Stop()
	request = request.Clone(ctx)
	request.Header.Del("Referer") // it would show a signed address to the next host
	if c.token != "" && c.onHub(request.URL) {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	return http.DefaultTransport.RoundTrip(request)
}

func (c client) onHub(address *url.URL) bool {
	return address.Scheme == c.hub.Scheme && address.Host == c.hub.Host
}

func (c client) checkRedirect(next *http.Request, earlier []*http.Request) error {
	if c.describing && (next.Response.Header.Get("X-Linked-Etag") != "" || !c.onHub(next.URL)) {
		return http.ErrUseLastResponse
	}
	if len(earlier) >= maxRedirects {
		return fmt.Errorf("stopped after %d redirects", maxRedirects)
	}
	return nil
}

// limitEnd finds the seconds that are left in a header such as RateLimit: "resolvers";r=0;t=142.
var limitEnd = regexp.MustCompile(`;\s*t=(\d{1,9})`)

// backoff is the wait before the next attempt. The usual one follows Retry-After, and is kept to a
// minute, since a longer silence looks like a hang. A rate limit is waited out, and the user is told.
func backoff(ctx context.Context, usual time.Duration, response *http.Response) time.Duration {
	if response == nil || response.StatusCode != http.StatusTooManyRequests {
		return min(usual, time.Minute)
	}
	wait := usual
	stated := limitEnd.FindStringSubmatch(response.Header.Get("RateLimit"))
	if stated != nil {
		seconds, _ := strconv.Atoi(stated[1]) // the pattern has checked it
		wait += time.Duration(seconds) * time.Second
	}
	wait = min(wait, limitWindow)
	if wait >= time.Second {
		notify(ctx, "%s has had too many requests: waiting %v", response.Request.URL.Host, wait.Round(time.Second))
	}
	return wait
}

func parseWebAddress(address string) (*url.URL, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("not a web address: write it as https://host/path")
	}
	return parsed, nil
}

var errSilent = errors.New("the server did not answer in time")

// networkError is a request that got no whole answer.
type networkError struct{ error }

func (e networkError) Unwrap() error { return e.error }

// failure tells the network's faults from the caller's giving up. It drops the
// address from the message, as a signed one is a secret.
func failure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if addressed, ok := errors.AsType[*url.Error](err); ok {
		err = addressed.Err
	}
	if errors.Is(err, context.Canceled) {
		err = errSilent // only our timers cancel without the caller
	}
	return networkError{err}
}

// statusError is a server's refusal.
type statusError struct {
	status int
	code   string // the hub's X-Error-Code; mirrors may give none
}

func (e *statusError) Error() string {
	return fmt.Sprintf("HTTP %d %s", e.status, http.StatusText(e.status))
}

func hasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*statusError](err)
	return ok && refusal.status == status
}

// Busy reports whether an error of this package is a server's word that it is overloaded or failing.
// The same request may succeed later.
func Busy(err error) bool {
	refusal, ok := errors.AsType[*statusError](err)
	return ok && (refusal.status >= http.StatusInternalServerError || refusal.status == http.StatusTooManyRequests)
}

// unreachable reports whether err says nothing about the file itself.
func unreachable(err error) bool { return Busy(err) || errors.As(err, new(networkError)) }

// useCache reports whether a cached model stands in for the answer that err withholds.
func useCache(ctx context.Context, name string, err error) bool {
	if errors.Is(err, errTokenRefused) {
		notify(ctx, "%v; %s is used as it was cached", err, name)
		return true
	}
	return unreachable(err)
}

// absent reports whether err says that a file, not its whole repository, is missing.
func absent(err error) bool {
	refusal, ok := errors.AsType[*statusError](err)
	return ok && refusal.status == http.StatusNotFound && (refusal.code == "" || refusal.code == "EntryNotFound")
}

// absentForGood reports whether the hub itself says so. A mirror's bare 404 may pass.
func absentForGood(err error) bool {
	refusal, ok := errors.AsType[*statusError](err)
	return ok && refusal.code == "EntryNotFound"
}
