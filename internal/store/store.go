// Package store reads and writes whole files, such that no reader ever sees half of one.
package store

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Write replaces the file with what fill writes, creating its folder if need be.
// If fill fails, the file stays as it was.
func Write(path string, fill func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }() // the error that matters is returned below
	buffer := bufio.NewWriter(file)
	if err := fill(buffer); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	if err := buffer.Flush(); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return file.CloseAtomicallyReplace()
}

// WriteJSON writes a value as indented JSON.
func WriteJSON(path string, value any) error {
	return Write(path, func(out io.Writer) error { return EncodeJSON(out, value) })
}

// EncodeJSON writes a value as indented JSON, for people as well as programs.
func EncodeJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// EncodeLines writes rows as JSON Lines.
func EncodeLines[Row any](out io.Writer, rows []Row) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for _, row := range rows {
		if err := encoder.Encode(row); err != nil {
			return err
		}
	}
	return nil
}

// ReadJSON overwrites the fields of value that the file has.
func ReadJSON(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// Digest is the SHA-256 of a file's content, in hexadecimal.
func Digest(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// DigestOf is the SHA-256 of a value's JSON, in which maps have their keys sorted.
// It panics for a value that has none, which is a mistake in the caller.
func DigestOf(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
