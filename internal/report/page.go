package report

import (
	"cmp"
	"embed"
	"html/template"
	"io"

	"reask/internal/store"
)

// The files that Write leaves.
const (
	ResultsFile  = "results.json"
	PageFile     = "report.html"
	MarkdownFile = "report.md"
)

//go:embed page
var pageFiles embed.FS

var page = template.Must(template.New("page.html").Funcs(template.FuncMap{
	"sliceTable": SliceTable, "changes": Changes, "score": score, "change": change,
	"draw": Chart.draw, "trend": (*Results).trend, "stageGraph": (*Results).stageGraph,
	"systemForest": (*Results).systemForest, "robustnessForest": (*Results).robustnessForest,
	"span":   func(from, to float64) float64 { return to - from },
	"colour": func(i int) int { return i % 6 },
}).ParseFS(pageFiles, "page/*"))

// Write puts the results, their page and their tables into a folder.
func (r *Results) Write(dir string) error {
	return cmp.Or(
		store.WriteJSON(store.Join(dir, ResultsFile), r),
		store.Write(store.Join(dir, PageFile), func(out io.Writer) error { return page.Execute(out, r) }),
		store.WriteBytes(store.Join(dir, MarkdownFile), []byte(r.Markdown())),
	)
}
