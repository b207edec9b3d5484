package route

import (
	"path/filepath"
	"slices"
	"testing"

	"reask/internal/store"
	"reask/models"
	"reask/models/rewriter/rules"
	"reask/schemas"
)

func TestARoutedRewriterGetsOnlyTheFollowUpsThatAreSent(t *testing.T) {
	path := filepath.Join(t.TempDir(), schemas.RouterFile)
	router := Router{Features: featuresVersion, Threshold: 1, Weights: map[string]float64{wordFeature + "it": 2}}
	if err := store.WriteJSON(path, router); err != nil {
		t.Fatal(err)
	}
	rule := models.Store[models.RewriterSpec](rules.Rule{Paste: schemas.QuestionsRule})
	spec := Spec{Router: models.FileAt(path), Rewriter: rule}
	rewriter, err := spec.OpenRewriter(models.LocalEnv())
	if err != nil {
		t.Fatal(err)
	}
	history := []schemas.Exchange{{Question: "Which ferry?"}}
	got, err := rewriter.Rewrite(t.Context(), []schemas.Query{
		{Question: "Is it raining?"},
		{Question: "Is it late?", History: history},
		{Question: "Any bus?", History: history},
	})
	want := []schemas.Rewrite{
		{Text: "Is it raining?", Skipped: true}, {Text: "Which ferry? Is it late?"}, {Text: "Any bus?", Skipped: true},
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %+v (%v), want %+v", got, err, want)
	}

	spec.Router = models.FileAt(path + ".gone")
	if _, err := spec.OpenRewriter(models.LocalEnv()); err == nil {
		t.Error("it opens without its router")
	}
}
