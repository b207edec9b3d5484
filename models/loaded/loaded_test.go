package loaded_test

import (
	"sync"
	"testing"

	"reask/models/loaded"
	"reask/models/reader"
	"reask/models/rewriter"
	"reask/models/tiny"
	"reask/models/torch"
	"reask/schemas"
)

type models struct {
	reader   *reader.Reader
	rewriter *rewriter.Rewriter
	live     int // tensors, once both were loaded
}

func get(readerDir, rewriterDir string, history int) (m models, err error) {
	reading, rewriting := schemas.DefaultReading(), schemas.DefaultRewriting()
	reading.History, rewriting.Prompt.History = history, history
	err = torch.Do(func() (err error) {
		if m.reader, err = loaded.Reader(readerDir, reading, torch.Reference); err != nil {
			return err
		}
		m.rewriter, err = loaded.Rewriter(rewriterDir, rewriting, torch.Reference)
		m.live = torch.Live()
		return err
	})
	return m, err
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

func TestAProcessHoldsOneCopyOfAModel(t *testing.T) {
	readerDir, rewriterDir := folders(t)
	want, err := get(readerDir, rewriterDir, 0)
	if err != nil {
		t.Fatal(err)
	}
	var shards sync.WaitGroup
	for range 16 {
		shards.Go(func() {
			if got, err := get(readerDir, rewriterDir, 0); got != want || err != nil {
				t.Errorf("got %+v and %v, want %+v", got, err, want)
			}
		})
	}
	shards.Wait()
}

func TestAnotherFolderOrOtherSettingsReplaceTheModel(t *testing.T) {
	readerDir, rewriterDir := folders(t)
	otherReader, otherRewriter := folders(t)
	last, err := get(readerDir, rewriterDir, 0)
	if err != nil {
		t.Fatal(err)
	}
	for history := range 2 { // first the folders change, then the settings
		got, err := get(otherReader, otherRewriter, history)
		if err != nil {
			t.Fatal(err)
		}
		if got.reader == last.reader || got.rewriter == last.rewriter || got.live != last.live {
			t.Errorf("got %+v after %+v, want other models in as many tensors", got, last)
		}
		if got.reader.Settings.History != history || got.rewriter.Settings.Prompt.History != history {
			t.Errorf("got %+v and %+v, want a history of %d", got.reader.Settings, got.rewriter.Settings, history)
		}
		last = got
	}
}

func TestAFailedLoadIsNotRemembered(t *testing.T) {
	readerDir, rewriterDir := folders(t)
	// The first returns an error, and the second unwinds to torch.Do.
	for _, bad := range []string{t.TempDir(), tiny.Folder(t, tiny.Spec{Type: "roberta"})} {
		want, err := get(readerDir, rewriterDir, 0)
		if err != nil {
			t.Fatal(err)
		}
		for range 2 {
			if _, err := get(bad, rewriterDir, 0); err == nil {
				t.Errorf("%s was loaded", bad)
			}
		}
		if got, err := get(readerDir, rewriterDir, 0); err != nil || got.live != want.live {
			t.Errorf("got %d tensors and %v, want %d", got.live, err, want.live)
		}
	}
}
