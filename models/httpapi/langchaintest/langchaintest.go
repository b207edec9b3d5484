// Package langchaintest runs LangChain's BM25 retriever behind FastAPI on loopback, for tests behind the tag
// acceptance.
package langchaintest

import (
	"bufio"
	_ "embed" // for the server
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"reask/internal/condatest"
	"reask/internal/store"
	"reask/schemas"
)

//go:embed server.py
var program string

var requirements = []string{"langchain-community==0.4.2", "rank-bm25==0.2.2", "fastapi==0.163.2", "uvicorn==0.54.0"}

// Server has the same retriever behind two routes.
type Server struct {
	// Search speaks as reask expects without further settings.
	Search string
	// Documents takes a GET with the parameters q and k, and replies with a list of LangChain's own Documents.
	// Each has its text in page_content, and its id in metadata.source.
	Documents string
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Start installs Python and the libraries into the user's cache if need be, and serves passages until the test ends.
func Start(t testing.TB, passages []schemas.Passage) Server {
	t.Helper()
	python, err := condatest.Python("langchain", requirements)
	must(t, err)
	var rows []map[string]string
	for _, passage := range passages {
		rows = append(rows, map[string]string{"id": passage.ID, "text": passage.Whole()})
	}
	file := filepath.Join(t.TempDir(), "passages.json")
	must(t, store.WriteJSON(file, rows))

	command := exec.CommandContext(t.Context(), python, "-I", "-c", program, file)
	command.Env = []string{"PATH=" + os.Getenv("PATH")} // LangChain would send traces if a variable said so
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	command.Stderr = os.Stderr
	output, err := command.StdoutPipe()
	must(t, err)
	must(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // it is killed with the test's context
	port, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		t.Fatalf("the LangChain server did not start: %v", err)
	}
	address := "http://127.0.0.1:" + strings.TrimSpace(port)
	return Server{Search: address + "/search", Documents: address + "/documents"}
}
