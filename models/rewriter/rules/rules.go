// Package rules has the rewriters that cost nothing: they paste earlier turns before the question.
package rules

import (
	"context"
	"strings"

	"reask/models"
	"reask/schemas"
)

// Rule is a rewriter that pastes earlier turns. It is its own spec.
type Rule struct {
	Paste string `json:"paste"`           // schemas.HistoryRule or schemas.QuestionsRule
	Turns int    `json:"turns,omitempty"` // the latest so many; 0 is all
}

func init() { models.Register(Rule{}) }

// Kind implements models.Spec.
func (Rule) Kind() models.Kind { return models.Kind{Name: "rule", Version: 1, Free: true} }

// OpenRewriter implements models.RewriterSpec.
func (r Rule) OpenRewriter(models.Env) (models.Rewriter, error) { return r, nil }

// Rewrite implements models.Rewriter. The oldest turn comes first, and the question last.
func (r Rule) Rewrite(_ context.Context, queries []schemas.Query) ([]schemas.Rewrite, error) {
	rewrites := make([]schemas.Rewrite, len(queries))
	for i, query := range queries {
		history := query.History
		if r.Turns > 0 {
			history = history[max(0, len(history)-r.Turns):]
		}
		var texts []string
		for _, earlier := range history {
			texts = append(texts, earlier.Question)
			said := earlier.Answer != "" && earlier.Answer != query.Format.NoAnswer()
			if r.Paste == schemas.HistoryRule && said {
				texts = append(texts, earlier.Answer)
			}
		}
		rewrites[i].Text = strings.Join(append(texts, query.Question), " ")
	}
	return rewrites, nil
}
