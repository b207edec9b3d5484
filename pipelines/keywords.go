package pipelines

import (
	"slices"
	"strings"

	"reask/internal/source"
	"reask/models/rewriter/keywords"
	"reask/pipelines/config"
	"reask/schemas"
	"reask/transforms"
)

// isKeywords reports whether an entry starts from keywords: the built-in ones, a folder, or another entry.
func isKeywords(e Entry) bool {
	from := e.Text("from")
	if from == "" {
		return false
	}
	if name := e.b.rewriters.start(e); name != "" {
		_, is := e.Rewriter("from", name).(transforms.Keywords)
		return is
	}
	return from == schemas.KeywordsRewriter || keywords.IsFolder(source.Within(e.Folder("from"), from))
}

// startKeywords follows the "from" of an entry that isKeywords, and pins it. The rewriter takes the scope's name.
func startKeywords(e Entry, s transforms.Scope, from *string) (start transforms.Keywords) {
	if name := e.b.rewriters.start(e); name != "" {
		start, _ = e.Rewriter("from", name).(transforms.Keywords)
		start.Name = s.BareName()
		return start
	}
	if *from == schemas.KeywordsRewriter {
		return transforms.BuiltInKeywords(s)
	}
	start = transforms.LoadKeywords(s, *from)
	*from = start.Model.From
	return start
}

// claimsKeywords leaves an entry with a method to that method's kind. It takes a sweep whose first "from" is keywords.
func claimsKeywords(e Entry) bool {
	if e.Has("method") {
		return false
	}
	if e.Has("sweep.from") {
		if variants, err := config.Variants(e.Place); err == nil {
			e.Place = variants[0].Place
		}
	}
	return isKeywords(e)
}

// keywordsKeys are keywords that are used as they are. A sweep may choose their form.
type keywordsKeys struct {
	From string `yaml:"from"`
	// Form writes the query as `mixed`, `repeated` or `appended`. By default, training chooses.
	Form   string        `yaml:"form,omitempty" oneof:"mixed repeated appended"`
	Data   schemas.Names `yaml:"data,omitempty,flow" single:"allowed"`
	Reward string        `yaml:"reward,omitempty"` // the retriever that validates
	Sweep  schemas.Sweep `yaml:"sweep,omitempty"`
}

// keywordsEntry is the keys of an entry that makes keywords.
type keywordsEntry interface {
	shared() *keywordsKeys
	// keywords follows the entry, or one variant of its sweep.
	keywords(e Entry) transforms.Keywords
}

func (k *keywordsKeys) shared() *keywordsKeys { return k }

func (k *keywordsKeys) Build(e Entry) transforms.Rewriter {
	if !e.Has("sweep") && (e.Has("data") || e.Has("reward")) {
		e.Failf("", "data and reward do nothing here: add method: ranking to train it, or remove them")
	}
	return buildKeywords(e, k)
}

func (k *keywordsKeys) keywords(e Entry) transforms.Keywords {
	start := startKeywords(e, e.Scope, &k.From)
	if k.Form != "" {
		start.Form = k.Form
	}
	return start
}

// searches returns the retriever and the data sets that validate the entry, and fills in their names.
func (k *keywordsKeys) searches(
	e Entry, check func(transforms.Consumer, *transforms.Data) error,
) (retriever transforms.Retriever, all []*transforms.Data) {
	if names := e.b.retrievers.Names(); k.Reward == "" && len(names) == 1 {
		k.Reward = names[0]
	}
	if _, err := e.b.file.Readers.Find(k.Reward); err == nil {
		e.Failf("reward", "keywords are for a search, and %s is no retriever: name one", k.Reward)
	}
	retriever = e.Retriever("reward", k.Reward)
	if len(k.Data) == 0 {
		k.Data = schemas.Names{""}
	}
	for i := range k.Data {
		data := e.b.chooseData(e.Scope, &k.Data[i], func(data *transforms.Data) error { return check(retriever, data) })
		if data != nil && slices.Contains(all, data) {
			e.Failf("data", "%s is named twice: remove one", data.Name)
		}
		all = append(all, data)
	}
	return retriever, all
}

