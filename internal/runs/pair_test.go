package runs

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"reask/models"
	"reask/models/metric"
	"reask/models/retriever"
	"reask/schemas"
)

// turnsOf makes a dialogue of each text, with a turn for each word. The ids are row numbers, as in a table.
func turnsOf(dialogues ...string) (turns []schemas.Turn) {
	for _, dialogue := range dialogues {
		id := fmt.Sprint("d", len(turns))
		for i, word := range strings.Fields(dialogue) {
			turns = append(turns, schemas.Turn{
				ID: fmt.Sprint(len(turns)), DialogueID: id, Number: i + 1, Format: schemas.Dialogues,
				Question: word, Answer: "answer to " + word, References: []string{"answer to " + word},
				Judgements: []schemas.Judgement{{Passage: word, Grade: 1}},
			})
		}
	}
	return turns
}

// testedOn returns a system that scores 100 on each turn, by finding its first judged passage.
func testedOn(turns []schemas.Turn) tested {
	table := make([]schemas.Score, len(turns))
	for i, turn := range turns {
		table[i] = schemas.Score{Prediction: turn.Rewritten(turn.Question), Score: 100, Counted: true}
		table[i].Prediction.Prediction = turn.Judgements[0].Passage
	}
	questions := schemas.Questions(schemas.Group(turns)...)
	return tested{name: "ours", metric: schemas.NDCGMetric, questions: questions, tables: [][]schemas.Score{table}}
}

// pairsOf lists the paired turns as "earlier id:later id".
func pairsOf(t *testing.T, earlier, later []schemas.Turn, derived bool) string {
	t.Helper()
	before, after := pair(testedOn(earlier), testedOn(later), derived)
	var pairs []string
	for i, q := range after.questions {
		if before.tables[0][i].ID != before.questions[i].ID || after.tables[0][i].ID != q.ID {
			t.Errorf("pair %d has the scores of other turns", i)
		}
		pairs = append(pairs, before.questions[i].ID+":"+q.ID)
	}
	return strings.Join(pairs, " ")
}

