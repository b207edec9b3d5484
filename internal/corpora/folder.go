package corpora

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"reask/internal/records"
	"reask/internal/store"
	"reask/schemas"
)

// Files lists the .txt and .md files under a folder, each of which is a passage. Their names are their paths
// within it, sorted, and are the passages' ids. It follows links, and counts what it leaves out by the reason.
func Files(dir string) (names []string, leftOut map[string]int, err error) {
	w := folderWalk{root: dir, pending: []string{""}, leftOut: map[string]int{}}
	// Links come after the folder's own files, so that a file which lies in it keeps its own path as its id.
	for i := 0; i < len(w.pending); i++ {
		if err := w.read(w.pending[i]); err != nil {
			return nil, nil, err
		}
	}
	slices.Sort(w.names)
	return w.names, w.leftOut, nil
}

const (
	otherFilesNote    = "files are hidden or neither .txt nor .md, and are left out"
	repeatedLinksNote = "links lead to folders that are read already or that hold the link, and are not followed"
)

// folderWalk is one listing of a corpus's folder.
type folderWalk struct {
	root    string
	pending []string // the root, as the empty name, and then each linked folder's path within it
	visited []string // the real paths of those that were read
	names   []string
	leftOut map[string]int
}

// read lists the root or a linked folder, as far as the next links.
func (w *folderWalk) read(folder string) error {
	dir := w.root
	if folder != "" {
		dir = store.Join(w.root, folder)
	}
	target := realPath(dir)
	if folder != "" && w.leadsBack(dir, target) {
		w.leftOut[repeatedLinksNote]++
		return nil
	}
	files, err := store.Walk(dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		name := path.Join(folder, file.Name)
		extension := strings.ToLower(path.Ext(name))
		switch {
		case strings.Contains("/"+name, "/.") || !file.IsDir && extension != ".txt" && extension != ".md":
			w.leftOut[otherFilesNote]++
		case file.IsDir:
			w.pending = append(w.pending, name)
		case !w.isVisited(path.Join(target, file.Name)): // an earlier link may have led there
			w.names = append(w.names, name)
		}
	}
	w.visited = append(w.visited, target)
	return nil
}

// leadsBack reports whether a link's target was read already, or holds the root or the link itself.
func (w *folderWalk) leadsBack(link, target string) bool {
	return w.isVisited(target) || liesIn(w.visited[0], target) || liesIn(realPath(path.Dir(link)), target)
}

func (w *folderWalk) isVisited(target string) bool {
	return slices.ContainsFunc(w.visited, func(visited string) bool { return liesIn(target, visited) })
}

func liesIn(inner, outer string) bool {
	return strings.HasPrefix(inner+"/", strings.TrimSuffix(outer, "/")+"/")
}

// realPath follows every link of a path. An address in Cloud Storage has none, and stays as it is.
func realPath(dir string) string {
	absolute, err := store.Abs(dir) // first, since the working folder may be reached by a link too
	if err != nil {
		return dir
	}
	target, err := filepath.EvalSymlinks(absolute)
	if err != nil {
		return dir
	}
	return target
}

func (c *corpus) readFolder() error {
	names, leftOut, err := Files(c.Path)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return fmt.Errorf("%s: the folder has no .txt or .md file; "+
			"name the corpus file in it, or save its texts so", c.Path)
	}
	maps.Copy(c.Counts, leftOut)
	for _, name := range names {
		text, err := records.ReadText(store.Join(c.Path, name))
		if err != nil {
			return err
		}
		if err := c.add(schemas.Passage{ID: name, Text: text}); err != nil {
			return err
		}
	}
	return nil
}
