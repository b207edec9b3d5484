package models_test

import (
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"reask/models"
	"reask/schemas"
)

type rewriterFunc func([]schemas.Query) ([]schemas.Rewrite, error)

func (f rewriterFunc) Rewrite(_ context.Context, queries []schemas.Query) ([]schemas.Rewrite, error) {
	return f(queries)
}

// rewriteCapitals settles the words that are in lower case, and gives the rewriter the others.
func rewriteCapitals(ctx context.Context, rewriter rewriterFunc, words string) (string, error) {
	var queries []schemas.Query
	for word := range strings.FieldsSeq(words) {
		queries = append(queries, schemas.Query{Question: word})
	}
	rewrites, err := models.RewriteSome(ctx, rewriter, queries, func(q schemas.Query) (schemas.Rewrite, bool) {
		return schemas.Rewrite{Text: q.Question}, q.Question == strings.ToLower(q.Question)
	})
	var texts []string
	for _, rewrite := range rewrites {
		texts = append(texts, rewrite.Text)
	}
	return strings.Join(texts, " "), err
}

func TestRewriteSomeAsksOnceForTheUnsettledAndKeepsTheOrder(t *testing.T) {
	for _, c := range []struct {
		words, want string
		batches     []int
	}{
		{"", "", nil},
		{"a b", "a b", nil},
		{"A B", "A! B!", []int{2}},
		{"a B c D", "a B! c D!", []int{2}},
	} {
		var batches []int
		got, err := rewriteCapitals(t.Context(), func(queries []schemas.Query) (rewrites []schemas.Rewrite, _ error) {
			batches = append(batches, len(queries))
			for _, query := range queries {
				rewrites = append(rewrites, schemas.Rewrite{Text: query.Question + "!"})
			}
			return rewrites, nil
		}, c.words)
		if err != nil || got != c.want || !slices.Equal(batches, c.batches) {
			t.Errorf("%+v: got %q from the batches %v (%v)", c, got, batches, err)
		}
	}
}

func TestRewriteSomeFailsWithARewriterThatFailsOrMiscounts(t *testing.T) {
	for want, rewriter := range map[string]rewriterFunc{
		"is down":         func([]schemas.Query) ([]schemas.Rewrite, error) { return nil, errors.New("it is down") },
		"1 results for 2": func([]schemas.Query) ([]schemas.Rewrite, error) { return make([]schemas.Rewrite, 1), nil },
		"3 results for 2": func([]schemas.Query) ([]schemas.Rewrite, error) { return make([]schemas.Rewrite, 3), nil },
	} {
		_, err := rewriteCapitals(t.Context(), rewriter, "A b C")
		wantError(t, err, want)
	}
}

// grades is a metric that gives these grades, and counts the turns that have an answer.
type grades []models.Grade

func (grades) Counts(turn schemas.Turn) bool { return turn.Answer != "" }

func (g grades) Score(context.Context, []schemas.Question, []schemas.Output) ([]models.Grade, error) {
	return g, nil
}

func TestAGradeBecomesARowOfScores(t *testing.T) {
	type row = schemas.Prediction
	rewritten := row{Rewrite: "Who?"}
	noReply := row{Rewrite: "Who?", Prediction: schemas.NoReply}
	half := models.Grade{Score: 0.5, Exact: 0.25}
	scored := schemas.Score{Score: 50, EM: 25, Counted: true}
	for _, c := range []struct {
		name, answer string
		row          row
		grade        models.Grade
		want         schemas.Score // without its prediction
	}{
		{"a grade", "Ann", rewritten, half, scored},
		{"a search", "Ann", row{Rewrite: "Who?", Prediction: "a", HitScores: []float64{2}}, half, scored},
		{"a copy", "Ann", row{}, models.Grade{}, schemas.Score{Counted: true, Copied: true}},
		{"a fallback, which is no copy", "Ann", row{Fallback: schemas.FallbackEmpty}, half, scored},
		{"a turn that cannot count", "", rewritten, models.Grade{}, schemas.Score{}},
		{"a judge's failure", "Ann", rewritten, models.Grade{Score: 1, Failed: true}, schemas.Score{Failed: true}},
		{"a reader's failure", "Ann", noReply, half, schemas.Score{Failed: true}},
		{"a failure on a turn that cannot count", "", rewritten, models.Grade{Failed: true}, schemas.Score{}},
	} {
		questions := []schemas.Question{{Turn: schemas.Turn{Answer: c.answer}}}
		got, err := models.Score(t.Context(), grades{c.grade}, questions, []row{c.row})
		c.want.Prediction = c.row
		c.want.HitScores = nil
		if err != nil || !reflect.DeepEqual(got, []schemas.Score{c.want}) {
			t.Errorf("%s: got %+v (%v), want %+v", c.name, got, err, c.want)
		}
	}
}

func TestAMetricMustGiveEachTurnOneGradeFromZeroToOne(t *testing.T) {
	for want, metric := range map[string]grades{
		"0 grades for 1":            {},
		"2 grades for 1":            {{}, {}},
		`turn "one" a score of 1.5`: {{Score: 1.5}},
		"a score of -1":             {{Score: -1}},
		"a score of NaN":            {{Score: math.NaN()}},
	} {
		_, err := models.Score(t.Context(), metric, make([]schemas.Question, 1), []schemas.Prediction{{ID: "one"}})
		wantError(t, err, want)
	}
}

func TestARequestAmongHitsKnowsRanksBelowItsDepth(t *testing.T) {
	hits := []schemas.Hit{{ID: "a"}, {ID: "b"}, {ID: "c"}}
	request := models.Request{Depth: 2, Relevant: [][]string{{"c"}, {"c", "a"}, {"c"}, {"a"}}}
	got := request.Among([][]schemas.Hit{hits, hits, hits[:1], nil})
	want := models.Found{Hits: [][]schemas.Hit{hits[:2], hits[:2], hits[:1], nil}, Ranks: []int{3, 1, 0, 0}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
