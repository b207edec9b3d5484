package ranking

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"reask/schemas"
)

// White space separates the columns of a TREC run. So in a run with white space in any id, the white space and the
// percent signs of all ids are escaped as in a URL. The run's tag says so, since many ids have a %20 of their own.

// escapedTag ends the tag of a run whose ids are escaped.
const escapedTag = "-urlencoded"

func hasSpace(id string) bool { return strings.ContainsFunc(id, unicode.IsSpace) }

func needsEscaping(turns []string, hits [][]schemas.Hit) bool {
	return slices.ContainsFunc(turns, hasSpace) || slices.ContainsFunc(hits, func(ofTurn []schemas.Hit) bool {
		return slices.ContainsFunc(ofTurn, func(hit schemas.Hit) bool { return hasSpace(hit.ID) })
	})
}

func escape(id string) string {
	var escaped strings.Builder
	for _, r := range id {
		if r == '%' || unicode.IsSpace(r) {
			escaped.WriteString(url.PathEscape(string(r)))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// unescape gives a row of an escaped run its own ids.
func (r *row) unescape() error {
	for _, id := range []*string{&r.turn, &r.passage} {
		plain, err := url.PathUnescape(*id)
		if err != nil {
			return fmt.Errorf("the tag ends in %s, but the id %.80q is not encoded so; change the tag", escapedTag, *id)
		}
		*id = plain
	}
	return nil
}
