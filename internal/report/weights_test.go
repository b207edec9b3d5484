package report

import (
	"strings"
	"testing"

	"reask/schemas"
)

func TestWeightsAreMarkedOnTheConversationAndStayText(t *testing.T) {
	c := Case{}
	c.Turn.Question = "Did <b>the</b> gull’s mate sink?"
	c.After.Keywords = &schemas.Keywords{
		Weights: []schemas.Weight{{Word: "Gull", Weight: 1}, {Word: "<i>", Weight: 0.25}},
	}
	var html strings.Builder
	if err := page.ExecuteTemplate(&html, "case", c); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`Did &lt;b&gt;the&lt;/b&gt; <mark style="--weight:1" title="1">gull’s</mark> mate sink?`,
		`<mark style="--weight:0.25">&lt;i&gt;</mark>`,
	} {
		if !strings.Contains(html.String(), want) {
			t.Errorf("%s is not in %s", want, html.String())
		}
	}
}
