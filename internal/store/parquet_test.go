package store_test

import (
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"reask/internal/store"
	"reask/schemas"
)

func TestRenamedColumnsReadBackAsTheSameRows(t *testing.T) {
	path := filepath.Join(t.TempDir(), "scores.parquet")
	want := []schemas.Score{{Prediction: schemas.Prediction{ID: "a"}, Score: 12.5, Counted: true}}
	want[0].HitScores, want[0].HitTexts = []float64{2}, []string{"text"}
	if err := store.WriteRenamed(path, want); err != nil {
		t.Fatal(err)
	}
	_, columns, _ := store.TableShape(path)
	if !slices.Contains(columns, "score") || slices.Contains(columns, "f1") || slices.Contains(columns, "em") {
		t.Errorf("the columns are %v", columns)
	}
	if got, err := store.ReadTable[schemas.Score](path); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v (%v)", got, err)
	}
}
