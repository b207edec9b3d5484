package card

import (
	_ "embed"
	"io"
	"text/template"

	"reask/internal/report"
	"reask/internal/store"
	"reask/models/exported"
	"reask/schemas"
)

var (
	//go:embed router.md.tmpl
	routerText string

	routerPage = template.Must(template.New("router").Funcs(functions).Parse(routerText))
)

// WriteRouter puts a router's README.md into a folder. network is true if its rewriter is one.
func WriteRouter(dir string, results schemas.Results, router schemas.RouterResult, network bool) error {
	own := report.Of(&schemas.Results{Routers: []schemas.RouterResult{router}})
	needsKey := router.Access != nil && exported.NeedsKey(*router.Access)
	return store.Write(store.Join(dir, "README.md"), func(out io.Writer) error {
		return routerPage.Execute(out, struct {
			schemas.RouterResult
			Results           schemas.Results
			Label             string
			Network, NeedsKey bool
			Table             report.Table
		}{router, results, report.Label(router.Metric), network, needsKey, own.RoutingTable()})
	})
}
