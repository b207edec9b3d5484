package ranking

import (
	"fmt"
	"math"
	"slices"

	"reask/schemas"
)

var runFormat = format{
	rows:  "results",
	value: "score",
	ranks: true,
	layouts: []layout{
		{columns: 6, turn: 0, passage: 2, rank: 4, value: 4, tag: 6, trec: true},
		{columns: 3, turn: 0, passage: 1, value: 2},
	},
	remedy: "write each line in TREC's form, with no space in an id: TURN Q0 PASSAGE RANK SCORE TAG, " +
		"or give a table the columns qid, pid, and score or rank",
}

// ReadRun gives each turn's hits in Sort's order, and notes on what it skipped and on how it read the numbers.
// As in trec_eval, scores decide the order. Ranks and distances become negative scores.
func ReadRun(path string) (run map[string][]schemas.Hit, notes []string, err error) {
	byTurn := map[string]*results{}
	var turns []*results
	var first row
	notes, err = runFormat.eachRow(path, func(r row) error {
		if len(turns) == 0 {
			first = r
		}
		if r.onlyRank != first.onlyRank {
			return fmt.Errorf("only one of this row and %s has a score; give all rows one", first.at.within())
		}
		ofTurn := byTurn[r.turn]
		if ofTurn == nil {
			ofTurn = &results{turn: r.turn}
			byTurn[r.turn] = ofTurn
			turns = append(turns, ofTurn)
		}
		return ofTurn.add(r)
	})
	if err != nil {
		return nil, nil, err
	}
	for _, r := range turns {
		if err := r.checkRepeats(first.at); err != nil {
			return nil, nil, err
		}
	}
	orderNotes := followRanks(path, turns)
	if first.isUnnamed {
		orderNotes, err = readThirdColumn(path, turns)
		if err != nil {
			return nil, nil, err
		}
	}
	run = map[string][]schemas.Hit{}
	for _, r := range turns {
		Sort(r.hits)
		run[r.turn] = r.hits
	}
	return run, append(notes, orderNotes...), nil
}

func (r *results) add(next row) error {
	rank := math.NaN()
	if next.rank != "" {
		if number, err := parseNumber(next.rank); err == nil {
			rank = number
		}
	}
	score := -rank
	if next.onlyRank && math.IsNaN(rank) {
		return fmt.Errorf("the rank %q is not a number; %s", next.rank, runFormat.remedy)
	}
	if !next.onlyRank {
		var err error
		score, err = parseNumber(next.value)
		if err != nil || math.IsNaN(score) {
			return fmt.Errorf("the score %q is not a number; %s", next.value, runFormat.remedy)
		}
	}
	r.hits = append(r.hits, schemas.Hit{ID: next.passage, Score: score})
	r.ranks = append(r.ranks, rank)
	r.lines = append(r.lines, next.at.line)
	return nil
}

// checkRepeats goes turn by turn, since one map of all the millions of lines would take longer than reading them.
// It takes any place in the file.
func (r *results) checkRepeats(at place) error {
	first := make(map[string]int, len(r.hits))
	for i, hit := range r.hits {
		if line, seen := first[hit.ID]; seen {
			earlier := at
			earlier.line, at.line = line, r.lines[i]
			return fmt.Errorf("%s: turn %q already has passage %q on %s; keep one of the two",
				at, r.turn, hit.ID, earlier.within())
		}
		first[hit.ID] = r.lines[i]
	}
	return nil
}

// CheckShared refuses a run that has results for judged turns, and yet names no passage that any turn's judgements
// name, by its own id or by its document's. The run's ids must then be of another kind.
// The error reads on from the run's name.
func CheckShared(run map[string][]schemas.Hit, judgements map[string][]schemas.Judgement) error {
	judged := map[string]bool{}
	var example string // a judged turn with results
	for turn, ofTurn := range judgements {
		for _, judgement := range ofTurn {
			judged[judgement.Passage] = true
		}
		if len(ofTurn) > 0 && len(run[turn]) > 0 && (example == "" || turn < example) {
			example = turn
		}
	}
	if example == "" {
		return nil
	}
	isJudged := func(hit schemas.Hit) bool { return judged[hit.ID] || judged[DocumentOf(hit.ID)] }
	for _, hits := range run {
		if slices.ContainsFunc(hits, isJudged) {
			return nil
		}
	}
	return fmt.Errorf("has no passage in common with the judgements: it has ids such as %.80q, "+
		"and they such as %.80q; give both the same ids", run[example][0].ID, judgements[example][0].Passage)
}
