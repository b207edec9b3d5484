package pipelines

import (
	"cmp"
	"slices"

	"reask/pipelines/config"
	"reask/schemas"
	"reask/transforms"
)

// registerMethods adds a kind of entry for each way to train a network.
func registerMethods() {
	registerMethod(schemas.MethodSupervised, func(k trainingKeys, _ config.Place) method {
		return &supervisedKeys{trainingKeys: k}
	})
	registerMethod(schemas.MethodGuided, func(k trainingKeys, _ config.Place) method { return &guidedKeys{k} })
	registerMethod(schemas.MethodBestOf, func(k trainingKeys, _ config.Place) method {
		return &bestOfKeys{rewardKeys{trainingKeys: k}, schemas.DefaultSampling(), schemas.OriginalWinsTies}
	})
	registerMethod(schemas.MethodDPO, func(k trainingKeys, _ config.Place) method {
		return &dpoKeys{rewardKeys{trainingKeys: k}, schemas.DefaultSampling(), schemas.DefaultDPO()}
	})
	registerMethod(schemas.MethodPPO, func(k trainingKeys, at config.Place) method {
		ppo := schemas.DefaultPPO()
		if at.Has("ppo.mixer") {
			ppo.Mixer = new(schemas.DefaultMixer())
		}
		return &ppoKeys{rewardKeys{trainingKeys: k}, ppo}
	})
	registerMethod(schemas.MethodRLOO, func(k trainingKeys, _ config.Place) method {
		return &rlooKeys{rewardKeys{trainingKeys: k}, schemas.DefaultRLOO()}
	})
	registerMethod(schemas.MethodGRPO, func(k trainingKeys, _ config.Place) method {
		return &grpoKeys{rewardKeys{trainingKeys: k}, schemas.DefaultGRPO()}
	})
}

func registerMethod(name string, defaults func(trainingKeys, config.Place) method) {
	Rewriters.Register(Kind[transforms.Rewriter]{
		Name:   "the method " + name,
		Claims: hasMethod(name),
		Defaults: func(at config.Place) Keys[transforms.Rewriter] {
			k := trainingKeys{Method: name, Train: schemas.DefaultRewriterTraining(name)}
			if at.Has("train.lora") {
				k.Train.LoRA = new(schemas.DefaultLoRA())
				k.Train.LearningRate *= schemas.LoRARateFactor
			}
			return defaults(k, at)
		},
	})
}

// method is the keys of an entry that makes a network from the one that it starts from.
type method interface {
	Keys[transforms.Rewriter]
	choice() *choiceKeys
	// network follows the entry, or one variant of its sweep.
	network(e Entry) transforms.Network
	// validate scores such a variant.
	validate(e Entry, network transforms.Network) transforms.Scores
}

// trainingKeys are those of every method.
type trainingKeys struct {
	// Method trains a model by `supervised`, `guided`, `best-of`, `dpo`, `ppo`, `rloo` or `grpo`. `ranking` trains
	// keywords, and `route` a router.
	Method     string `yaml:"method" oneof:"supervised guided best-of dpo ppo rloo grpo ranking route" marks:"kind"`
	choiceKeys `yaml:",inline"`
	Train      schemas.Training `yaml:"train"`
}

// begin returns the network that training starts from.
func (k *trainingKeys) begin(e Entry) transforms.Network {
	start := k.startNetwork(e, k.Method)
	if start.IsLlama() && !e.Has("train.dropout") { // such models are made without any
		k.Train.Dropout = 0
	}
	return start
}

type supervisedKeys struct {
	trainingKeys `yaml:",inline"`
	// Teacher is the rewriter whose output `supervised` learns, in place of the data's rewrites.
	Teacher string `yaml:"teacher,omitempty"`
}

func (k *supervisedKeys) Build(e Entry) transforms.Rewriter {
	network := build(e, k)
	if k.Teacher == "" && !e.Failed() {
		k.scoreRewrites(e, network)
	}
	return network
}

