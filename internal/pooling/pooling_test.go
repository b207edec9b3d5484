package pooling_test

import (
	"math"
	"testing"

	"reask/internal/pooling"
	"reask/schemas"
)

var corpus = map[string]schemas.Passage{"a": {ID: "a", Title: "Ann", Text: "She built it."}}

func graded(id, text string, grade int) schemas.Pooled {
	entry, _, _ := pooling.EntryOf(schemas.Hit{ID: id, Text: text}, corpus)
	entry.Grade = grade
	return entry
}

func TestSearchesOverOneCorpusShareAnEntryAndOtherTextsDoNot(t *testing.T) {
	pool := pooling.Join([]schemas.Pooled{
		graded("a", "", schemas.Ungraded), graded("a", "She built it.", 3), graded("a", "Another text", 0),
		graded("a", "She", 1),
	}, []schemas.Pooled{graded("a", "Ann\nShe built it.", 1)})
	if len(pool) != 3 {
		t.Fatalf("the pool is %+v", pool)
	}
	for text, want := range map[string]int{"": 3, "She built": 3, "She": 1, "Another text": 0} {
		output := schemas.Output{Hits: []schemas.Hit{{ID: "a", Text: text}}}
		if got := pooling.Entries(pool, output)[0].Grade; got != want {
			t.Errorf("a hit with the text %q has the grade %d, want %d", text, got, want)
		}
	}
	if _, _, found := pooling.EntryOf(schemas.Hit{ID: "b"}, corpus); found {
		t.Error("a hit whose text is nowhere has an entry")
	}
}

func TestResultsAreMeasuredAgainstTheBestOrderOfThePool(t *testing.T) {
	answers, partly := graded("x", "x", 3), graded("y", "y", 2)
	topical, failed := graded("z", "z", 1), graded("f", "f", schemas.Ungraded)
	pool := []schemas.Pooled{answers, partly, topical, failed}
	second := 1 / math.Log2(3)
	for _, c := range []struct {
		name          string
		pool, results []schemas.Pooled
		want          pooling.Measures
		scored        bool
	}{
		{"both relevant grades gain alike", pool, []schemas.Pooled{partly, answers},
			pooling.Measures{NDCG: 1, Recall: 1, MRR: 1}, true},
		{"the topic gains nothing", pool, []schemas.Pooled{topical, partly},
			pooling.Measures{NDCG: second / (1 + second), Recall: 0.5, MRR: 0.5}, true},
		{"nothing was found", pool, nil, pooling.Measures{}, true},
		{"nothing is relevant", pool[2:], []schemas.Pooled{topical}, pooling.Measures{}, true},
		{"a grade failed", pool, []schemas.Pooled{answers, failed}, pooling.Measures{}, false},
		{"the pool lacks a result", pool[1:], []schemas.Pooled{answers}, pooling.Measures{}, false},
	} {
		got, scored := pooling.Measure(c.pool, c.results)
		if scored != c.scored || math.Abs(got.NDCG-c.want.NDCG) > 1e-12 || got.Recall != c.want.Recall ||
			got.MRR != c.want.MRR {
			t.Errorf("%s: got %+v and %v, want %+v", c.name, got, scored, c.want)
		}
	}
}

func TestAgreementHasCohensKappa(t *testing.T) {
	var people, judge [][]schemas.Judgement
	for grades, times := range map[[2]int]int{{1, 1}: 20, {1, 0}: 5, {0, 1}: 10, {0, 0}: 15} {
		for range times {
			people = append(
				people,
				[]schemas.Judgement{{Passage: "a", Grade: grades[0]}, {Passage: "unpooled", Grade: 1}},
			)
			judge = append(judge, []schemas.Judgement{{Passage: "a", Grade: grades[1]}})
		}
	}
	// They agree on 0.7, and by chance on 0.5 * 0.6 + 0.5 * 0.4.
	if a := pooling.Agree(people, judge); a.Percent != 70 || math.Abs(*a.Kappa-0.4) > 1e-12 || a.OnlyJudge != 10 {
		t.Errorf("got %+v", a)
	}
	onlyRelevant := [][]schemas.Judgement{{{Passage: "a", Grade: 1}}}
	if a := pooling.Agree(onlyRelevant, onlyRelevant); a.Kappa != nil {
		t.Errorf("judgements that list only what is relevant have a kappa of %v", *a.Kappa)
	}
}
