package hub

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"reask/internal/store"
)

const (
	configFile  = "config.json"
	weightsFile = "model.safetensors"
)

var settingsFiles = []string{configFile, "reask.json"}

// modelFiles ends with the weights, so that an interrupted Fetch never leaves a
// snapshot that looks usable but lacks a setting.
var modelFiles = slices.Concat(settingsFiles, []string{
	"tokenizer_config.json", "special_tokens_map.json", "added_tokens.json",
	"tokenizer.json", "vocab.json", "merges.txt", "vocab.txt", "spiece.model",
	"heads.safetensors", weightsFile,
})

var (
	etagPattern   = regexp.MustCompile(`^[0-9A-Za-z][\w-]{0,127}$`)
	sha256Pattern = regexp.MustCompile(`^[0-9a-f]{64}$`)
	errCorrupt    = errors.New("the download does not match the hub's size or checksum: try again, and check any proxy or mirror")
)

// Fetch returns the folder that holds a model's config.json, tokenizer files,
// model.safetensors and, if it has them, reask.json and heads.safetensors. It
// downloads what the cache lacks, and makes no request if that is nothing.
func Fetch(ctx context.Context, m Model, progress Progress) (dir string, err error) {
	return fetchFiles(ctx, m, modelFiles, progress)
}

// FetchSettings is Fetch for config.json and reask.json alone, which is enough to plan with.
func FetchSettings(ctx context.Context, m Model) (dir string, err error) {
	return fetchFiles(ctx, m, settingsFiles, nil)
}

func fetchFiles(ctx context.Context, m Model, files []string, progress Progress) (dir string, err error) {
	if !IsName(m.Name) || strings.Contains(m.Name, "@") || !commitPattern.MatchString(m.Commit) {
		return "", fmt.Errorf("model %q at %q: a name and a full commit are needed; resolve the name first", m.Name, m.Commit)
	}
	cache, err := openCache(m.Name)
	if err != nil {
		return "", err
	}
	remote, err := openRemote(m.Name, m.Commit)
	if err != nil {
		return "", err
	}
	f := fetcher{m, cache, remote, progress}

	// transformers never asks for some of our optional files, so what it cached
	// is usable without being complete.
	whole := slices.Contains(files, weightsFile)
	usable := f.has(configFile) && (!whole || f.has(weightsFile) && f.hasVocabulary())
	for _, file := range files {
		required := file == configFile || file == weightsFile
		switch {
		case f.has(file):
			continue
		case store.Exists(cache.absenceMark(m.Commit, file)):
			if required {
				return "", lacks(m.Name, file)
			}
			continue
		case offline():
			if !usable {
				return "", notCached(m.Name)
			}
			continue
		}
		err := f.fetch(ctx, file, usable)
		if usable && (unreachable(err) || errors.Is(err, os.ErrPermission) || errors.Is(err, syscall.EROFS)) {
			break
		}
		if absent(err) && !required {
			_ = store.WriteBytes(cache.absenceMark(m.Commit, file), nil) // it only saves a request
		} else if err != nil {
			return "", explain(m.Name, file, err)
		}
	}
	if whole && !f.hasVocabulary() {
		return "", lacks(m.Name, "tokenizer.json, vocab.json with merges.txt, vocab.txt or spiece.model")
	}
	return cache.snapshot(m.Commit), nil
}

type fetcher struct {
	Model
	cache    cache
	remote   remote
	progress Progress
}

func (f fetcher) has(file string) bool { return f.cache.has(f.Commit, file) }

func (f fetcher) hasVocabulary() bool {
	return f.has("tokenizer.json") || f.has("vocab.txt") || f.has("spiece.model") || f.has("vocab.json") && f.has("merges.txt")
}

// fetch adds one file to the snapshot. Another commit may have brought its blob.
func (f fetcher) fetch(ctx context.Context, file string, hurried bool) error {
	claimed, err := f.remote.describe(ctx, file, hurried)
	if err != nil {
		return err
	}
	if !etagPattern.MatchString(claimed.etag) {
		return errors.New("the server gave no valid ETag: check that HF_ENDPOINT is a Hugging Face hub")
	}
	unlock, err := lock(ctx, filepath.Join(f.cache.locks, claimed.etag+".lock"))
	if err != nil {
		return err
	}
	defer unlock()
	if f.has(file) { // whoever held the lock fetched it
		return nil
	}
	if !store.Exists(f.cache.blob(claimed.etag)) {
		if err := f.download(ctx, file, claimed); err != nil {
			return err
		}
	}
	return f.cache.link(f.Commit, file, claimed.etag)
}

func (f fetcher) download(ctx context.Context, file string, claimed description) error {
	blob := f.cache.blob(claimed.etag)
	if err := os.MkdirAll(filepath.Dir(blob), 0o777); err != nil {
		return err
	}
	partial := blob + ".incomplete"
	resumed := store.Exists(partial)
	t := transfer{client: f.remote.client, address: f.remote.prefix + file, name: file, progress: f.progress, immutable: true}
	if err := t.into(ctx, partial); err != nil {
		return err
	}
	if err := verify(partial, claimed); err != nil {
		if os.Remove(partial) == nil && resumed { // the earlier run's bytes may be to blame
			return f.download(ctx, file, claimed)
		}
		return err
	}
	return os.Rename(partial, blob)
}

func verify(path string, claimed description) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if claimed.size >= 0 && info.Size() != claimed.size {
		return errCorrupt
	}
	if !sha256Pattern.MatchString(claimed.etag) {
		return nil
	}
	digest, err := store.Digest(path)
	if err == nil && digest != claimed.etag {
		return errCorrupt
	}
	return err
}
