package openai

import (
	"errors"
	"net/url"
	"strings"

	"reask/internal/service"
)

const (
	exampleURL = "http://localhost:8080/v1"
	// versionParameter is the one query that a URL may have. Azure's deployments need it.
	versionParameter = "api-version"
)

// Server names a model behind an endpoint. It says where secrets are, and holds none.
type Server struct {
	URL   string // such as http://localhost:8080/v1
	Model string
	service.Auth
}

// Check refuses settings that cannot work. It asks no server and reads no variable.
// Its errors repeat no setting, as a wrong one may hold a key.
func (s Server) Check() error {
	address, err := parseURL(s.URL)
	if err != nil {
		return err
	}
	if strings.TrimSpace(s.Model) == "" {
		return errors.New("an endpoint needs a model: give the name that the server knows it by")
	}
	return s.Auth.Check(address)
}

func parseURL(text string) (*url.URL, error) {
	errSecret := errors.New("an endpoint's URL is stored, so it may hold no user, no password and no query but " +
		versionParameter + ": put the key into an environment variable, and name that in key_env")
	if strings.Contains(text, "@") {
		return nil, errSecret
	}
	address, err := url.Parse(text)
	web := err == nil && (address.Scheme == "http" || address.Scheme == "https")
	if !web || address.Hostname() == "" || strings.ContainsAny(text, "# ") {
		return nil, errors.New("an endpoint is an http or https URL: write it like " + exampleURL)
	}
	query, err := url.ParseQuery(address.RawQuery)
	query.Del(versionParameter)
	if err != nil || len(query) > 0 {
		return nil, errSecret
	}
	if strings.HasSuffix(strings.TrimRight(address.Path, "/"), "/chat/completions") {
		return nil, errors.New("an endpoint's URL ends before /chat/completions: write it like " + exampleURL)
	}
	return address, nil
}

// split gives the URL without its query or a final slash, and the API's version if the query names one.
func (s Server) split() (base, version string) {
	base, rawQuery, _ := strings.Cut(s.URL, "?")
	query, _ := url.ParseQuery(rawQuery) // Check reports a malformed one
	return strings.TrimRight(base, "/"), query.Get(versionParameter)
}

// path is what follows the base of the URL in a request's address.
func (s Server) path() string {
	if _, version := s.split(); version != "" {
		return "/chat/completions?" + url.Values{versionParameter: {version}}.Encode()
	}
	return "/chat/completions"
}
