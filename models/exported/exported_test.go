package exported_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"reask/models/exported"
	"reask/models/modeltest/tiny"
	"reask/models/torch"
	"reask/schemas"
)

func TestManyGoroutinesGetWhatOneWouldAndCloseFreesTheModel(t *testing.T) {
	dir := t.TempDir()
	if err := tiny.Write(dir, tiny.Spec{Type: "gpt2", Gain: 5}); err != nil {
		t.Fatal(err)
	}
	if _, err := exported.Open(t.Context(), dir, exported.Options{}); !strings.Contains(fmt.Sprint(err), "template") {
		t.Errorf("a model without a prompt gave %v", err)
	}
	before := torch.Live()
	r, err := exported.Open(t.Context(), dir, exported.Options{Template: "{history}{question}", Precision: "fp32"})
	if err != nil {
		t.Fatal(err)
	}
	ask := func(i int) exported.Result {
		result, err := r.Rewrite(t.Context(), []schemas.Message{
			{Role: "user", Content: fmt.Sprint("what is ", i*i)}, {Role: "assistant", Content: "a number"},
			{Role: "user", Content: fmt.Sprint("and ", i)},
		})
		if err != nil {
			t.Error(err)
		}
		return result
	}
	alone := make([]exported.Result, 40)
	for i := range alone {
		alone[i] = ask(i)
	}
	var callers sync.WaitGroup
	for i, want := range alone {
		callers.Go(func() {
			if got := ask(i); got != want || got.Rewrite == "" {
				t.Errorf("question %d: got %+v, want %+v", i, got, want)
			}
		})
	}
	callers.Wait()
	if batches := r.Batches(); batches.Questions != 80 || batches.Count == 80 {
		t.Errorf("got %+v", batches)
	}

	if _, err := r.Rewrite(t.Context(), []schemas.Message{{Role: "assistant", Content: "Hello."}}); err == nil {
		t.Error("a conversation without a question was taken")
	}
	if err := errors.Join(r.Close(), r.Close()); err != nil || torch.Live() != before {
		t.Errorf("closing gave %v, and left %d tensors", err, torch.Live()-before)
	}
	if _, err := r.RewriteQuery(t.Context(), schemas.Query{Question: "a"}); !errors.Is(err, exported.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}
