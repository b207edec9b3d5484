// Package secret reads keys and passwords from the environment and from Secret Manager.
//
// Settings hold a Source, which only says where a secret is. The secret itself never enters the environment,
// where a client of another service would find it.
package secret

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"unicode"
)

// keyLength is below the length of the providers' keys, and above that of any word in a variable's name.
const keyLength = 24

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	versionName  = regexp.MustCompile(`^projects/[^/]+/secrets/[^/]+/versions/[^/]+$`)
)

// Source says where a secret is. With neither Env nor Version, there is no secret.
type Source struct {
	// Setting is what the user's keys begin with, for errors: "key" stands for key_env and key_secret.
	// If it is empty, errors speak of env and secret.
	Setting string
	Env     string // an environment variable
	Version string // a version in Google's Secret Manager, which is read where the variable is not set
}

// Given reports whether the source names a secret.
func (s Source) Given() bool { return s.Env != "" || s.Version != "" }

// String names the place in which a user can correct the secret.
func (s Source) String() string {
	if os.Getenv(s.Env) != "" {
		return s.Env
	}
	return cmp.Or(s.Version, s.Env)
}

func (s Source) key(suffix string) string { return strings.TrimPrefix(s.Setting+"_"+suffix, "_") }

// Check refuses names that cannot work. Its errors repeat no name, as a wrong one may be the secret itself.
func (s Source) Check() error {
	if s.Env != "" && (!variableName.MatchString(s.Env) || looksLikeKey(s.Env)) {
		return fmt.Errorf("%s takes the name of an environment variable, such as OUR_KEY: "+
			"put the secret into one, and name it", s.key("env"))
	}
	if s.Version != "" && !versionName.MatchString(s.Version) {
		return fmt.Errorf("%s takes a version in Secret Manager: "+
			"name it as projects/PROJECT/secrets/NAME/versions/latest", s.key("secret"))
	}
	return nil
}

// CheckRemote refuses a source that a Dataflow worker cannot read, since no variable can be passed to a worker.
func (s Source) CheckRemote() error {
	if s.Env != "" && s.Version == "" {
		return fmt.Errorf("workers on Dataflow do not get the variable %s: put its value into Secret Manager, "+
			"and add %s: projects/PROJECT/secrets/NAME/versions/latest", s.Env, s.key("secret"))
	}
	return nil
}

// looksLikeKey is for keys that would pass as names, such as gsk_… and hf_…, or one in hexadecimal.
func looksLikeKey(name string) bool {
	for word := range strings.SplitSeq(name, "_") {
		if len(word) >= keyLength {
			return true
		}
	}
	mixedCase := strings.ContainsFunc(name, unicode.IsUpper) && strings.ContainsFunc(name, unicode.IsLower)
	return mixedCase && len(name) >= keyLength
}

// Read returns the secret, which is empty only if the source names none. It is quick after the first call.
// The space around a secret is removed, because a mounted one often ends in a newline.
func (s Source) Read() (string, error) {
	if err := s.Check(); err != nil || !s.Given() {
		return "", err
	}
	if value := strings.TrimSpace(os.Getenv(s.Env)); value != "" {
		return value, nil
	}
	if s.Version == "" {
		return "", fmt.Errorf("the environment variable %s is unset or empty: set it to the secret", s.Env)
	}
	value, err := managed(s.Version)
	if errors.Is(err, errEmpty) {
		return "", fmt.Errorf("the secret %s is empty: add a version that holds it", s.Version)
	}
	if err != nil {
		return "", fmt.Errorf("cannot read the secret %s (%w): give this account the role "+
			"secretmanager.secretAccessor, or set the variable of %s", s.Version, err, s.key("env"))
	}
	return value, nil
}
