package joins_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"reask/internal/datasets"
	"reask/internal/datasets/datasetstest"
	"reask/internal/joins"
	"reask/internal/records"
	"reask/internal/spool"
	"reask/schemas"
)

const (
	asLines = `{"id": 7, "title": "Ferry", "passage": "The Söl, a 9\" ferry;\nbuilt in 1962.", "turns": [` +
		`{"question": "When, then?", "answers": ["1962"], "rewrite": "When was it built?"}, ` +
		`{"question": "By whom?", "answers": []}]}
{"id": "mill", "passage": "It grinds rye.", "turns": [{"question": "What?", "answers": ["rye"]}]}`
	passageCell = `"The Söl, a 9"" ferry;` + "\n" + `built in 1962."`
	asTable     = "dialogue_id,title,passage,question,answer,rewrite\n7,Ferry," + passageCell +
		`,"When, then?",1962,When was it built?` +
		"\n7,Ferry," + passageCell + ",By whom?,,\nmill,,It grinds rye.,What?,rye,\n"
)

func chat(id string, said ...string) string {
	var messages []string
	for i, text := range said {
		role := []string{"user", "assistant"}[i%2]
		messages = append(messages, fmt.Sprintf(`{"role": %q, "content": %q}`, role, text))
	}
	return fmt.Sprintf(`{"id": %q, "messages": [%s]}`+"\n", id, strings.Join(messages, ","))
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func fixture(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("..", "datasets", "testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func ids(dialogues []schemas.Dialogue) []string {
	var list []string
	for _, dialogue := range dialogues {
		list = append(list, dialogue[0].DialogueID)
	}
	return list
}

func noted(t *testing.T, findings records.Findings, want string) {
	t.Helper()
	if !slices.Contains(findings.Notes, want) {
		t.Errorf("the notes %q lack %q", findings.Notes, want)
	}
}

func read(t *testing.T, path string) []schemas.Dialogue {
	t.Helper()
	dialogues, err := datasets.Read(path, "")
	if err != nil {
		t.Fatal(err)
	}
	return dialogues
}

func readReal(t *testing.T, name string) []schemas.Dialogue {
	t.Helper()
	return read(t, datasetstest.Path(t, name))
}

// rejected checks for a one-line error that names the file and says what is wanted.
func rejected(t *testing.T, err error, path, want string) {
	t.Helper()
	if err == nil || !strings.HasPrefix(err.Error(), path) || !strings.Contains(err.Error(), want) ||
		strings.Contains(err.Error(), "\n") {
		t.Errorf("got the error %v\nwant one line with the file and %q", err, want)
	}
}

// write stores content under a name that says nothing of its format.
func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func distinct(dialogues []schemas.Dialogue) ([]schemas.Dialogue, string) {
	kept, note := datasets.Distinct(spool.HoldAll(dialogues))
	return kept.Read(), note
}

// writePredictions takes answers by turn id.
func writePredictions(w io.Writer, dialogues []schemas.Dialogue, answers map[string]string) error {
	var rows []schemas.Prediction
	for _, turn := range slices.Concat(dialogues...) {
		if answer, found := answers[turn.ID]; found {
			row := turn.Rewritten(turn.Question)
			row.Prediction = answer
			rows = append(rows, row)
		}
	}
	return joins.WritePredictions(w, dialogues[0][0].Format, slices.Values(rows))
}
