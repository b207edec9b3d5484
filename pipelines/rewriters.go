package pipelines

import (
	"slices"

	"reask/models/endpoint"
	"reask/models/rewriter/rules"
	"reask/pipelines/config"
	"reask/schemas"
	"reask/transforms"
)

// rewriterNode is what an entry of rewriters is built into. It has a network, rewrites from
// elsewhere, or both; or it is a perturbation, a rule, an endpoint or a router.
type rewriterNode struct {
	name         string
	network      *transforms.Network
	given        *transforms.Given
	perturbation *transforms.Perturbation
	custom       *transforms.Custom
	routed       *transforms.Routed
}

// rewriter is the node as transforms take it.
func (n rewriterNode) rewriter() transforms.Rewriter {
	switch {
	case n.routed != nil:
		return *n.routed
	case n.perturbation != nil:
		return *n.perturbation
	case n.custom != nil:
		return *n.custom
	case n.given != nil:
		given := *n.given
		given.Name = n.name
		given.Rest = n.network
		return given
	case n.network != nil:
		return *n.network
	}
	return nil
}

// rewriter builds the rewriter that a key names, and what that is made from.
func (b *builder) rewriter(s transforms.Scope, key, name string) rewriterNode {
	return once(s, key, name, b.file.Rewriters, b.rewriters, b.addRewriter)
}

// optionalRewriter is nil for an entry that names none.
func (b *builder) optionalRewriter(s transforms.Scope, name string) transforms.Rewriter {
	if name == "" {
		return nil
	}
	return b.rewriter(s, "rewriter", name).rewriter()
}

func (b *builder) addRewriter(entry config.Entry[schemas.Rewriter]) (node rewriterNode) {
	s := b.pass.At(entry).Named(entry.Name)
	var resolved schemas.Rewriter
	switch start := b.startingEndpoint(s, entry); {
	case entry.Value.Method == schemas.MethodRoute:
		node, resolved = b.route(s, entry)
	case b.isExportedRouter(entry):
		node, resolved = b.exportedRouter(s, entry)
	case entry.Has("rule") || entry.Has("turns"):
		node, resolved = ruleOf(s, entry), entry.Value
	case entry.Has("endpoint") || start != nil:
		node, resolved = b.endpointRewriter(s, entry, start)
	case entry.Has("sweep"):
		node, resolved = b.sweep(s, entry)
	default:
		node, resolved = b.buildRewriter(s, entry, entry.Name)
	}
	if s.Failed() {
		return rewriterNode{}
	}
	if resolved.Method == schemas.MethodSupervised && resolved.Teacher == "" {
		b.scoreRewrites(s, *node.network, b.data[resolved.Data])
	}

	if schemas.IsReinforced(resolved.Method) {
		b.unresolved = append(b.unresolved, entry.Path("train.dropout"))
	}
	inherited := []string{"prompt", "decoding"}
	if node.network != nil {
		inherited = node.network.Spec.Swept
	} else if resolved.URL != "" {
		inherited = nil
	}
	for _, key := range inherited {
		b.unresolved = append(b.unresolved, entry.Path(key))
	}
	b.Experiment.Rewriters[entry.Name] = resolved
	return node
}

func ruleOf(s transforms.Scope, entry config.Entry[schemas.Rewriter]) rewriterNode {
	if !entry.Has("rule") {
		s.Failf("turns", "it is only for a rule: set that, or for a model use prompt.history")
	}
	for _, key := range entry.Keys() {
		if key != "rule" && key != "turns" {
			s.Failf(key, "a rule has no other key than turns: remove it")
		}
	}
	rule := rules.Rule{Paste: entry.Value.Rule, Turns: entry.Value.Turns}
	return rewriterNode{name: entry.Name, custom: &transforms.Custom{Name: entry.Name, Spec: rule}}
}

// startingEndpoint is the rewriter that an entry starts from, if that is an endpoint and is not to be trained.
func (b *builder) startingEndpoint(s transforms.Scope, entry config.Entry[schemas.Rewriter]) *transforms.Custom {
	if entry.Has("method") || !startsFromEntry(b.file.Rewriters, entry.Name, entry.Value.From) {
		return nil
	}
	start := b.rewriter(s, "from", entry.Value.From).custom
	if start == nil {
		return nil
	}
	if _, remote := start.Spec.(endpoint.Rewriter); !remote {
		return nil
	}
	return start
}

