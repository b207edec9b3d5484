package artifact

import (
	"cmp"
	"path/filepath"
	"slices"

	"reask/internal/documents/listing"
	"reask/internal/modelfiles"
	"reask/internal/store"
	"reask/schemas"
)

// Outside identifies a data file, or a model's folder, by its content.
func Outside(path string) (schemas.Input, error) { return identify(path, false) }

// OutsideCorpus is Outside for a path that, if it is a folder, holds documents.
func OutsideCorpus(path string) (schemas.Input, error) { return identify(path, true) }

// Members lists the files that count of an outside folder.
func Members(input schemas.Input) ([]string, error) {
	if input.Texts {
		documents, err := listing.Folder(input.Path)
		return documents.Names, err
	}
	return store.ModelFiles(input.Path)
}

func identify(path string, texts bool) (input schemas.Input, err error) {
	if input.Path, err = store.Abs(path); err != nil {
		return input, err
	}
	entry, err := store.Stat(path)
	if err != nil {
		return input, err
	}
	if !entry.IsDir {
		input.Digest, err = store.Digest(path)
		return input, err
	}
	input.Texts = texts
	names, err := Members(input)
	if err != nil {
		return input, err
	}
	if slices.Contains(names, modelfiles.Pipeline) { // then nothing reads the other
		names = slices.DeleteFunc(names, func(name string) bool { return name == modelfiles.SentencePiece })
	}
	sums, err := digests(path, names)
	input.Digest = store.DigestOf(sums)
	return input, err
}

// Share copies an outside input of this machine to where workers can read it,
// unless it is there, and returns it with that path.
func (r Root) Share(input schemas.Input) (schemas.Input, error) {
	entry, err := store.Stat(input.Path)
	if err != nil {
		return input, err
	}
	from, to := input.Path, store.Join(r.inputs(), cmp.Or(input.Digest, input.Commit))
	var names []string
	if entry.IsDir {
		if names, err = Members(input); err != nil {
			return input, err
		}
		input.Path = to
	} else {
		names, from = []string{filepath.Base(from)}, filepath.Dir(from)
		input.Path = store.Join(to, names[0])
	}
	for _, name := range names {
		here, err := store.Digest(store.Join(from, name))
		if err != nil {
			return input, err
		}
		if there, err := store.Digest(store.Join(to, name)); err != nil || there != here {
			if err := store.Copy(store.Join(from, name), store.Join(to, name)); err != nil {
				return input, err
			}
		}
	}
	return input, nil
}
