package ranking_test

import (
	"math"
	"slices"
	"testing"

	"reask/internal/datasets/datasetstest"
	"reask/internal/ranking"
	"reask/internal/store"
	"reask/schemas"
)

type (
	judgements = map[string][]schemas.Judgement
	run        = map[string][]schemas.Hit
)

func hit(id string, score float64) schemas.Hit { return schemas.Hit{ID: id, Score: score} }

func graded(id string, grade int) schemas.Judgement {
	return schemas.Judgement{Passage: id, Grade: grade}
}

func near(t *testing.T, name string, got, want float64) {
	t.Helper()
	if math.IsNaN(got) || math.Abs(got-want) > 1e-9 {
		t.Errorf("%s is %v, want %v", name, got, want)
	}
}

// pytrec_eval ranks b above a for a difference of 1e-9, and d above e for one of 1e-6.
func TestSortTiesScoresAsFloat32AndThenDescendsByID(t *testing.T) {
	hits := []schemas.Hit{hit("a", 1+1e-9), hit("b", 1), hit("B", 1), hit("e", -1-1e-6), hit("d", -1), hit("0", 2)}
	ranking.Sort(hits)
	if !slices.Equal(ranking.IDs(hits), []string{"0", "b", "a", "B", "d", "e"}) {
		t.Errorf("got %v", hits)
	}
}

func TestMetricsOfOneTurn(t *testing.T) {
	judged := []schemas.Judgement{graded("a", -2), graded("b", 2), graded("c", 1), graded("x", 0)}
	ids := []string{"a", "b", "x"}
	near(t, "nDCG@10", ranking.NDCG(ids, judged, 10), 0.4796249331362629) // pytrec_eval's
	near(t, "nDCG@1", ranking.NDCG(ids, judged, 1), 0)
	near(t, "nDCG@1 of the second best", ranking.NDCG([]string{"c", "b"}, judged, 1), 0.5)
	near(t, "nDCG with a repeat", ranking.NDCG([]string{"a", "b", "b"}, judged, 10), 0.4796249331362629)
	near(t, "recall@2", ranking.Recall(ids, judged, 2), 0.5)
	near(t, "recall@1", ranking.Recall(ids, judged, 1), 0)
	near(t, "the reciprocal rank", ranking.ReciprocalRank(ids, judged), 0.5)
	for name, score := range ranking.Metrics(ids, judged[:1]) {
		near(t, name+" with nothing relevant", score, 0)
	}
}

func TestAJudgedTurnWithoutResultsScoresZero(t *testing.T) {
	relevant := []schemas.Judgement{graded("a", 1)}
	summary := ranking.Mean(
		run{"found": {hit("b", 1), hit("a", 2)}, "empty": nil, "hopeless": {hit("a", 1)}, "extra": {hit("a", 1)}},
		judgements{"found": relevant, "empty": relevant, "absent": relevant, "hopeless": {graded("a", 0)}},
	)
	for _, name := range []string{"ndcg@10", "recall@5", "recall@10", "mrr"} {
		near(t, name, summary.Metrics[name], 25)
	}
	if summary.Judged != 4 ||
		!slices.Equal(summary.Missing, []string{"absent", "empty"}) ||
		!slices.Equal(summary.Unjudged, []string{"extra"}) {
		t.Errorf("got %+v", summary)
	}
}

func TestRealRunsScoreAsInPytrecEval(t *testing.T) {
	names := map[string]string{
		"ndcg@10": "ndcg_cut_10", "recall@5": "recall_5", "recall@10": "recall_10", "mrr": "recip_rank",
	}
	for name, qrels := range map[string]string{
		"mtrag-cloud.lastturn": "mtrag-cloud/qrels/dev.tsv",
		"cast2021.manual":      "expected/cast2021.qrel.gz",
	} {
		var want struct {
			Judged   int `json:"judged_queries"`
			Mean     map[string]float64
			PerQuery map[string]map[string]float64 `json:"per_query"`
		}
		must(t, store.ReadJSON(datasetstest.Path(t, "retrieval/expected/"+name+".json"), &want))
		judged, _, err := ranking.ReadJudgements(datasetstest.Path(t, "retrieval/"+qrels))
		must(t, err)
		hits, _, err := ranking.ReadRun(datasetstest.Path(t, "retrieval/expected/"+name+".run"))
		must(t, err)

		summary := ranking.Mean(hits, judged)
		if summary.Judged != want.Judged || len(want.PerQuery) != want.Judged {
			t.Errorf("%s: %d turns are judged, want %d", name, summary.Judged, want.Judged)
		}
		for ours, theirs := range names {
			near(t, name+" "+ours, summary.Metrics[ours], 100*want.Mean[theirs])
		}
		for turn, scores := range want.PerQuery {
			ids := ranking.IDs(hits[turn])
			near(t, turn+" nDCG@3", ranking.NDCG(ids, judged[turn], 3), scores["ndcg_cut_3"])
			got := ranking.Metrics(ids, judged[turn])
			for ours, theirs := range names {
				near(t, turn+" "+ours, got[ours], 100*scores[theirs])
			}
		}
	}
}
