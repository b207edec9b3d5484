package ranking_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"reask/internal/ranking"
	"reask/schemas"
)

func TestARankingIsReadInTheTermsOfItsJudgements(t *testing.T) {
	const ranked = "a.md#2 a.md#1 b#c#10 a.md#3 c# b#c#1 d#x"
	for relevant, want := range map[string]string{
		"b#c":        "a.md b#c c# d#x",
		"a.md b#c#1": "a.md b#c c# b#c#1 d#x",
		"a.md#1":     ranked,
		"d#x":        ranked,
		"b c d e.md": ranked, // none of these is the document of a passage
	} {
		if got := ranking.AsJudged(strings.Fields(ranked), strings.Fields(relevant)); strings.Join(got, " ") != want {
			t.Errorf("judged by %s, it is %v", relevant, got)
		}
	}
}

func TestAFileCountsOnceInEveryMetric(t *testing.T) {
	var hits []schemas.Hit
	for i, id := range strings.Fields("x#1 x#2 x#3 x#4 x#5 x#6 x#7 x#8 x#9 x#10 a#2 a#1 b#7") {
		hits = append(hits, hit(id, float64(-i)))
	}
	found := run{"q": hits}
	judgements := map[string][]schemas.Judgement{"q": {{Passage: "a", Grade: 1}, {Passage: "b", Grade: 2}}}
	must(t, ranking.CheckShared(found, judgements))
	// The files are x, a and b.
	ndcg := 100 * (1/math.Log2(3) + 2/math.Log2(4)) / (2 + 1/math.Log2(3))
	got := ranking.Mean(found, judgements).Metrics
	if math.Abs(got["ndcg@10"]-ndcg) > 1e-9 || got["recall@5"] != 100 || got["mrr"] != 50 {
		t.Errorf("got %v", got)
	}
}

func TestOnlyARunThatSaysSoIsUnescaped(t *testing.T) {
	var out strings.Builder
	must(t, ranking.WriteRun(&out, "t", []string{"q 1"}, [][]schemas.Hit{{hit("5% off.md#1", 1)}}))
	if out.String() != "q%201 Q0 5%25%20off.md#1 1 1 t-urlencoded\n" {
		t.Errorf("got %q", out.String())
	}
	got, _, err := ranking.ReadRun(write(t, "q Q0 a%20b 1 1 t\n"))
	if must(t, err); !slices.Equal(ranking.IDs(got["q"]), []string{"a%20b"}) {
		t.Errorf("got %v", got)
	}
	_, _, err = ranking.ReadRun(write(t, "q Q0 5% 1 1 t-urlencoded\n"))
	mentions(t, err, "line 1", "change the tag")
}
