package opensearch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"reask/schemas"
)

// The bounds of one request.
const (
	batchQueries = 32
	batchHits    = 10_000
)

// Search gives at most k passages for each query, by descending score and then by descending id. Where
// a tie spans the last place, the server chooses. A query is plain text, in which no character is syntax.
// A query with more terms than the server allows finds nothing, as it would in production, and TooLong counts it.
func (c *Client) Search(ctx context.Context, queries []string, k int) ([][]schemas.Hit, error) {
	if k < 1 {
		return nil, fmt.Errorf("cannot search for %d passages: ask for at least one", k)
	}
	if !c.checked.Load() {
		if _, err := c.check(ctx); err != nil {
			return nil, c.explain(err)
		}
	}
	var all [][]schemas.Hit
	for batch := range slices.Chunk(queries, max(1, min(batchQueries, batchHits/k))) {
		hits, err := c.searchBatch(ctx, batch, k)
		if err != nil {
			return nil, c.explain(err)
		}
		all = append(all, hits...)
	}
	return all, nil
}

func (c *Client) searchBatch(ctx context.Context, queries []string, k int) ([][]schemas.Hit, error) {
	searches := make([]object, len(queries))
	for i, query := range queries {
		searches[i] = c.match(query, k)
	}
	results, err := c.msearch(ctx, searches)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(results, result.tooLong) {
		// If even one word is too long, the fault lies with the settings, and not with the queries.
		if _, err := c.searchOne(ctx, c.match("word", 1)); err != nil {
			return nil, err
		}
	}
	hits := make([][]schemas.Hit, len(queries))
	for i, r := range results {
		if r.tooLong() {
			c.tooLong.Add(1)
			continue
		}
		if err := c.failure(r); err != nil {
			return nil, err
		}
		hits[i], err = c.hitsOf(r)
		if err != nil {
			return nil, err
		}
	}
	return hits, nil
}

func (c *Client) match(query string, k int) object {
	search := object{
		"query": object{
			"multi_match": object{"query": query, "fields": c.settings.Fields, "type": "most_fields"},
		},
		"size":             k,
		"track_total_hits": false,
		"_source":          false,
	}
	if c.settings.IDField != "" {
		search["fields"] = []string{c.settings.IDField}
	}
	return search
}

func (c *Client) hitsOf(r result) ([]schemas.Hit, error) {
	hits := make([]schemas.Hit, len(r.Hits.Hits))
	seen := make(map[string]bool, len(hits))
	for i, found := range r.Hits.Hits {
		id, err := c.idOf(found)
		if err != nil {
			return nil, err
		}
		if seen[id] { // it would earn its gain twice
			return nil, fmt.Errorf("two documents have the id %q: name an id field that is unique to each passage", id)
		}
		seen[id] = true
		hits[i] = schemas.Hit{ID: id, Score: found.Score}
	}
	slices.SortFunc(hits, func(a, b schemas.Hit) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(b.ID, a.ID))
	})
	return hits, nil
}

func (c *Client) idOf(found document) (string, error) {
	if found.ID == "" {
		return "", errNotOpenSearch
	}
	if c.settings.IDField == "" {
		return found.ID, nil
	}
	var text string
	var number json.Number // keeps every digit
	if values := found.Fields[c.settings.IDField]; len(values) == 1 && json.Unmarshal(values[0], &text) != nil {
		_ = json.Unmarshal(values[0], &number) // anything else leaves both empty
	}
	id := cmp.Or(text, number.String())
	if id == "" {
		return "", fmt.Errorf("the document %q has no single text or number in %q: "+
			"name an id field that every document has in its _source", found.ID, c.settings.IDField)
	}
	return id, nil
}
