package service

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"reask/internal/secret"
	"reask/schemas"
)

var (
	headerName = regexp.MustCompile(`^[A-Za-z][\w-]*$`)
	// credentialHeader matches the names of headers whose values must not be stored with the settings.
	credentialHeader = regexp.MustCompile(
		`(?i)(authorization|auth|api[-_]?key|(subscription|virtual|access)-key|token|secret|password|cookie)$`)
)

const authorization = "Authorization"

// Auth says which headers every request carries. It says where secrets are, and holds none.
type Auth struct {
	Key       secret.Source // if the server needs one
	KeyHeader string        // the header that carries the key; without one, the key is a bearer token
	// Credentials are user:password, or "ApiKey KEY" for Elastic. They take the place of a key.
	Credentials secret.Source

	Headers       map[string]string
	SecretHeaders map[string]secret.Source
}

// AuthOf returns the Auth that an entry's keys give.
func AuthOf(headers schemas.RequestHeaders, access schemas.Access) Auth {
	auth := Auth{
		Key:           secret.Source{Setting: "key", Env: access.KeyEnv, Version: access.KeySecret},
		KeyHeader:     headers.KeyHeader,
		Headers:       headers.Headers,
		SecretHeaders: map[string]secret.Source{},
	}
	for name, source := range headers.SecretHeaders {
		auth.SecretHeaders[name] = secret.Source{Env: source.Env, Version: source.Version}
	}
	return auth
}

// Secrets lists the sources of all that a request carries in secret.
func (a Auth) Secrets() []secret.Source {
	sources := []secret.Source{a.Key, a.Credentials}
	for _, name := range slices.Sorted(maps.Keys(a.SecretHeaders)) {
		sources = append(sources, a.SecretHeaders[name])
	}
	return slices.DeleteFunc(sources, func(source secret.Source) bool { return !source.Given() })
}

// CheckRemote refuses a secret that the workers of a cloud service cannot read.
func (a Auth) CheckRemote() error {
	for _, source := range a.Secrets() {
		if err := source.CheckRemote(); err != nil {
			return err
		}
	}
	return nil
}

// KeyError returns the error for a server that has not accepted the key, or its absence.
// The error repeats said, which has the status and what Quote has made of the server's words.
func (a Auth) KeyError(said string) error {
	if len(a.Secrets()) == 0 {
		return fmt.Errorf("the server wants a key (%s): put it into an environment variable, "+
			"and name that in key_env", said)
	}
	return fmt.Errorf("the server refused the key (%s): correct it in %s, "+
		"or name the header that it belongs in as key_header", said, a.Secrets()[0])
}

// Check refuses headers that cannot be sent to an address. It reads no secret.
// Its errors repeat no value, as a wrong one may be a key.
func (a Auth) Check(address *url.URL) error {
	if err := a.checkHeaders(); err != nil || len(a.Secrets()) == 0 {
		return err
	}
	for _, source := range a.Secrets() {
		if err := source.Check(); err != nil {
			return err
		}
	}
	return checkURL(address)
}

func (a Auth) checkHeaders() error {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a.Headers)), maps.Keys(a.SecretHeaders))
	if a.Key.Given() {
		names = append(names, cmp.Or(a.KeyHeader, authorization))
	} else if a.KeyHeader != "" {
		return errors.New("key_header names the header of a key: add key_env, which says where the key is")
	}
	seen := map[string]bool{}
	for _, name := range names {
		if !headerName.MatchString(name) {
			return errors.New("a header's name has only letters, digits and hyphens, as in api-key")
		}
		if seen[strings.ToLower(name)] {
			return fmt.Errorf("the header %s is given twice: remove one", name)
		}
		seen[strings.ToLower(name)] = true
	}
	for name, value := range a.Headers {
		if credentialHeader.MatchString(name) {
			return fmt.Errorf("headers are stored with the settings, so %s cannot be among them: "+
				"put its value into an environment variable, and name that under secret_headers", name)
		}
		if strings.ContainsFunc(value, unicode.IsControl) {
			return fmt.Errorf("the header %s has a line break or another control character: remove it", name)
		}
	}
	for name, source := range a.SecretHeaders {
		if !source.Given() {
			return fmt.Errorf("secret_headers does not say where %s is: write it as {env: VARIABLE}", name)
		}
	}
	return nil
}

// readHeaders makes the headers of every request, and notes the secrets in them.
func (c *Client) readHeaders() error {
	c.header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}}
	for name, value := range c.server.Headers {
		c.header.Set(name, value)
	}
	for name, source := range c.server.SecretHeaders {
		value, err := source.Read()
		if err != nil {
			return err
		}
		if strings.ContainsFunc(value, unicode.IsControl) {
			return fmt.Errorf("%s holds a line break: set it to the value of the header %s", source, name)
		}
		c.setSecret(name, value)
	}
	if c.server.Credentials.Given() {
		return c.readCredentials(c.server.Credentials)
	}
	return c.readKey(c.server.Key)
}

// setSecret notes a header's value without its scheme, such as Bearer, because a server repeats the token alone.
func (c *Client) setSecret(name, value string) {
	c.header.Set(name, value)
	c.secrets = append(c.secrets, value[strings.LastIndex(value, " ")+1:])
}

func (c *Client) readKey(source secret.Source) error {
	key, err := source.Read()
	switch {
	case key == "":
		return err
	case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return fmt.Errorf("%s holds a space or a character that no key has: set it to the key alone", source)
	case c.server.KeyHeader == "":
		c.setSecret(authorization, "Bearer "+key)
	default:
		c.setSecret(c.server.KeyHeader, key)
	}
	return nil
}

func (c *Client) readCredentials(source secret.Source) error {
	credentials, err := source.Read()
	user, password, _ := strings.Cut(credentials, ":")
	switch {
	case err != nil:
		return err
	case strings.HasPrefix(credentials, "ApiKey "):
		c.setSecret(authorization, credentials)
	case user == "" || password == "":
		return fmt.Errorf(`%s holds no credentials: write user:password, or "ApiKey KEY" for Elastic`, source)
	default:
		c.setSecret(authorization, "Basic "+base64.StdEncoding.EncodeToString([]byte(credentials)))
		c.secrets = append(c.secrets, password)
	}
	return nil
}
