package main

import (
	"fmt"
	"os"

	"reask/internal/datasets"
	"reask/internal/store"
)

// checkOutput refuses a flag's path if writing a file there would destroy one of the inputs, or something that is no file.
func checkOutput(flag, path string, inputs ...string) error {
	address, err := store.Abs(path)
	if err != nil {
		return fmt.Errorf("%s %s: %w", flag, path, err)
	}
	out, absent := os.Stat(path)
	if absent == nil && !out.Mode().IsRegular() {
		return fmt.Errorf("%s %s is not a plain file: name one", flag, path)
	}
	for _, input := range inputs {
		input, _ = datasets.SplitMember(input)
		if in, err := os.Stat(input); err == nil && os.SameFile(in, out) || store.Join(input) == address {
			return fmt.Errorf("%s %s would overwrite the data: name another file", flag, path)
		}
	}
	return nil
}
