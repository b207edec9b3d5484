package schemas_test

import (
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"reask/internal/store"
	"reask/schemas"
)

// stored returns a row as a later stage reads it.
func stored(t *testing.T, row schemas.Prediction) schemas.Prediction {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rows.parquet")
	if err := store.WriteTable(path, []schemas.Prediction{row}); err != nil {
		t.Fatal(err)
	}
	rows, err := store.ReadTable[schemas.Prediction](path)
	if err != nil {
		t.Fatal(err)
	}
	return rows[0]
}

func TestAnOutputComesBackFromItsTable(t *testing.T) {
	hits := func(hits ...schemas.Hit) schemas.Output { return schemas.Output{Hits: hits} }
	ranked := hits(schemas.Hit{ID: "b c", Score: 1.0 / 3}, schemas.Hit{ID: "a"}, schemas.Hit{ID: "é", Score: -2})
	for _, c := range []struct {
		name        string
		given, want schemas.Output
	}{
		{"an answer of two lines", schemas.Output{Text: "At\nnoon"}, schemas.Output{Text: "At\nnoon"}},
		{"an empty answer", schemas.Output{}, schemas.Output{}},
		{"a failure", schemas.Output{Text: schemas.NoReply}, schemas.Output{Text: schemas.NoReply}},
		{"hits", ranked, ranked},
		{"no hits", schemas.Output{Hits: []schemas.Hit{}}, schemas.Output{}},
		{"a hit with a text", hits(schemas.Hit{ID: "a", Text: "Apples"}), hits(schemas.Hit{ID: "a", Text: "Apples"})},
	} {
		var row schemas.Prediction
		row.SetOutput(ranked) // of which nothing may stay
		row.SetOutput(c.given)
		if got := stored(t, row).Output(); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}

func TestATableWithoutTheScoresOfHitsStillHasTheirOrder(t *testing.T) {
	type earlierRow struct {
		Prediction string `parquet:"prediction"`
	}
	path := filepath.Join(t.TempDir(), "rows.parquet")
	if err := store.WriteTable(path, []earlierRow{{"b\na"}, {""}}); err != nil {
		t.Fatal(err)
	}
	rows, err := store.ReadTable[schemas.Prediction](path)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(rows[0].Output().Ranked(), []string{"b", "a"}) || len(rows[1].Output().Ranked()) > 0 {
		t.Errorf("got %+v", rows)
	}
}

func TestARewriteComesBackFromItsTable(t *testing.T) {
	for _, want := range []schemas.Rewrite{
		{Text: "When does the ferry leave?"},
		{Text: "When?", Fallback: schemas.FallbackEmpty},
		{Text: "When?", Skipped: true},
		{Text: "When?", Skipped: true, Lacking: true},
	} {
		if got := stored(t, schemas.Turn{Question: "When?"}.RewrittenBy(want)).AsRewrite(); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
