package ranking

import (
	"maps"
	"slices"
	"strconv"

	"reask/internal/sheet"
	"reask/schemas"
)

// JudgementsOf returns a pool's grades as qrels have them: 1 for a relevant passage, and 0 for any other that has
// a grade. An id that stands for several texts is relevant if one of them is.
func JudgementsOf(pool []schemas.Pooled) (judgements []schemas.Judgement) {
	grades := map[string]int{}
	for _, entry := range pool {
		if entry.IsRelevant() {
			grades[entry.Passage] = 1
		} else if _, seen := grades[entry.Passage]; !seen && entry.Grade != schemas.Ungraded {
			grades[entry.Passage] = 0
		}
	}
	for _, id := range slices.Sorted(maps.Keys(grades)) {
		judgements = append(judgements, schemas.Judgement{Passage: id, Grade: grades[id]})
	}
	return judgements
}

// eachJudgement visits the rows of a file of judgements, which may be a sheet that people have graded.
func eachJudgement(path string, visit func(row) error) (notes []string, err error) {
	if !sheet.Is(path) {
		return judgementFormat.eachRow(path, visit)
	}
	graded, err := sheet.Read(path)
	if err != nil {
		return nil, err
	}
	pools := graded.Finished()
	at := place{path: path, isRecord: true}
	for _, turn := range slices.Sorted(maps.Keys(pools)) {
		for _, judgement := range JudgementsOf(pools[turn]) {
			at.line++
			r := row{turn: turn, passage: judgement.Passage, value: strconv.Itoa(judgement.Grade), at: at}
			if err := visit(r); err != nil {
				return nil, err
			}
		}
	}
	return graded.Progress()
}
