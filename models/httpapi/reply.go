package httpapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"reask/internal/service"
)

// This file turns a response into JSON that can be read, or else into an error that names the remedy.

// refusal is a server's objection to one request, which it may not have to another.
type refusal struct {
	error
	status int
}

// send makes one call, with its retries. Its reply is a whole answer, though it may lack what the paths name.
func (s session) send(slot *service.Slot, c call) (reply gjson.Result, err error) {
	request := func() service.Request { return service.Request{Path: c.parameters, Body: c.body, MaxMiB: replyMiB} }
	err = slot.Send(request, func(response service.Response) error {
		content := bytes.TrimSpace(bytes.TrimPrefix(response.Content, []byte("\ufeff")))
		if response.Status < http.StatusOK || response.Status >= http.StatusMultipleChoices {
			return s.statusError(response.Status, content, c)
		}
		if !json.Valid(content) { // which bounds the depth, as gjson does not
			return fmt.Errorf("the reply is no JSON (%s): check that the URL is that of the API", s.quote(content, c))
		}
		reply = gjson.Parse(strings.ToValidUTF8(string(content), "\ufffd"))
		return s.reportedFailure(reply, c)
	})
	return reply, err
}

// quote gives what an error may repeat of a response.
func (s session) quote(content []byte, c call) string {
	switch {
	case len(content) == 0:
		return "it is empty"
	case strings.HasPrefix(http.DetectContentType(content), "text/html"):
		return "it is an HTML page"
	}
	return s.client.Quote(string(content), c.private)
}

func (s session) statusError(status int, content []byte, c call) error {
	said := fmt.Sprintf("status %d: %s", status, s.quote(content, c))
	if err := service.StatusError(status, said); err != nil {
		return err
	}
	switch status {
	case http.StatusUnauthorized:
		return s.auth.KeyError(said)
	case http.StatusNotFound:
		return fmt.Errorf("the server has no such path (%s): check the URL", said)
	case http.StatusMethodNotAllowed:
		return fmt.Errorf("the server wants another method (%s): "+
			"give request for a POST, or only params for a GET", said)
	case http.StatusForbidden:
		return &refusal{fmt.Errorf("the server denied access (%s): "+
			"name a key that it accepts in key_env", said), status}
	case http.StatusRequestEntityTooLarge, http.StatusRequestURITooLong:
		return &refusal{fmt.Errorf("the request is too long for the server (%s): raise the server's limit, "+
			"or send fewer turns", said), status}
	}
	return &refusal{fmt.Errorf("the server refused the request (%s): "+
		"give the fields that it takes in request, or in params for a GET", said), status}
}

// failurePaths are where a server that answers 200 says that it has failed, in whole or in part: many APIs, GraphQL,
// OpenSearch and Solr. What it has found by then would look like the result of a poor query.
var failurePaths = []string{"error", "errors", "timed_out", "_shards.failed", "responseHeader.partialResults"}

func (s session) reportedFailure(reply gjson.Result, c call) error {
	for _, path := range failurePaths {
		if value := reply.Get(path); isSet(value) {
			return service.Transient(fmt.Errorf("the reply reports a failure (%s: %s): "+
				"check the server's health and load, and run again", path, s.quote([]byte(value.Raw), c)))
		}
	}
	return nil
}

// isSet is false of what stands for "no error": null, false, 0, and an empty text, list or object.
func isSet(value gjson.Result) bool {
	if value.Type == gjson.JSON {
		return value.Get("@values.#").Int() > 0
	}
	return value.Type == gjson.True || value.Num != 0 || value.Str != ""
}

// describe says what a value is, so that a user can find the right path. It gives an object's keys, and no value.
func (s session) describe(value gjson.Result, c call) string {
	switch {
	case value.IsArray():
		return "it is a list, whose path is @this"
	case value.Type == gjson.String:
		return "it is a text, whose path is @this"
	case !value.IsObject():
		return "it is a single value"
	}
	var keys []string
	for key := range value.ForEach {
		keys = append(keys, key.Str)
	}
	if len(keys) == 0 {
		return "it has no fields"
	}
	return "it has " + s.client.Quote(strings.Join(keys, ", "), c.private)
}
