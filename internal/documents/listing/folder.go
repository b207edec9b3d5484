// Package listing finds the documents of a folder, and the files that can be left out without being read.
// It stands apart from package documents, so that a folder's digest links no parser.
package listing

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"reask/internal/store"
)

// Listing is the documents under a folder.
type Listing struct {
	Dir     string
	Names   []string // their paths within the folder, sorted
	LeftOut LeftOut
}

// Folder lists the documents under a folder. It follows links.
func Folder(dir string) (Listing, error) {
	w := folderWalk{Listing: Listing{Dir: dir, LeftOut: LeftOut{}}, pending: []string{""}}
	// Links come after the folder's own files, so that a file which lies in it keeps its own path as its id.
	for i := 0; i < len(w.pending); i++ {
		if err := w.read(w.pending[i]); err != nil {
			return Listing{}, err
		}
	}
	slices.Sort(w.Names)
	return w.Listing, nil
}

// File lists one file as if it were alone in its folder.
func File(file string) (Listing, error) {
	entry, err := store.Stat(file)
	if err != nil {
		return Listing{}, err
	}
	l := Listing{Dir: store.Dir(file), LeftOut: LeftOut{}}
	l.add(path.Base(file), entry.Size)
	return l, nil
}

func (l *Listing) add(name string, size int64) {
	if reason := check(l.Dir, name, size); reason != "" {
		l.LeftOut.Add(reason, name)
		return
	}
	l.Names = append(l.Names, name)
}

// folderWalk is one listing of a folder.
type folderWalk struct {
	Listing
	pending []string // the root, as the empty name, and then each linked folder's path within it
	visited []string // the real paths of those that were read
}

// read lists the root or a linked folder, as far as the next links.
func (w *folderWalk) read(folder string) error {
	dir := w.Dir
	if folder != "" {
		dir = store.Join(w.Dir, folder)
	}
	target := realPath(dir)
	if folder != "" && w.leadsBack(dir, target) {
		w.LeftOut.Add(RepeatedLink, folder)
		return nil
	}
	files, err := store.Walk(dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		name := path.Join(folder, file.Name)
		switch {
		case strings.Contains("/"+name, "/."):
			w.LeftOut.Add(Hidden, name)
		case file.IsDir:
			w.pending = append(w.pending, name)
		case !w.isVisited(path.Join(target, file.Name)): // an earlier link may have led there
			w.add(name, file.Size)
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
