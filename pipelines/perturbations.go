package pipelines

import (
	"context"

	"reask/internal/store"
	"reask/schemas"
	"reask/transforms"
)

// perturbation is a stage that lacks only its data.
type perturbation struct {
	name string
	task transforms.Perturb
	in   inputs
}

// paraphrasePrompt is what a model is asked if it remembers no prompt, and is given none.
const paraphrasePrompt = `Write a sentence with the same meaning as "{question}".`

var defaultRates = map[string]float64{schemas.UpperCase: 0.1, schemas.SlangWords: 1, schemas.Inflection: 0.5}

// perturbation follows an entry with "perturb". The node has its model, if any.
func (b *builder) perturbation(ctx context.Context, name string, entry *schemas.Rewriter, node rewriterNode) (*perturbation, error) {
	path, way := "rewriters."+name, entry.Perturb
	p := &perturbation{name, transforms.Perturb{Way: way, Seed: b.seed}, inputs{}}
	switch listed := transforms.BuiltInWords(way) != ""; {
	case entry.Method != "" || entry.Sweep != nil || node.given != nil:
		return nil, b.errorf(path+".perturb", "a perturbation has no method, sweep or rewrites: remove one or the other")
	case way == schemas.Paraphrase && !node.hasModel():
		return nil, b.errorf(path, "spp needs a model that paraphrases: add from, such as google/flan-t5-base")
	case way != schemas.Paraphrase && node.hasModel():
		return nil, b.errorf(path+".from", "%s uses no model: remove it", way)
	case entry.Words != "" && !listed:
		return nil, b.errorf(path+".words", "only slw and wif have words: remove it")
	case way == schemas.Paraphrase && entry.Rate != 0:
		return nil, b.errorf(path+".rate", "spp tries every sentence: remove it")
	case way == schemas.Paraphrase:
		p.task.Rewriter, p.in[transforms.RewriterInput] = &node.settings, node.model
	case entry.Words != "":
		file, err := b.findData(ctx, path+".words", entry.Words)
		if err == nil {
			_, err = transforms.ReadWords(way, file.Input.Path)
		}
		if err != nil {
			return nil, b.errorf(path+".words", "%w", err)
		}
		p.in[transforms.WordsInput], entry.Words = file.Input, file.pinned(entry.Words)
	case listed:
		p.task.List = store.DigestOf(transforms.BuiltInWords(way))
	}
	if entry.Rate == 0 {
		entry.Rate = defaultRates[way]
	}
	p.task.Rate = entry.Rate
	return p, nil
}

// perturb adds the stage, which all readers of that part share.
func (b *builder) perturb(u use) schemas.Input {
	p := u.rewriter.perturbation
	task, in := p.task, inputs{transforms.DataInput: b.split(u.data, u.part)}
	task.Part = u.part
	for role, input := range p.in {
		in[role] = input
	}
	return b.add("perturb/"+p.name+"/"+u.data.name+"/"+u.part, task, in)
}
