package metrics

import (
	"maps"
	"slices"

	"reask/schemas"
)

// sliceResamples is fewer than a verdict's, since a system has a dozen slices and none is judged.
const sliceResamples = 2000

// Slices divides the turns in several ways. A way that leaves them all together is skipped.
func Slices(pairs []Pair, seed uint64) []schemas.Slice {
	all := []schemas.Slice{}
	group := make([]Pair, 0, len(pairs)) // is used again for each slice
	for _, way := range []struct {
		by    string
		name  func(Pair) string
		order []string // else the alphabet's
	}{
		{"question", changedOrNot, nil},
		{"turn", func(p Pair) string { return depthOf(p.Turn) }, []string{"1", "2-3", "4-6", "7-10", "11+"}},
		{"domain", func(p Pair) string { return p.Domain }, nil},
		{"answer", func(p Pair) string { return p.AnswerType }, []string{spanType, yesOrNoType, noneType}},
	} {
		has := map[string]bool{}
		for _, pair := range pairs {
			has[way.name(pair)] = true
		}
		if len(has) < 2 && !has["changed"] {
			continue
		}
		if way.order == nil {
			way.order = slices.Sorted(maps.Keys(has))
		}
		for _, name := range way.order {
			if !has[name] {
				continue
			}
			group = append(group[:0], pairs...)
			group = slices.DeleteFunc(group, func(pair Pair) bool { return way.name(pair) != name })
			slice := schemas.Slice{By: way.by, Name: name, Questions: len(group)}
			slice.Difference = bootstrap(group, sliceResamples, seed).Difference
			for _, pair := range group {
				slice.Score += pair.Candidate / float64(len(group))
			}
			all = append(all, slice)
		}
	}
	return all
}

func changedOrNot(pair Pair) string {
	if pair.Changed {
		return "changed"
	}
	return "unchanged"
}

func depthOf(turn int) string {
	switch {
	case turn <= 1:
		return "1"
	case turn <= 3:
		return "2-3"
	case turn <= 6:
		return "4-6"
	case turn <= 10:
		return "7-10"
	}
	return "11+"
}
