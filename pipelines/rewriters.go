package pipelines

import (
	"context"
	"fmt"
	"slices"

	"reask/models/rewriter"
	"reask/models/torch"
	"reask/schemas"
	"reask/transforms"
)

// rewriterNode is a rewriter as later stages use it. It has a model, rewrites from elsewhere, or both;
// or it is a perturbation, which may have a model.
type rewriterNode struct {
	model        schemas.Input
	settings     transforms.Rewriter
	keepGiven    bool // decoding.keep comes from the file
	positions    int
	untaught     bool // its model is from outside, and does not know reask's prompt
	given        *givenRewrites
	perturbation *perturbation
}

func (n *rewriterNode) hasModel() bool { return n.model != schemas.Input{} }

// checkPrompt refuses a model that would be given a prompt which it has never seen.
func (n *rewriterNode) checkPrompt() error {
	if n.untaught && n.settings.Prompt.Template == "" {
		return fmt.Errorf("%w: give the rewriter the prompt.template that it was trained with, or a method to train it by",
			rewriter.ErrUnknownPrompt)
	}
	return nil
}

// rewriterPlan is a rewriter that is scored against the rewrites in its data.
type rewriterPlan struct{ name, data, part, evaluate string }

// trainedModel is the output of a training stage.
type trainedModel struct {
	name, role, key string
	method, signal  string

	// Of best-of.
	candidates string
	selection  transforms.Select
}

// rewriter builds the named rewriter for the place that asks for it. Any place but its own section has it write.
func (b *builder) rewriter(ctx context.Context, at, name string) (*rewriterNode, error) {
	node, err := b.definedRewriter(ctx, at, name)
	if err != nil || at == "rewriters" {
		return node, err
	}
	if err := node.checkPrompt(); err != nil {
		return nil, b.errorf(at, "%s: %w", name, err)
	}
	return node, nil
}

// definedRewriter builds the named rewriter, and what it is made from.
func (b *builder) definedRewriter(ctx context.Context, at, name string) (*rewriterNode, error) {
	name, err := b.defined(at, "rewriters", name)
	if err != nil {
		return nil, err
	}
	if node, seen := b.rewriterOf[name]; node != nil {
		return node, nil
	} else if seen {
		return nil, b.errorf(at, "%s is made from itself: start one of the rewriters from a model", name)
	}
	b.rewriterOf[name] = nil

	var node rewriterNode
	var entry schemas.Rewriter
	if b.has("rewriters." + name + ".sweep") {
		node, entry, err = b.sweep(ctx, name)
	} else {
		node, entry, err = b.buildRewriter(ctx, name, name)
	}
	if err == nil && entry.Method == schemas.MethodSupervised {
		err = b.scoreRewrites(name, &node, b.data[entry.Data])
	}
	b.Experiment.Rewriters[name], b.rewriterOf[name] = entry, &node
	return &node, err
}

