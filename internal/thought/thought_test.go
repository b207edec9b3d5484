package thought

import (
	"strings"
	"testing"
)

func TestOnlyWhatFollowsAThoughtIsKept(t *testing.T) {
	for _, c := range []struct {
		message, text string
		closed        bool
	}{
		{" When did it open? ", "When did it open?", true},
		{"<think>It is the ferry.</think>\n\nWhen does the ferry go?", "When does the ferry go?", true},
		{"It is the ferry.\n</think>\n\nWhen does the ferry go?", "When does the ferry go?", true},
		{"[THINK]The ferry.[/THINK]When does the ferry go?", "When does the ferry go?", true},
		{"<Thought>One.</Thought> <thinking>Two.</thinking> At noon.", "At noon.", true},
		{"<think>It may be the ferry, or", "", false},
		{"<think>One.</think><think>Two", "", false},
		{"Wrap it in <think> and </think> tags.", "Wrap it in <think> and </think> tags.", true},
	} {
		if text, closed := Strip(c.message); text != c.text || closed != c.closed {
			t.Errorf("%q gives %q and %v, want %q and %v", c.message, text, closed, c.text, c.closed)
		}
	}
}

func FuzzStrip(f *testing.F) {
	f.Add("<think>a</think> b [/THINK]")
	f.Fuzz(func(t *testing.T, message string) {
		if text, _ := Strip(message); !strings.HasSuffix(strings.TrimSpace(message), text) {
			t.Errorf("%q is not the end of %q", text, message)
		}
	})
}
