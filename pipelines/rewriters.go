package pipelines

import (
	"context"

	"reask/models/rewriter"
	"reask/models/torch"
	"reask/schemas"
	"reask/transforms"
)

// rewriterNode is a rewriter as later stages use it.
type rewriterNode struct {
	model     schemas.Input
	settings  schemas.Rewriting
	positions int
}

// rewriterPlan is a rewriter that is scored against the rewrites in its data.
type rewriterPlan struct{ name, data, part, evaluate string }

// trainedModel is the output of a training stage.
type trainedModel struct{ name, role, key string }

// rewriter builds the named rewriter, and what it is made from. at is the place that asks for it.
func (b *builder) rewriter(ctx context.Context, at, name string) (*rewriterNode, error) {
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
	path, entry := "rewriters."+name, b.Experiment.Rewriters[name]

	var node rewriterNode
	if parent := b.parent("rewriters", name, entry.From); parent != "" {
		start, err := b.rewriter(ctx, path+".from", parent)
		if err != nil {
			return nil, err
		}
		node = *start
		entry, err = b.rewriterSettings(path, entry.Method, node.settings)
		if err != nil {
			return nil, err
		}
	} else {
		outside, err := b.findOutside(ctx, "rewriters", name, entry.From)
		if err != nil {
			return nil, err
		}
		if node.settings, node.positions, err = rewriter.Describe(outside.Dir); err != nil {
			return nil, b.errorf(path+".from", "%w", err)
		}
		if entry, err = b.rewriterSettings(path, entry.Method, node.settings); err != nil {
			return nil, err
		}
		node.model, entry.From = outside.input, outside.from
		willLoad(b, path+".from", outside, func() (*rewriter.Rewriter, error) {
			return rewriter.Load(outside.Dir, entry.Rewriting, torch.Reference)
		})
	}
	if err := rewriter.Fits(entry.Rewriting, node.positions); err != nil {
		return nil, b.errorf(path, "%w", err)
	}

	switch entry.Method {
	case schemas.MethodSupervised:
		node.model, err = b.supervise(name, &entry, node.model)
	case schemas.MethodBestOf, schemas.MethodPPO:
		node.model, err = b.reinforce(ctx, name, &entry, node.model)
	}
	if err != nil {
		return nil, err
	}
	if entry.Method != "" {
		b.trained = append(b.trained, trainedModel{name, transforms.RewriterInput, node.model.Stage})
	}
	node.settings = entry.Rewriting
	b.Experiment.Rewriters[name], b.rewriterOf[name] = entry, &node
	return &node, nil
}

// rewriterSettings lays the entry over its method's defaults and what it inherits.
func (b *builder) rewriterSettings(path, method string, inherited schemas.Rewriting) (schemas.Rewriter, error) {
	entry := schemas.Rewriter{Rewriting: inherited}
	if method != "" {
		entry.Train = new(schemas.DefaultRewriterTraining(method))
	}
	switch method {
	case schemas.MethodBestOf:
		entry.Sampling, entry.Selection = schemas.DefaultSampling(), schemas.OriginalWinsTies
	case schemas.MethodPPO:
		if entry.PPO = new(schemas.DefaultPPO()); b.has(path + ".ppo.mixer") {
			entry.PPO.Mixer = new(schemas.DefaultMixer())
		}
	}
	err := b.decode(path, &entry)
	if err == nil && entry.PPO != nil && entry.PPO.Mixer != nil && entry.PPO.Mixer.Tokens >= entry.Decoding.MaxTokens {
		err = b.errorf(path+".ppo.mixer", "it leaves no tokens to the reward: keep its tokens below decoding.max_tokens")
	}
	return entry, err
}

// supervise trains on the data's own rewrites, and scores the result against them.
func (b *builder) supervise(name string, entry *schemas.Rewriter, start schemas.Input) (schemas.Input, error) {
	data, err := b.chooseData("rewriters."+name, &entry.Data, forRewriteTraining)
	if err != nil {
		return start, err
	}
	model := b.add("pretrain/"+name,
		transforms.Pretrain{Fit: b.fit(entry.Train, transforms.TrainPart, transforms.RewardPart), Rewriting: entry.Rewriting},
		inputs{transforms.RewriterInput: start, transforms.DataInput: b.split(data, transforms.TrainPart)})

	part := transforms.TestPart
	if data.rewritten(part) != nil {
		part = transforms.ValidationPart
	}
	split := b.split(data, part)
	rewrites := b.add("predict/"+name+"/rewrites", transforms.Predict{Rewriter: &entry.Rewriting, Part: part},
		inputs{transforms.RewriterInput: model, transforms.DataInput: split})
	scores := b.add("evaluate/"+name+"/rewrites", transforms.Evaluate{Part: part, Rewrites: true},
		inputs{transforms.PredictionsInput: rewrites, transforms.DataInput: split})
	b.rewriters = append(b.rewriters, rewriterPlan{name, data.name, part, scores.Stage})
	return model, nil
}

// reinforce trains on a reader's F1: by PPO, or on the best of several candidates.
func (b *builder) reinforce(ctx context.Context, name string, entry *schemas.Rewriter, start schemas.Input) (schemas.Input, error) {
	path := "rewriters." + name
	if readers := b.names("readers"); entry.Reward == "" && len(readers) == 1 {
		entry.Reward = readers[0]
	}
	judge, err := b.readyReader(ctx, path+".reward", entry.Reward)
	if err != nil {
		return start, err
	}
	data, err := b.chooseData(path, &entry.Data, forAnswerTraining)
	if err != nil {
		return start, err
	}
	part := data.rewardPart()
	split, fit := b.split(data, part), b.fit(entry.Train, part)
	in := inputs{transforms.RewriterInput: start, transforms.ReaderInput: judge.model, transforms.DataInput: split}

	if entry.Method == schemas.MethodPPO {
		return b.add("ppo/"+name, transforms.PPO{Fit: fit, Rewriting: entry.Rewriting, PPO: *entry.PPO, Reader: judge.settings}, in), nil
	}
	candidates := b.add("candidates/"+name, transforms.Candidates{
		Sampling: entry.Sampling, Rewriter: entry.Rewriting, Reader: judge.settings,
		Seed: b.Experiment.Seed, Parts: []string{part, transforms.ValidationPart},
	}, in)
	winners := b.add("select/"+name, transforms.Select{Rule: entry.Selection},
		inputs{transforms.CandidatesInput: candidates, transforms.DataInput: split})
	return b.add("pretrain/"+name, transforms.Pretrain{Fit: fit, Rewriting: entry.Rewriting},
		inputs{transforms.RewriterInput: start, transforms.DataInput: winners}), nil
}
