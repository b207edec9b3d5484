package store

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/singleflight"
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	downloads  singleflight.Group // the shards of a stage all ask for its model at once
)

// mirror is where this machine keeps its copies of a remote folder's files.
func mirror(dir string) (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "reask", "store", DigestOf(Join(dir))[:24]), err
}

func (cloud) local(path string) (string, error) {
	dir, err := mirror(Dir(path))
	if err != nil {
		return "", err
	}
	copied := filepath.Join(dir, filepath.Base(path))
	_, err, _ = downloads.Do(copied, func() (any, error) {
		attrs, err := attributes(path)
		if err != nil {
			return nil, err
		}
		if sum, err := sumOf(copied, crc32.New(castagnoli)); err == nil && binary.BigEndian.Uint32(sum) == attrs.CRC32C {
			return nil, nil
		}
		return nil, Write(copied, func(out io.Writer) error {
			if err := contentOf(path)(out); err != nil {
				return fmt.Errorf("%w: run again", err)
			}
			return nil
		})
	})
	return copied, err
}

// ModelFiles names the files of a model's folder that reask may read. A trainer's
// folder also holds logs and optimiser states.
func ModelFiles(dir string) (names []string, err error) {
	entries, err := List(dir)
	for _, entry := range entries {
		if !entry.IsDir && !strings.HasPrefix(entry.Name, ".") && slices.Contains([]string{".json", ".txt", ".safetensors"}, filepath.Ext(entry.Name)) {
			names = append(names, entry.Name)
		}
	}
	return names, err
}

// LocalModel is Local for the ModelFiles of a folder.
func LocalModel(dir string) (string, error) {
	if !Remote(dir) {
		return dir, nil
	}
	copied, err := mirror(dir)
	if err != nil {
		return "", err
	}
	names, err := ModelFiles(dir)
	if err != nil {
		return "", err
	}
	for _, name := range names {
		if _, err := Local(Join(dir, name)); err != nil {
			return "", err
		}
	}
	// A file that the model no longer has, such as its heads, would still be loaded.
	here, err := ModelFiles(copied)
	for _, name := range here {
		if slices.Contains(names, name) {
			continue
		}
		if err := RemoveAll(filepath.Join(copied, name)); err != nil {
			return "", err
		}
	}
	return copied, err
}

// CopyModel copies the ModelFiles of one folder into another.
func CopyModel(from, to string) error {
	names, err := ModelFiles(from)
	for _, name := range names {
		if err := Copy(Join(from, name), Join(to, name)); err != nil {
			return err
		}
	}
	return err
}
