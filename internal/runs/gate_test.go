package runs

import (
	"strings"
	"testing"

	"reask/schemas"
)

// moved is a system whose score of 50 on 100 turns has moved by delta, give or take spread.
func moved(delta, spread, p float64, dialogues int) schemas.Change {
	change := schemas.Change{Name: "ours", Compared: 100, Earlier: 100}
	change.Difference = schemas.Difference{Delta: delta, Low: delta - spread, High: delta + spread}
	change.P, change.Error, change.Dialogues = p, spread/2, dialogues
	change.Before, change.Score = 50, 50+delta
	return change
}

func TestAGateHasTheVerdictOfItsWorstSystem(t *testing.T) {
	steady, better, worse := moved(0, 0.5, 0.9, 50), moved(6, 2, 0.001, 50), moved(-6, 2, 0.001, 50)
	noisy, barelyWorse := moved(-2, 5, 0.4, 50), moved(-4, 3.9, 0.04, 50)
	few := moved(-6, 2, 0.001, 3)
	same, collapsed, unusable := moved(0, 0, 1, 3), moved(0, 0, 1, 3), better
	same.Same = true
	collapsed.Collapse = schemas.CollapseRewriting
	unusable.Collapse = schemas.CollapseUnusable
	type systems = []schemas.Change
	for _, c := range []struct {
		name             string
		systems          systems
		verdict          string
		passes, ifStrict bool
	}{
		{"a change within the margin", systems{steady}, schemas.Equivalent, true, true},
		{"a gain", systems{better}, schemas.Helps, true, true},
		{"a drop", systems{worse}, schemas.Hurts, false, false},
		{"a drop that may be chance", systems{noisy}, schemas.Inconclusive, true, false},
		{"a drop on three dialogues", systems{few}, schemas.Inconclusive, true, false},
		{"the same outputs on three dialogues", systems{same}, schemas.Equivalent, true, true},
		{"a collapse on three dialogues", systems{collapsed}, schemas.Hurts, false, false},
		{"a gain beside a drop", systems{better, worse}, schemas.Hurts, false, false},
		{"an unusable system beside a drop", systems{worse, unusable}, schemas.Unusable, false, false},
		{"a p of 0.04 alone", systems{barelyWorse}, schemas.Hurts, false, false},
		{"a p of 0.04 in a family of two", systems{steady, barelyWorse}, schemas.Inconclusive, true, false},
	} {
		for strict, passes := range map[bool]bool{false: c.passes, true: c.ifStrict} {
			gate := schemas.Gate{Systems: append(systems{}, c.systems...)}
			Decide(&gate, Criteria{Margin: 1, Strict: strict})
			if gate.Verdict != c.verdict || gate.Passed != passes || gate.Unchecked != "" {
				t.Errorf("%s, strict %v: got %s and passed %v (%s)",
					c.name, strict, gate.Verdict, gate.Passed, gate.Unchecked)
			}
		}
	}
}

func TestAGateThatCannotCompareDoesNotPass(t *testing.T) {
	for _, c := range []struct {
		name string
		edit func(*schemas.Gate, *Criteria)
		want string // a part of the reason, which is empty if the gate passes
	}{
		{"a system is added", func(g *schemas.Gate, _ *Criteria) { g.Added = []string{"new"} }, ""},
		{"a system is removed", func(g *schemas.Gate, _ *Criteria) { g.Removed = []string{"old"} }, "gone (old)"},
		{"half the turns are left", func(g *schemas.Gate, _ *Criteria) { g.Systems[0].Compared = 50 }, ""},
		{"fewer are left", func(g *schemas.Gate, _ *Criteria) { g.Systems[0].Compared = 49 }, "only 49 of the 100"},
		{"no turn had a score", func(g *schemas.Gate, _ *Criteria) { g.Systems[0] = schemas.Change{} }, "only 0 of"},
		{"many replies fail", func(g *schemas.Gate, _ *Criteria) { g.Systems[0].TooManyFailed = true }, "no usable"},
		{"the replies are old", func(_ *schemas.Gate, c *Criteria) { c.Unchecked = "stored since" }, "stored since"},
	} {
		gate := schemas.Gate{Systems: []schemas.Change{moved(0, 0.5, 0.9, 50)}}
		criteria := Criteria{Margin: 1}
		c.edit(&gate, &criteria)
		Decide(&gate, criteria)
		if gate.Passed != (c.want == "") || !strings.Contains(gate.Unchecked, c.want) || gate.Regressed() {
			t.Errorf("%s: got passed %v, %s and %q, want %q", c.name, gate.Passed, gate.Verdict, gate.Unchecked, c.want)
		}
	}
}

// night makes a system with a turn for each letter. Its model rewrote the question (r), copied it (c),
// failed (f) or was held back by a guard (g). With n, it rewrote the question and the reader gave no reply.
func night(letters string) tested {
	system := testedOn(turnsOf(strings.Split(strings.Repeat("q", len(letters)), "")...))
	for i, letter := range letters {
		row := &system.tables[0][i].Prediction
		row.ByModel = true
		switch letter {
		case 'r':
			row.Rewrite = "rewritten"
		case 'n':
			row.Rewrite = "rewritten"
			row.Prediction = schemas.NoReply
		case 'f':
			row.Fallback = schemas.FallbackEmpty
		case 'g':
			row.Fallback = schemas.FallbackUngrounded
		}
	}
	return system
}

func TestACollapseNamesThePartThatStoppedWorking(t *testing.T) {
	for _, c := range []struct {
		then, now    string
		passagesGone int
		want         string
	}{
		{"rrrrrrrr", "rrrrrrrr", 0, ""},
		{"rrrrrrrr", "ffrrrrrr", 0, ""},
		{"rrrrrrrr", "fffrrrrr", 0, schemas.CollapseFallbacks},
		{"cccccccc", "fffccccc", 0, schemas.CollapseFallbacks},
		{"fffrrrrr", "fffrrrrr", 0, ""},
		{"fffrrrrr", "rrrfffrr", 0, ""},
		{"rrrrrrrr", "cccrrrrr", 0, schemas.CollapseRewriting},
		{"rrrrrrrr", "gggrrrrr", 0, schemas.CollapseRewriting},
		{"cccccccc", "gggggggg", 0, ""},
		{"cccccccc", "rrrrrrrr", 0, ""},
		{"rrrrrrrr", "nnnrrrrr", 0, schemas.CollapseReplies},
		{"rrrrrrrr", "rrrrrrrr", 2, ""},
		{"rrrrrrrr", "rrrrrrrr", 3, schemas.CollapseCorpus},
	} {
		change := schemas.Change{Compared: len(c.now), PassagesGone: c.passagesGone}
		if got := collapseOf(change, night(c.then), night(c.now)); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestOnlyASystemThatBecomesUnusableCollapsesAsSuch(t *testing.T) {
	for _, c := range []struct {
		then, now, collapse string
		still               bool
	}{
		{"rrrr", "fffr", schemas.CollapseUnusable, false},
		{"fffr", "fffr", "", true},
		{"fffr", "rrrr", "", false},
	} {
		change, _, _, err := compareSystem(night(c.then), night(c.now), Criteria{}, 1)
		if err != nil || change.Collapse != c.collapse || change.StillUnusable != c.still {
			t.Errorf("%+v: got %q and %v (%v)", c, change.Collapse, change.StillUnusable, err)
		}
	}
}
