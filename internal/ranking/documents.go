package ranking

import (
	"regexp"
	"slices"
	"strings"
)

// This file has the rule for judgements that name a whole document, whose passages have the ids DOCUMENT#N.
// Such judgements score a ranking of documents, in which each document stands where its best passage does.
// That is MaxP (Dai and Callan 2019).

// DocumentOf returns the DOCUMENT of an id DOCUMENT#N. Any other id is a document of its own.
func DocumentOf(id string) string {
	stem := strings.TrimRight(id, "0123456789")
	if document, isPassage := strings.CutSuffix(stem, "#"); isPassage && stem != id && document != "" {
		return document
	}
	return id
}

// Documents is the set of the documents that a ranking has come to.
type Documents map[string]bool

// Add enters a passage's document. It reports whether the document is new, and so takes up a rank.
func (d Documents) Add(passage string) bool {
	before := len(d)
	d[DocumentOf(passage)] = true
	return len(d) > before
}

// AsJudged returns a ranking in the terms of its judgements. If a relevant id names the document of a ranked passage,
// each document comes once, in place of its passages. A passage that is relevant by its own id keeps that id.
// Any other ranking is returned as it is.
func AsJudged(ids, relevant []string) []string {
	isJudgedByDocument := func(id string) bool {
		document := DocumentOf(id)
		return document != id && slices.Contains(relevant, document)
	}
	if !slices.ContainsFunc(ids, isJudgedByDocument) {
		return ids
	}
	var judged []string
	seen := Documents{}
	for _, id := range ids {
		switch {
		case id != DocumentOf(id) && slices.Contains(relevant, id):
			judged = append(judged, id)
		case seen.Add(id):
			judged = append(judged, DocumentOf(id))
		}
	}
	return judged
}

// FirstRank is the rank, from 1, of the first relevant passage or document. It is 0 if the ranking has none.
func FirstRank(ids, relevant []string) int {
	isRelevant := func(id string) bool { return slices.Contains(relevant, id) }
	return slices.IndexFunc(AsJudged(ids, relevant), isRelevant) + 1
}

var fileName = regexp.MustCompile(`\.[A-Za-z]{2,8}$`)

// NamesFile reports whether a judged id looks like a file's name. It tells a caller, before any search, that ten
// ranks may take more than ten passages.
func NamesFile(id string) bool { return fileName.MatchString(id) }
