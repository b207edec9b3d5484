package rewriter

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"reask/models/rewriter/prompt"
	"reask/schemas"
)

// The exported Python is held to the same cases.
func TestARewriteMustKeepTheUsersVoiceAndMeaning(t *testing.T) {
	text, err := os.ReadFile("testdata/altered.json")
	if err != nil {
		t.Fatal(err)
	}
	var cases []struct {
		Answer, Question, Rewrite string
		Altered                   bool
	}
	if err := json.Unmarshal(text, &cases); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		earlier := schemas.Exchange{Question: "How much is a ferry pass?", Answer: c.Answer}
		q := schemas.Query{Question: c.Question, History: []schemas.Exchange{earlier}}
		if got := altered(c.Rewrite, q, prompt.Chat().Examples); got != c.Altered {
			t.Errorf("%q as %q: altered is %v", c.Question, c.Rewrite, got)
		}
	}
}

func TestAGuardedModelSaysYouAndThereOnlyIfTheUserDid(t *testing.T) {
	chatter(t, func(r *Rewriter) error {
		limits := r.strictLimits([]schemas.Query{{Question: "Can You say?"}, {Question: "Is there one?"},
			{Question: "Am I young there?"}}, 0)
		for allowed, word := range []string{" you", " there"} {
			id := r.tokenizer.IDs(word)[0]
			for i, ids := range limits.Allowed {
				withheld := slices.Contains(limits.Withheld, id) && !slices.Contains(ids, id)
				if banned := withheld || slices.Contains(limits.Banned, id); banned == (i == allowed) {
					t.Errorf("%q is banned for question %d: %v", word, i, banned)
				}
			}
		}
		return nil
	})
}
