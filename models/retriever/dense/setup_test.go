package dense_test

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"reask/internal/modelfiles"
	"reask/internal/store"
	"reask/models/modeltest/tiny"
	"reask/models/retriever/dense"
	"reask/models/torch"
	"reask/schemas"
)

func TestMain(m *testing.M) { tiny.BothWays(m) }

const poolingFile = "1_Pooling/config.json"

var (
	sentenceFile = modelfiles.SentenceConfigs[0]
	words        = strings.Fields("query passage cats dogs purr bark sleep loudly all day and night")
	texts        = []string{
		"cats purr", "dogs bark loudly all day and night", "Cats Sleep", "dogs",
		"cats sleep all day and dogs bark all night and cats purr loudly", "night and day",
	}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

// folder writes a tiny model whose Transformer and Pooling are followed by modules of these classes.
func folder(t *testing.T, modelType string, more ...string) string {
	dir := tiny.Folder(t, tiny.Spec{Type: modelType, Words: words, Gain: 5, Noise: 0.3})
	modules := []map[string]any{}
	for i, class := range append([]string{"Transformer", "Pooling"}, more...) {
		modules = append(modules, map[string]any{
			"idx": i, "name": fmt.Sprint(i), "path": fmt.Sprintf("%d_%s", i, class),
			"type": "sentence_transformers.models." + class,
		})
	}
	modules[0]["path"] = ""
	must(t, store.WriteJSON(filepath.Join(dir, modelfiles.Modules), modules))
	tiny.Set(t, dir, poolingFile, `{"word_embedding_dimension": 32}`)
	return dir
}

func open(t *testing.T, dir string) (model *dense.Model) {
	t.Helper()
	settings, err := dense.Describe(dir)
	must(t, err)
	must(t, torch.Do(func() (err error) {
		model, err = dense.Load(dir, settings, torch.Reference)
		return err
	}))
	t.Cleanup(func() { tiny.Do(t, model.Free) })
	return model
}

func embedPassages(t *testing.T, model *dense.Model, texts ...string) (vectors [][]float32) {
	t.Helper()
	var passages []schemas.Passage
	for _, text := range texts {
		passages = append(passages, schemas.Passage{Text: text})
	}
	rows, err := model.EmbedPassages(t.Context(), passages)
	must(t, err)
	for _, row := range rows {
		vectors = append(vectors, row.Vector)
	}
	return vectors
}

func embedQueries(t *testing.T, model *dense.Model, texts ...string) [][]float32 {
	t.Helper()
	vectors, err := model.EmbedQueries(t.Context(), texts)
	must(t, err)
	return vectors
}

// wantVectors allows for the order of float32 sums.
func wantVectors(t *testing.T, what string, got, want [][]float32) {
	t.Helper()
	if len(got) != len(want) || len(got[0]) != len(want[0]) {
		t.Fatalf("%s: got %d vectors of %d, want %d of %d", what, len(got), len(got[0]), len(want), len(want[0]))
	}
	for i := range want {
		for d := range want[i] {
			if near := math.Abs(float64(got[i][d]-want[i][d])) < 5e-5; !near {
				t.Errorf("%s: text %d has %v in dimension %d, want %v", what, i, got[i][d], d, want[i][d])
				return
			}
		}
	}
}
