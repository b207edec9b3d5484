package spool_test

import (
	"math/rand"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/quick"

	"reask/internal/spool"
	"reask/schemas"
)

// randomDialogue fills every field of a turn that a data file can give, so a new field that is not packed fails.
func randomDialogue(random *rand.Rand) schemas.Dialogue {
	dialogue := make(schemas.Dialogue, 1+random.Intn(4))
	for i := range dialogue {
		turn := reflect.ValueOf(&dialogue[i]).Elem()
		for _, field := range reflect.VisibleFields(turn.Type()) {
			value, _ := quick.Value(field.Type, random)
			isEmptyList := value.Kind() == reflect.Slice && value.Len() == 0
			if field.Tag.Get("parquet") != "-" && !isEmptyList && random.Intn(4) > 0 {
				turn.FieldByIndex(field.Index).Set(value)
			}
		}
		if i > 0 && random.Intn(2) == 0 {
			dialogue[i].Passage = dialogue[i-1].Passage
		}
	}
	return dialogue
}

func TestDialoguesComeBackAsTheyWentInWhereverTheyWereKept(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	for _, room := range []int{0, 500_000, 1 << 30} {
		random := rand.New(rand.NewSource(1))
		s := spool.New(room)
		var want []schemas.Dialogue
		turns := 0
		for range 100 {
			dialogue := randomDialogue(random)
			want = append(want, dialogue)
			turns += len(dialogue)
			if err := s.Add(dialogue); err != nil {
				t.Fatal(err)
			}
		}
		got, err := s.Finish()
		if err != nil || !reflect.DeepEqual(got.Read(), want) || got.Turns() != turns {
			t.Errorf("with %d bytes in memory, the dialogues differ: %v", room, err)
		}
		for i, reference := range got {
			if reference.ID != want[i][0].DialogueID || reference.Format != want[i][0].Format {
				t.Errorf("reference %d is to %q in %q", i, reference.ID, reference.Format)
			}
		}
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("others can find %s", left[0].Name())
	}
}

func TestOnlyALargeFileNeedsATemporaryFolder(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "gone"))
	s := spool.New(1000)
	if err := s.Add(schemas.Dialogue{{Question: "Who?"}}); err != nil {
		t.Fatal(err)
	}
	err := s.Add(schemas.Dialogue{{Passage: strings.Repeat("long ", 200)}})
	if err == nil || !strings.Contains(err.Error(), "set TMPDIR") {
		t.Errorf("the error is %v", err)
	}
}
