// Package condatest installs the programs that tests and benchmarks run, from conda-forge into the user's cache.
package condatest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gofrs/flock"

	"reask/internal/store"
)

// Install gives the environment of a name, which must change with its packages. If it is absent,
// Install creates it and calls finish, which may be nil.
func Install(name string, packages []string, finish func(prefix string) error) (prefix string, err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix = filepath.Join(cache, "reask", name)
	if err := os.MkdirAll(filepath.Dir(prefix), 0o777); err != nil {
		return "", err
	}
	lock := flock.New(prefix + ".lock") // packages are tested side by side
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	complete := filepath.Join(prefix, ".complete")
	if store.Exists(complete) {
		return prefix, nil
	}
	err = create(prefix, packages)
	if err == nil && finish != nil {
		err = finish(prefix)
	}
	if err != nil {
		return "", fmt.Errorf("installing %s: %w", name, err)
	}
	return prefix, store.WriteBytes(complete, nil)
}

// Python returns the interpreter of an environment that has these requirements from PyPI.
func Python(name string, requirements []string) (string, error) {
	python := func(prefix string) string { return filepath.Join(prefix, "bin", "python") }
	name += "-" + store.DigestOf(requirements)[:12]
	prefix, err := Install(name, []string{"python=3.12", "pip"}, func(prefix string) error {
		install := []string{"-I", "-m", "pip", "install", "--quiet"}
		return Run(python(prefix), append(install, requirements...)...)
	})
	return python(prefix), err
}

func create(prefix string, packages []string) error {
	if err := os.RemoveAll(prefix); err != nil {
		return err
	}
	args := []string{"create", "--yes", "--quiet", "--prefix", prefix}
	args = append(args, "--override-channels", "--channel", "conda-forge")
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		program, err := exec.LookPath(name)
		if err == nil {
			return Run(program, append(args, packages...)...)
		}
	}
	return errors.New("it comes from conda-forge: put micromamba, mamba or conda on the PATH")
}

// Run runs a program to its end. If it fails, the error has its output.
func Run(program string, args ...string) error {
	output, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}
