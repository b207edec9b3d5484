package store

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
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

// ReadOptionalJSON is ReadJSON for a file that may be absent. The value then stays as it is.
func ReadOptionalJSON(path string, value any) error {
	if err := ReadJSON(path, value); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// OneOrMany is a list that JSON may also give as its only item.
type OneOrMany[Item any] []Item

// UnmarshalJSON leaves the list as it is for a null.
func (list *OneOrMany[Item]) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case 'n':
		return nil
	case '[':
		return json.Unmarshal(data, (*[]Item)(list))
	}
	*list = make([]Item, 1)
	return json.Unmarshal(data, &(*list)[0])
}

// DigestOf is the SHA-256 of a value's JSON, in which maps have their keys sorted.
// It panics for a value that has no JSON, which is a mistake in the caller.
func DigestOf(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
