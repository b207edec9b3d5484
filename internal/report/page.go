package report

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"regexp"
	"strings"

	"reask/internal/artifact"
	"reask/internal/store"
	"reask/schemas"
)

// The files that Write leaves.
const (
	ResultsFile  = artifact.ResultsFile
	PageFile     = "report.html"
	MarkdownFile = "report.md"
)

// Files lists the files that Write leaves.
var Files = []string{ResultsFile, PageFile, MarkdownFile}

//go:embed page
var pageFiles embed.FS

var page = template.Must(template.New("page.html").Funcs(template.FuncMap{
	"label": Label, "rank": rank, "score": score, "change": change, "changes": Changes,
	"sliceTable": SliceTable, "swingTable": swingTable,
	"headroomTable": headroomTable, "headroomFinding": headroomFinding, "headroomChart": headroomChart,
	"routingChart": routingChart, "routingFinding": routingFinding,
	"draw": Chart.draw, "trend": (*Report).trend, "stageGraph": (*Report).stageGraph,
	"tradeoffs": (*Report).tradeoffs, "join": strings.Join,
	"systemPlot": (*Report).systemPlot, "robustnessPlot": (*Report).robustnessPlot,
	"gate":   func(gate *schemas.Gate) Gate { return Gate{gate} },
	"span":   func(from, to float64) float64 { return to - from },
	"colour": func(i int) int { return i % 6 },
}).ParseFS(pageFiles, "page/*"))

// Write puts the results, their page and their tables into a folder: all of them, or none.
func (r *Report) Write(dir string) error {
	var html, results bytes.Buffer
	if err := cmp.Or(page.Execute(&html, r), store.EncodeJSON(&results, r.Results)); err != nil {
		return err
	}
	return store.WriteTogether(dir,
		store.File{Name: PageFile, Content: html.Bytes()},
		store.File{Name: MarkdownFile, Content: []byte(r.Markdown())},
		store.File{Name: ResultsFile, Content: results.Bytes()}, // last, since it says which run is the latest
	)
}

// signatures match what every release has written into each file.
var signatures = map[string]*regexp.Regexp{
	ResultsFile:  regexp.MustCompile(`^\{\s*"format": \d+,\s*"name": .*,\s*"run": `),
	PageFile:     regexp.MustCompile(` · reask</title>`),
	MarkdownFile: regexp.MustCompile(`\n## Stages\n\n\| stage \| time \|`),
}

// CheckFolder refuses a folder in which Write would replace a file that reask did not write.
func CheckFolder(dir string) error {
	for _, name := range Files {
		path := store.Join(dir, name)
		content, err := store.Read(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		if len(content) > 0 && !signatures[name].Match(content) {
			return fmt.Errorf("%s was not written by reask, and a run would replace it: "+
				"move it, or name another folder", path)
		}
	}
	return nil
}