// validate scores a variant on each of its data sets.
func (k *keywordsKeys) validate(e Entry, variant transforms.Keywords) (scores []transforms.Scores) {
	retriever, all := k.searches(e, func(c transforms.Consumer, data *transforms.Data) error {
		return transforms.CheckData(c, data.Validation())
	})
	if e.Failed() {
		return nil
	}
	for _, data := range all {
		part := data.Validation()
		predictions := transforms.Predict(e.Scope, variant, retriever, part)
		scores = append(scores, transforms.Evaluate(e.Scope, transforms.MetricOf(retriever), predictions, part))
	}
	return scores
}

// rankingKeys train keywords. From is keywords, or an encoder to add to the built-in ones.
type rankingKeys struct {
	Method       string `yaml:"method" oneof:"ranking" marks:"kind"`
	keywordsKeys `yaml:",inline"`
	Encoder      *schemas.Encoding `yaml:"encoder,omitempty"`
	// Untrained starts `ranking` from random weights, and not from the built-in ones.
	Untrained bool             `yaml:"untrained,omitempty"`
	Train     schemas.Training `yaml:"train"`
}

func (k *rankingKeys) Build(e Entry) transforms.Rewriter { return buildKeywords(e, k) }

func (k *rankingKeys) keywords(e Entry) transforms.Keywords {
	settings := transforms.RankingTraining{Form: k.Form, Untrained: k.Untrained}
	start := transforms.BuiltInKeywords(e.Scope)
	if isKeywords(e) {
		start = startKeywords(e, e.Scope, &k.From)
		if e.Has("encoder") {
			e.Failf("encoder", "it is only for an entry whose from is a pretrained encoder: remove it")
		}
	} else {
		settings.Encoder = k.encoder(e)
	}
	k.Train = schemas.DefaultRankingTraining(settings.Encoder != nil || start.HasEncoder())
	e.Under("train").Overlay(&k.Train)
	settings.Train = k.Train
	retriever, data := k.searches(e, transforms.CheckReward)
	return transforms.TrainKeywords(e.Scope, settings, start, retriever, data...)
}

func (k *rankingKeys) encoder(e Entry) *transforms.Encoder {
	if name := e.b.rewriters.start(e); name != "" {
		e.Failf("from", "the method ranking cannot train %s: name keywords, or a pretrained encoder", name)
	}
	e.b.rewriters.findOutside(e, k.From)
	k.Encoder = new(schemas.DefaultEncoding())
	e.Under("encoder").Overlay(k.Encoder)
	encoder := transforms.LoadEncoder(e.Scope, k.From, *k.Encoder)
	k.From = encoder.Model.From
	return encoder
}

// buildKeywords follows an entry, with its sweep if it has one.
func buildKeywords(e Entry, keys keywordsEntry) transforms.Keywords {
	if !e.Has("sweep") {
		return keys.keywords(e)
	}
	var variants []transforms.KeywordsVariant
	sweep, lists := eachVariant(e, keys, func(own, validating Entry, variant keywordsEntry) string {
		made := variant.keywords(own)
		variants = append(variants, transforms.KeywordsVariant{
			Keywords: made, Scores: variant.shared().validate(validating, made),
		})
		return variant.shared().From
	})
	keys.shared().Sweep = lists
	chosen := transforms.ChooseKeywords(e.Scope, variants)
	if !e.Failed() {
		sweep.Choice, sweep.Scores = chosen.Model.Ref, variants[0].Scores[0]
		sweep.Scores.On.Data = strings.Join(keys.shared().Data, ", ") // the results show the mean over these
		e.b.Sweeps = append(e.b.Sweeps, sweep)
	}
	return chosen
}
