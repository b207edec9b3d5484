package pipelines

import (
	"slices"
	"strings"

	"reask/models/endpoint"
	"reask/models/rewriter/rules"
	"reask/schemas"
	"reask/transforms"
)

// The later a kind is registered, the earlier it may claim an entry.
func init() {
	register(Rewriters, "a model that is not trained", always, modelKeys{})
	register(Rewriters, "a sweep without a method", HasKey("sweep"), choiceKeys{})
	registerMethods()
	register(Rewriters, "keywords that are not trained", claimsKeywords, keywordsKeys{})
	ranking := rankingKeys{Method: schemas.MethodRanking, Train: schemas.DefaultRankingTraining(false)}
	register(Rewriters, "the method ranking", hasMethod(schemas.MethodRanking), ranking)
	register(Rewriters, "a perturbation", HasKey("perturb"), perturbationKeys{})
	remote := endpointRewriterKeys{Endpoint: defaultEndpoint(), Prompt: endpoint.DefaultPrompt()}
	register(Rewriters, "an endpoint", isEndpointRewriter, remote)
	register(Rewriters, "a rewriter behind HTTP", HasKey("http"), httpRewriterKeys{apiKeys: defaultAPIKeys()})
	register(Rewriters, "a rule", HasKey("rule"), ruleKeys{})
	register(Rewriters, "an exported router, service or rule", isExported, exportedKeys{})
	router := routerKeys{Method: schemas.MethodRoute, Route: schemas.DefaultRoute()}
	register(Rewriters, "the method route", hasMethod(schemas.MethodRoute), router)
}

func hasMethod(name string) func(Entry) bool {
	return func(e Entry) bool { return strings.EqualFold(e.Text("method"), name) }
}

// optionalRewriter is nil for an entry that names none.
func (b *builder) optionalRewriter(s transforms.Scope, name string) transforms.Rewriter {
	if name == "" {
		return nil
	}
	return b.rewriters.get(s, "rewriter", name)
}

type ruleKeys struct {
	// Rule pastes the earlier `questions`, or the whole `history`, before the question.
	Rule string `yaml:"rule" oneof:"history questions"`
	// Turns limits a rule to the latest turns.
	Turns int `yaml:"turns,omitempty" min:"1"`
}

func (k *ruleKeys) Build(e Entry) transforms.Rewriter {
	return transforms.Custom{Name: e.name, Spec: rules.Rule{Paste: k.Rule, Turns: k.Turns}}
}

// heritage is what an entry inherits from the one that its "from" names: a network, given rewrites, or both.
type heritage struct {
	network *transforms.Network
	given   *transforms.Given
}

// networkKeys are those of every entry that may have a network. Its prompt and decoding have no defaults here,
// since it inherits them from its model.
type networkKeys struct {
	// From is the model to start from, or `keywords`.
	From              string `yaml:"from,omitempty"`
	schemas.Rewriting `yaml:",inline"`
}

// start follows the entry's "from" and pins it. It lays the entry's settings over those of any network there.
// method is how that network is about to be trained, if it is.
func (k *networkKeys) start(e Entry, method string) heritage {
	var start heritage
	if isKeywords(e) {
		e.Failf("from", "keywords write no text of their own, so only the method ranking trains them: "+
			"use that, or name a model that writes")
	}
	if name := e.b.rewriters.start(e); name != "" {
		if start = e.b.heirs[name]; start == (heritage{}) {
			e.Failf("from", "%s is no model, so no model can start from it: "+
				"name a model, and to learn from that one, name it as the teacher", name)
		}
	} else if k.From != "" || !e.Has("rewrites") && !e.Has("perturb") {
		e.b.rewriters.findOutside(e, k.From)
		start.network = new(transforms.LoadRewriter(e.Scope, k.From))
		k.From = start.network.Model.From
	}
	switch {
	case e.Failed():
	case start.network != nil:
		start.network = new(k.overlaid(e, *start.network, method))
		e.Refuse("", start.network.CheckSettings())
	case e.Has("prompt") || e.Has("decoding"):
		e.Failf("", "it has no model, so prompt and decoding do nothing: remove them, or add from")
	}
	return start
}

