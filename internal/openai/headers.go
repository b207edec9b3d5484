package openai

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"reask/internal/secret"
)

var (
	headerName = regexp.MustCompile(`^[A-Za-z][\w-]*$`)
	// credentialHeader matches the names of headers whose values must not be stored with the settings.
	credentialHeader = regexp.MustCompile(
		`(?i)(authorization|auth|api[-_]?key|(subscription|virtual|access)-key|token|secret|password|cookie)$`)
)

const authorization = "Authorization"

// Secrets lists the sources of all that a request carries in secret.
func (s Server) Secrets() (sources []secret.Source) {
	if s.Key.Given() {
		sources = append(sources, s.Key)
	}
	for _, name := range slices.Sorted(maps.Keys(s.SecretHeaders)) {
		sources = append(sources, s.SecretHeaders[name])
	}
	return sources
}

func (s Server) checkHeaders() error {
	names := slices.AppendSeq(slices.Collect(maps.Keys(s.Headers)), maps.Keys(s.SecretHeaders))
	if s.Key.Given() {
		names = append(names, cmp.Or(s.KeyHeader, authorization))
	} else if s.KeyHeader != "" {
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
	for name, value := range s.Headers {
		if credentialHeader.MatchString(name) {
			return fmt.Errorf("headers are stored with the settings, so %s cannot be among them: "+
				"put its value into an environment variable, and name that under secret_headers", name)
		}
		if strings.ContainsFunc(value, unicode.IsControl) {
			return fmt.Errorf("the header %s has a line break or another control character: remove it", name)
		}
	}
	for name, source := range s.SecretHeaders {
		if !source.Given() {
			return fmt.Errorf("secret_headers does not say where %s is: write it as {env: VARIABLE}", name)
		}
	}
	return nil
}

// readHeaders returns the headers of every request, and the secrets in them.
func (s Server) readHeaders() (header http.Header, secrets []string, err error) {
	header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}}
	for name, value := range s.Headers {
		header.Set(name, value)
	}
	for name, source := range s.SecretHeaders {
		value, err := source.Read()
		if err != nil {
			return nil, nil, err
		}
		if strings.ContainsFunc(value, unicode.IsControl) {
			return nil, nil, fmt.Errorf("%s holds a line break: set it to the value of the header %s", source, name)
		}
		header.Set(name, value)
		// A server repeats a token without the scheme before it, such as Bearer.
		secrets = append(secrets, value[strings.LastIndex(value, " ")+1:])
	}
	key, err := s.Key.Read()
	switch {
	case err != nil || key == "":
		return header, secrets, err
	case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, nil, fmt.Errorf("%s holds a space or a character that no key has: set it to the key alone", s.Key)
	case s.KeyHeader == "":
		header.Set(authorization, "Bearer "+key)
	default:
		header.Set(s.KeyHeader, key)
	}
	return header, append(secrets, key), nil
}
