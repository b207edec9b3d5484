package transforms

import (
	"slices"

	"reask/internal/sheet"
	"reask/schemas"
)

// isLabelled reports whether all the part's judgements come from sheets that people have graded.
func (p Part) isLabelled() bool {
	files := p.qrels()
	return len(files) > 0 && !slices.ContainsFunc(files, func(file qrelsFile) bool { return !file.isSheet })
}

// SheetGrades returns, by turn id, every row of the sheets among the data's qrels.
func (d *Data) SheetGrades() (map[string][]schemas.Pooled, error) {
	var paths []string
	for _, file := range d.files.qrels {
		paths = append(paths, file.Path())
	}
	return readSheets(paths, func(grades sheet.Grades) map[string][]schemas.Pooled { return grades.Pools })
}

// readSheets joins some of the pools of each file that is a sheet.
func readSheets(
	paths []string, choose func(sheet.Grades) map[string][]schemas.Pooled,
) (map[string][]schemas.Pooled, error) {
	pools := map[string][]schemas.Pooled{}
	for _, path := range paths {
		if !sheet.Is(path) {
			continue
		}
		grades, err := sheet.Read(path)
		if err != nil {
			return nil, err
		}
		for turn, pool := range choose(grades) {
			pools[turn] = append(pools[turn], pool...)
		}
	}
	return pools, nil
}
