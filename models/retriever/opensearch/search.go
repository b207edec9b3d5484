package opensearch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"reask/internal/service"
	"reask/internal/store"
	"reask/schemas"
)

// The bounds of one request.
const (
	batchQueries = 32
	batchHits    = 10_000
)

// Results are what Search has found.
type Results struct {
	Hits [][]schemas.Hit `json:"hits"` // for each query
	// TooLong counts the queries that found nothing, as they would in production, because they have more terms
	// than the server's indices.query.bool.max_clause_count allows.
	TooLong int `json:"too_long"`
	// Usage counts each batch of queries as one request.
	Usage schemas.Usage `json:"-"`
}

// reply has the results of one batch, and is stored.
type reply struct {
	Results
	service.Receipt
}

// Search gives at most k passages for each query, by descending score and then by descending id. Where
// a tie spans the last place, the server chooses. A query is plain text, in which no character is syntax.
//
// The fingerprint is the one that Describe gave. Stored hits serve only the same batch with the same fingerprint.
func (c *Client) Search(ctx context.Context, fingerprint string, queries []string, k int) (all Results, err error) {
	if k < 1 {
		return all, fmt.Errorf("cannot search for %d passages: ask for at least one", k)
	}
	if !c.checked.Load() {
		if _, err := service.Do(ctx, c.service, c.check); err != nil {
			return all, err
		}
	}
	var jobs []service.Job[reply]
	for batch := range slices.Chunk(queries, max(1, min(batchQueries, batchHits/k))) {
		searches := make([]object, len(batch))
		for i, query := range batch {
			searches[i] = c.match(query, k)
		}
		jobs = append(jobs, service.Job[reply]{
			Digest: store.DigestOf([]any{c.settings.Address, fingerprint, searches}),
			Ask:    func(slot *service.Slot) (reply, error) { return c.searchBatch(slot, searches) },
		})
	}
	replies, err := service.Ask(ctx, c.service, jobs)
	for _, r := range replies {
		all.Hits = append(all.Hits, r.Hits...)
		all.TooLong += r.TooLong
		all.Usage = all.Usage.Plus(r.Receipt.Usage())
	}
	return all, err
}

func (c *Client) searchBatch(slot *service.Slot, searches []object) (found reply, err error) {
	results, err := c.msearch(slot, searches)
	if err != nil {
		return found, err
	}
	found.Seconds = slot.Seconds
	for _, r := range results {
		hits, err := c.hitsOf(r)
		if err != nil {
			return found, err
		}
		found.Hits = append(found.Hits, hits)
		if r.tooLong {
			found.TooLong++
		}
	}
	if found.TooLong > 0 { // if even one word is too long, the fault lies with the settings
		_, err = c.searchOne(slot, c.match("word", 1))
	}
	return found, err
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
