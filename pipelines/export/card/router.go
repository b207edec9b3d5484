package card

import (
	_ "embed"
	"io"
	"text/template"

	"reask/internal/report"
	"reask/internal/store"
	"reask/models/rewriter/route"
	"reask/schemas"
)

var (
	//go:embed router.md.tmpl
	routerText string

	routerPage = template.Must(template.New("router").Funcs(functions).Parse(routerText))
)

// Router describes a router with its rewriter.
type Router struct {
	Name     string
	Model    *route.Router
	Network  bool // its rewriter is one
	NeedsKey bool
	Results  schemas.Results
}

// Write puts README.md into a folder.
func (c Router) Write(dir string) error {
	own := report.Of(&schemas.Results{}) // which stays empty for a later seed's router
	for _, router := range c.Results.Routers {
		if router.Name == c.Name {
			own.Routers = append(own.Routers, router)
		}
	}
	return store.Write(store.Join(dir, "README.md"), func(out io.Writer) error {
		return routerPage.Execute(out, struct {
			Router
			Own   []schemas.RouterResult
			Table report.Table
		}{c, own.Routers, own.RoutingTable()})
	})
}
