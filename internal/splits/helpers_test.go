package splits_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"reask/internal/datasets"
	"reask/internal/datasets/datasetstest"
	"reask/internal/splits"
	"reask/internal/spool"
	"reask/schemas"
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

// A conversation is written here as its questions and answers by turns.
var ferry = []string{"Who built it?", "Ida.", "When?", "1962.", "Where?", "Oslo.", "Why?", "For trade."}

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

// write stores content under a name that says nothing of its format.
func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func overlap(train, test []schemas.Dialogue) []string {
	return splits.Overlap(spool.HoldAll(train), spool.HoldAll(test))
}

func holdOut(dialogues []schemas.Dialogue, share float64, seed uint64) (kept, held []schemas.Dialogue) {
	rest, aside := splits.HoldOut(spool.HoldAll(dialogues), share, seed)
	return rest.Read(), aside.Read()
}

func sampleOf(dialogues []schemas.Dialogue, n int, seed uint64) []schemas.Dialogue {
	return splits.Sample(spool.HoldAll(dialogues), n, seed).Read()
}
