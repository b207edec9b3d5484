package rewriter

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"testing"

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
		q := schemas.Query{Question: c.Question, History: []schemas.Exchange{{Question: "Hello.", Answer: c.Answer}}}
		if got := altered(c.Rewrite, q); got != c.Altered {
			t.Errorf("%q as %q: altered is %v", c.Question, c.Rewrite, got)
		}
	}
}

func TestAGuardedModelSaysYouOnlyIfTheUserDid(t *testing.T) {
	chatter(t, func(r *Rewriter) error {
		limits := r.strictLimits([]schemas.Query{{Question: "Can You say?"}, {Question: "Am I young?"}}, 0)
		you := r.tokenizer.IDs(" you")[0]
		if !slices.Equal(limits.Allowed, []bool{true, false}) || !slices.Contains(limits.Withheld, you) {
			t.Errorf("got %+v", limits)
		}
		return nil
	})
}

func TestOnlyAGuardedModelHasTheGuardInItsKey(t *testing.T) {
	plain, guarded := Spec{Rewriting: schemas.DefaultRewriting()}, Spec{Rewriting: chatting(2048)}
	if !reflect.DeepEqual(plain.ForWriting(), plain) || guarded.ForSampling().Guard != guardVersion {
		t.Errorf("got %+v and %+v", plain.ForWriting(), guarded.ForSampling())
	}
}
