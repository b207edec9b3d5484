// Package parity holds the networks and their trainers to transformers and
// PyTorch, which answer through bench/reference/networks.py. It also holds
// fusion and reranking to their libraries, through rankings.py beside that script.
//
// A plain go test compares with the answers stored in each package's testdata.
// With the tag acceptance, the same tests ask Python afresh. To store its answers:
//
//	REASK_UPDATE=1 go test -count=1 -tags acceptance -run ParityOfTiny ./models/...
package parity

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Arguments are those of a task in a script, by name.
type Arguments map[string]any

// Expect is Reference.Expect for a task of networks.py.
func Expect(t *testing.T, task string, arguments Arguments, answer any) {
	t.Helper()
	networks.Expect(t, task, arguments, answer)
}

// Expect fills in the reference's answer to a task, which is stored under the
// test's name. So a test may call it only once.
func (r *Reference) Expect(t *testing.T, task string, arguments Arguments, answer any) {
	t.Helper()
	name := strings.ReplaceAll(strings.TrimPrefix(t.Name(), "TestParityOf"), "/", "-")
	path := filepath.Join("testdata", name+".json")
	var raw json.RawMessage
	var err error
	if live {
		r.Ask(t, task, arguments, &raw)
		if os.Getenv("REASK_UPDATE") != "" {
			err = write(path, raw)
		}
	} else {
		raw, err = os.ReadFile(path)
	}
	if err == nil {
		err = json.Unmarshal(raw, answer)
	}
	if err != nil {
		t.Fatal(err)
	}
}

var listEnd = regexp.MustCompile(`(\]+,) `)

// write gives each list a line, so that a change to one shows as such.
func write(path string, raw []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, append(listEnd.ReplaceAll(raw, []byte("$1\n")), '\n'), 0o666)
}
