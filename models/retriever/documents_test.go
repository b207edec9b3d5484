package retriever_test

import (
	"context"
	"fmt"
	"maps"
	"testing"

	"reask/internal/ranking"
	"reask/models"
	"reask/models/retriever"
	"reask/schemas"
)

func TestADocumentIsLookedUpWhole(t *testing.T) {
	corpus := []schemas.Passage{
		{ID: "a#1", Title: "Söl", Text: "Rye."}, {ID: "a#2", Title: "Söl", Text: "Oats."},
		{ID: "a#3", Title: "Söl > Cargo", Text: "Salt."}, {ID: "b#1", Text: "Part."}, {ID: "b", Text: "Whole."},
	}
	got, err := retriever.LookUp(retriever.Each(corpus), map[string]bool{"a": true, "a#2": true, "b": true, "c": true})
	want := map[string]schemas.Passage{
		"a": {ID: "a", Title: "Söl", Text: "Rye.\nOats.\nSöl > Cargo\nSalt."}, "a#2": corpus[1], "b": corpus[4],
	}
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v and %v", got, err)
	}
}

func TestALongFileTakesOneRankOfAReward(t *testing.T) {
	var hits []schemas.Hit
	for i := range 30 {
		hits = append(hits, schemas.Hit{ID: fmt.Sprint("long.md#", i+1), Score: float64(30 - i)})
	}
	hits = append(hits, schemas.Hit{ID: "short.md#1"})
	search := models.SearchFunc(func(_ context.Context, request models.Request) (models.Found, error) {
		return request.Among([][]schemas.Hit{hits}), nil
	})
	gold := []schemas.Turn{{Judgements: []schemas.Judgement{{Passage: "short.md", Grade: 1}}}}
	consumer := retriever.Consumer{Retriever: search}
	outputs, rewards, err := consumer.ConsumeWithReward(t.Context(), []schemas.Query{{}}, gold)
	if err != nil {
		t.Fatal(err)
	}
	score := ranking.NDCG(outputs[0].Ranked(), gold[0].Judgements, 10)
	if rewards[0] != retriever.Reward(2) || score != rewards[0] {
		t.Errorf("the reward is %v, and the score %v", rewards[0], score)
	}
}
