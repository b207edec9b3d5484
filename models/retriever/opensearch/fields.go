package opensearch

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"reask/internal/service"
)

// check refuses an index in which every search would succeed and find nothing. Its notes are for the user.
func (c *Client) check(slot *service.Slot) (notes []string, err error) {
	fields, err := c.capabilities(slot)
	switch {
	case isWithheld(err):
		notes, err = c.checkFieldsBySearching(slot)
	case err == nil:
		notes, err = c.checkFields(fields)
	}
	if err != nil {
		return nil, err
	}
	found, err := c.findsAny(slot, object{})
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, errors.New("the index has no documents: load the passages into it, and refresh it")
	}
	c.checked.Store(true)
	return notes, nil
}

// findsAny reports whether a search finds a document. One without a query finds them all.
func (c *Client) findsAny(slot *service.Slot, search object) (bool, error) {
	maps.Copy(search, object{"size": 1, "_source": false, "track_total_hits": false})
	first, err := c.searchOne(slot, search)
	return len(first.Hits.Hits) > 0, err
}

// searched gives the names of the fields that are searched, without their boosts.
func (c *Client) searched() (names []string) {
	for _, field := range c.settings.Fields {
		name, _, _ := strings.Cut(field, "^")
		names = append(names, name)
	}
	return names
}

// named gives every field that the settings name.
func (c *Client) named() []string {
	if c.settings.IDField == "" {
		return c.searched()
	}
	return append(c.searched(), c.settings.IDField)
}

// capabilities has the types of each field. A field has several where an alias's indices differ.
type capabilities map[string]map[string]struct{ Searchable bool }

var (
	// textTypes are those whose values are split into words.
	textTypes = []string{"text", "match_only_text", "search_as_you_type", "annotated_text"}
	// vectorTypes are those in which OpenSearch and Elasticsearch keep dense or sparse embeddings.
	vectorTypes = []string{"knn_vector", "dense_vector", "sparse_vector", "rank_features", "rank_vectors"}
)

func (c *Client) capabilities(slot *service.Slot) (capabilities, error) {
	var answer struct {
		Indices []string
		Fields  capabilities
	}
	query := url.Values{"fields": {strings.Join(append(c.named(), "*"), ",")}, "include_unmapped": {"true"}}
	err := c.send(slot, "/_field_caps", query, nil, &answer)
	switch {
	case err != nil:
		return nil, err
	case answer.Fields == nil:
		return nil, errNotOpenSearch
	case len(answer.Indices) == 0:
		return nil, c.noIndex()
	}
	return answer.Fields, nil
}

const vectorAdvice = "If your assistant searches by vectors, these scores are not those of its search: " +
	"name its embedding model in a retriever's from, or give its results as a run"

func (c *Client) checkFields(fields capabilities) (notes []string, err error) {
	for _, name := range c.named() {
		if err := fields.checkMapped(name); err != nil {
			return nil, err
		}
	}
	if vectors := fields.vectors(); len(vectors) > 0 {
		notes = append(notes, fmt.Sprintf("the index has vectors in %q, but reask searches it by words, in %q. %s",
			vectors, c.searched(), vectorAdvice))
	}
	return notes, fields.checkSearchable(c.searched())
}

// checkFieldsBySearching is for a user who may only search. It cannot tell a field that the mapping lacks from one
// that is always empty, so it refuses only what can find nothing.
func (c *Client) checkFieldsBySearching(slot *service.Slot) (notes []string, err error) {
	var empty []string
	for _, name := range c.searched() {
		found, err := c.findsAny(slot, object{"query": object{"exists": object{"field": name}}})
		if err != nil {
			return nil, err
		}
		if !found {
			empty = append(empty, name)
		}
	}
	if len(empty) == len(c.searched()) {
		return nil, fmt.Errorf("no document has any of the fields %q: name the fields that hold the passages", empty)
	}
	if len(empty) > 0 {
		notes = append(notes, fmt.Sprintf("no document has the fields %q, so they add nothing to a search", empty))
	}
	return append(notes, fmt.Sprintf("reask searches the index by words, in %q, and may not see whether it has "+
		"vectors. %s", c.searched(), vectorAdvice)), nil
}

// vectors gives the names of the fields that hold embeddings.
func (fields capabilities) vectors() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		isOfType := func(kind string) bool {
			_, found := fields[name][kind]
			return found
		}
		if slices.ContainsFunc(vectorTypes, isOfType) {
			names = append(names, name)
		}
	}
	return names
}

func (fields capabilities) checkMapped(name string) error {
	if _, unmapped := fields[name]["unmapped"]; unmapped || len(fields[name]) == 0 {
		return fmt.Errorf("the mapping has no field %q: name fields that the index's _mapping lists", name)
	}
	for parent, types := range fields { // the server lists the parents of what was asked for
		if _, nested := types["nested"]; nested && strings.HasPrefix(name, parent+".") {
			return fmt.Errorf("the field %q lies in the nested field %q, where a match finds nothing: "+
				"name a field of the document itself", name, parent)
		}
	}
	return nil
}

func (fields capabilities) checkSearchable(names []string) error {
	hasText := false
	for _, name := range names {
		for kind, field := range fields[name] {
			if !field.Searchable {
				return fmt.Errorf("the field %q is not indexed: name fields that can be searched", name)
			}
			hasText = hasText || slices.Contains(textTypes, kind)
		}
	}
	if !hasText {
		return fmt.Errorf("none of the fields %q has the type text, so no word would match: name one that has", names)
	}
	return nil
}
