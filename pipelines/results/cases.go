package results

import (
	"slices"
	"strings"

	"reask/internal/artifact"
	"reask/internal/report"
	"reask/internal/store"
	"reask/models/retriever"
	"reask/schemas"
	"reask/transforms"
)

// addCases gives the report the largest wins and losses of each recommended system, with its first seed.
// Where the baseline is to stay, they are those of the best system beside it.
func (g gatherer) addCases(systems []scored) error {
	named := func(name string) scored {
		return systems[slices.IndexFunc(systems, func(s scored) bool { return s.Name == name })]
	}
	for _, advice := range g.Recommendations {
		s, baseline := named(g.Featured(advice).Name), named(advice.Baseline)
		cases, err := g.largestCases(baseline, s, advice.Metric)
		if err != nil {
			return err
		}
		if err := g.addPassages(cases, baseline.Scores[0], s.Scores[0]); err != nil {
			return err
		}
		g.Cases = append(g.Cases, cases...)
	}
	return nil
}

func (g gatherer) largestCases(baseline, s scored, metric string) (cases []report.Case, err error) {
	places := report.LargestChanges(baseline.tables[0], s.tables[0])
	before, err := g.wholeRows(baseline.Scores[0], places)
	if err != nil {
		return nil, err
	}
	after, err := g.wholeRows(s.Scores[0], places)
	if err != nil {
		return nil, err
	}
	questions, err := g.questionsAt(s.Scores[0].On, places)
	if err != nil {
		return nil, err
	}
	for _, place := range places {
		cases = append(cases, report.Case{
			Of: s.Name + " against " + baseline.Name, Metric: metric,
			Turn: questions[place], Before: before[place], After: after[place],
		})
	}
	return cases, nil
}

// wholeRows reads the rows at some places of a table again.
func (g gatherer) wholeRows(scores transforms.Scores, places []int) (map[int]schemas.Score, error) {
	rows := map[int]schemas.Score{}
	place := 0
	_, err := store.ReadAs(g.tablePath(scores), func(row schemas.Score) (nothing struct{}) {
		if slices.Contains(places, place) {
			rows[place] = row
		}
		place++
		return nothing
	})
	return rows, err
}

// questionsAt reads the turns at some places of a part again, with their histories.
func (g gatherer) questionsAt(on transforms.Tested, places []int) (map[int]schemas.Question, error) {
	questions := map[int]schemas.Question{}
	var dialogue schemas.Dialogue // as far as it has been read
	place := 0
	for turn, err := range artifact.Stream[schemas.Turn](g.root, on.Split.Key(), on.Part) {
		if err != nil || len(questions) == len(places) {
			return questions, err
		}
		if dialogue != nil && dialogue[0].DialogueID != turn.DialogueID {
			dialogue = nil
		}
		dialogue = append(dialogue, turn)
		if slices.Contains(places, place) {
			questions[place] = schemas.Questions(dialogue)[len(dialogue)-1]
		}
		place++
	}
	return questions, nil
}

// addPassages gives the cases of a search the texts of what was found first, and of the relevant passage that moved.
func (g gatherer) addPassages(cases []report.Case, before, after transforms.Scores) error {
	ids, turns := map[string]bool{}, map[string]bool{}
	for _, c := range cases {
		if c.IsSearch() {
			turns[c.Turn.ID] = true
			for _, id := range c.Shown() {
				ids[id] = true
			}
		}
	}
	if len(ids) == 0 {
		return nil
	}
	texts := map[string]string{}
	for _, scores := range []transforms.Scores{before, after} {
		if err := g.addTextsOfHits(texts, scores, turns); err != nil {
			return err
		}
	}
	if key := after.Passages.Key(); key != "" {
		passages, err := retriever.LookUp(artifact.Stream[schemas.Passage](g.root, key, schemas.PassagesFolder), ids)
		if err != nil {
			return err
		}
		for id, passage := range passages {
			texts[id] = strings.TrimPrefix(passage.Title+": "+passage.Text, ": ")
		}
	}
	for i := range cases {
		cases[i].Texts = texts
		cases[i].Turn.Passage = texts[cases[i].MovedPassage()]
	}
	return nil
}

// addTextsOfHits takes the texts that a search gave with its hits for some turns.
func (g gatherer) addTextsOfHits(texts map[string]string, of transforms.Scores, turns map[string]bool) error {
	for row, err := range artifact.Stream[schemas.Prediction](g.root, of.Searching.Key(), of.On.Part) {
		if err != nil || len(row.HitScores) > 0 && len(row.HitTexts) == 0 { // this search gives none
			return err
		}
		if turns[row.ID] {
			for _, hit := range row.Output().Hits {
				texts[hit.ID] = hit.Text
			}
		}
	}
	return nil
}
