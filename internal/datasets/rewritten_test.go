package datasets_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"reask/internal/datasets"
	"reask/internal/records"
	"reask/schemas"
)

// rewritten writes a file with these rewrites, and reads that again.
func rewritten(t *testing.T, path string, rewrites map[string]string) (string, []schemas.Dialogue) {
	t.Helper()
	var out bytes.Buffer
	if err := datasets.WriteRewritten(&out, records.File{Path: path}, rewrites); err != nil {
		t.Fatal(err)
	}
	dialogues, err := datasets.Read(write(t, out.String()), "")
	if err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	return out.String(), dialogues
}

func jsonValues(t *testing.T, text string) (all []any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(strings.TrimPrefix(text, "\ufeff")))
	for decoder.More() {
		var value any
		if err := decoder.Decode(&value); err != nil {
			t.Fatal(err)
		}
		all = append(all, value)
	}
	return all
}

func TestARewrittenFileDiffersOnlyInItsQuestions(t *testing.T) {
	onWindows := strings.NewReplacer(`"question`, `"Question`, "\n", "\r\n")
	for _, name := range []string{"coqa.json", "quac.json", "dialogues.jsonl"} {
		for _, text := range []string{fixture(t, name), "\ufeff" + onWindows.Replace(fixture(t, name))} {
			path := write(t, text)
			original := read(t, path)
			same := map[string]string{}
			for _, turn := range slices.Concat(original...) {
				same[turn.ID] = turn.Question
			}
			again, _ := rewritten(t, path, same)
			if !reflect.DeepEqual(jsonValues(t, again), jsonValues(t, text)) {
				t.Errorf("%s loses or gains keys:\n%s", name, again)
			}

			want := original[len(original)-1:]
			want[0][0].Question = `Is <this> "new"?`
			_, got := rewritten(t, path, map[string]string{want[0][0].ID: want[0][0].Question})
			equal(t, name, got, want)
		}
	}
}
