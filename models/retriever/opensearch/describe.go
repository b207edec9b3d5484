package opensearch

import (
	"context"
	"net/url"

	"reask/internal/service"
	"reask/internal/store"
)

// Description is an index as it is now.
type Description struct {
	Documents int64
	// Fingerprint changes when a document does. If the user may read the index's settings and statistics, it also
	// changes with the mapping, an analyzer or the index behind an alias. It covers neither the address nor the
	// Settings, nor what changes results without a write, such as a search pipeline.
	Fingerprint string
	Notes       []string // for the user, about what the scores do and do not show
}

const withheldNote = "the server withholds the index's settings or statistics, so reask may not notice " +
	"that the index was rebuilt. After that, run with --refresh"

// Describe checks that the index can be searched, and identifies its content.
func (c *Client) Describe(ctx context.Context) (Description, error) {
	return service.Do(ctx, c.service, c.describe)
}

func (c *Client) describe(slot *service.Slot) (d Description, err error) {
	d.Notes, err = c.check(slot)
	if err != nil {
		return d, err
	}
	definitions, definitionsErr := c.definitions(slot)
	if definitionsErr != nil && !isWithheld(definitionsErr) {
		return d, definitionsErr
	}
	written, writtenErr := c.lastWrites(slot)
	if writtenErr != nil && !isWithheld(writtenErr) {
		return d, writtenErr
	}
	if definitionsErr != nil || writtenErr != nil {
		d.Notes = append(d.Notes, withheldNote)
	}
	visible, err := c.visibleWrites(slot)
	if err != nil {
		return d, err
	}
	d.Documents = visible.Hits.Total.Value
	d.Fingerprint = store.DigestOf([]any{definitions, written, d.Documents, visible.Aggregations})
	return d, nil
}

// definition has what decides an index's results. Neither the number of replicas nor a setting like it does.
type definition struct {
	Mappings any
	Settings struct {
		Index struct{ UUID, Analysis, Similarity any }
	}
}

func (c *Client) definitions(slot *service.Slot) (byIndex map[string]definition, err error) {
	err = c.send(slot, "", nil, nil, &byIndex)
	if err == nil && len(byIndex) == 0 {
		err = errNotOpenSearch
	}
	return byIndex, err
}

// visibleWrites counts the documents, and sums their sequence numbers where the server can. A write counts in
// lastWrites at once, but searches see it only after a refresh, which changes this sum.
func (c *Client) visibleWrites(slot *service.Slot) (result, error) {
	search := object{
		"size":             0,
		"track_total_hits": true,
		"aggs":             object{"writes": object{"sum": object{"field": "_seq_no"}}},
	}
	visible, err := c.searchOne(slot, search)
	if isWithheld(err) {
		delete(search, "aggs")
		return c.searchOne(slot, search)
	}
	return visible, err
}

// lastWrites gives the highest sequence number of each shard. Every write to a shard raises it.
func (c *Client) lastWrites(slot *service.Slot) (map[string]int64, error) {
	var stats struct {
		Shards  shards `json:"_shards"`
		Indices map[string]struct {
			Shards map[string][]struct {
				Sequence struct {
					Last int64 `json:"max_seq_no"`
				} `json:"seq_no"`
			}
		}
	}
	if err := c.send(slot, "/_stats/docs", url.Values{"level": {"shards"}}, nil, &stats); err != nil {
		return nil, err
	}
	if stats.Shards.Failed > 0 { // replicas that no node holds are neither failed nor successful
		return nil, c.partial(stats.Shards)
	}
	written := map[string]int64{}
	for name, index := range stats.Indices {
		for number, copies := range index.Shards {
			last := int64(-1) // as in a shard that was never written to
			for _, shard := range copies {
				last = max(last, shard.Sequence.Last)
			}
			written[name+"/"+number] = last
		}
	}
	if len(written) == 0 {
		return nil, errNotOpenSearch
	}
	return written, nil
}
