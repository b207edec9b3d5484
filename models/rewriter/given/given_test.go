package given_test

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"reask/internal/store"
	"reask/models"
	"reask/models/rewriter/given"
	"reask/models/rewriter/rules"
	"reask/schemas"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// stageOf writes the rows of a block, and returns the stage that has them with the Env of that block.
func stageOf(t *testing.T, rows ...schemas.Prediction) (models.File, models.Env) {
	dir, env := t.TempDir(), models.LocalEnv()
	env.Block = "test/000001.parquet"
	must(t, store.WriteTable(filepath.Join(dir, env.Block), rows))
	return models.FileAt(dir), env
}

func TestGivenRewritesComeFirstAndKeepHowTheyCameAbout(t *testing.T) {
	written := schemas.Rewrite{Text: "When does the ferry leave?"}
	failed := schemas.Rewrite{Text: "When?", Fallback: schemas.FallbackEmpty}
	rows, env := stageOf(t, schemas.Turn{ID: "a"}.RewrittenBy(written), schemas.Turn{ID: "b"}.RewrittenBy(failed))
	history := []schemas.Exchange{{Question: "Who?"}}
	var queries []schemas.Query
	for _, id := range []string{"b", "unknown", "a"} {
		queries = append(queries, schemas.Query{ID: id, Question: "When?", History: history})
	}
	for rest, ofUnknown := range map[models.RewriterSpec]schemas.Rewrite{
		nil:                                      {Text: "When?", Skipped: true, Lacking: true},
		rules.Rule{Paste: schemas.QuestionsRule}: {Text: "Who? When?"},
	} {
		rewriter, err := given.Rewrites{Rows: rows, Rest: models.Store(rest)}.OpenRewriter(env)
		must(t, err)
		got, err := rewriter.Rewrite(t.Context(), queries)
		if want := []schemas.Rewrite{failed, ofUnknown, written}; err != nil || !slices.Equal(got, want) {
			t.Errorf("with %v for the rest: got %+v (%v), want %+v", rest, got, err, want)
		}
	}
}

func TestAGivenOutputServesOnlyTheSameQuestionOfTheSameTurn(t *testing.T) {
	row := func(turn, question string, output schemas.Output) schemas.Prediction {
		row := schemas.Turn{ID: turn}.Rewritten(question)
		row.SetOutput(output)
		return row
	}
	outputs := []schemas.Output{{Text: "noon"}, {Text: schemas.NoReply}, {Hits: []schemas.Hit{{ID: "p", Score: 2.5}}}}
	plain, env := stageOf(t, row("a", "When?", outputs[0]), row("b", "When?", outputs[1]))
	rewritten, _ := stageOf(t, row("a", "When is the ferry?", outputs[2]))
	consumer, err := given.Outputs{Rows: []models.File{plain, rewritten}}.OpenConsumer(env)
	must(t, err)
	got, err := consumer.Consume(t.Context(), []schemas.Query{
		{ID: "a", Question: "When?"}, {ID: "b", Question: "When?"}, {ID: "a", Question: "When is the ferry?"},
	})
	if err != nil || !reflect.DeepEqual(got, outputs) {
		t.Errorf("got %+v (%v), want %+v", got, err, outputs)
	}
	_, err = consumer.Consume(t.Context(), []schemas.Query{{ID: "b", Question: "When is the ferry?"}})
	if err == nil || !strings.Contains(err.Error(), `turn "b"`) {
		t.Errorf("a query that no stage had gives %v", err)
	}
}

func TestAMissingBlockIsAnError(t *testing.T) {
	rows, env := stageOf(t)
	env.Block = "test/000002.parquet"
	_, rewritesErr := given.Rewrites{Rows: rows}.OpenRewriter(env)
	_, outputsErr := given.Outputs{Rows: []models.File{rows}}.OpenConsumer(env)
	if rewritesErr == nil || outputsErr == nil {
		t.Errorf("got %v and %v", rewritesErr, outputsErr)
	}
}
