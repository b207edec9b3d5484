package tokenizer_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reask/models/nn/tokenizer"
)

// reference is what bench/reference/tokens.py heard from transformers.
type reference struct {
	Size, CLS, SEP, EOS int
	Pair, Segments      []int // of the texts "the keeper" and "left"
	Cases               []struct {
		IDs          []int
		Offsets      []int // each token's start and end; none where they are not held
		Departs      bool  // from SentencePiece, which we follow; see tokens.py
		Decoded      string
		Noise        []int
		NoiseDecoded string `json:"noise_decoded"`
	}
}

// variant is a stored reference with the folder that it describes.
type variant struct {
	reference
	Shared []string
	Files  map[string]json.RawMessage
}

func TestAgreesWithTransformers(t *testing.T) {
	for _, name := range variantNames(t) {
		t.Run(name, func(t *testing.T) {
			dir, v := writeVariant(t, name)
			v.check(t, load(t, dir), awkwardTexts(t))
		})
	}
}

func (r reference) check(t *testing.T, tok *tokenizer.Tokenizer, texts []string) {
	t.Helper()
	if got, want := [4]int{tok.Size(), tok.CLS, tok.SEP, tok.EOS}, [4]int{r.Size, r.CLS, r.SEP, r.EOS}; got != want {
		t.Errorf("size, CLS, SEP and EOS are %v, want %v", got, want)
	}
	pair, segments, _ := tok.Pair.Fill(tok.IDs("the keeper"), tok.IDs("left"))
	if !slices.Equal(pair, r.Pair) || !slices.Equal(segments, r.Segments) {
		t.Errorf("a pair is %v in the segments %v, want %v in %v", pair, segments, r.Pair, r.Segments)
	}
	if len(texts) == 0 || len(r.Cases) != len(texts) {
		t.Fatalf("%d answers for %d texts", len(r.Cases), len(texts))
	}
	wrong := 0
	fail := func(format string, args ...any) {
		t.Helper()
		t.Errorf(format, args...)
		wrong++
		if wrong == 10 {
			t.FailNow()
		}
	}
	for i, c := range r.Cases {
		want := make([]tokenizer.Token, len(c.IDs))
		got := tok.Encode(texts[i])
		for j, id := range c.IDs {
			want[j].ID = id
			if c.Offsets != nil {
				want[j].Start, want[j].End = c.Offsets[2*j], c.Offsets[2*j+1]
			} else if j < len(got) {
				got[j].Start, got[j].End = 0, 0
			}
		}
		if !slices.Equal(got, want) && !c.Departs {
			fail("Encode(%+q)\n got %v\nwant %v", texts[i], got, want)
		}
		if got := tok.Decode(c.IDs); got != c.Decoded {
			fail("Decode(%v) = %+q, want %+q", c.IDs, got, c.Decoded)
		}
		if got := tok.Decode(c.Noise); got != c.NoiseDecoded {
			fail("Decode(%v) = %+q, want %+q", c.Noise, got, c.NoiseDecoded)
		}
	}
}

func awkwardTexts(t testing.TB) (texts []string) {
	readJSON(t, "testdata/texts.json", &texts)
	return texts
}

func variantNames(t testing.TB) (names []string) {
	files, err := os.ReadDir("testdata/variants")
	if err != nil || len(files) == 0 {
		t.Fatalf("no stored variants (%v): run bench/reference/tokens.py", err)
	}
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), ".json"))
	}
	return names
}

func writeVariant(t testing.TB, name string) (dir string, v variant) {
	dir = t.TempDir()
	readJSON(t, filepath.Join("testdata/variants", name+".json"), &v)
	for _, file := range v.Shared {
		write(t, filepath.Join(dir, file), read(t, filepath.Join("testdata", file)))
	}
	for file, content := range v.Files {
		write(t, filepath.Join(dir, file), string(content))
	}
	return dir, v
}

func loadVariant(t testing.TB, name string) *tokenizer.Tokenizer {
	dir, _ := writeVariant(t, name)
	return load(t, dir)
}

func load(t testing.TB, dir string) *tokenizer.Tokenizer {
	t.Helper()
	tok, err := tokenizer.Load(dir)
	must(t, err)
	return tok
}

func readJSON(t testing.TB, path string, value any) {
	t.Helper()
	must(t, json.Unmarshal([]byte(read(t, path)), value))
}

func read(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func write(t testing.TB, path, content string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(content), 0o666))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
