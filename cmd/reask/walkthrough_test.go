package main

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"reask/internal/datasets/datasetstest"
	"reask/models/httpapi/httpapitest"
	"reask/schemas"
)

// fenced lists the blocks of a page of the manual that are in a language.
func (p project) fenced(page, language string) (blocks []string) {
	content, err := os.ReadFile(filepath.Join(datasetstest.Root(p.T), "docs", page))
	p.must(err)
	fence := regexp.MustCompile("(?s)```" + language + "\n(.*?)```")
	for _, block := range fence.FindAllStringSubmatch(string(content), -1) {
		blocks = append(blocks, block[1])
	}
	return blocks
}

// blocks joins the fenced blocks of a page.
func (p project) blocks(page, language string) string {
	return strings.Join(p.fenced(page, language), "")
}

// follow has a shell run a path's commands, with the example data in the given folder.
func (p project) follow(script, examples string, want ...string) {
	p.Helper()
	demo := os.DirFS(filepath.Join(datasetstest.Root(p.T), "experiments", "demo"))
	p.must(os.CopyFS(p.path(examples), demo))
	output := p.shell(0, script, "HOME="+p.dir)
	for _, part := range want {
		if !strings.Contains(output, part) {
			p.Errorf("%q is not in:\n%s", part, output)
		}
	}
}

// The hub's cache is empty, since this path promises no download. The example data lies as in an archive.
func TestThePathOfARAGTeamWorks(t *testing.T) {
	p := newProject(t, 1)
	p.Setenv("HF_HUB_CACHE", p.path("empty"))
	blocks := p.fenced("paths/rag-team.md", "sh")
	want := []string{"To ship it", "requests to the judge", "corpus has changed", "exit status 3"}
	if _, err := exec.LookPath("curl"); err == nil {
		want = append(want, `{"rewrite":"`, "finishing the requests")
	} else {
		t.Log("curl is not installed, so the commands around the server are left out")
		blocks = slices.DeleteFunc(blocks, regexp.MustCompile(`reask serve|curl|kill`).MatchString)
	}

	free, err := net.Listen("tcp", "127.0.0.1:0")
	p.must(err, free.Close())
	services := httpapitest.NewServer(t, "", http.NotFound)
	script := strings.NewReplacer(
		"http://localhost:8000", services.URL,
		"http://localhost:8080", services.URL,
		"reask serve", "reask serve --listen "+free.Addr().String(),
		"localhost:8080", "--noproxy '*' "+free.Addr().String(),
	).Replace(strings.Join(blocks, ""))
	// A step that fails must not leave the server running.
	p.follow("trap 'kill $! 2>/dev/null || true' EXIT\n"+script, "share/reask/experiments/demo", want...)
	if asked := len(services.Received()); asked > 0 {
		t.Errorf("init and plan sent %d requests", asked)
	}
}

// Tiny models stand under the published ones' names. The example data lies as in a clone.
func TestThePathOfAResearcherWorks(t *testing.T) {
	p := newProject(t, 1)
	p.onHub()
	p.follow(p.blocks("paths/researcher.md", "sh"), "experiments/demo",
		"ppo/ppo: done", "choose/best: done", "route/sparing: done", "wrote out/results.json")
}

func TestTheGoExampleBuildsInAnotherModule(t *testing.T) {
	p := newProject(t, 1)
	p.onHub()
	p.write("ours/main.go", p.blocks("serving.md", "go"))
	output := p.shell(0, "cd ours\n"+p.blocks("serving.md", "bash"),
		"CHECKOUT="+datasetstest.Root(t), "MODEL="+schemas.DefaultRewriter, "GOPROXY=off", "GOFLAGS=")
	if !strings.HasSuffix(output, "When did it sink?\n") { // a tiny model's text falls back
		t.Errorf("got %s", output)
	}
}
