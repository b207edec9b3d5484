package pipelinetest

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"reask/internal/store"
	"reask/models/modeltest/tiny"
	"reask/models/rewriter/prompt"
)

// PutOnHub writes a tiny model into a hub's cache folder, under a published one's name.
func PutOnHub(cache, name string, spec tiny.Spec) error {
	dir, commit := filepath.Join(cache, "models--"+strings.ReplaceAll(name, "/", "--")), strings.Repeat("a", 40)
	return errors.Join(
		store.WriteBytes(filepath.Join(dir, "refs", "main"), []byte(commit)),
		tiny.Write(filepath.Join(dir, "snapshots", commit), spec),
	)
}

// ChatModel stands in for the default rewriter. It knows the words of that one's prompt, which so fits.
func ChatModel() tiny.Spec {
	words := regexp.MustCompile(`\pL{3,}`).FindAllString(fmt.Sprint(prompt.Chat()), -1)
	return tiny.Spec{Type: "llama", Words: slices.Compact(slices.Sorted(slices.Values(words)))}
}
