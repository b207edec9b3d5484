//go:build acceptance

package main

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"reask/internal/condatest"
	"reask/internal/serve"
	"reask/models/exported"
	"reask/models/httpapi"
	"reask/models/httpapi/httpapitest"
	"reask/models/rewriter/rules"
)

const pythonExamples = "../../experiments/python"

func TestAcceptanceThePythonExamplesSearchWithTheRewriteOrElseTheQuestion(t *testing.T) {
	p := project{t, t.TempDir()}
	requirements, err := os.ReadFile(pythonExamples + "/requirements.txt")
	p.must(err)
	python, err := condatest.Python("frameworks", strings.Fields(string(requirements)))
	p.must(err)

	const token = "a-token-of-some-length"
	t.Setenv(serve.TokenVariable, token)
	mock := func(handler http.HandlerFunc) string { return httpapitest.NewServer(t, "/rewrite", handler).URL }
	p.must(exported.WriteSpec(p.path("rule"), rules.Rule{Paste: "history"}, nil),
		exported.WriteSpec(p.path("slow"), httpapi.Rewriter{API: httpapi.API{URL: mock(httpapitest.Stalling)}}, nil))
	up, stopUp := p.serve("serve", "--rewriter", "rule")
	defer stopUp()
	slow, stopSlow := p.serve("serve", "--rewriter", "slow")
	defer stopSlow()
	replying := func(body string) string {
		return strings.TrimSuffix(mock(httpapitest.Replying(http.StatusOK, body)), "/rewrite")
	}
	type arguments = map[string]any
	servers := map[string]arguments{ // by the cause that must be logged
		"":                          {"url": up, "token": token, "timeout": 60},
		"status 401":                {"url": up, "timeout": 60},
		"ReadTimeout":               {"url": slow, "token": token, "timeout": 0.5},
		"JSONDecodeError":           {"url": replying("<html>Down for maintenance</html>"), "timeout": 60},
		"a reply without a rewrite": {"url": replying(`{"rewrite": null}`), "timeout": 60},
	}
	down, stop := p.serve("serve", "--rewriter", "rule")
	stop()
	servers["ConnectError"] = arguments{"url": down, "token": token}

	encoded, err := json.Marshal(servers)
	p.must(err)
	command := exec.CommandContext(t.Context(), python, "-B", "testdata/frameworks.py", string(encoded))
	command.Env = []string{"PYTHONPATH=" + pythonExamples} // a framework would send traces if a variable said so
	command.Stderr = t.Output()
	output, err := command.Output()
	p.must(err)
	if got := strings.Count(string(output), "\n"); got != 4*len(servers) {
		t.Fatalf("got %d lines:\n%s", got, output)
	}
	for line := range strings.Lines(string(output)) {
		var got struct {
			Server, Found    string
			Searched, Logged []string
		}
		p.must(json.Unmarshal([]byte(line), &got))
		query, found, logged := "What did the Silver Gull carry? Salt. When did it sink?", "1911", []string{}
		if got.Server != "" {
			query, found = "When did it sink?", "Did it sink?"
			logged = []string{"reask gave no rewrite (" + got.Server + "), so the question is searched as it is"}
		}
		if !slices.Equal(got.Searched, []string{query}) || !strings.Contains(got.Found, found) ||
			!slices.Equal(got.Logged, logged) {
			t.Errorf("got %s", line)
		}
	}
}
