package metrics_test

import (
	"testing"

	"reask/internal/metrics"
)

func TestNormalize(t *testing.T) {
	for text, want := range map[string]string{
		"":                                "",
		"  The Ferry,\tan OLD one.\n":     "ferry old one",
		"a an the":                        "",
		"theatre and another":             "theatre and another",
		"the-end t.h.e _a_":               "theend", // punctuation goes first
		"piña año thé a½":                 "piña año thé a½",
		"“the mill”—a ruin":               "“ mill”— ruin", // other punctuation stays, and ends a word
		"a\u0301":                         "\u0301",        // a combining mark is no word character
		"one\u00a0two\x1fthree\u200bfour": "one two three\u200bfour",
		"ΟΔΟΣ İZ":                         "οδος i\u0307z",
	} {
		if got := metrics.Normalize(text); got != want {
			t.Errorf("Normalize(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestCopied(t *testing.T) {
	for rewrite, want := range map[string]bool{
		"When did Éva leave?":       true,
		"  when DID\téva  leave?\n": true,
		"When did Éva leave":        false,
		"When did Éva leave ?":      false,
		"":                          false,
	} {
		if got := metrics.Copied("When did Éva leave?", rewrite); got != want {
			t.Errorf("Copied(%q) = %v", rewrite, got)
		}
	}
}

func BenchmarkF1(b *testing.B) {
	for b.Loop() {
		metrics.F1("the old ferry, which left the harbour at dawn", "An old ferry")
	}
}
