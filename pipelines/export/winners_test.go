package export

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"reask/internal/records"
	"reask/schemas"
)

func TestWinnersAreNotExportedUnderIdsThatTheirFileNoLongerMeans(t *testing.T) {
	source := records.File{Path: filepath.Join(t.TempDir(), "data.csv")}
	if err := os.WriteFile(source.Path, []byte("dialogue_id,turn,question\nc,0,Who?\nc,1,When?\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := checkIDs(source, []schemas.Turn{{ID: "c#0", Number: 1}, {ID: "c#1", Number: 2}}); err != nil {
		t.Error(err)
	}
	err := checkIDs(source, []schemas.Turn{{ID: "c#1", Number: 1}})
	if err == nil || !strings.Contains(err.Error(), "run the experiment again") {
		t.Errorf("a renumbered split gives %v", err)
	}
}
