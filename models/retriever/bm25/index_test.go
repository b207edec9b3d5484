package bm25_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"reask/internal/ranking"
	"reask/internal/seeded"
	"reask/models/retriever/bm25"
	"reask/schemas"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func stream(passages []schemas.Passage) iter.Seq2[schemas.Passage, error] {
	return func(yield func(schemas.Passage, error) bool) {
		for _, passage := range passages {
			if !yield(passage, nil) {
				return
			}
		}
	}
}

func build(t testing.TB, passages []schemas.Passage) []byte {
	t.Helper()
	var file bytes.Buffer
	must(t, bm25.Build(t.Context(), stream(passages), &file))
	return file.Bytes()
}

func save(t testing.TB, file []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "index")
	must(t, os.WriteFile(path, file, 0o600))
	return path
}

func open(t testing.TB, file []byte, k1, b float64) *bm25.Index {
	t.Helper()
	index, err := bm25.Open(save(t, file), k1, b)
	must(t, err)
	t.Cleanup(func() { must(t, index.Close()) })
	return index
}

func search(t testing.TB, index *bm25.Index, query string, k int) []schemas.Hit {
	t.Helper()
	hits, err := index.Search(t.Context(), []string{query}, k)
	must(t, err)
	return hits[0]
}

var fruit = []schemas.Passage{
	{ID: "b", Title: "Apples", Text: "An apple is red."},
	{ID: "c", Text: "Green pears"},
	{ID: "empty", Text: "It is."},
	{ID: "a", Title: "Green", Text: "pear"},
}

func TestTerms(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"The runners were RUNNING, and it's a_b", "runner were run a_b"},
		{"generously dying skies ins", "generous die sky in"},
		{"To be, or not to be, I ___", ""},
		{"x 7 42 e-mail v2.10 1,000 end.", "x 7 42 e mail v2.10 1,000 end"},
		{"C, C++, C#. (A+) C++11 Ctrl+C issue#12 #5 1+2", "c c++ c# a+ c++ 11 ctrl c issu 12 5 1 2"},
		{"Ada's Ada’s don’t O'Brien l'hôtel", "ada ada don't o'brien hotel"},
		{"ÉCOLE—Москва m² bad\xffbytes", "ecol москва m2 bad byte"},
		{"cafe\u0301 café Straße Łódź İZMİR ΟΔΌΣ οδος", "cafe cafe strass lodz izmir οδοσ οδοσ"},
		{"ﬂoor Ｘ２００ Ｃ＃ Gizmo™ hy\u00adphen", "floor x200 c# gizmo hyphen"},
		{"हिन्दी мой ёж ｶﾞｽ", "हिन्दी мой еж ガス"}, // these marks are no accents
		{"東京タワー2020年。の", "東 東京 京 京タ タワ ワー 2020 年 の"},
		{"배송은 API를", "배 배송 송 송은 은 api 를"},
		{"แมว", "แม มว"},
	} {
		got := bm25.Terms(c.text)
		if !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%q has the terms %q, want %q", c.text, got, c.want)
		}
	}
}

func TestWhatTellsPassagesApartRanksThem(t *testing.T) {
	passages := map[string]string{ // by the query for which each must come first
		"When does gate 4 close?":  "Gate 4 closes at noon.",
		"When does gate 5 close?":  "Gate 5 closes at dusk.",
		"What changed in 2.7?":     "Version 2.7 changed the menus.",
		"What changed in 7.2?":     "Version 7.2 changed the icons.",
		"Can I build it in F#?":    "Build it in F# today.",
		"Can I build it in F?":     "Build it in F today.",
		"Can I build it in J++?":   "Build it in J++ today.",
		"Can I build it in J?":     "Build it in J today.",
		"workflow":                 "Start a workﬂow",
		"QZ80":                     "ＱＺ８０ charger",
		"creme brulee":             "Une crème brûlée",
		"배송 비용":                    "배송은 이틀이 걸립니다",
		"茶":                        "他每天喝茶和水",
		"Where is the hotel's spa": "Le spa de l’hôtel",
	}
	var corpus []schemas.Passage
	for query, text := range passages {
		corpus = append(corpus, schemas.Passage{ID: query, Text: text})
	}
	index := open(t, build(t, corpus), 0.9, 0.4)
	for query := range passages {
		hits := search(t, index, query, 2)
		if len(hits) == 0 || hits[0].ID != query || len(hits) > 1 && hits[1].Score == hits[0].Score {
			t.Errorf("%q finds %v", query, hits)
		}
	}
}