// buildRewriter follows an entry as the file has it now. label is what its stages are called.
func (b *builder) buildRewriter(ctx context.Context, name, label string) (node rewriterNode, entry schemas.Rewriter, err error) {
	path := "rewriters." + name
	if err := b.decode(path, &entry); err != nil {
		return node, entry, err
	}
	var outside outsideModel
	switch parent := b.parent("rewriters", name, entry.From); {
	case parent != "":
		start, err := b.definedRewriter(ctx, path+".from", parent)
		if err != nil {
			return node, entry, err
		}
		if node = *start; node.perturbation != nil {
			return node, entry, b.errorf(path+".from", "%s is a perturbation, which nothing can start from: name a model", parent)
		}
	case entry.From != "" || entry.Rewrites+entry.Perturb == "":
		if outside, err = b.findOutside(ctx, "rewriters", name, entry.From); err != nil {
			return node, entry, err
		}
		if node.settings.Rewriting, node.positions, err = rewriter.Describe(outside.Dir); err != nil {
			return node, entry, b.errorf(path+".from", "%w", err)
		}
		knows, err := rewriter.KnowsPrompt(outside.Dir)
		if err != nil {
			return node, entry, b.errorf(path+".from", "%w", err)
		}
		node.model, node.untaught = outside.input, !knows
	}

	if inherited := &node.settings; inherited.Prompt.Template == rewriter.Instruction {
		if entry.Perturb == schemas.Paraphrase {
			inherited.Prompt.Template = paraphrasePrompt
		}
		// The default is for a model that follows the instruction without having been taught to.
		if !node.keepGiven && (entry.Perturb != "" || entry.Method == schemas.MethodSupervised || b.has(path+".prompt.template")) {
			inherited.Decoding.Keep = 0
		}
	}
	node.keepGiven = node.keepGiven || b.has(path+".decoding.keep")
	if entry, err = b.rewriterSettings(path, entry.Method, node.settings.Rewriting); err != nil {
		return node, entry, err
	}
	node.settings = transforms.Rewriter{
		Rewriting: entry.Rewriting,
		Swept:     slices.DeleteFunc(slices.Clone(node.settings.Swept), func(key string) bool { return b.has(path + "." + key) }),
	}
	if settings := entry.Rewriting; outside.Dir != "" {
		entry.From = outside.from
		willLoad(b, path+".from", outside, func() (*rewriter.Rewriter, error) { return rewriter.Load(outside.Dir, settings, torch.Reference) })
	}
	if entry.Rewrites != "" {
		if node.given, err = b.findRewrites(ctx, name, &entry.Rewrites); err != nil {
			return node, entry, err
		}
	}
	if entry.Perturb != "" {
		if node.perturbation, err = b.perturbation(ctx, name, &entry, node); err != nil {
			return node, entry, err
		}
	}
	if err := b.checkRewriter(path, node, entry); err != nil || entry.Method == "" {
		return node, entry, err
	}
	node.untaught = false

	trained := trainedModel{name: b.seeded(label), role: transforms.RewriterInput, method: entry.Method, signal: entry.Signal}
	if entry.Method == schemas.MethodSupervised {
		node.model, err = b.supervise(path, label, &entry, node)
	} else {
		node.model, err = b.reinforce(ctx, path, label, &entry, node, &trained)
	}
	trained.key = node.model.Stage
	b.trained = append(b.trained, trained)
	return node, entry, err
}

// rewriterSettings lays the entry over its method's defaults and what it inherits.
func (b *builder) rewriterSettings(path, method string, inherited schemas.Rewriting) (schemas.Rewriter, error) {
	entry := schemas.Rewriter{Rewriting: inherited}
	if method != "" {
		entry.Train = new(schemas.DefaultRewriterTraining(method))
	}
	switch method {
	case schemas.MethodBestOf:
		entry.Signal, entry.Sampling, entry.Selection = schemas.F1Signal, schemas.DefaultSampling(), schemas.OriginalWinsTies
	case schemas.MethodRLOO:
		entry.Signal, entry.RLOO = schemas.F1Signal, new(schemas.DefaultRLOO())
	case schemas.MethodPPO:
		if entry.Signal, entry.PPO = schemas.F1Signal, new(schemas.DefaultPPO()); b.has(path + ".ppo.mixer") {
			entry.PPO.Mixer = new(schemas.DefaultMixer())
		}
	}
	err := b.decode(path, &entry)
	return entry, err
}

// checkRewriter refuses settings that do not go together.
func (b *builder) checkRewriter(path string, node rewriterNode, entry schemas.Rewriter) error {
	switch {
	case entry.Perturb == "" && (entry.Rate != 0 || entry.Words != ""):
		return b.errorf(path, "rate and words are only for a perturbation: set perturb, or remove them")
	case node.given != nil && (entry.Method != "" || entry.Sweep != nil):
		return b.errorf(path, "rewrites from elsewhere cannot be trained or swept: start from a model, and name the rewrites in another entry")
	case !node.hasModel() && (b.has(path+".prompt") || b.has(path+".decoding")):
		return b.errorf(path, "it has no model, so prompt and decoding do nothing: remove them, or add from")
	case !node.hasModel():
		return nil
	case entry.Method == schemas.MethodBestOf && entry.Signal == schemas.NoSignal:
		return b.errorf(path+".signal", "best-of needs something to pick the best by: use f1 or probability")
	case entry.PPO != nil && entry.PPO.Mixer != nil && entry.PPO.Mixer.Tokens >= entry.Decoding.MaxTokens:
		return b.errorf(path+".ppo.mixer", "it leaves no tokens to the reward: keep its tokens below decoding.max_tokens")
	}
	err := rewriter.Fits(entry.Rewriting, node.positions)
	// A sweep and a paraphrase have their model write, whatever else uses them.
	if err == nil && entry.Method == "" && (entry.Sweep != nil || entry.Perturb != "") {
		err = node.checkPrompt()
	}
	if err != nil {
		return b.errorf(path, "%w", err)
	}
	return nil
}

