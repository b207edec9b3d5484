package store

import (
	"fmt"
	"path/filepath"
	"strings"
)

const scheme = "gs://"

// Remote reports whether a path is in Cloud Storage.
func Remote(path string) bool { return strings.HasPrefix(path, scheme) }

// keepScheme applies a function of package filepath, which would merge the scheme's slashes.
func keepScheme(path string, f func(string) string) string {
	if rest, remote := strings.CutPrefix(path, scheme); remote {
		return scheme + f(rest)
	}
	return f(path)
}

// Join is filepath.Join for any path.
func Join(dir string, names ...string) string {
	return keepScheme(dir, func(dir string) string { return filepath.Join(dir, filepath.Join(names...)) })
}

// Dir is filepath.Dir for any path.
func Dir(path string) string { return keepScheme(path, filepath.Dir) }

// Abs is filepath.Abs for any path. It refuses addresses of other kinds.
func Abs(path string) (string, error) {
	if Remote(path) {
		return Join(path), nil
	}
	if other, _, found := strings.Cut(path, "://"); found {
		return "", fmt.Errorf("cannot use %s:// addresses here: give a path on this machine, or a gs:// address", other)
	}
	return filepath.Abs(path)
}
