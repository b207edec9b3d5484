package retriever_test

import (
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"reask/internal/shared"
	"reask/internal/store"
	"reask/models"
	"reask/models/retriever"
	"reask/models/retriever/retrievertest"
	"reask/schemas"
)

// finding returns a consumer that finds the same hits for every query.
func finding(hits ...schemas.Hit) retriever.Consumer {
	return retriever.Consumer{Retriever: retrievertest.Finding(hits...).Search}
}

// scoring gives the hits a, b, c and so on these scores.
func scoring(scores ...float64) (hits []schemas.Hit) {
	for i, score := range scores {
		hits = append(hits, schemas.Hit{ID: string(rune('a' + i)), Score: score})
	}
	return hits
}

func TestHitsAreOrderedAsAnotherScorerWouldOrderThem(t *testing.T) {
	for want, hits := range map[string][]schemas.Hit{
		"":        nil,
		"a b c":   scoring(3, 0, -1),
		"a c b d": scoring(3, 2, 2, 1),
	} {
		outputs, err := finding(hits...).Consume(t.Context(), make([]schemas.Query, 1))
		if err != nil || strings.Join(outputs[0].Ranked(), " ") != want {
			t.Errorf("%v gives %v (%v), want %q", hits, outputs, err, want)
		}
	}
}

func TestHitsThatCannotBeStoredOrScoredAreRefused(t *testing.T) {
	for want, hits := range map[string][]schemas.Hit{
		"scores rise": scoring(3, 1, 2),
		"line break":  {{ID: "a\nb"}},
	} {
		consumer, queries := finding(hits...), make([]schemas.Query, 1)
		_, inTest := consumer.Consume(t.Context(), queries)
		_, _, inTraining := consumer.ConsumeWithReward(t.Context(), queries, make([]schemas.Turn, 1))
		if !strings.Contains(fmt.Sprint(inTest), want) || !strings.Contains(fmt.Sprint(inTraining), want) {
			t.Errorf("%v gives %v and %v, want %q", hits, inTest, inTraining, want)
		}
	}
}

func TestTheRewardDiscountsTheFirstRelevantRankAtAnyDepth(t *testing.T) {
	consumer := finding(scoring(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1)...)
	for _, c := range []struct {
		judgements []schemas.Judgement
		want       float64
	}{
		{[]schemas.Judgement{{Passage: "a", Grade: 1}}, 1},
		{[]schemas.Judgement{{Passage: "a"}, {Passage: "c", Grade: 1}}, 0.5}, // 1 / log2(1 + 3)
		{[]schemas.Judgement{{Passage: "o", Grade: 2}}, 0.25},                // 1 / log2(1 + 15)
		{[]schemas.Judgement{{Passage: "z", Grade: 1}}, 0},
	} {
		gold := []schemas.Turn{{Judgements: c.judgements}}
		_, rewards, err := consumer.ConsumeWithReward(t.Context(), make([]schemas.Query, 1), gold)
		if err != nil || math.Abs(rewards[0]-c.want) > 1e-12 {
			t.Errorf("%+v: got %v (%v)", c, rewards, err)
		}
	}
}

func TestAddTextsFillsInWhatHitsLackFromEveryBlock(t *testing.T) {
	t.Cleanup(shared.Close)
	dir, env := t.TempDir(), models.LocalEnv()
	env.Index = func(models.Index) string { return dir }
	passages := make([]schemas.Passage, 1500)
	for i := range passages {
		passages[i] = schemas.Passage{ID: fmt.Sprint(i), Text: fmt.Sprint("text ", i)}
	}
	blocks := 0
	err := retriever.EachBlock(t.Context(), retriever.Each(passages), func(name string, block []schemas.Passage) error {
		blocks++
		return store.WriteTable(filepath.Join(dir, name), block)
	})
	if err != nil || blocks < 2 {
		t.Fatalf("the corpus has %d blocks (%v)", blocks, err)
	}
	hits := [][]schemas.Hit{{{ID: "1499", Score: 2}, {ID: "1", Text: "its own"}}, nil, {{ID: "0"}, {ID: "unknown"}}}
	want := [][]schemas.Hit{
		{{ID: "1499", Score: 2, Text: "text 1499"}, {ID: "1", Text: "its own"}},
		nil,
		{{ID: "0", Text: "text 0"}, {ID: "unknown"}},
	}
	if err := retriever.AddTexts(env, models.Index{}, hits); err != nil || !reflect.DeepEqual(hits, want) {
		t.Errorf("got %v (%v), want %v", hits, err, want)
	}
}
