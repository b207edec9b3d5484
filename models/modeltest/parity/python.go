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

// One interpreter serves all tests of a process, as importing transformers takes
// longer than most tasks. It ends when its input closes, with this process.
var python struct {
	sync.Mutex
	command  *exec.Cmd // nil until it is started, and after it failed
	requests *json.Encoder
	answers  *json.Decoder
	stderr   bytes.Buffer
}

// Ask runs a task in Python. It is for tests behind the tag acceptance.
func Ask(t *testing.T, task string, arguments Arguments, answer any) {
	t.Helper()
	python.Lock()
	defer python.Unlock()
	if python.command == nil {
		if err := start(filepath.Join(datasetstest.Root(t), "bench", "reference")); err != nil {
			t.Fatal(err)
		}
	}
	err := python.requests.Encode(map[string]any{"task": task, "arguments": arguments})
	if err == nil {
		err = python.answers.Decode(answer)
	}
	if err != nil {
		_ = python.command.Process.Kill() // it has most likely ended by itself
		exit := python.command.Wait()
		python.command = nil
		t.Fatalf("%s: %v (%v)\n%s", task, err, exit, &python.stderr)
	}
}

func start(scripts string) error {
	command := exec.Command(filepath.Join(scripts, "python.sh"), filepath.Join(scripts, "networks.py"))
	python.stderr.Reset()
	command.Stderr = &python.stderr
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
	python.command, python.requests, python.answers = command, json.NewEncoder(in), json.NewDecoder(out)
	return nil
}