func (k *supervisedKeys) network(e Entry) transforms.Network {
	start := k.begin(e)
	if k.Teacher != "" {
		teacher := e.Rewriter("teacher", k.Teacher)
		data := e.b.chooseData(e.Scope, &k.Data, transforms.CheckTeaching)
		return transforms.TrainRewriter(e.Scope, k.Train, start, transforms.Teach(e.Scope, teacher, data))
	}
	if k.Reward != "" {
		e.Failf("reward", "supervised training has none, unless a sweep is to choose among students: remove it")
	}
	data := e.b.chooseData(e.Scope, &k.Data, transforms.CheckRewriterTraining)
	return transforms.TrainRewriter(e.Scope, k.Train, start, data)
}

// validate goes by the data's rewrites, if those are what the network learns.
func (k *supervisedKeys) validate(e Entry, network transforms.Network) transforms.Scores {
	if k.Teacher != "" {
		return k.choiceKeys.validate(e, network)
	}
	part := e.b.data[k.Data].Validation()
	return transforms.EvaluateRewrites(e.Scope, transforms.Rewrite(e.Scope, network, part), part)
}

// scoreRewrites has the results score the network against its data's rewrites.
func (k *supervisedKeys) scoreRewrites(e Entry, network transforms.Network) {
	part := e.b.data[k.Data].Test()
	if transforms.CheckRewritten(part) != nil {
		part = e.b.data[k.Data].Validation()
	}
	own := e.Named(network.Name + "/rewrites")
	scores := transforms.EvaluateRewrites(own, transforms.Rewrite(own, network, part), part)
	e.b.Rewriters = append(e.b.Rewriters, Rewriter{e.Name(), scores})
}

type guidedKeys struct {
	trainingKeys `yaml:",inline"`
}

func (k *guidedKeys) Build(e Entry) transforms.Rewriter { return build(e, k) }

func (k *guidedKeys) network(e Entry) transforms.Network {
	start := k.begin(e)
	k.Reward = e.b.rewardName(k.Reward)
	if _, err := e.b.file.Readers.Find(k.Reward); err == nil {
		e.Failf("reward", "guided needs a retriever, and %s is none: name one", k.Reward)
	}
	retriever := e.Retriever("reward", k.Reward)
	canGuide := func(d *transforms.Data) error { return transforms.CheckGuide(retriever, d) }
	data := e.b.chooseData(e.Scope, &k.Data, canGuide)
	return transforms.TrainRewriter(e.Scope, k.Train, start, transforms.Guide(e.Scope, retriever, data))
}

// rewardKeys are those of the methods that learn from what a consumer makes of rewrites.
type rewardKeys struct {
	trainingKeys `yaml:",inline"`
	// Signal is the reward: the `score`, also spelled `f1`, a reader's `probability` of the gold answer, a retriever's
	// `rank`, or `none` for always 0. It defaults to `score`, or for a retriever to `rank`.
	Signal string `yaml:"signal,omitempty" oneof:"score f1 probability rank none"`
}

// rewarded returns the network that training starts from, with the consumer and the data that reward it.
func (k *rewardKeys) rewarded(e Entry) (transforms.Network, transforms.Consumer, *transforms.Data) {
	start := k.begin(e)
	consumer, data := e.b.reward(e.Scope, &k.Reward, &k.Data)
	if !e.Failed() {
		k.Signal = cmp.Or(k.Signal, transforms.DefaultSignal(consumer))
	}
	if k.Method != schemas.MethodBestOf { // the others hold a model to its start, and so train without dropout
		if e.Has("train.dropout") {
			e.Failf("train.dropout", "it is only for the method supervised, guided or best-of: remove it")
		}
		e.omit("train.dropout")
	}
	return start, consumer, data
}

type bestOfKeys struct {
	rewardKeys       `yaml:",inline"`
	schemas.Sampling `yaml:",inline"`
	// Selection is `original-wins-ties`, or the paper's `first-sample`, in which the original is no candidate and the
	// earliest sample wins ties.
	Selection string `yaml:"selection" oneof:"original-wins-ties first-sample"`
}

