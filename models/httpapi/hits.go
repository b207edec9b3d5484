package httpapi

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"reask/internal/service"
	"reask/models"
	"reask/schemas"
)

// Paths say where a reply has its results, in gjson's syntax. All but Hits lead from one result to a part of it.
// An empty path reads nothing. Results may lack the default id or text, but not one that the user has named.
type Paths struct {
	// Hits is the path to the results in a reply.
	Hits string `yaml:"hits" json:"hits"`
	// ID and Text are the paths to a result's id and text.
	ID   string `yaml:"id" json:"id" empty:"allowed"`
	Text string `yaml:"text" json:"text" empty:"allowed"`
	// Title and Score are the paths to a result's title and score.
	Title string `yaml:"title,omitempty" json:"title,omitempty"`
	Score string `yaml:"score,omitempty" json:"score,omitempty"`
}

var defaultPaths = Paths{Hits: "results", ID: "id", Text: "text"}

// results is what is stored of a search's reply.
type results struct {
	Hits []schemas.Hit `json:"hits"` // in the server's order

	Unnamed  int  `json:"unnamed,omitempty"`  // hits whose id comes from their text
	Repeated int  `json:"repeated,omitempty"` // results that were left out
	Textless int  `json:"textless,omitempty"` // hits without the text that the settings have a path to
	Rescored bool `json:"rescored,omitempty"` // the server's scores were not kept
	service.Receipt
}

func (r results) count(env models.Env) {
	count := func(phrase string, n int) {
		if n > 0 {
			env.Count(phrase, n)
		}
	}
	count("results have no id, and get one from their text", r.Unnamed)
	count("results repeat the id of a better one, as the chunks of one document do, and are left out", r.Repeated)
	count("results have no text: if the server sends one, give the path to it in text", r.Textless)
	if r.Rescored {
		count("searches have scores that are missing, tie or rise, so their results are scored by their order", 1)
	}
}

// reading is the reading of one call's reply.
type reading struct {
	Paths
	session session
	call    call
}

// results reads the first so many distinct results of a reply.
func (r reading) results(reply gjson.Result, most int) (found results, err error) {
	listed, err := r.list(reply)
	if err != nil {
		return found, err
	}
	seen := map[string]bool{}
	for _, result := range listed {
		if len(found.Hits) == most {
			break
		}
		hit, named, err := r.hit(result)
		if err != nil {
			return found, err
		}
		if seen[hit.ID] { // it would earn its gain twice
			found.Repeated++
			continue
		}
		seen[hit.ID] = true
		found.Hits = append(found.Hits, hit)
		if !named && r.ID != "" {
			found.Unnamed++
		}
		if hit.Text == "" && r.Text != "" {
			found.Textless++
		}
	}
	found.Rescored = scoreByOrder(found.Hits) && r.Score != ""
	return found, nil
}

// list finds the results, and refuses them if none has the text that the user has named. Null is Go's empty list.
func (r reading) list(reply gjson.Result) ([]gjson.Result, error) {
	list := reply.Get(r.Hits)
	if reply.IsArray() && r.Hits == defaultPaths.Hits {
		list = reply
	}
	if !list.Exists() || !list.IsArray() && list.Type != gjson.Null {
		return nil, fmt.Errorf("the reply has no list at %q (%s): give the path to its results in hits",
			r.Hits, r.session.describe(reply, r.call))
	}
	listed := list.Array()
	hasText := func(result gjson.Result) bool { return result.Get(r.Text).Exists() }
	if len(listed) > 0 && r.Text != "" && r.Text != defaultPaths.Text && !slices.ContainsFunc(listed, hasText) {
		return nil, r.lacks(listed[0], "text", r.Text)
	}
	return listed, nil
}

func (r reading) lacks(result gjson.Result, key, path string) error {
	return fmt.Errorf("a result has no %s at %q (%s): give the path to it in %[1]s",
		key, path, r.session.describe(result, r.call))
}

// hit reads one result. named is false if its id comes from its text.
func (r reading) hit(result gjson.Result) (hit schemas.Hit, named bool, err error) {
	var passage schemas.Passage
	for _, part := range []struct {
		key, path string
		into      *string
	}{{"id", r.ID, &passage.ID}, {"text", r.Text, &passage.Text}, {"title", r.Title, &passage.Title}} {
		value := at(result, part.path)
		if value.Type == gjson.JSON {
			return hit, false, fmt.Errorf("a result has a list or an object at %q: "+
				"give the path to a single value in %s", part.path, part.key)
		}
		*part.into = r.session.client.Blank(scalar(value))
	}
	hit = schemas.Hit{ID: passage.ID, Score: math.NaN(), Text: passage.Whole()}
	if score := at(result, r.Score); score.Type == gjson.Number {
		hit.Score = score.Num
	}
	if hit.ID != "" {
		return hit, true, nil
	}
	switch {
	case r.ID == "" && hit.Text == "":
		return hit, false, r.lacks(result, "text", r.Text)
	case r.ID != "" && r.ID != defaultPaths.ID || hit.Text == "":
		return hit, false, r.lacks(result, "id", r.ID)
	}
	hit.ID = passage.ContentID()
	return hit, false, nil
}

// at finds nothing for an empty path.
func at(result gjson.Result, path string) gjson.Result {
	if path == "" {
		return gjson.Result{}
	}
	return result.Get(path)
}

// scalar gives a text without the space around it, or a number with all its digits. Any other value is empty.
func scalar(value gjson.Result) string {
	if value.Type == gjson.Number {
		return value.Raw
	}
	return strings.TrimSpace(value.Str)
}

// scoreByOrder gives hits scores that fall with their order, unless their own do. It reports whether it had to.
// Whoever reads a run orders it by its scores, and trec_eval holds those in 32 bits.
func scoreByOrder(hits []schemas.Hit) (replaced bool) {
	previous := float32(math.Inf(1))
	for _, hit := range hits {
		score := float32(hit.Score)
		replaced = replaced || !(score < previous) || math.IsInf(hit.Score, 0) // NaN is below nothing
		previous = score
	}
	if replaced {
		for i := range hits {
			hits[i].Score = 1 / float64(i+1)
		}
	}
	return replaced
}
