package schemas

import (
	"cmp"
	"slices"
)

// Gate sets the systems of a run against those of the same names in an earlier one.
// Its own difference and verdict are those of the system that fared worst.
type Gate struct {
	Against string `json:"against"` // the earlier run
	Difference
	Verdict string `json:"verdict"`
	Strict  bool   `json:"strict"`
	Passed  bool   `json:"passed"`
	// Unchecked says why the gate cannot vouch for the run, if it cannot. It then does not pass.
	Unchecked string `json:"unchecked,omitempty"`

	Systems []Change `json:"systems"`
	Added   []string `json:"added"` // systems that only one of the runs has
	Removed []string `json:"removed"`
}

// Change is the change in one system's score, on the turns that are the same in both runs.
type Change struct {
	Name   string `json:"name"`
	Metric string `json:"metric"`
	Regression
	Passed bool `json:"passed"`

	CorpusChanged bool `json:"corpus_changed,omitempty"`

	Compared int `json:"compared"`
	New      int `json:"new"`  // turns of the later run that were added or edited
	Gone     int `json:"gone"` // turns of the earlier one that were removed or edited

	// Failed counts the later run's turns on which the reader or the judge gave no usable reply.
	Failed int `json:"failed,omitempty"`
	// PassagesGone counts the turns whose derived judgement names a passage that the corpus no longer has.
	PassagesGone int `json:"passages_gone,omitempty"`

	Earlier       int  `json:"-"` // the turns that had a score in the earlier run
	TooManyFailed bool `json:"-"`
	StillUnusable bool `json:"-"`
}

// Regressed is true if a system got worse, which counts for more than what could not be checked.
func (g *Gate) Regressed() bool { return g.Verdict == Hurts || g.Verdict == Unusable }

// Worst is the system that fared worst.
func (g *Gate) Worst() Change {
	order := []string{Unusable, Hurts, Inconclusive, Equivalent, Helps}
	rank := func(c Change) int {
		place := slices.Index(order, c.Verdict)
		if c.Passed {
			place += len(order)
		}
		return place
	}
	return slices.MinFunc(g.Systems, func(a, b Change) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Delta, b.Delta))
	})
}
