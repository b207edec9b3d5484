package store

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
)

// WriteJSON writes a value as indented JSON.
func WriteJSON(path string, value any) error {
	return Write(path, func(out io.Writer) error { return EncodeJSON(out, value) })
}

// CreateJSON is WriteJSON by Create.
func CreateJSON(path string, value any) error {
	return Create(path, func(out io.Writer) error { return EncodeJSON(out, value) })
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
	data, err := Read(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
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
