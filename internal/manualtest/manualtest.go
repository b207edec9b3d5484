// Package manualtest keeps the generated parts of the manual as the code has them.
package manualtest

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"reask/internal/datasets/datasetstest"
)

var rewrite = flag.Bool("rewrite-manual", false, "write the generated regions of the manual, in place of checking them")

var region = regexp.MustCompile(`(?s)<!--generated:(\S+)-->\n(.*?)<!--end-->`)

// Check fails unless a page under docs has exactly these regions, which are given by name.
// With the flag -rewrite-manual, it writes their texts into the page.
func Check(t *testing.T, page string, regions map[string]string) {
	t.Helper()
	path := filepath.Join(datasetstest.Root(t), "docs", page)
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	unused := maps.Clone(regions)
	fresh := region.ReplaceAllStringFunc(string(text), func(old string) string {
		name := region.FindStringSubmatch(old)[1]
		content, known := unused[name]
		if !known {
			t.Errorf("%s: the region %s is unknown, or comes twice: remove it", page, name)
			return old
		}
		delete(unused, name)
		generated := "<!--generated:" + name + "-->\n" + content + "<!--end-->"
		if generated != old && !*rewrite {
			t.Errorf("%s: the region %s differs from the code: run make docs", page, name)
		}
		return generated
	})
	for _, name := range slices.Sorted(maps.Keys(unused)) {
		t.Errorf("%s lacks a region: add the lines <!--generated:%s--> and <!--end-->, and run make docs", page, name)
	}
	if *rewrite && !t.Failed() {
		if err := os.WriteFile(path, []byte(fresh), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// Table lays rows out in Markdown, under a header. A cell loses its closing full stop, as in the rest of the manual.
func Table(header []string, rows [][]string) string {
	text := strings.Join(header, " | ") + "\n" + strings.Repeat("|---", len(header))[1:] + "\n"
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = strings.ReplaceAll(strings.TrimSuffix(cell, "."), "|", `\|`)
		}
		text += strings.Join(cells, " | ") + "\n"
	}
	return text
}
