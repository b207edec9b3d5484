package opensearch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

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

// tooLong reports whether a search failed for the number of its query's terms. Its status may be 400 or 500.
func (r result) tooLong() bool { return r.Error != nil && r.Error.tooManyClauses() }

func (r result) worthRetrying() bool { return transient(r.Status) && !r.tooLong() }

// msearch gives a result for each search, which the caller must pass to failure. It repeats those
// that found the server busy: the request as a whole then succeeds, so the transport would not.
func (c *Client) msearch(ctx context.Context, searches []object) ([]result, error) {
	results, err := c.attempt(ctx, searches)
	if err != nil {
		return nil, err
	}
	for retry := 1; retry <= retries; retry++ {
		var places []int
		var again []object
		for i, r := range results {
			if r.worthRetrying() {
				places, again = append(places, i), append(again, searches[i])
			}
		}
		if len(again) == 0 {
			break
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(backoff(retry)):
		}
		later, err := c.attempt(ctx, again)
		if err != nil {
			return nil, err
		}
		for i, place := range places {
			results[place] = later[i]
		}
	}
	return results, nil
}

// preference makes the same replicas answer every time, since replicas may score differently.
const preference = "reask"

// attempt sends the searches together if it may. To OpenSearch an _msearch is an action on the whole cluster,
// which a role that may only read one index does not allow.
func (c *Client) attempt(ctx context.Context, searches []object) ([]result, error) {
	if !c.oneByOne.Load() {
		results, err := c.sendTogether(ctx, searches)
		if refused, is := errors.AsType[refusal](err); !is || refused.status != http.StatusForbidden {
			return results, err
		}
		c.oneByOne.Store(true)
	}
	results := make([]result, len(searches))
	for i, search := range searches {
		var err error
		results[i], err = c.sendAlone(ctx, search)
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (c *Client) sendAlone(ctx context.Context, search object) (r result, err error) {
	body, err := json.Marshal(search)
	if err != nil {
		return r, err
	}
	query := url.Values{"allow_partial_search_results": {"false"}, "preference": {preference}}
	target := &url.URL{Path: "/" + c.index + "/_search", RawQuery: query.Encode()}
	err = c.send(ctx, target, "application/json", body, &r)
	if failed, is := asResult(err); is {
		return failed, nil
	}
	return r, err
}

// asResult puts the refusal of a whole request as an _msearch puts that of one search, if a query may be its cause.
func asResult(err error) (result, bool) {
	refused, is := errors.AsType[refusal](err)
	is = is && (refused.status == http.StatusBadRequest || refused.status == http.StatusInternalServerError)
	return result{Status: refused.status, Error: &refused.cause}, is
}

func (c *Client) sendTogether(ctx context.Context, searches []object) ([]result, error) {
	header := object{"allow_partial_search_results": false, "preference": preference}
	var lines []object
	for _, search := range searches {
		lines = append(lines, header, search)
	}
	var body bytes.Buffer
	if err := store.EncodeLines(&body, lines); err != nil {
		return nil, err
	}
	var answer struct{ Responses []result }
	target := &url.URL{Path: "/" + c.index + "/_msearch"}
	err := c.send(ctx, target, "application/x-ndjson", body.Bytes(), &answer)
	if failed, is := asResult(err); is {
		return slices.Repeat([]result{failed}, len(searches)), nil
	}
	if err != nil {
		return nil, err
	}
	if len(answer.Responses) != len(searches) {
		return nil, errNotOpenSearch
	}
	return answer.Responses, nil
}

// failure is nil only if every shard searched to its end.
func (c *Client) failure(r result) error {
	switch {
	case r.tooLong():
		return errors.New("even one word makes too many clauses: search fewer fields, " +
			"or raise the server's indices.query.bool.max_clause_count")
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
		reason = " (" + c.kindOf(s.Failures[0].Reason) + ")"
	}
	return fmt.Errorf("only %d of %d shards answered%s: check the cluster's health, and run again",
		s.Successful, s.Total, reason)
}

// searchOne is msearch and failure for one search.
func (c *Client) searchOne(ctx context.Context, search object) (result, error) {
	results, err := c.msearch(ctx, []object{search})
	if err != nil {
		return result{}, err
	}
	return results[0], c.failure(results[0])
}
