package pooling

import (
	"reask/schemas"
)

// Agree sets a judge's judgements against people's, on the passages that both have graded for a turn.
// Both lists have an item for each turn. It returns nil if they have no such passage.
func Agree(people, judge [][]schemas.Judgement) *schemas.Agreement {
	var a schemas.Agreement
	for turn := range people {
		byJudge := map[string]bool{}
		for _, judgement := range judge[turn] {
			byJudge[judgement.Passage] = judgement.Grade > 0
		}
		for _, judgement := range people[turn] {
			toJudge, graded := byJudge[judgement.Passage]
			toPeople := judgement.Grade > 0
			switch {
			case !graded:
			case toPeople && toJudge:
				a.Both++
			case toPeople:
				a.OnlyPeople++
			case toJudge:
				a.OnlyJudge++
			default:
				a.Neither++
			}
		}
	}
	if a.Passages() == 0 {
		return nil
	}

	total := float64(a.Passages())
	observed := float64(a.Both+a.Neither) / total
	peopleShare := float64(a.Both+a.OnlyPeople) / total
	judgeShare := float64(a.Both+a.OnlyJudge) / total
	byChance := peopleShare*judgeShare + (1-peopleShare)*(1-judgeShare)
	a.Percent = 100 * observed
	if 0 < peopleShare && peopleShare < 1 {
		a.Kappa = new((observed - byChance) / (1 - byChance))
	}
	return &a
}
