package ranking

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"reask/schemas"
)

var judgementFormat = format{
	rows:  "judgements",
	value: "grade",
	layouts: []layout{
		{columns: 4, turn: 0, passage: 2, value: 3, trec: true},
		{columns: 3, turn: 0, passage: 1, value: 2},
	},
	implied: "1",
	remedy: "give each row a turn's id, a passage's id and a grade, in the columns query-id, corpus-id and score, " +
		"or use TREC's form: TURN 0 PASSAGE GRADE",
}

// pair is what a file may name only once.
type pair struct{ turn, passage string }

// ReadJudgements joins files of judgements, which are BEIR's, TREC's, other tables, or JSON by turn. It gives each
// turn's, sorted by passage id, and notes that count what it skipped. With only two columns, every grade is 1.
func ReadJudgements(paths ...string) (judgements map[string][]schemas.Judgement, notes []string, err error) {
	type graded struct {
		grade int
		at    place
	}
	seen := map[pair]graded{}
	judgements = map[string][]schemas.Judgement{}
	for _, path := range paths {
		var repeats skipped
		fileNotes, err := eachJudgement(path, func(r row) error {
			grade, err := parseGrade(r.value)
			if err != nil {
				return err
			}
			earlier, isRepeat := seen[pair{r.turn, r.passage}]
			switch {
			case !isRepeat:
				seen[pair{r.turn, r.passage}] = graded{grade, r.at}
				judgements[r.turn] = append(judgements[r.turn], schemas.Judgement{Passage: r.passage, Grade: grade})
			case earlier.grade == grade:
				repeats.add(r.at)
			default:
				return fmt.Errorf("passage %q has grade %d for turn %q, but grade %d in %s; keep one of the two",
					r.passage, grade, r.turn, earlier.grade, earlier.at)
			}
			return nil
		})
		if err != nil {
			return nil, nil, err
		}
		notes = slices.Concat(notes, fileNotes, repeats.note("repeated judgements"))
	}
	for _, ofTurn := range judgements {
		slices.SortFunc(ofTurn, func(a, b schemas.Judgement) int { return cmp.Compare(a.Passage, b.Passage) })
	}
	return judgements, notes, nil
}

func parseGrade(cell string) (int, error) {
	if grade, isTruth := map[string]int{"false": 0, "true": 1}[strings.ToLower(cell)]; isTruth {
		return grade, nil
	}
	grade, err := parseNumber(cell)
	if err != nil || grade != math.Trunc(grade) || math.Abs(grade) > math.MaxInt32 {
		return 0, fmt.Errorf("the grade %q is not a small whole number; "+
			"write 0 for a passage that is not relevant, and 1 or more for one that is", cell)
	}
	return int(grade), nil
}
