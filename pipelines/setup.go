package pipelines

import (
	"cmp"
	"strings"

	"reask/internal/report"
	"reask/schemas"
	"reask/transforms"
)

// setupOf names what a system is made of and tested on, as far back as what came from outside.
func (g *Graph) setupOf(s systemPlan, turns []schemas.Turn) report.Setup {
	data := g.Experiment.Data[s.Data]
	file := data.Test
	if s.Split == transforms.ValidationPart {
		file = data.Validation
	}
	if isShare(file) {
		file = data.Train
	}
	reader := origin(g.Experiment.Readers, s.Reader, func(r schemas.Reader) (string, bool) { return r.From, r.Train != nil })
	rewriter := origin(g.Experiment.Rewriters, s.Rewriter, func(r schemas.Rewriter) (string, bool) {
		return cmp.Or(r.From, r.Rewrites, r.Perturb), r.Method != "" || r.Sweep != nil
	})
	return report.Setup{
		ReaderFrom: reader.from, ReaderTrained: reader.trained, RewriterFrom: rewriter.from, RewriterTrained: rewriter.trained,
		DataFile: file, Dialogues: len(schemas.Group(turns)),
	}
}

// isShare is true of a part that is held out of the training file, and has none of its own.
func isShare(setting string) bool { return strings.Trim(setting, "0123456789.e-") == "" }

type ancestry struct {
	from    string
	trained bool
}

// origin follows the entries of a section from one to its parent. describe says where one comes from, and whether it trains.
func origin[Entry any](section map[string]Entry, name string, describe func(Entry) (from string, trains bool)) ancestry {
	a, seen := ancestry{from: name}, map[string]bool{}
	for found := true; found; {
		found = false
		for other, entry := range section {
			if strings.EqualFold(other, a.from) && !seen[other] {
				from, trains := describe(entry)
				a, seen[other], found = ancestry{cmp.Or(from, other), a.trained || trains}, true, true
				break
			}
		}
	}
	return a
}
