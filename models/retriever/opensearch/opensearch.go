// Package opensearch searches a team's own OpenSearch index by words. It needs no right but to search.
//
// An answer in part would look like a poor query, and so whatever keeps the server from
// searching the whole index is an error.
package opensearch

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync/atomic"

	"reask/internal/secret"
	"reask/internal/service"
)

const exampleAddress = "http://localhost:9200/passages"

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
}

// Check refuses settings that cannot work. It asks no server, and reads no variable.
func (s Settings) Check() error {
	address, err := parseAddress(s.Address)
	if err != nil {
		return err
	}
	for _, field := range s.Fields {
		if !boostedField.MatchString(field) {
			return fmt.Errorf("%q is no OpenSearch field: list each by its name, as in text or title^2", field)
		}
	}
	return service.Auth{Credentials: s.credentials()}.Check(address)
}

// CheckRemote refuses credentials that cannot reach a worker on Dataflow.
func (s Settings) CheckRemote() error { return s.credentials().CheckRemote() }

func (s Settings) credentials() secret.Source {
	return secret.Source{Setting: "credentials", Env: s.CredentialsEnv, Version: s.CredentialsSecret}
}

// parseAddress never repeats the address in an error, as it may hold a password.
func parseAddress(text string) (*url.URL, error) {
	if strings.Contains(text, "@") {
		return nil, errors.New("an OpenSearch address is stored, so it may hold no user or password: " +
			"put user:password into an environment variable, and name that in credentials_env")
	}
	malformed := errors.New("an OpenSearch address is a server and an index, and nothing more: " +
		"write it like " + exampleAddress)
	address, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || strings.ContainsAny(text, "?#") {
		return nil, malformed
	}
	index := path.Base(address.Path)
	web := address.Scheme == "http" || address.Scheme == "https"
	if !web || address.Hostname() == "" || strings.Trim(index, "./") == "" || index[0] == '_' {
		return nil, malformed
	}
	return address, nil
}

// Client searches one index. It is safe for concurrent use, and needs no closing.
type Client struct {
	settings Settings
	service  *service.Client

	checked  atomic.Bool // the index was found fit to search
	oneByOne atomic.Bool // the server has denied an _msearch
}

// Open reads the credentials, and asks nothing of the server yet.
func Open(s Settings, limits service.Limits, cache service.Cache) (*Client, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	s.Address = strings.TrimRight(s.Address, "/")
	if len(s.Fields) == 0 {
		s.Fields = defaultFields
	}
	if s.IDField == "_id" {
		s.IDField = ""
	}
	auth := service.Auth{Credentials: s.credentials()}
	server := service.Server{Name: "OpenSearch at " + s.Address, URL: s.Address, Auth: auth}
	client, err := service.Open(server, limits, cache)
	if err != nil {
		return nil, err
	}
	return &Client{settings: s, service: client}, nil
}