// overlaid overwrites the settings that a network inherits with those that its entry gives.
func (k *networkKeys) overlaid(e Entry, network transforms.Network, method string) transforms.Network {
	network.Name = e.BareName()
	if method == schemas.MethodGuided && (k.Prompt.Append || !e.Has("prompt.append")) {
		network = network.Appending()
	}
	if e.Has("prompt.template") {
		network = network.WithTemplate(k.Prompt.Template)
	}
	prompt := &network.Spec.Prompt
	if method == schemas.MethodSupervised || method == schemas.MethodGuided {
		prompt.Examples = nil // it is about to be taught what they would show it
	}
	if e.Has("prompt.chat") && !k.Prompt.Chat {
		prompt.System, prompt.Examples = "", nil
	}
	e.Overlay(&network.Spec.Rewriting)
	guards := []string{"decoding.keep", "decoding.grounded", "decoding.avoid"}
	network.KeepGiven = network.KeepGiven || slices.ContainsFunc(guards, e.Has)
	network.Spec.Swept = slices.DeleteFunc(slices.Clone(network.Spec.Swept), e.Has)
	return network
}

// record writes the settings of the entry's network, which may be nil, back into its keys.
func (k *networkKeys) record(e Entry, network *transforms.Network) {
	if network == nil {
		e.omit("prompt", "decoding")
		return
	}
	k.Rewriting = network.Spec.Rewriting
	e.omit(network.Spec.Swept...)
}

// modelKeys is a model that is used as it is, rewrites that were made elsewhere, or both.
type modelKeys struct {
	networkKeys `yaml:",inline"`
	// Rewrites is a data set or a file with rewrites from elsewhere.
	Rewrites string `yaml:"rewrites,omitempty"`
}

func (k *modelKeys) Build(e Entry) transforms.Rewriter {
	own := k.start(e, "")
	if k.Rewrites != "" {
		own.given = new(e.b.givenRewrites(e, k.Rewrites))
		k.Rewrites = own.given.Pinned
	}
	k.record(e, own.network)
	e.b.heirs[e.name] = own
	switch {
	case e.Failed():
		return nil
	case own.given == nil:
		return *own.network
	}
	given := *own.given
	given.Name, given.Rest = e.name, own.network
	return given
}

// givenRewrites reads what an entry's "rewrites" names, once for all seeds.
func (b *builder) givenRewrites(e Entry, location string) transforms.Given {
	if _, read := b.given[e.name]; read || e.Failed() {
		return b.given[e.name]
	}
	if data, err := b.file.Data.Find(location); err == nil {
		b.given[e.name] = transforms.RewritesOf(e.Scope, b.data[data.Name])
	} else {
		b.given[e.name] = transforms.ReadRewrites(e.Scope, location)
	}
	return b.given[e.name]
}

type perturbationKeys struct {
	// Perturb is `upc` for upper case, `slw` for slang, `wif` for inflections, or `spp` for paraphrases by the model in
	// `from`.
	Perturb string `yaml:"perturb" oneof:"upc slw wif spp"`
	// Rate is the share of characters or listed words to change. By default it is 0.1 for `upc`, 1 for `slw` and 0.5
	// for `wif`.
	Rate float64 `yaml:"rate,omitempty" above:"0" max:"1"`
	// Words is a file that replaces the built-in English list of words.
	Words       string           `yaml:"words,omitempty"`
	networkKeys `yaml:",inline"` // of a model that paraphrases
}

func (k *perturbationKeys) Build(e Entry) transforms.Rewriter {
	start := k.start(e, "")
	if start.given != nil {
		e.Failf("from", "it has rewrites from elsewhere, which cannot paraphrase: name a model")
	}
	if e.Failed() {
		return nil
	}
	settings := transforms.Perturbing{Way: k.Perturb, Rate: k.Rate, Words: k.Words, Paraphraser: start.network}
	perturbation := transforms.Perturb(e.Scope, settings)
	k.Rate, k.Words = perturbation.Settings.Rate, perturbation.Settings.Words
	k.record(e, perturbation.Settings.Paraphraser)
	return perturbation
}
