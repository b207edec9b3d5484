package dense_test

import (
	"context"
	"errors"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"reask/internal/modelfiles"
	"reask/internal/store"
	"reask/models/modeltest/tiny"
	"reask/models/nn/encoder"
	"reask/models/nn/tokenizer"
	"reask/models/retriever/dense"
	"reask/models/torch"
	"reask/schemas"
)

var modes = []string{"cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"}

// poolByHand takes the states of one text, [tokens][width].
func poolByHand(states [][]float32, mode string, skip int) (vector []float32) {
	for d := range states[0] {
		var column []float32
		var sum, weighted, weights float32
		for position := skip; position < len(states); position++ {
			value := states[position][d]
			column = append(column, value)
			sum += value
			weighted += value * float32(position+1)
			weights += float32(position + 1)
		}
		results := []float32{
			column[0], slices.Max(column), sum / float32(len(column)),
			sum / float32(math.Sqrt(float64(len(column)))), weighted / weights, column[len(column)-1],
		}
		vector = append(vector, results[slices.Index(modes, mode)])
	}
	return vector
}

// embedByHand encodes each text alone, and whole.
func embedByHand(t *testing.T, dir string, model *dense.Model, prefix string, skip int) (vectors [][]float32) {
	tokens, err := tokenizer.Load(dir)
	must(t, err)
	for _, text := range texts {
		var values, vector []float32
		input := model.Encoder.Single(tokens, tokens.IDs(prefix+text))
		tiny.Do(t, func() { values = model.Encoder.Forward([]encoder.Input{input}, 0).States.Floats() })
		states := slices.Collect(slices.Chunk(values, model.Encoder.Width))
		for _, mode := range model.Settings.Pooling {
			vector = append(vector, poolByHand(states, mode, skip)...)
		}
		vectors = append(vectors, vector)
	}
	return vectors
}

func TestBatchesArePooledAsAPlainLoopDoes(t *testing.T) {
	for _, modelType := range []string{"bert", "roberta", "distilbert", "xlm-roberta", "electra", "deberta-v2"} {
		dir := folder(t, modelType)
		tiny.Set(t, dir, modelfiles.EmbedderConfig, `{"similarity_fn_name": "dot", "prompts": {"query": "query "}}`)
		tiny.Set(t, dir, poolingFile,
			`{"pooling_mode": ["cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"]}`)
		model := open(t, dir)
		for _, budget := range []int{1, 20, 1000} {
			model.Reading.Tokens = budget
			wantVectors(t, modelType, embedPassages(t, model, texts...), embedByHand(t, dir, model, "", 0))
			wantVectors(t, modelType, embedQueries(t, model, texts...), embedByHand(t, dir, model, "query ", 0))
		}
	}
}

func TestAPrefixCanBeLeftOutOfPooling(t *testing.T) {
	dir := folder(t, "bert")
	tiny.Set(t, dir, modelfiles.EmbedderConfig, `{"similarity_fn_name": "dot", "prompts": {"query": "query cats "}}`)
	tiny.Set(t, dir, poolingFile, `{"pooling_mode": ["max", "mean", "weightedmean"], "include_prompt": false}`)
	model := open(t, dir)
	wantVectors(t, "queries", embedQueries(t, model, texts...), embedByHand(t, dir, model, "query cats ", 3))
	wantVectors(t, "passages", embedPassages(t, model, texts...), embedByHand(t, dir, model, "", 0))
}

func TestVectorsAreNormalisedAndCutInTheLibrarysOrder(t *testing.T) {
	model := open(t, folder(t, "bert"))
	embed := func(similarity string, normalize bool, dimensions int) [][]float32 {
		s := model.Settings
		s.Similarity, s.Normalize, s.Dimensions = similarity, normalize, dimensions
		return embedPassages(t, model.With(s), "cats purr")
	}
	unit := func(vector []float32) (scaled []float32) {
		for _, value := range vector {
			scaled = append(scaled, value/float32(math.Sqrt(product(vector, vector))))
		}
		return scaled
	}
	raw := embed(dense.Dot, false, 32)[0]
	wantVectors(t, "cosine", embed(dense.Cosine, false, 32), [][]float32{unit(raw)})
	wantVectors(t, "normalised, then cut", embed(dense.Dot, true, 8), [][]float32{unit(raw)[:8]})
	wantVectors(t, "cut, then cosine", embed(dense.Cosine, true, 8), [][]float32{unit(raw[:8])})
}

func TestLongPassagesAndQueriesKeepTheirStart(t *testing.T) {
	for _, modelType := range []string{"bert", "roberta"} {
		whole := open(t, folder(t, modelType))
		s := whole.Settings
		s.QueryPrefix, s.PassagePrefix, s.MaxTokens = " query ", " passage ", 6
		model := whole.With(s)
		long := "cats sleep all day and dogs bark"
		wantVectors(t, "query", embedQueries(t, model, long, "cats"),
			embedQueries(t, whole, " query cats sleep all", " query cats"))
		wantVectors(t, "passage", embedPassages(t, model, long), embedQueries(t, whole, " passage cats sleep all"))
		if model.Truncated() != 2 || whole.Truncated() != 0 {
			t.Errorf("counted %d and %d truncated texts, want 2 and 0", model.Truncated(), whole.Truncated())
		}

		model.Settings.QueryPrefix = long
		_, err := model.EmbedQueries(t.Context(), texts)
		wantError(t, err, "leaves none for the text")
	}
}

func TestLowercaseAppliesToACasedTokenizer(t *testing.T) {
	dir := folder(t, "roberta")
	cased := open(t, dir)
	tiny.Set(t, dir, sentenceFile, `{"do_lower_case": true}`)
	want := embedQueries(t, cased, "dogs bark")
	wantVectors(t, "lower case", embedQueries(t, open(t, dir), "Dogs BARK"), want)
	if reflect.DeepEqual(embedQueries(t, cased, "Dogs BARK"), want) {
		t.Error("case was lost without do_lower_case")
	}
}

func TestRowsHaveTitleAndTextAndSurviveParquet(t *testing.T) {
	model := open(t, folder(t, "roberta", "Normalize"))
	rows, err := model.EmbedPassages(t.Context(), []schemas.Passage{
		{ID: "a", Title: "cats", Text: "purr"}, {ID: "b", Text: "dogs bark"}, {ID: "empty"},
	})
	must(t, err)
	path := filepath.Join(t.TempDir(), "block.parquet")
	must(t, store.WriteTable(path, rows))
	read, err := store.ReadTable[dense.Row](path)
	must(t, err)
	if !reflect.DeepEqual(read, rows) || rows[2].ID != "empty" {
		t.Errorf("read %v, wrote %v", read, rows)
	}
	got := [][]float32{rows[0].Vector, rows[1].Vector, rows[2].Vector}
	wantVectors(t, "rows", got, embedQueries(t, model, "cats purr", "dogs bark", ""))

	live := torch.Live()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := model.EmbedQueries(ctx, texts); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled call gave %v", err)
	}
	if embedQueries(t, model, texts...); torch.Live() != live {
		t.Errorf("%d tensors were not freed", torch.Live()-live)
	}
}
