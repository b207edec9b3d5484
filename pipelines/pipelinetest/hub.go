package pipelinetest

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"reask/internal/modelfiles"
	"reask/internal/store"
	"reask/models/modeltest/tiny"
	"reask/models/retriever/rerank"
	"reask/models/rewriter/prompt"
)

// PutOnHub writes a tiny model into a hub's cache folder, under a published one's name.
func PutOnHub(cache, name string, spec tiny.Spec) error {
	return putOnHub(cache, name, func(dir string) error { return tiny.Write(dir, spec) })
}

// PutRetrieversOnHub does so for the dense retriever and the reranker that the manual names.
func PutRetrieversOnHub(cache string) error {
	dense := func(dir string) error { return WriteDense(dir, 0) }
	return errors.Join(
		putOnHub(cache, "sentence-transformers/all-MiniLM-L6-v2", withModules(dense)),
		putOnHub(cache, rerank.Example, withModules(func(dir string) error { return tiny.Write(dir, CrossEncoder()) })),
	)
}

// withModules also marks the optional files of sentence-transformers as absent, as a client does that has asked for
// them. Without the hub, a model is otherwise taken to be only partly cached.
func withModules(write func(dir string) error) func(dir string) error {
	return func(dir string) error {
		marks := filepath.Join(dir, "..", "..", ".no_exist", filepath.Base(dir))
		err := write(dir)
		optional := append([]string{modelfiles.Modules, modelfiles.EmbedderConfig}, modelfiles.SentenceConfigs...)
		for _, file := range optional {
			if !store.Exists(filepath.Join(dir, file)) {
				err = errors.Join(err, store.WriteBytes(filepath.Join(marks, file), nil))
			}
		}
		return err
	}
}

func putOnHub(cache, name string, write func(dir string) error) error {
	commit := store.DigestOf(name)[:40] // which identifies a model, so each needs its own
	dir := filepath.Join(cache, "models--"+strings.ReplaceAll(name, "/", "--"))
	return errors.Join(
		store.WriteBytes(filepath.Join(dir, "refs", "main"), []byte(commit)),
		write(filepath.Join(dir, "snapshots", commit)),
	)
}

// ChatModel stands in for the default rewriter. It knows the words of that one's prompt, which so fits.
func ChatModel() tiny.Spec {
	words := regexp.MustCompile(`\pL{3,}`).FindAllString(fmt.Sprint(prompt.Chat()), -1)
	return tiny.Spec{Type: "llama", Words: slices.Compact(slices.Sorted(slices.Values(words)))}
}
