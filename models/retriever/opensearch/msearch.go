package opensearch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"reask/internal/service"
	"reask/internal/store"
)

// object is a part of a request's JSON.
type object = map[string]any

// result is the answer to one search of an _msearch.
type result struct {
	Status   int    `json:"status"`
	Error    *cause `json:"error"`
	TimedOut bool   `json:"timed_out"`
	Shards   shards `json:"_shards"`
	Hits     struct {
		Total struct{ Value int64 }
		Hits  []document
	}
	Aggregations map[string]struct{ Value float64 }

	tooLong bool // the query has more terms than the server allows
}

type document struct {
	ID     string                       `json:"_id"`
	Score  float64                      `json:"_score"`
	Fields map[string][]json.RawMessage `json:"fields"`
}

type shards struct {
	Total, Successful, Failed int
	Failures                  []struct{ Reason cause }
}

// preference makes the same replicas answer every time, since replicas may score differently.
const preference = "reask"

// errOnlyAlone is the answer to a role that may only read one index. To OpenSearch an _msearch is an action on the
// whole cluster, which such a role does not allow.
var errOnlyAlone = errors.New("the server denied an _msearch")

// msearch gives a result for each search, which is whole unless it is tooLong. It sends them together if it may.
func (c *Client) msearch(slot *service.Slot, searches []object) ([]result, error) {
	results := make([]result, len(searches))
	if !c.oneByOne.Load() {
		if err := c.sendTogether(slot, searches, results); !errors.Is(err, errOnlyAlone) {
			return results, err
		}
		c.oneByOne.Store(true)
	}
	query := url.Values{"allow_partial_search_results": {"false"}, "preference": {preference}}
	for i, search := range searches {
		var r result
		err := c.send(slot, "/_search", query, lines(search), &r)
		if err == nil {
			err = c.failure(r)
		}
		if r.tooLong = errors.Is(err, errTooLong); err != nil && !r.tooLong {
			return nil, err
		}
		results[i] = r
	}
	return results, nil
}

// sendTogether fills in the results. A retry sends only the searches that have failed.
func (c *Client) sendTogether(slot *service.Slot, searches []object, results []result) error {
	header := object{"allow_partial_search_results": false, "preference": preference}
	var sent []int
	done := make([]bool, len(searches))
	return slot.Send(func() service.Request {
		var body []byte
		sent = nil
		for i, search := range searches {
			if !done[i] {
				sent, body = append(sent, i), append(body, lines(header, search)...)
			}
		}
		return service.Request{Path: "/_msearch", Body: body, Type: "application/x-ndjson", MaxMiB: maxResponseMiB}
	}, func(response service.Response) (failed error) {
		answers, err := c.resultsIn(response, len(sent))
		if err != nil {
			return err
		}
		for i, r := range answers {
			err := c.failure(r)
			r.tooLong = errors.Is(err, errTooLong)
			if err == nil || r.tooLong {
				results[sent[i]], done[sent[i]] = r, true
			} else if failed == nil {
				failed = err
			}
		}
		return failed
	})
}

// resultsIn reads the response to an _msearch of so many searches.
func (c *Client) resultsIn(response service.Response, count int) ([]result, error) {
	if response.Status == http.StatusForbidden {
		return nil, errOnlyAlone
	}
	var answer struct{ Responses []result }
	err := c.decode(response, &answer)
	if err == nil && len(answer.Responses) != count {
		err = errNotOpenSearch
	}
	return answer.Responses, err
}

// lines returns each object as a line of JSON.
func lines(objects ...object) []byte {
	var body bytes.Buffer
	_ = store.EncodeLines(&body, objects) // they hold only texts, whole numbers and truth values
	return body.Bytes()
}

// failure is nil only if every shard searched to its end.
func (c *Client) failure(r result) error {
	switch {
	case r.Error != nil:
		return c.refused(r.Status, *r.Error)
	case r.TimedOut:
		return errors.New("a search timed out on the server, which answered in part: " +
			"raise its search.default_search_timeout, or run again when it is less busy")
	case r.Shards.Failed > 0 || r.Shards.Successful < r.Shards.Total:
		return c.partial(r.Shards)
	case r.Hits.Hits == nil:
		return errNotOpenSearch
	case r.Shards.Total == 0: // as for a pattern that matches none
		return c.noIndex()
	}
	return nil
}

func (c *Client) partial(s shards) error {
	reason := ""
	if len(s.Failures) > 0 {
		reason = " (" + c.service.Quote(s.Failures[0].Reason.root().Type, "") + ")"
	}
	return fmt.Errorf("only %d of %d shards answered%s: check the cluster's health, and run again",
		s.Successful, s.Total, reason)
}

// searchOne gives the whole result of one search.
func (c *Client) searchOne(slot *service.Slot, search object) (result, error) {
	results, err := c.msearch(slot, []object{search})
	if err != nil {
		return result{}, err
	}
	if results[0].tooLong {
		return result{}, errTooLong
	}
	return results[0], nil
}
