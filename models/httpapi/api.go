// Package httpapi has the retriever and the rewriter that ask a team's own JSON API.
// A template makes each request, and gjson paths read each reply.
package httpapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"reask/internal/service"
	"reask/internal/store"
	"reask/models"
	"reask/schemas"
)

func init() {
	models.Register(Retriever{})
	models.Register(Rewriter{})
}

const (
	exampleURL = "http://localhost:8000/search"
	// replyMiB has room for a hundred hits that each come with a long document or a vector.
	replyMiB = 32
)

// API is what the two specs share. With Params and no Request, a request is a GET. Any other is a POST.
type API struct {
	URL     string   `json:"url"`
	Request Template `json:"request,omitempty"` // the body
	Params  Template `json:"params,omitempty"`  // the parameters that are added to the URL
	schemas.RequestHeaders
	schemas.Access `json:"-"`
}

// Reach implements models.ServiceSpec.
func (a API) Reach() (string, schemas.Access) { return a.URL, a.OrDefault() }

// CheckSecrets implements models.ServiceSpec.
func (a API) CheckSecrets(remote bool) error {
	if !remote {
		_, err := a.connect(service.Cache{})
		return err
	}
	if err := a.auth().CheckRemote(); err != nil {
		return fmt.Errorf("%s: %w", a.URL, err)
	}
	return nil
}

func (a API) auth() service.Auth { return service.AuthOf(a.RequestHeaders, a.Access) }

// hasTemplate reports whether the settings say what to send.
func (a API) hasTemplate() bool { return len(a.Request)+len(a.Params) > 0 }

// These match the names of values that must not be stored with the settings. More names mean a key in a URL.
var (
	secretField = regexp.MustCompile(
		`(?i)(api[-_]?key|subscription[-_]?key|secret|password|^(access|auth|api)?[-_]?token)$`)
	secretParameter = regexp.MustCompile(`(?i)^(key|code|sig|signature)$`)
)

var errStoredSecret = errors.New("the URL, params and request are stored, so they may hold no user, password or key: " +
	"put the key into an environment variable, and name that in key_env")

// check refuses settings that cannot work, as far as that shows without a key and the network.
// Its errors repeat no value, as a wrong one may be a key. The templates must have one of the needed placeholders.
func (a API) check(known values, needed ...string) error {
	address, err := url.Parse(a.URL)
	web := err == nil && (address.Scheme == "http" || address.Scheme == "https")
	switch {
	case strings.ContainsAny(a.URL, "{}"):
		return fmt.Errorf(`a URL has no placeholders: move its parameters into params, as in {q: "%s"}`, needed[0])
	case !web || address.Hostname() == "" || strings.ContainsAny(a.URL, "# "):
		return errors.New("http takes an http or https URL: write it like " + exampleURL)
	case address.User != nil || a.namesSecret(address.Query()):
		return errStoredSecret
	}
	if err := a.checkTemplates(known, needed); err != nil {
		return err
	}
	return a.auth().Check(address)
}

func (a API) namesSecret(parameters url.Values) bool {
	for name := range a.Params {
		parameters.Set(name, "")
	}
	for name := range parameters {
		if secretField.MatchString(name) || secretParameter.MatchString(name) {
			return true
		}
	}
	for name := range a.Request {
		if secretField.MatchString(name) {
			return true
		}
	}
	return false
}

// call is one request, as it is sent.
type call struct {
	parameters string // what follows the URL
	body       []byte // nil for a GET
	private    string // all that it may hold of a dialogue, which no error repeats
}

func (a API) callFor(q schemas.Query, filling values) call {
	var c call
	if len(a.Request) > 0 {
		c.body, _ = json.Marshal(filling.fill(a.Request)) // checkTemplates has encoded the template
	}
	if len(a.Params) > 0 {
		separator := "?"
		if strings.Contains(a.URL, "?") {
			separator = "&"
		}
		c.parameters = separator + filling.parameters(a.Params).Encode()
	}
	c.private = strings.Join([]string{q.Title, q.Section, transcript(q.History), q.Question, c.parameters}, "\n")
	return c
}

// digest names the stored reply to a call. reading has the settings by which the reply is read before it is stored.
func (a API) digest(c call, reading ...any) string {
	return store.DigestOf([]any{a.URL + c.parameters, string(c.body), a.Headers, reading})
}

// session is an API that is open.
type session struct {
	client *service.Client
	auth   service.Auth
	env    models.Env
}

func (a API) open(env models.Env) (_ session, err error) {
	if a.Access, err = env.AccessTo(a.URL, a.Access, a.RequestHeaders); err != nil {
		return session{}, err
	}
	client, err := a.connect(env.Replies())
	return session{client, a.auth(), env}, err
}

// connect makes a client. It fails if a secret that the settings name cannot be read.
func (a API) connect(cache service.Cache) (*service.Client, error) {
	server := service.Server{Name: a.URL, URL: a.URL, Auth: a.auth()}
	return service.Open(server, service.LimitsOf(a.Requests), cache)
}
