package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"reask/internal/modelfiles"
	"reask/internal/store"
)

const (
	pipelineFile = modelfiles.Pipeline
	settingsFile = modelfiles.TokenizerConfig
	specialsFile = modelfiles.SpecialTokens
	addedFile    = modelfiles.AddedTokens
	bpeFile      = modelfiles.BPEVocabulary
	mergesFile   = modelfiles.Merges
	piecesFile   = modelfiles.WordPieces
	modelFile    = modelfiles.Config
)

var errNoVocabulary = errors.New("no " + modelfiles.Vocabularies +
	": save the model's tokenizer there with save_pretrained")

// Copy copies a folder's tokenizer files into another, which it creates if need
// be. It follows links, as a hub snapshot holds nothing else.
func Copy(from, to string) error {
	has := func(name string) bool { return store.Exists(filepath.Join(from, name)) }
	if !modelfiles.HasVocabulary(has) {
		return fmt.Errorf("tokenizer in %s: %w", from, errNoVocabulary)
	}
	for _, name := range modelfiles.Tokenizer {
		err := store.Copy(filepath.Join(from, name), store.Join(to, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("copying the tokenizer: %w", err)
		}
	}
	return nil
}

// readJSON leaves value as it is if there is no such file.
func readJSON(dir, name string, value any) error {
	content, err := os.ReadFile(filepath.Join(dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, value); err != nil {
		return damaged(name, err)
	}
	return nil
}

func damaged(name string, err error) error {
	return fmt.Errorf("%s is damaged (%w): download or save the model again", name, err)
}

// pair is the two pieces that a merge joins.
type pair [2]string

// UnmarshalJSON takes ["a", "b"], or the older "a b".
func (p *pair) UnmarshalJSON(data []byte) (err error) {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[2]string)(p))
	}
	var line string
	if err := json.Unmarshal(data, &line); err != nil {
		return err
	}
	*p, err = parsePair(line)
	return err
}

func parsePair(line string) (pair, error) {
	left, right, ok := strings.Cut(line, " ")
	if !ok {
		return pair{}, fmt.Errorf("the merge %q is not two pieces", line)
	}
	return pair{left, right}, nil
}

// readBPEFiles reads a BPE model that has no tokenizer.json.
func readBPEFiles(dir string) (vocabulary map[string]int, merges []pair, err error) {
	if err := readJSON(dir, bpeFile, &vocabulary); err != nil {
		return nil, nil, err
	}
	lines, err := readLines(dir, mergesFile)
	if err != nil {
		return nil, nil, err
	}
	for _, line := range lines {
		if line == "" || strings.HasPrefix(line, "#version") {
			continue
		}
		merge, err := parsePair(line)
		if err != nil {
			return nil, nil, damaged(mergesFile, err)
		}
		merges = append(merges, merge)
	}
	return vocabulary, merges, nil
}

// readPiecesFile reads a WordPiece model that has no tokenizer.json.
func readPiecesFile(dir string) (map[string]int, error) {
	lines, err := readLines(dir, piecesFile)
	vocabulary := make(map[string]int, len(lines))
	for id, piece := range lines {
		vocabulary[piece] = id
	}
	return vocabulary, err
}

func readLines(dir, name string) ([]string, error) {
	content, err := os.ReadFile(filepath.Join(dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errNoVocabulary
	}
	var lines []string
	for line := range strings.Lines(string(content)) {
		lines = append(lines, strings.TrimRightFunc(line, unicode.IsSpace))
	}
	return lines, err
}
