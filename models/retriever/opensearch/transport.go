package opensearch

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/opensearch-project/opensearch-go/v4/opensearchtransport"

	"reask/internal/secret"
)

const retries = 5

// firstWait doubles with each retry.
var firstWait = 500 * time.Millisecond

func backoff(retry int) time.Duration { return firstWait << (retry - 1) }

// connect uses opensearch-go's transport alone. Its whole client may discover other nodes, if the environment
// says so, and would send them the credentials. The transport follows no redirect either.
func (c *Client) connect(server *url.URL) error {
	authorization, err := c.authorization()
	if err != nil {
		return err
	}
	header := http.Header{}
	connections := http.DefaultTransport.(*http.Transport).Clone()
	if authorization != "" {
		if err := secret.CheckURL(server); err != nil {
			return err
		}
		header.Set("Authorization", authorization)
		if server.Scheme == "http" {
			connections.Proxy = nil // it would read the credentials
			connections.DialContext = (&net.Dialer{Control: secret.OnlyPrivate}).DialContext
		}
	}
	// A 500 may be a query with too many terms, which no retry mends. So msearch decides about that status.
	statuses := []int{http.StatusTooManyRequests}
	for status := 501; status < 600; status++ {
		statuses = append(statuses, status)
	}
	c.transport, err = opensearchtransport.New(opensearchtransport.Config{
		URLs:           []*url.URL{server},
		Header:         header,
		Transport:      connections,
		RequestTimeout: c.settings.Timeout,
		RetryOnStatus:  statuses,
		MaxRetries:     retries,
		RetryBackoff:   backoff,

		// These watch a cluster's nodes, which takes permissions that a search does not need.
		HealthCheck:           opensearchtransport.NoOpHealthCheck,
		NodeStatsInterval:     -1,
		MaxRetryClusterHealth: -1,
	})
	return err
}

// authorization reads the credentials, and gives the value of their header. It is empty if the settings name none.
func (c *Client) authorization() (string, error) {
	source := c.settings.credentials()
	credentials, err := source.Read()
	if credentials == "" {
		return "", err
	}
	if key, isKey := strings.CutPrefix(credentials, "ApiKey "); isKey {
		c.secrets = []string{key}
		return credentials, nil
	}
	user, password, _ := strings.Cut(credentials, ":")
	if user == "" || password == "" {
		return "", fmt.Errorf(`%s holds no credentials: write user:password, or "ApiKey KEY" for Elastic`, source)
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(credentials))
	c.secrets = []string{encoded, password}
	return "Basic " + encoded, nil
}

// get asks one of the index's endpoints, such as /_field_caps.
func (c *Client) get(ctx context.Context, endpoint string, query url.Values, answer any) error {
	return c.send(ctx, &url.URL{Path: "/" + c.index + endpoint, RawQuery: query.Encode()}, "", nil, answer)
}

// send posts some content, or without any it gets.
func (c *Client) send(ctx context.Context, target *url.URL, contentType string, content []byte, answer any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), bytes.NewReader(content))
	if err != nil {
		return err
	}
	if content != nil {
		request.Method = http.MethodPost
		request.Header.Set("Content-Type", contentType)
	}
	response, err := c.transport.Stream(request)
	if response != nil {
		defer response.Body.Close()
	}
	if err != nil {
		return c.unanswered(ctx, err)
	}
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return c.unanswered(ctx, err)
	}
	if response.StatusCode != http.StatusOK {
		var said struct{ Error cause }
		_ = json.Unmarshal(body, &said) // a proxy's page has only its status to tell
		return c.refused(response.StatusCode, said.Error)
	}
	if json.Unmarshal(body, answer) != nil {
		return errNotOpenSearch
	}
	return nil
}

var errNotOpenSearch = errors.New("the answer is incomplete, or not that of OpenSearch: " +
	"check the address, and any proxy before the server")

const slowRemedy = "raise the timeout, or run again when the server is less busy"

func (c *Client) unanswered(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, secret.ErrPlain):
		return secret.ErrPlain
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no answer came within %v: %s", c.settings.Timeout, slowRemedy)
	}
	return fmt.Errorf("the server did not answer (%s): start it, or check the address; "+
		"for a private certificate authority, set SSL_CERT_FILE", secret.Blank(err.Error(), c.secrets...))
}

// cause is an error as OpenSearch tells it.
type cause struct {
	Type     string  `json:"type"`
	Reason   string  `json:"reason"`
	Roots    []cause `json:"root_cause"`
	CausedBy *cause  `json:"caused_by"`
}

func (e cause) root() cause {
	if len(e.Roots) > 0 {
		return e.Roots[0]
	}
	return e
}

func (e cause) tooManyClauses() bool {
	here := strings.HasSuffix(e.root().Type, "_clauses") || strings.Contains(e.root().Reason, "maxClauseCount")
	return here || e.CausedBy != nil && e.CausedBy.tooManyClauses()
}

func transient(status int) bool { return status == http.StatusTooManyRequests || status >= 500 }

// refusal is the failure of a request, or of one search in it. Its text is advice.
type refusal struct {
	error
	status int
	cause  cause
}

func (c *Client) refused(status int, e cause) error { return refusal{c.advice(status, e), status, e} }

// isWithheld reports whether the server does not offer something, or not to this user. OpenSearch answers 403 to
// a role that may only read. Elastic Serverless answers 410, and has answered 404.
func isWithheld(err error) bool {
	refused, is := errors.AsType[refusal](err)
	statuses := []int{http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusGone}
	return is && slices.Contains(statuses, refused.status)
}

func (c *Client) advice(status int, e cause) error {
	said := strings.TrimSpace(fmt.Sprintf("status %d %s", status, c.kindOf(e)))
	credentials := c.settings.credentials()
	switch {
	case status == http.StatusUnauthorized && !credentials.Given():
		return errors.New("the server wants credentials: put user:password into an environment variable, " +
			"and name that in credentials_env")
	case status == http.StatusUnauthorized:
		return fmt.Errorf("the server refused the credentials: correct them in %s", credentials)
	case status == http.StatusForbidden:
		return errors.New("the server denied access: use credentials that may search the index")
	case e.root().Type == "index_not_found_exception":
		return c.noIndex()
	case transient(status):
		return fmt.Errorf("the server kept failing (%s): check the cluster's health and load, and run again", said)
	case status >= 300 && status < 400:
		return fmt.Errorf("the server redirects (status %d): give the address that it redirects to", status)
	}
	return fmt.Errorf("the server refused the request (%s): check the address, the fields and the index", said)
}

func (c *Client) noIndex() error {
	return fmt.Errorf("there is no open index %q: create or open it, or correct the end of the address", c.index)
}

var errorType = regexp.MustCompile(`^\w{1,80}$`)

// kindOf gives the type of a server's error, and never its reason. A reason may repeat a user's name, or a query
// in whatever form an analyzer has given it.
func (c *Client) kindOf(e cause) string {
	return errorType.FindString(secret.Blank(e.root().Type, c.secrets...))
}

// explain names the index in an error, if there is one.
func (c *Client) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("OpenSearch at %s: %w", c.settings.Address, err)
}
