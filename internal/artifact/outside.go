package artifact

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"reask/internal/store"
	"reask/schemas"
)

// Outside identifies a data file, or a model's folder, by its content.
func Outside(path string) (input schemas.Input, err error) {
	if input.Path, err = filepath.Abs(path); err != nil {
		return input, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return input, err
	}
	if !info.IsDir() {
		input.Digest, err = store.Digest(path)
		return input, err
	}

	// A trainer's folder also holds logs and optimiser states, which we never read.
	entries, err := os.ReadDir(path)
	if err != nil {
		return input, err
	}
	var names []string
	for _, entry := range entries {
		name := entry.Name()
		if !entry.IsDir() && !strings.HasPrefix(name, ".") && slices.Contains([]string{".json", ".txt", ".safetensors"}, filepath.Ext(name)) {
			names = append(names, name)
		}
	}
	sums, err := digests(path, names)
	input.Digest = store.DigestOf(sums)
	return input, err
}

// unchanged keeps a result from being filed under the key of content that it was not made from.
func unchanged(input schemas.Input) error {
	if input.Digest == "" {
		return nil // a commit cannot change
	}
	now, err := Outside(input.Path)
	if err == nil && now.Digest != input.Digest {
		return fmt.Errorf("%s changed during the run: run again", input.Path)
	}
	return err
}
