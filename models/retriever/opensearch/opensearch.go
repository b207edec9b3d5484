// Package opensearch searches a team's own OpenSearch index by words. It needs no right but to search.
//
// An answer in part would look like a poor query, and so whatever keeps the server from
// searching the whole index is an error.
package opensearch

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/opensearch-project/opensearch-go/v4/opensearchtransport"

	"reask/internal/secret"
)

const (
	defaultTimeout = time.Minute
	exampleAddress = "http://localhost:9200/passages"
)

var (
	defaultFields = []string{"title", "text"}
	boostedField  = regexp.MustCompile(`^[^^,*]+(\^\d+(\.\d+)?)?$`)
)

// Settings name an index, and say how to search it. They hold no secret.
type Settings struct {
	// Address is that of a server, and then the name of an index or an alias.
	Address string `json:"address"`
	// Fields are searched, and their scores added up. Each may have a boost, as in title^2.
	// The default is title and text.
	Fields []string `json:"fields,omitempty"`
	// IDField holds a passage's id. The default is the document's _id.
	IDField string `json:"id_field,omitempty"`
	// CredentialsEnv names the environment variable that holds the credentials, if the server needs them.
	// They are user:password, or "ApiKey KEY" for Elastic.
	CredentialsEnv string `json:"credentials_env,omitempty"`
	// CredentialsSecret names a version in Secret Manager that holds them, for where that variable is not set.
	CredentialsSecret string `json:"credentials_secret,omitempty"`
	// Timeout limits each attempt at a request. The default is a minute.
	Timeout time.Duration `json:"timeout,omitempty"`
}

// Check refuses settings that cannot work. It asks no server, and reads no variable.
func (s Settings) Check() error {
	if _, _, err := splitAddress(s.Address); err != nil {
		return err
	}
	if err := s.credentials().Check(); err != nil {
		return err
	}
	for _, field := range s.Fields {
		if !boostedField.MatchString(field) {
			return fmt.Errorf("%q is no OpenSearch field: list each by its name, as in text or title^2", field)
		}
	}
	if s.Timeout < 0 {
		return errors.New("OpenSearch's timeout is negative: give a positive one, or none")
	}
	return nil
}

// CheckRemote refuses credentials that cannot reach a worker on Dataflow.
func (s Settings) CheckRemote() error { return s.credentials().CheckRemote() }

func (s Settings) credentials() secret.Source {
	return secret.Source{Setting: "credentials", Env: s.CredentialsEnv, Version: s.CredentialsSecret}
}

// splitAddress never repeats the address in an error, as it may hold a password.
func splitAddress(address string) (server *url.URL, index string, err error) {
	if strings.Contains(address, "@") {
		return nil, "", errors.New("an OpenSearch address is stored, so it may hold no user or password: " +
			"put user:password into an environment variable, and name that in credentials_env")
	}
	malformed := errors.New("an OpenSearch address is a server and an index, and nothing more: " +
		"write it like " + exampleAddress)
	server, err = url.Parse(strings.TrimRight(address, "/"))
	if err != nil || strings.ContainsAny(address, "?#") {
		return nil, "", malformed
	}
	slash := strings.LastIndex(server.Path, "/")
	index = server.Path[slash+1:]
	web := server.Scheme == "http" || server.Scheme == "https"
	if !web || server.Hostname() == "" || strings.Trim(index, ".") == "" || index[0] == '_' {
		return nil, "", malformed
	}
	server.Path, server.RawPath = server.Path[:slash], ""
	return server, index, nil
}

// Client searches one index. It is safe for concurrent use.
type Client struct {
	settings  Settings
	index     string
	transport *opensearchtransport.Client
	secrets   []string

	checked  atomic.Bool // the index was found fit to search
	oneByOne atomic.Bool // the server has denied an _msearch
	tooLong  atomic.Int64
}

// Open reads the credentials, and asks nothing of the server yet. The caller must Close the client.
func Open(s Settings) (*Client, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	server, index, _ := splitAddress(s.Address) // it has been checked
	if len(s.Fields) == 0 {
		s.Fields = defaultFields
	}
	if s.IDField == "_id" {
		s.IDField = ""
	}
	s.Timeout = cmp.Or(s.Timeout, defaultTimeout)

	c := &Client{settings: s, index: index}
	if err := c.connect(server); err != nil {
		return nil, c.explain(err)
	}
	return c, nil
}

// Close ends the client's connections.
func (c *Client) Close() error { return c.transport.Close() }

// TooLong counts the queries that found nothing because the server refused them. They had more terms than its
// indices.query.bool.max_clause_count allows.
func (c *Client) TooLong() int { return int(c.tooLong.Load()) }
