package opensearchtest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"reask/internal/condatest"
)

const version = "3.5.0"

// The places of OpenSearch and of Java within an installation.
const (
	homeFolder = "libexec/opensearch"
	javaFolder = "lib/jvm"
)

// install gives the conda environment of OpenSearch in the user's cache. It takes 800 MB.
func install(t testing.TB) (prefix string) {
	t.Helper()
	packages := []string{"opensearch=" + version, "openjdk=21"}
	prefix, err := condatest.Install("opensearch-"+version, packages, func(prefix string) (err error) {
		// A conda package holds no empty folder, and the server may not be allowed to make one.
		for _, name := range []string{"plugins", "extensions"} {
			err = errors.Join(err, os.MkdirAll(filepath.Join(prefix, homeFolder, name), 0o777))
		}
		return err
	})
	must(t, err)
	return prefix
}

func run(t testing.TB, program string, args ...string) {
	t.Helper()
	if output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, output)
	}
}
