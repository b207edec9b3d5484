package runs

import (
	"reask/internal/metrics"
	"reask/schemas"
)

// collapseOf finds a part of a system that has largely stopped working, whatever that did to the score.
// On a few dozen dialogues, even the whole gain of a rewriter is too small a drop to be significant.
func collapseOf(change schemas.Change, before, after tested) string {
	rewrote := func(row schemas.Score) bool { return !metrics.Copied(row.Question, row.Rewrite) }
	rewriterWorked := func(row schemas.Score) bool { return row.ByModel && !row.Fallback.IsFailure() }
	rewriterFailed := func(row schemas.Score) bool { return row.Fallback.IsFailure() }
	replied := func(row schemas.Score) bool { return !row.Output().Failed() }
	then, now := before.tables[0], after.tables[0]
	switch {
	case loss(then, now, rewriterWorked, rewriterFailed).isLarge():
		return schemas.CollapseFallbacks
	case loss(then, now, rewrote, not(rewrote)).isLarge():
		return schemas.CollapseRewriting
	case loss(then, now, replied, not(replied)).isLarge():
		return schemas.CollapseReplies
	case turnover{had: change.Compared, lost: change.PassagesGone}.isLarge():
		return schemas.CollapseCorpus
	}
	return ""
}

// turnover counts the turns on which something worked in the earlier run, and those on which that has changed.
type turnover struct{ had, lost, gained int }

func loss(then, now []schemas.Score, works, fails func(schemas.Score) bool) (t turnover) {
	for i := range then {
		if works(then[i]) {
			t.had++
		}
		switch {
		case works(then[i]) && fails(now[i]):
			t.lost++
		case fails(then[i]) && works(now[i]):
			t.gained++
		}
	}
	return t
}

// isLarge reports whether over a quarter of the turns were lost, net of those that were gained.
// A model that samples loses some and gains others each night, so the net loss must also stand out from
// that traffic, as in McNemar's test. The bar is such that three losses without a gain reach it.
func (t turnover) isLarge() bool {
	net := t.lost - t.gained
	return 4*net > t.had && net*net >= 3*(t.lost+t.gained)
}

func not(holds func(schemas.Score) bool) func(schemas.Score) bool {
	return func(row schemas.Score) bool { return !holds(row) }
}
