package parity

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"reask/internal/datasets/datasetstest"
)

// Reference is a script under bench/reference that answers tasks. One interpreter serves all tests of a process,
// as importing transformers takes longer than most tasks. It ends when its input closes, with this process.
type Reference struct {
	environment string // the folder under bench whose python.sh has the script's libraries
	script      string

	mutex    sync.Mutex
	command  *exec.Cmd // nil until it is started, and after it failed
	requests *json.Encoder
	answers  *json.Decoder
	stderr   bytes.Buffer
}

var (
	networks = &Reference{environment: "reference", script: "networks.py"}
	// Rankings asks ranx and sentence-transformers.
	Rankings = &Reference{environment: "embed", script: "rankings.py"}
)

// Ask runs a task of networks.py. It is for tests behind the tag acceptance.
func Ask(t *testing.T, task string, arguments Arguments, answer any) {
	t.Helper()
	networks.Ask(t, task, arguments, answer)
}

// Ask runs a task of the script. It is for tests behind the tag acceptance.
func (r *Reference) Ask(t *testing.T, task string, arguments Arguments, answer any) {
	t.Helper()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.command == nil {
		if err := r.start(filepath.Join(datasetstest.Root(t), "bench")); err != nil {
			t.Fatal(err)
		}
	}
	err := r.requests.Encode(map[string]any{"task": task, "arguments": arguments})
	if err == nil {
		err = r.answers.Decode(answer)
	}
	if err != nil {
		_ = r.command.Process.Kill() // it has most likely ended by itself
		exit := r.command.Wait()
		r.command = nil
		t.Fatalf("%s: %v (%v)\n%s", task, err, exit, &r.stderr)
	}
}

func (r *Reference) start(bench string) error {
	python := filepath.Join(bench, r.environment, "python.sh")
	command := exec.Command(python, filepath.Join(bench, "reference", r.script))
	r.stderr.Reset()
	command.Stderr = &r.stderr
	command.Env = append(os.Environ(), "HF_HUB_OFFLINE=1", "PYTHONDONTWRITEBYTECODE=1")
	in, err := command.StdinPipe()
	if err != nil {
		return err
	}
	out, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	r.command, r.requests, r.answers = command, json.NewEncoder(in), json.NewDecoder(out)
	return nil
}
