package opensearch

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	"reask/internal/service"
)

// maxResponseMiB leaves room for the mappings and the statistics of an alias that has many indices.
const maxResponseMiB = 256

// send asks one of the index's endpoints, such as /_search, and decodes the response. Without a body, it gets.
func (c *Client) send(slot *service.Slot, endpoint string, query url.Values, body []byte, answer any) error {
	if len(query) > 0 {
		endpoint += "?" + query.Encode()
	}
	return slot.Send(
		func() service.Request { return service.Request{Path: endpoint, Body: body, MaxMiB: maxResponseMiB} },
		func(response service.Response) error { return c.decode(response, answer) },
	)
}

func (c *Client) decode(response service.Response, answer any) error {
	if response.Status != http.StatusOK {
		var said struct{ Error cause }
		_ = json.Unmarshal(response.Content, &said) // a proxy's page has only its status to tell
		return c.refused(response.Status, said.Error)
	}
	if json.Unmarshal(response.Content, answer) != nil {
		return errNotOpenSearch
	}
	return nil
}

var errNotOpenSearch = errors.New("the answer is incomplete, or not that of OpenSearch: " +
	"check the address, and any proxy before the server")

// errTooLong reaches the user only if the query has one word. Any longer query that meets it finds nothing.
var errTooLong = errors.New("even one word makes too many clauses: search fewer fields, " +
	"or raise the server's indices.query.bool.max_clause_count")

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

// withheld is the error for something that the server does not offer, or not to this user. OpenSearch answers 403
// to a role that may only read. Elastic Serverless answers 410, and has answered 404.
type withheld struct{ error }

func isWithheld(err error) bool { return errors.As(err, new(withheld)) }

// refused returns the error for a status and its cause. It quotes the cause's type and never its reason, because a
// reason may repeat a user's name, or a query in whatever form an analyzer has given it.
func (c *Client) refused(status int, e cause) error {
	said := strings.TrimSpace(fmt.Sprintf("status %d %s", status, c.service.Quote(e.root().Type, "")))
	common := service.StatusError(status, said)
	refused := fmt.Errorf("the server refused the request (%s): check the address, the fields and the index", said)
	switch {
	case e.tooManyClauses(): // the status may be 400 or 500
		return errTooLong
	case common != nil:
		return common
	case status == http.StatusUnauthorized && !c.settings.credentials().Given():
		return errors.New("the server wants credentials: put user:password into an environment variable, " +
			"and name that in credentials_env")
	case status == http.StatusUnauthorized:
		return fmt.Errorf("the server refused the credentials: correct them in %s", c.settings.credentials())
	case status == http.StatusForbidden:
		return withheld{errors.New("the server denied access: use credentials that may search the index")}
	case e.root().Type == "index_not_found_exception":
		return withheld{c.noIndex()}
	case status == http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusGone:
		return withheld{refused}
	}
	return refused
}

func (c *Client) noIndex() error {
	return fmt.Errorf("there is no open index %q: create or open it, or correct the end of the address",
		path.Base(c.settings.Address))
}