func TestAWordTooLongToStemStaysWhole(t *testing.T) {
	word := strings.Repeat("ay", 1<<20) + "ings"
	if !slices.Equal(bm25.Terms(word), []string{word}) {
		t.Error("the word changed")
	}
}

func TestACorpusWithoutTermsMatchesNothing(t *testing.T) {
	index := open(t, build(t, fruit[2:3]), 0.9, 0.4)
	hits, rank := search(t, index, "it is red", 10), index.Rank("it is red", []string{"empty"})
	if len(hits) != 0 || rank != 0 {
		t.Errorf("got %v and the rank %d", hits, rank)
	}
}

func TestScoresFollowLucenesFormula(t *testing.T) {
	index := open(t, build(t, fruit), 1.2, 0.75)
	// The lengths are 3, 2, 0 and 2, whose mean is 1.75.
	apple := math.Log(1+3.5/1.5) * 2 / (2 + 1.2*(0.25+0.75*3/1.75))
	pear := math.Log(2) / (1 + 1.2*(0.25+0.75*2/1.75))
	want := []schemas.Hit{{ID: "b", Score: 2 * apple}, {ID: "c", Score: pear}, {ID: "a", Score: pear}}
	got := search(t, index, "the apple, pears, plums and apples", 10)
	isSame := func(a, b schemas.Hit) bool { return a.ID == b.ID && math.Abs(a.Score-b.Score) < 1e-6 }
	if !slices.EqualFunc(got, want, isSame) || index.Len() != 4 {
		t.Errorf("got %v of %d passages, want %v", got, index.Len(), want)
	}
}

func randomText(random *rand.Rand, longest int) string {
	zipf := rand.NewZipf(random, 1.2, 2, 500)
	var text strings.Builder
	for range random.IntN(longest + 1) {
		fmt.Fprintf(&text, "w%d ", zipf.Uint64())
	}
	return text.String()
}

// randomCorpus has many ties, and ids in no order.
func randomCorpus(random *rand.Rand, count, longest int) []schemas.Passage {
	passages := make([]schemas.Passage, count)
	for i, id := range random.Perm(count) {
		passages[i] = schemas.Passage{ID: fmt.Sprint("p", id), Text: randomText(random, longest)}
	}
	return passages
}

// plainScorer gives the score of every passage that matches a query, by id.
func plainScorer(passages []schemas.Passage, k1, b float64) func(query string) map[string]float64 {
	count := float64(len(passages))
	frequencies := map[string]map[int]float64{}
	lengths := make([]float64, len(passages))
	var meanLength float64
	for i, passage := range passages {
		for _, word := range strings.Fields(passage.Text) {
			if frequencies[word] == nil {
				frequencies[word] = map[int]float64{}
			}
			frequencies[word][i]++
			lengths[i]++
		}
		meanLength += lengths[i] / count
	}
	return func(query string) map[string]float64 {
		scores := map[string]float64{}
		for _, word := range strings.Fields(query) {
			having := float64(len(frequencies[word]))
			idf := math.Log(1 + (count-having+0.5)/(having+0.5))
			for i, tf := range frequencies[word] {
				scores[passages[i].ID] += idf * tf / (tf + k1*(1-b+b*lengths[i]/meanLength))
			}
		}
		return scores
	}
}

func TestSearchAndRankAgreeWithAPlainLoop(t *testing.T) {
	for seed, c := range []struct {
		passages, longest int
		k1, b             float64
	}{
		{1, 20, 0.9, 0.4},
		{7, 2, 0.9, 1},
		{60, 3000, 2, 0.75},
		{900, 30, 0, 0.4},
		{1 << 14, 4, bm25.MaxK1, 0},
		{40_000, 12, 0.9, 0.4}, // several windows, so that pruning sets in
	} {
		random := seeded.Stream(uint64(seed))
		passages := randomCorpus(random, c.passages, c.longest)
		index := open(t, build(t, passages), c.k1, c.b)
		plain := plainScorer(passages, c.k1, c.b)
		for i := range 30 {
			query := randomText(random, 2+i)
			all := search(t, index, query, math.MaxInt) // nothing is pruned at this depth
			checkScores(t, query, all, plain(query))
			for _, k := range []int{1, 10, 1 + random.IntN(3000)} {
				if !slices.Equal(search(t, index, query, k), all[:min(k, len(all))]) {
					t.Fatalf("%+v: the best %d for %q are not the first of all hits", c, k, query)
				}
			}
			checkRanks(t, random, index, query, ranking.IDs(all))
		}
	}
}

