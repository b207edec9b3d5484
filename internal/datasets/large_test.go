package datasets_test

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"reask/internal/datasets"
	"reask/internal/records"
	"reask/internal/splits"
	"reask/internal/spool"
)

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// Each passage comes twice, so that some dialogues in memory have their copies on disk.
func TestALargeFileIsSplitAsIfItWereInMemoryWithoutBeingThere(t *testing.T) {
	const passages, passageBytes = 60, 600_000
	var lines strings.Builder
	for i := range 2 * passages {
		passage := fmt.Sprint(i%passages, strings.Repeat("x", passageBytes))
		const line = `{"id": "d%d", "passage": %q, "turns": [{"question": "Who?", "answers": ["x"]}]}`
		fmt.Fprintf(&lines, line+"\n", i, passage)
	}
	file := records.File{Path: write(t, lines.String())}
	lines.Reset()

	before := liveBytes()
	spooled, _, err := datasets.Spool(file)
	if err != nil {
		t.Fatal(err)
	}
	if held := liveBytes() - before; held > 40<<20 {
		t.Errorf("%d MB of the file are in memory", held>>20)
	}

	split := func(dialogues spool.Dialogues) []any {
		distinct, note := datasets.Distinct(dialogues)
		kept, held := splits.HoldOut(distinct, 0.5, 1)
		return []any{note, kept.Read(), held.Read()}
	}
	got := split(spooled)
	if !reflect.DeepEqual(got, split(spool.HoldAll(read(t, file.Path)))) {
		t.Error("the split differs")
	}
	const note = `60 dialogues repeat another or its beginning, and count once with it, such as "d60" in "d0"`
	equal(t, "note", got[0], note)
}
