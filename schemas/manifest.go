package schemas

import (
	"encoding/json"
	"strings"
)

// FormatVersion numbers the layout of everything that reask stores: manifests,
// the tables and models that they list, and results.
const FormatVersion = 1

// Stage is one node of an experiment's graph.
type Stage struct {
	Name string `json:"name"` // for people; it does not enter the key
	Key  string `json:"key"`

	Kind      string          `json:"kind"`
	Version   int             `json:"version"`         // of the kind's code
	Specs     []string        `json:"specs,omitempty"` // the kinds of the parts that it holds, with their versions
	Settings  json.RawMessage `json:"settings"`
	Precision string          `json:"precision,omitempty"` // as asked for; only where a model runs
	// Round is the name of the round in which a test asks its services, if it has one.
	Round string `json:"round,omitempty"`
	// Samples is how many candidates a turn has. It does not enter the key: a stage
	// that has more than are needed is done, and one that has fewer runs again.
	Samples int `json:"extent,omitempty"`

	Inputs map[string]Input `json:"inputs"` // by their roles
}

// Input is the output of another stage, or else a file or model from outside.
type Input struct {
	Stage  string `json:"stage,omitempty"`  // the parent's key
	Digest string `json:"digest,omitempty"` // of an outside file or folder's content
	Commit string `json:"commit,omitempty"` // of a hub model
	Path   string `json:"path,omitempty"`   // where the outside input is; it does not enter the key
	// Texts is true of a folder of documents. Any other folder is a model's.
	Texts bool `json:"texts,omitempty"`
}

// Manifest is written last into a stage's folder, and makes it count as done.
type Manifest struct {
	Format  int               `json:"format"`
	Stage   Stage             `json:"stage"`
	Outputs map[string]string `json:"outputs"` // SHA-256 by path within the folder
	Parents map[string]string `json:"parents"` // by key: the digest of the Outputs that this was made from

	Cost // summed over its blocks
}

// Cost is what some work took.
type Cost struct {
	Backend string  `json:"backend,omitempty"` // device and precision used, such as "cpu bf16"
	Seconds float64 `json:"seconds"`
	// Shrunk is how often a GPU ran out of memory, and the work went on in smaller batches.
	Shrunk int `json:"shrunk,omitempty"`
	// Counts has what was skipped, cut or not found, by a phrase that follows its number.
	Counts map[string]int   `json:"counts,omitempty"`
	Notes  []string         `json:"notes,omitempty"` // the same as whole sentences
	Usage  map[string]Usage `json:"usage,omitempty"` // of endpoints, by their roles
	// Asked is when the replies of its services were received, if it asked any.
	Asked Span `json:"asked,omitzero"`
}

// Unsettled counts the failed replies that a later run is to ask for again.
func (c Cost) Unsettled() (count int) {
	for _, usage := range c.Usage {
		count += usage.Unsettled
	}
	return count
}

// Add takes in all of another's but its Backend.
func (c *Cost) Add(other Cost) {
	c.Seconds += other.Seconds
	c.Shrunk += other.Shrunk
	c.Asked = c.Asked.Join(other.Asked)
	c.Notes = append(c.Notes, other.Notes...)
	for phrase, count := range other.Counts {
		c.Count(phrase, count)
	}
	for role, usage := range other.Usage {
		c.Spend(role, usage)
	}
}

// Spend adds to Usage.
func (c *Cost) Spend(role string, usage Usage) {
	if c.Usage == nil {
		c.Usage = map[string]Usage{}
	}
	c.Usage[role] = c.Usage[role].Plus(usage)
}

// Precisions lists the precisions in Backend, which has several if machines differed.
func (c Cost) Precisions() (precisions []string) {
	for backend := range strings.SplitSeq(c.Backend, ", ") {
		if _, precision, ran := strings.Cut(backend, " "); ran {
			precisions = append(precisions, precision)
		}
	}
	return precisions
}

// Count adds to Counts.
func (c *Cost) Count(phrase string, count int) {
	if count == 0 {
		return
	}
	if c.Counts == nil {
		c.Counts = map[string]int{}
	}
	c.Counts[phrase] += count
}