func (k *bestOfKeys) Build(e Entry) transforms.Rewriter { return build(e, k) }

func (k *bestOfKeys) network(e Entry) transforms.Network {
	start, consumer, data := k.rewarded(e)
	candidates := transforms.Candidates(e.Scope, k.Sampling, start, consumer, data)
	winners := transforms.Select(e.Scope, transforms.Rule{Selection: k.Selection, Signal: k.Signal}, candidates)
	return transforms.TrainRewriter(e.Scope, k.Train, start, winners)
}

type dpoKeys struct {
	rewardKeys       `yaml:",inline"`
	schemas.Sampling `yaml:",inline"`
	DPO              schemas.DPO `yaml:"dpo"`
}

func (k *dpoKeys) Build(e Entry) transforms.Rewriter { return build(e, k) }

func (k *dpoKeys) network(e Entry) transforms.Network {
	start, consumer, data := k.rewarded(e)
	candidates := transforms.Candidates(e.Scope, k.Sampling, start, consumer, data)
	settings := transforms.DPOTraining{Train: k.Train, DPO: k.DPO, Signal: k.Signal}
	return transforms.DPO(e.Scope, settings, start, candidates)
}

type ppoKeys struct {
	rewardKeys `yaml:",inline"`
	PPO        schemas.PPO `yaml:"ppo"`
}

func (k *ppoKeys) Build(e Entry) transforms.Rewriter { return build(e, k) }

func (k *ppoKeys) network(e Entry) transforms.Network {
	start, consumer, data := k.rewarded(e)
	training := transforms.PPOTraining{Train: k.Train, PPO: k.PPO, Signal: k.Signal}
	return transforms.PPO(e.Scope, training, start, consumer, data)
}

type rlooKeys struct {
	rewardKeys `yaml:",inline"`
	RLOO       schemas.RLOO `yaml:"rloo"`
}

func (k *rlooKeys) Build(e Entry) transforms.Rewriter { return build(e, k) }

func (k *rlooKeys) network(e Entry) transforms.Network {
	start, consumer, data := k.rewarded(e)
	training := transforms.RLOOTraining{Train: k.Train, RLOO: k.RLOO, Signal: k.Signal}
	return transforms.RLOO(e.Scope, training, start, consumer, data)
}

type grpoKeys struct {
	rewardKeys `yaml:",inline"`
	// GRPO has `samples`, `temperature`, `beta` and `shuffle_rewards`, as `rloo` does.
	GRPO schemas.GRPO `yaml:"grpo"`
}

func (k *grpoKeys) Build(e Entry) transforms.Rewriter { return build(e, k) }

func (k *grpoKeys) network(e Entry) transforms.Network {
	start, consumer, data := k.rewarded(e)
	training := transforms.GRPOTraining{Train: k.Train, GRPO: k.GRPO, Signal: k.Signal}
	return transforms.GRPO(e.Scope, training, start, consumer, data)
}

// rewardName is the name that an entry gives, or else that of the file's only reader or retriever.
func (b *builder) rewardName(given string) string {
	if names := slices.Concat(b.readers.Names(), b.retrievers.Names()); given == "" && len(names) == 1 {
		return names[0]
	}
	return given
}

// rewarding returns the consumer that rewards or chooses a rewriter, and fills in its name.
func (b *builder) rewarding(s transforms.Scope, name *string) transforms.Consumer {
	*name = b.rewardName(*name)
	_, notRetriever := b.retrievers.Find(*name)
	if notRetriever == nil || len(b.readers.Entries) == 0 && len(b.retrievers.Entries) > 0 {
		return b.retrievers.get(s, "reward", *name)
	}
	return b.readyReader(s, "reward", *name)
}

// reward is rewarding with the data on which the consumer rewards. It fills in both names.
func (b *builder) reward(s transforms.Scope, consumerName, dataName *string) (transforms.Consumer, *transforms.Data) {
	consumer := b.rewarding(s, consumerName)
	fits := func(data *transforms.Data) error { return transforms.CheckReward(consumer, data) }
	return consumer, b.chooseData(s, dataName, fits)
}