// buildRewriter follows an entry, or a variant of one. name is what its stages are called.
func (b *builder) buildRewriter(
	s transforms.Scope, entry config.Entry[schemas.Rewriter], name string,
) (rewriterNode, schemas.Rewriter) {
	resolved := entry.Value
	checkEndpointKeys(s, entry.Place, false)
	node := b.startOf(s, entry.Name, &resolved)
	node.name = name
	if node.network != nil {
		node.network = new(overlaid(*node.network, entry))
		node.network.Name = name
	}
	if resolved.Rewrites != "" {
		node.given = new(b.givenRewrites(s, entry))
		resolved.Rewrites = node.given.Pinned
	}
	checkRewriter(s, entry, node)

	switch {
	case s.Failed():
		return rewriterNode{}, resolved
	case resolved.Perturb != "":
		settings := transforms.Perturbing{
			Way: resolved.Perturb, Rate: resolved.Rate, Words: resolved.Words, Paraphraser: node.network,
		}
		node.perturbation = new(transforms.Perturb(s, settings))
		settings = node.perturbation.Settings
		resolved.Rate, resolved.Words, node.network = settings.Rate, settings.Words, settings.Paraphraser
	case resolved.Method != "":
		if node.network.IsLlama() && !entry.Has("train.dropout") { // such models are made without any
			resolved.Train = new(*resolved.Train)
			resolved.Train.Dropout = 0
		}
		node.network = new(b.train(s, &resolved, *node.network))
	}
	if node.network != nil {
		resolved.Rewriting = node.network.Spec.Rewriting
	}
	return node, resolved
}

// startOf follows an entry's "from", and pins it.
func (b *builder) startOf(s transforms.Scope, name string, resolved *schemas.Rewriter) rewriterNode {
	if startsFromEntry(b.file.Rewriters, name, resolved.From) {
		start := b.rewriter(s, "from", resolved.From)
		if start.routed != nil {
			s.Failf("from", "%s has a router, which no model can start from: name the rewriter behind it", start.name)
		}
		if start.perturbation != nil || start.custom != nil {
			s.Failf("from", "%s is a perturbation, a rule or an endpoint, which no model can start from: "+
				"name a model, and to learn from that one, name it as the teacher", start.name)
		}
		return start
	}
	if resolved.From == "" && (resolved.Rewrites != "" || resolved.Perturb != "") {
		return rewriterNode{}
	}
	findOutside(s, b.file.Rewriters, name, resolved.From)
	network := transforms.LoadRewriter(s, resolved.From)
	resolved.From = network.Model.From
	return rewriterNode{network: &network}
}

// overlaid overwrites the settings that a network inherits with those that its entry gives.
func overlaid(network transforms.Network, entry config.Entry[schemas.Rewriter]) transforms.Network {
	if entry.Value.Method == schemas.MethodGuided && (entry.Value.Prompt.Append || !entry.Has("prompt.append")) {
		network = network.Appending()
	}
	if entry.Has("prompt.template") {
		network = network.WithTemplate(entry.Value.Prompt.Template)
	}
	prompt := &network.Spec.Prompt
	if entry.Value.Method == schemas.MethodSupervised || entry.Value.Method == schemas.MethodGuided {
		prompt.Examples = nil // it is about to be taught what they would show it
	}
	if entry.Has("prompt.chat") && !entry.Value.Prompt.Chat {
		prompt.System, prompt.Examples = "", nil
	}
	entry.Overlay(&network.Spec.Rewriting)
	guards := []string{"decoding.keep", "decoding.grounded", "decoding.avoid"}
	network.KeepGiven = network.KeepGiven || slices.ContainsFunc(guards, entry.Has)
	network.Spec.Swept = slices.DeleteFunc(slices.Clone(network.Spec.Swept), entry.Has)
	return network
}

// givenRewrites reads what an entry's "rewrites" names, once for all seeds.
func (b *builder) givenRewrites(s transforms.Scope, entry config.Entry[schemas.Rewriter]) transforms.Given {
	if _, read := b.given[entry.Name]; read || s.Failed() {
		return b.given[entry.Name]
	}
	if data, err := b.file.Data.Find(entry.Value.Rewrites); err == nil {
		b.given[entry.Name] = transforms.RewritesOf(s, b.data[data.Name])
	} else {
		b.given[entry.Name] = transforms.ReadRewrites(s, entry.Value.Rewrites)
	}
	return b.given[entry.Name]
}

// checkRewriter refuses settings that do not go together.
func checkRewriter(s transforms.Scope, entry config.Entry[schemas.Rewriter], node rewriterNode) {
	settings := entry.Value
	trains := settings.Method != "" || entry.Has("sweep")
	switch {
	case s.Failed():
	case entry.Has("turns"):
		s.Failf("turns", "it is only for a rule, which cannot be swept: write an entry for each")
	case settings.Perturb != "" && (trains || node.given != nil):
		s.Failf("perturb", "a perturbation has no method, sweep or rewrites: remove one or the other")
	case settings.Perturb == "" && (settings.Rate != 0 || settings.Words != ""):
		s.Failf("", "rate and words are only for a perturbation: set perturb, or remove them")
	case node.given != nil && trains:
		s.Failf("", "rewrites from elsewhere cannot be trained or swept: "+
			"start from a model, and name the rewrites in another entry")
	case settings.Method == schemas.MethodSupervised && settings.Reward != "" && settings.Teacher == "":
		s.Failf("reward", "supervised training has none, unless a sweep is to choose among students: remove it")
	case node.network == nil && (entry.Has("prompt") || entry.Has("decoding")):
		s.Failf("", "it has no model, so prompt and decoding do nothing: remove them, or add from")
	case node.network != nil:
		s.Refuse("", node.network.CheckSettings())
	}
}
