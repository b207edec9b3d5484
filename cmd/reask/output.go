package main

import (
	"fmt"
	"os"

	"github.com/alecthomas/kong"

	"reask/internal/records"
	"reask/internal/store"
)

// checkOutput refuses a flag's path if writing a file there would replace something that is no
// file, or one of the command's inputs. An input that is a folder stands for all that lies in it.
func checkOutput(flag, path string, inputs ...string) error {
	if _, err := store.Abs(path); err != nil {
		return badInput{fmt.Errorf("%s %s: %w", flag, path, err)}
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return badInput{fmt.Errorf("%s %s is not a plain file: name one", flag, path)}
	}
	for _, input := range inputs {
		input, _ = records.SplitMember(input)
		if input != "" && store.Within(path, input) {
			return badInput{fmt.Errorf("%s %s would overwrite what this command reads, in %s: name another file",
				flag, path, input)}
		}
	}
	return nil
}

// AfterApply is kong's hook. An empty value is mostly a shell variable that was not set. Taken
// for an absent flag, it would turn a gate off, or stand for the current folder.
func (*commands) AfterApply(parsed *kong.Context) error {
	for _, given := range parsed.Path {
		if given.Flag != nil && parsed.FlagValue(given.Flag) == "" {
			return fmt.Errorf("--%s is empty: give it a value, or leave it out", given.Flag.Name)
		}
	}
	return nil
}
