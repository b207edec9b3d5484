package card

import (
	_ "embed"
	"io"
	"text/template"

	"reask/internal/store"
	"reask/models"
	"reask/schemas"
)

var (
	//go:embed weightless.md.tmpl
	weightlessText string

	weightlessPage = template.Must(template.New("weightless").Funcs(functions).Parse(weightlessText))
)

// Weightless describes a rewriter that has no weights: a service or a rule.
type Weightless struct {
	Name     string
	Spec     models.RewriterSpec
	NeedsKey bool
	Results  schemas.Results
}

// IsService reports whether the rewriter lives outside reask.
func (c Weightless) IsService() bool { return len(models.TreeOf(c.Spec).Services()) > 0 }

// Write puts README.md into a folder.
func (c Weightless) Write(dir string) error {
	return store.Write(store.Join(dir, "README.md"), func(out io.Writer) error {
		return weightlessPage.Execute(out, c)
	})
}
