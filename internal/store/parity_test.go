//go:build acceptance

package store_test

import (
	"os/exec"
	"testing"
)

func TestParityOfTablesThroughPandas(t *testing.T) {
	roundTrips(t, func(path string) {
		command := exec.CommandContext(t.Context(), "../../bench/reference/python.sh", "../../bench/reference/tables.py", "copy", path, path)
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	})
}
