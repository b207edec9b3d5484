package loaded_test

import (
	"sync"
	"testing"

	"reask/models"
	"reask/models/modeltest/tiny"
	"reask/models/nn/loaded"
	"reask/models/reader"
	"reask/models/rewriter"
	"reask/models/torch"
	"reask/schemas"
)

type pair struct {
	reader   *reader.Reader
	rewriter *rewriter.Rewriter
}

// get leases two models, and releases them at once.
func get(readerDir, rewriterDir string, history int) (m pair, err error) {
	env := loaded.LocalEnv(torch.Reference)
	defer loaded.DeviceOf(env).Lease.Release()
	reading, rewriting := schemas.DefaultReading(), schemas.DefaultRewriting()
	reading.History, rewriting.Prompt.History = history, history
	if m.reader, err = (reader.Spec{Reading: reading, Model: models.FileAt(readerDir)}).Open(env); err != nil {
		return m, err
	}
	m.rewriter, err = rewriter.Spec{Rewriting: rewriting, Model: models.FileAt(rewriterDir)}.Open(env)
	return m, err
}

func mustGet(t *testing.T, readerDir, rewriterDir string) {
	t.Helper()
	if _, err := get(readerDir, rewriterDir, 0); err != nil {
		t.Fatal(err)
	}
}

// folders writes a reader and a rewriter, and checks in the end that Clear frees all that was loaded.
func folders(t *testing.T) (readerDir, rewriterDir string) {
	before := torch.Live()
	t.Cleanup(func() {
		if err := torch.Do(func() error { loaded.Clear(); return nil }); err != nil || torch.Live() != before {
			t.Errorf("Clear left %d tensors (%v)", torch.Live()-before, err)
		}
	})
	return tiny.Folder(t, tiny.Spec{Type: "roberta", SpanHead: true}), tiny.Folder(t, tiny.Spec{Type: "gpt2"})
}

func TestAllWhoUseAModelShareOneCopyUnderTheirOwnSettings(t *testing.T) {
	readerDir, rewriterDir := folders(t)
	otherReader, otherRewriter := folders(t)
	before := loaded.Loads()
	var shards sync.WaitGroup
	for history := range 16 {
		shards.Go(func() {
			for _, dirs := range [][2]string{{readerDir, rewriterDir}, {otherReader, otherRewriter}} {
				got, err := get(dirs[0], dirs[1], history)
				if err != nil || got.reader.Settings.History != history ||
					got.rewriter.Settings.Prompt.History != history {
					t.Errorf("got %+v and %v, want a history of %d", got, err, history)
				}
			}
		})
	}
	shards.Wait()
	if loads := loaded.Loads() - before; loads != 4 {
		t.Errorf("four models took %d loads", loads)
	}
}

func TestOnlyIdleModelsMakeRoom(t *testing.T) {
	defer torch.ImitateGPU(1)() // which has room for none
	readerDir, rewriterDir := folders(t)
	otherReader, otherRewriter := folders(t)
	env := loaded.LocalEnv(torch.Reference)
	defer loaded.DeviceOf(env).Lease.Release()
	held, err := reader.Spec{Reading: schemas.DefaultReading(), Model: models.FileAt(readerDir)}.Open(env)
	if err != nil {
		t.Fatal(err)
	}
	before := loaded.Loads()
	mustGet(t, readerDir, rewriterDir)
	mustGet(t, otherReader, otherRewriter)
	mustGet(t, readerDir, rewriterDir)
	if loads := loaded.Loads() - before; loads != 4 {
		t.Errorf("%d loads, want the first rewriter twice, and the other two models once", loads)
	}
	if _, err := held.Consume(t.Context(), []schemas.Query{{}}); err != nil {
		t.Errorf("the reader that was in use: %v", err)
	}
}

func TestAFailedLoadIsNotRemembered(t *testing.T) {
	readerDir, rewriterDir := folders(t)
	mustGet(t, readerDir, rewriterDir)
	want := torch.Live()
	// The first returns an error, and the second unwinds to torch.Do.
	for _, bad := range []string{t.TempDir(), tiny.Folder(t, tiny.Spec{Type: "roberta"})} {
		for range 2 {
			if _, err := get(bad, rewriterDir, 0); err == nil {
				t.Errorf("%s was loaded", bad)
			}
		}
		if mustGet(t, readerDir, rewriterDir); torch.Live() != want {
			t.Errorf("got %d tensors, want %d", torch.Live(), want)
		}
	}
}
