package exported_test

import (
	"strings"
	"testing"

	"reask/models/exported"
	"reask/models/modeltest/tiny"
	"reask/schemas"
)

func TestAFolderThatIsOpenedAgainGivesItsNewWeights(t *testing.T) {
	// open puts a model into a folder, and gives its rewrite of a question.
	open := func(dir string, seed uint64) string {
		if err := tiny.Write(dir, tiny.Spec{Type: "gpt2", Seed: seed, Gain: 10, Noise: 0.3, Stop: 1.6}); err != nil {
			t.Fatal(err)
		}
		r, err := exported.Open(t.Context(), dir, exported.Options{Template: "{question}", Precision: "fp32"})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = r.Close() }) // As in a server that reloads, the old model is still open.
		result, err := r.RewriteQuery(t.Context(), schemas.Query{Question: "who left"})
		if err != nil {
			t.Fatal(err)
		}
		return result.Rewrite
	}
	dir := t.TempDir()
	old, again, want := open(dir, 1), open(dir, 2), open(t.TempDir(), 2)
	if again != want || old == want {
		t.Errorf("the old model wrote %q and the new one %q, want %q", old, again, want)
	}
}

func TestAQuestionThatCannotBeRewrittenFallsBackWithoutTheNetwork(t *testing.T) {
	dir := tiny.Folder(t, tiny.Spec{Type: "gpt2"})
	r, err := exported.Open(t.Context(), dir, exported.Options{Template: "{history}{question}"})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	long := strings.Repeat("who left ", 1000)
	got, err := r.RewriteQuery(t.Context(), schemas.Query{Question: long})
	if err != nil || got != (exported.Result{Rewrite: long, Fallback: schemas.FallbackTooLong}) {
		t.Errorf("got the fallback %q and %v", got.Fallback, err)
	}
	if batches := r.Batches(); batches.Count != 0 {
		t.Errorf("the network was given %+v", batches)
	}
}