// supervise trains on the data's own rewrites.
func (b *builder) supervise(path, label string, entry *schemas.Rewriter, start rewriterNode) (schemas.Input, error) {
	data, err := b.chooseData(path, &entry.Data, forRewriteTraining)
	if err != nil {
		return start.model, err
	}
	return b.add("pretrain/"+label,
		transforms.Pretrain{Fit: b.fit(entry.Train, transforms.TrainPart, transforms.RewardPart), Rewriter: start.settings},
		inputs{transforms.RewriterInput: start.model, transforms.DataInput: b.split(data, transforms.TrainPart)}), nil
}

// scoreRewrites scores a supervised rewriter against its data's rewrites.
func (b *builder) scoreRewrites(name string, node *rewriterNode, data *dataSet) error {
	part := transforms.TestPart
	if data.rewritten(part) != nil {
		part = transforms.ValidationPart
	}
	scores, err := b.evaluate(name+"/rewrites", use{rewriter: node, data: data, part: part})
	b.rewriters = append(b.rewriters, rewriterPlan{b.seeded(name), data.name, part, scores.Stage})
	return err
}

// judge finds the reader that rewards or chooses a rewriter.
func (b *builder) judge(ctx context.Context, path string, entry *schemas.Rewriter) (*readerNode, error) {
	if readers := b.names("readers"); entry.Reward == "" && len(readers) == 1 {
		entry.Reward = readers[0]
	}
	return b.readyReader(ctx, path+".reward", entry.Reward)
}

// reinforce trains on a reader's reward: by PPO or RLOO, or on the best of several candidates.
func (b *builder) reinforce(ctx context.Context, path, label string, entry *schemas.Rewriter, start rewriterNode, trained *trainedModel) (schemas.Input, error) {
	reader, err := b.judge(ctx, path, entry)
	if err != nil {
		return start.model, err
	}
	data, err := b.chooseData(path, &entry.Data, forAnswerTraining)
	if err != nil {
		return start.model, err
	}
	part := data.rewardPart()
	split, fit, judge := b.split(data, part), b.fit(entry.Train, part), transforms.Judge{Reader: reader.settings}
	if entry.Signal != schemas.F1Signal {
		judge.Signal = entry.Signal
	}
	in := inputs{transforms.RewriterInput: start.model, transforms.ReaderInput: reader.model, transforms.DataInput: split}

	switch entry.Method {
	case schemas.MethodRLOO:
		return b.add("rloo/"+label, transforms.RLOO{Fit: fit, Rewriter: start.settings, RLOO: *entry.RLOO, Judge: judge}, in), nil
	case schemas.MethodPPO:
		settings := *entry.PPO
		if mixer := settings.Mixer; mixer != nil {
			settings.Mixer = &schemas.Mixer{Tokens: mixer.Tokens, Every: scaled(mixer.Every, b.Experiment.Scale)}
		}
		return b.add("ppo/"+label, transforms.PPO{Fit: fit, Rewriter: start.settings, PPO: settings, Judge: judge}, in), nil
	}
	candidates := b.addCandidates("candidates/"+label, transforms.Candidates{
		Sampling: &entry.Sampling, Rewriter: &start.settings, Reader: reader.settings,
		Seed: b.seed, Parts: []string{part, transforms.ValidationPart},
	}, entry.Candidates, in)
	trained.candidates = candidates.Stage
	trained.selection = transforms.Select{Rule: entry.Selection, Candidates: entry.Candidates, Signal: judge.Signal}
	winners := b.add("select/"+label, trained.selection, inputs{transforms.CandidatesInput: candidates, transforms.DataInput: split})
	return b.add("pretrain/"+label, transforms.Pretrain{Fit: fit, Rewriter: start.settings},
		inputs{transforms.RewriterInput: start.model, transforms.DataInput: winners}), nil
}