func TestTurnsArePairedByContentWhereverTheirRowsMove(t *testing.T) {
	for _, c := range []struct{ name, earlier, later, want string }{
		{"nothing changes", "a b|c", "a b|c", "0:0 1:1 2:2"},
		{"a dialogue is inserted", "a b|c", "x|a b|c", "0:1 1:2 2:3"},
		{"a dialogue is removed", "a b|c", "c", "2:0"},
		{"the dialogues swap places", "a b|c", "c|a b", "2:0 0:1 1:2"},
		{"a turn is appended", "a b|c", "a b x|c", "0:0 1:1 2:3"},
		{"a turn is inserted, and so changes the history of the next", "a b|c", "a x b|c", "0:0 2:3"},
		{"a question moves to another conversation", "a b|c", "a|c b", "0:0 2:1"},
		{"a dialogue is repeated", "a", "a|a", "0:0"},
		{"copies are paired in their order", "a|a", "x|a|a", "0:1 1:2"},
	} {
		earlier, later := turnsOf(strings.Split(c.earlier, "|")...), turnsOf(strings.Split(c.later, "|")...)
		if got := pairsOf(t, earlier, later, false); got != c.want {
			t.Errorf("%s: got the pairs %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAnEditUnpairsOnlyTheTurnsWhoseScoresItCanChange(t *testing.T) {
	const all, notTheTurn, norTheNext = "0:0 1:1 2:2 3:3", "0:0 2:2 3:3", "0:0 3:3"
	rejudge := func(turns []schemas.Turn) { turns[1].Judgements[0].Passage = "other" }
	for _, c := range []struct {
		edited  string
		edit    func([]schemas.Turn)
		derived bool
		want    string
	}{
		{"a question", func(turns []schemas.Turn) { turns[1].Question = "other" }, false, norTheNext},
		{"an answer in the history", func(turns []schemas.Turn) { turns[1].Answer = "other" }, false, "0:0 1:1 3:3"},
		{"a reference", func(turns []schemas.Turn) { turns[1].References[0] = "other" }, false, notTheTurn},
		{"a passage", func(turns []schemas.Turn) { turns[1].Passage = "other" }, false, notTheTurn},
		{"a title", func(turns []schemas.Turn) { turns[0].Title = "other" }, false, "3:3"},
		{"the data's own rewrite", func(turns []schemas.Turn) { turns[1].Rewrite = "other" }, false, all},
		{"a given judgement", rejudge, false, notTheTurn},
		{"a derived judgement", rejudge, true, all},
	} {
		later := turnsOf("a b c", "d")
		c.edit(later)
		if got := pairsOf(t, turnsOf("a b c", "d"), later, c.derived); got != c.want {
			t.Errorf("%s is edited: got the pairs %q, want %q", c.edited, got, c.want)
		}
	}
}

// searching gives a system a corpus, in which each passage is written as "id=text".
func searching(system tested, corpus string) tested {
	var passages []schemas.Passage
	for passage := range strings.FieldsSeq(corpus) {
		id, text, _ := strings.Cut(passage, "=")
		passages = append(passages, schemas.Passage{ID: id, Text: text})
	}
	system.passages = retriever.Each(passages)
	system.passagesKey = corpus
	return system
}

func TestAJudgedPassageIsFollowedByItsTextAndElseByItsID(t *testing.T) {
	earlier := searching(testedOn(turnsOf("a b")), "a=apple b=bread c=cheese")
	for _, c := range []struct {
		name, corpus string
		want         map[string]string
	}{
		{"nothing changes", "a=apple b=bread c=cheese", map[string]string{"a": "a", "b": "b"}},
		{"the files are cut into passages", "a#1=apple b#1=br b#2=ead", map[string]string{"a": "a", "b": "b"}},
		{"an inserted row shifts the ids", "a=new b=apple c=bread", map[string]string{"a": "b", "b": "c"}},
		{"a passage is edited", "a=apples b=bread", map[string]string{"a": "a", "b": "b"}},
		{"a passage is removed", "b=bread c=cheese", map[string]string{"b": "b"}},
		{"a passage gains copies", "x=apple a=apple y=apple b=bread", map[string]string{"a": "a", "b": "b"}},
		{"a passage is edited and renamed", "x=apples b=bread", map[string]string{"b": "b"}},
	} {
		got, err := follow(earlier, searching(tested{}, c.corpus))
		if err != nil || !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v (%v), want %v", c.name, got, err, c.want)
		}
	}
}

// byNDCG rescores as an evaluate stage of a search does, and counts how often it is asked to.
func byNDCG(t *testing.T, calls *int) Criteria {
	rescore := func(_ schemas.Stage, questions []schemas.Question, rows []schemas.Prediction) ([]schemas.Score, error) {
		*calls++
		return models.Score(t.Context(), metric.NDCG{}, questions, rows)
	}
	return Criteria{Margin: 1, Rescore: rescore}
}

func TestALaterRunIsScoredByTheJudgementsThatTheEarlierOneDerived(t *testing.T) {
	earlier := searching(testedOn(turnsOf("a", "b", "c", "d")), "a=apple b=bread c=cheese d=dates")
	for _, c := range []struct {
		name, corpus string
		found        []string // for each turn, the passage that the later run finds, and derives for itself
		score        float64
		gone         int
		collapse     string
	}{
		{"the ids shift", "b=apple c=bread d=cheese e=dates", []string{"b", "c", "d", "e"}, 100, 0, ""},
		{"one passage is lost", "a=apple b=bread c=cheese", []string{"a", "b", "c", "a"}, 75, 1, ""},
		{"most passages are lost", "a=apple", []string{"a", "a", "a", "a"}, 25, 3, schemas.CollapseOverall},
	} {
		turns := turnsOf("a", "b", "c", "d")
		for i, id := range c.found {
			turns[i].Judgements[0].Passage = id
		}
		change, _, _, err := compareSystem(earlier, searching(testedOn(turns), c.corpus), byNDCG(t, new(int)), 1)
		if err != nil || change.Compared != 4 || change.Before != 100 {
			t.Fatalf("%s: got %+v (%v)", c.name, change, err)
		}
		if change.Score != c.score || change.PassagesGone != c.gone || change.Collapse != c.collapse {
			t.Errorf("%s: got %+v, want the score %v with %d passages gone", c.name, change, c.score, c.gone)
		}
	}
}

func TestAnEarlierRunIsScoredAgainOnlyUnderAnotherRule(t *testing.T) {
	for rule, want := range map[string]float64{"the same": 40, "another": 100} {
		earlier, later := testedOn(turnsOf("a")), testedOn(turnsOf("a"))
		earlier.tables[0][0].Score = 40
		earlier.rule.Metric = "the same"
		later.rule.Metric = rule
		calls := 0
		change, _, _, err := compareSystem(earlier, later, byNDCG(t, &calls), 1)
		if err != nil || change.Before != want || (calls > 0) != (rule == "another") {
			t.Errorf("under %s rule it had %v after %d calls (%v), want %v", rule, change.Before, calls, err, want)
		}
	}
}

func TestAChangeCountsTheTurnsThatAreNewGoneAndFailed(t *testing.T) {
	later := testedOn(turnsOf("a b", "c", "x y z"))
	later.tables[0][2].Fail()
	change, _, _, err := compareSystem(testedOn(turnsOf("a b", "c", "d")), later, Criteria{}, 1)
	got := []int{change.Earlier, change.Compared, change.New, change.Gone, change.Failed}
	if want := []int{4, 2, 3, 1, 1}; err != nil || !slices.Equal(got, want) {
		t.Errorf("the earlier, compared, new, gone and failed turns are %v (%v), want %v", got, err, want)
	}
}
