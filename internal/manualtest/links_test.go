package manualtest_test

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"reask/internal/datasets/datasetstest"
)

var (
	codeBlock   = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
	link        = regexp.MustCompile(`(?:\]\(|(?:src|href)=")([^)"\s]+)`)
)

// prose returns a page without its blocks of code, in which nothing is a heading or a link.
func prose(files fs.FS, page string) (string, error) {
	text, err := fs.ReadFile(files, page)
	return codeBlock.ReplaceAllString(string(text), ""), err
}

// anchors lists those that GitHub gives to the headings of a text.
func anchors(text string) (all []string) {
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		anchor := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		if seen[anchor]++; seen[anchor] > 1 {
			anchor = fmt.Sprint(anchor, "-", seen[anchor]-1)
		}
		all = append(all, anchor)
	}
	return all
}

func resolves(files fs.FS, page, target string) bool {
	file, anchor, hasAnchor := strings.Cut(target, "#")
	if file != "" {
		page = path.Join(path.Dir(page), file)
	}
	if !hasAnchor {
		_, err := fs.Stat(files, page)
		return err == nil
	}
	text, err := prose(files, page)
	return err == nil && slices.Contains(anchors(text), anchor)
}

// brokenLinks lists the relative links of a page that lead to no file, or to no heading.
func brokenLinks(t *testing.T, files fs.FS, page string) (broken []string) {
	text, err := prose(files, page)
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(text, ""), -1) {
		if target := match[1]; !strings.Contains(target, ":") && !resolves(files, page, target) {
			broken = append(broken, target)
		}
	}
	return broken
}

func TestEveryLinkInTheManualResolves(t *testing.T) {
	root := os.DirFS(datasetstest.Root(t))
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && !strings.HasPrefix(name+"/", "docs/"):
			return fs.SkipDir
		case path.Ext(name) == ".md":
			for _, target := range brokenLinks(t, root, name) {
				t.Errorf("%s links to %s, which does not exist", name, target)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestALinkToAMissingFileOrHeadingIsFound(t *testing.T) {
	files := fstest.MapFS{
		"b.md": {Data: []byte("# What's `new`?\n## Keys\n## Keys\n```sh\n# comment\n```\n")},
		"docs/a.md": {Data: []byte("# Own\n[1](#own) [2](../b.md#whats-new) [3](../b.md#keys-1) `[4](code)` " +
			"[5](https://example.com/x) [6](#other) [7](../b.md#comment) ![8](gone.png)")},
	}
	want := []string{"#other", "../b.md#comment", "gone.png"}
	if got := brokenLinks(t, files, "docs/a.md"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