func checkScores(t *testing.T, query string, hits []schemas.Hit, want map[string]float64) {
	t.Helper()
	sorted := slices.Clone(hits)
	ranking.Sort(sorted)
	if len(hits) != len(want) || !slices.Equal(hits, sorted) {
		t.Fatalf("%q has %d hits, want %d in trec_eval's order", query, len(hits), len(want))
	}
	for _, hit := range hits {
		if !(math.Abs(hit.Score/want[hit.ID]-1) < 1e-5) {
			t.Fatalf("%q has %v, want the score %v", query, hit, want[hit.ID])
		}
		delete(want, hit.ID)
	}
}

func checkRanks(t *testing.T, random *rand.Rand, index *bm25.Index, query string, ranked []string) {
	t.Helper()
	for _, depth := range []int{0, 0, 3, 30, 300, len(ranked)} {
		relevant := []string{"absent", fmt.Sprint("p", random.IntN(index.Len()))}
		if min(depth, len(ranked)) > 0 {
			relevant = append(relevant, ranked[random.IntN(min(depth, len(ranked)))])
		}
		want := slices.IndexFunc(ranked, func(id string) bool { return slices.Contains(relevant, id) }) + 1
		got := index.Rank(query, relevant)
		if got != want {
			t.Fatalf("%q ranks %v at %d, want %d", query, relevant, got, want)
		}
	}
}

func TestTheFileIsTheSameOnAnyNumberOfCores(t *testing.T) {
	passages := randomCorpus(seeded.Stream(1), 3000, 200)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	want := build(t, passages)
	for _, cores := range []int{2, 7} {
		runtime.GOMAXPROCS(cores)
		if !bytes.Equal(build(t, passages), want) {
			t.Errorf("%d cores give other bytes than one", cores)
		}
	}
}

func TestGoroutinesShareAnIndex(t *testing.T) {
	random := seeded.Stream(2)
	file := build(t, randomCorpus(random, 500, 20))
	alone, shared := open(t, file, 0.9, 0.4), open(t, file, 0.9, 0.4)
	var queries []string
	var want [][]schemas.Hit
	for range 100 {
		query := "w0 " + randomText(random, 8)
		queries = append(queries, query)
		want = append(want, search(t, alone, query, 5))
	}
	must(t, alone.Close()) // its hits must stay valid
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			rank := shared.Rank(queries[i], []string{want[i][4].ID})
			got, err := shared.Search(t.Context(), queries, 5)
			if err != nil || rank != 5 || !reflect.DeepEqual(got, want) {
				t.Errorf("goroutine %d got the rank %d, other hits, or %v", i, rank, err)
			}
		})
	}
	group.Wait()
}

func mentions(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

func TestBuildRefusesFaultyCorporaAndWritesNothing(t *testing.T) {
	var out bytes.Buffer
	mentions(t, bm25.Build(t.Context(), stream(nil), &out), "no passages")
	mentions(t, bm25.Build(t.Context(), stream(slices.Concat(fruit, fruit[1:2])), &out), `2 and 5 both have the id "c"`)
	mentions(t, bm25.Build(t.Context(), stream([]schemas.Passage{{Text: "red"}}), &out), "passage 1 has no id")
	failing := func(yield func(schemas.Passage, error) bool) {
		_ = yield(fruit[0], nil) && yield(schemas.Passage{}, errors.New("line 2 is faulty"))
	}
	mentions(t, bm25.Build(t.Context(), failing, &out), "line 2 is faulty")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	mentions(t, bm25.Build(ctx, stream(fruit), &out), "canceled")
	if out.Len() > 0 {
		t.Errorf("wrote %d bytes", out.Len())
	}
}

func TestBuildReportsAFailedWrite(t *testing.T) {
	readOnly, err := os.Open(save(t, nil))
	must(t, err)
	defer readOnly.Close()
	mentions(t, bm25.Build(t.Context(), stream(fruit), readOnly), "write")
}

func TestMisuseIsAnError(t *testing.T) {
	file := build(t, fruit)
	for _, settings := range [][2]float64{{-1, 0.4}, {0.9, 1.1}, {math.NaN(), 0.4}, {math.Inf(1), 0}} {
		_, err := bm25.Open(save(t, file), settings[0], settings[1])
		mentions(t, err, "set k1 between")
	}
	index := open(t, file, 0.9, 0.4)
	_, err := index.Search(t.Context(), []string{"pear"}, 0)
	mentions(t, err, "1 or more")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = index.Search(ctx, []string{"pear"}, 1)
	mentions(t, err, "canceled")

	must(t, index.Close())
	_, err = index.Search(t.Context(), []string{"pear"}, 1)
	mentions(t, err, "closed")
}
