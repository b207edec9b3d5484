package records_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"reask/internal/datasets"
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

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func ids(dialogues []schemas.Dialogue) []string {
	var list []string
	for _, dialogue := range dialogues {
		list = append(list, dialogue[0].DialogueID)
	}
	return list
}

func read(t *testing.T, path string) []schemas.Dialogue {
	t.Helper()
	dialogues, err := datasets.Read(path, "")
	if err != nil {
		t.Fatal(err)
	}
	return dialogues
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
