package schemas

// Reading is how a reader is used. One that reask trained remembers it.
type Reading struct {
	// History is how many earlier turns follow the question in its query.
	History int `yaml:"history" json:"history" min:"0"`
	// Heads is `span` for a span or no answer. `coqa` adds yes and no, and is the default if the training data has
	// those.
	Heads string `yaml:"heads" json:"heads" oneof:"span coqa"`
	// WindowTokens bounds the query and the passage together, within the model's limit.
	WindowTokens int `yaml:"window_tokens" json:"window_tokens" min:"16"`
	// QueryTokens bounds the query, at no more than half a window.
	QueryTokens int `yaml:"query_tokens" json:"query_tokens" min:"1"`
	// Overlap is how many tokens neighbouring windows share, up to half of their passage.
	Overlap int `yaml:"overlap" json:"overlap" min:"0"`
	// AnswerTokens bounds the answer.
	AnswerTokens int `yaml:"answer_tokens" json:"answer_tokens" min:"1"`
	// Threshold is by how much "no answer" must outscore the best answer. Training chooses it.
	Threshold float64 `yaml:"threshold" json:"threshold"`
}

// The sets of heads that a reader can have.
const (
	SpanHeads = "span"
	CoQAHeads = "coqa"
)

// DefaultReading suits a reader that was trained elsewhere.
func DefaultReading() Reading {
	return Reading{Heads: SpanHeads, WindowTokens: 512, QueryTokens: 128, Overlap: 128, AnswerTokens: 50}
}

// Rewriting is how a rewriter is used. One that reask trained remembers it.
type Rewriting struct {
	Prompt   Prompt   `yaml:"prompt" json:"prompt"`
	Decoding Decoding `yaml:"decoding" json:"decoding"`
}

// Prompt is what a rewriter sees.
type Prompt struct {
	// Titles shows the dialogue's title and section.
	Titles bool `yaml:"titles" json:"titles"`
	// History is how many earlier turns are shown. -1 is as many as fit.
	History int `yaml:"history" json:"history" min:"-1"`
	// MaxTokens bounds the prompt. With `decoding.max_tokens` it must fit the model's positions, or 2,048 for T5.
	MaxTokens int `yaml:"max_tokens" json:"max_tokens" min:"32"`
	// Utterances is the paper's limit of 3, which counts each question, answer, title and section. 0 is no limit.
	Utterances int `yaml:"utterances" json:"utterances,omitempty" min:"0"`
	// AnswerWords is how many words of each earlier answer are shown. 0 is all.
	AnswerWords int `yaml:"answer_words" json:"answer_words,omitempty" min:"0"`
	// Append has the model write only words to put after the question.
	Append bool `yaml:"append,omitempty" json:"append,omitempty"`

	// Template replaces reask's layout. It has `{question}`, and may have `{history}`: the titles and then the earlier
	// turns.
	Template string `yaml:"template,omitempty" json:"template,omitempty"`
	// Title lays out each title, by default as `"Title: {title}\n"`.
	Title string `yaml:"title,omitempty" json:"title,omitempty"`
	// Turn lays out each earlier turn, by default as `"Q: {question}\nA: {answer}\n"`.
	Turn string `yaml:"turn,omitempty" json:"turn,omitempty"`

	// Chat makes the filled template a user's message.
	Chat bool `yaml:"chat" json:"chat,omitempty"`
	// System is the chat's system message. `""` leaves it out.
	System string `yaml:"system" json:"system,omitempty" empty:"allowed"`
	// Examples come before the question in a chat. Each has a `question`, a `rewrite`, and a `history` of turns with
	// `question` and `answer`.
	Examples []PromptExample `yaml:"examples" json:"examples,omitempty" empty:"allowed"`

	// Messages sends an endpoint the earlier turns as messages of their own.
	Messages bool `yaml:"messages,omitempty" json:"messages,omitempty"`
	// After is a further message that an endpoint gets after the question.
	After string `yaml:"after,omitempty" json:"after,omitempty"`
}

// PromptExample shows a chat model what to write.
type PromptExample struct {
	History  []PromptTurn `yaml:"history,omitempty" json:"history,omitempty" empty:"allowed"`
	Question string       `yaml:"question" json:"question"`
	Rewrite  string       `yaml:"rewrite" json:"rewrite"`
}

// PromptTurn is an earlier turn of an example.
type PromptTurn struct {
	Question string `yaml:"question" json:"question"`
	Answer   string `yaml:"answer" json:"answer"`
}

// Decoding is how a rewriter writes when it is validated, tested or used.
type Decoding struct {
	// Beams is the width of the beam search. 1 is greedy.
	Beams int `yaml:"beams" json:"beams" min:"1" max:"64"`
	// MinTokens and MaxTokens bound the rewrite. A longer question or rewrite falls back.
	MinTokens int `yaml:"min_tokens" json:"min_tokens" min:"0"`
	MaxTokens int `yaml:"max_tokens" json:"max_tokens" min:"2"`
	// RepetitionPenalty is as in transformers, so the prompt counts, except for T5.
	RepetitionPenalty float64 `yaml:"repetition_penalty" json:"repetition_penalty" above:"0"`
	// LengthPenalty is the power of the length that divides a beam's log-probability. At 1, briefly trained models
	// often loop.
	LengthPenalty float64 `yaml:"length_penalty" json:"length_penalty" min:"0" max:"2"`
	// Guesses is how many guesses are appended. It needs `prompt.append` and one beam.
	Guesses int `yaml:"guesses,omitempty" json:"guesses,omitempty" min:"0" max:"16"`
	// Keep is the share of the question's words, pronouns and articles aside, that a rewrite must have. One that opens
	// with a label such as `A:` has none.
	Keep float64 `yaml:"keep" json:"keep,omitempty" min:"0" max:"1"`
	// Avoid lists words of one token that the model must not write, unless it samples.
	Avoid []string `yaml:"avoid,flow" json:"avoid,omitempty" empty:"allowed"`
	// Grounded makes a rewrite fall back if it gains no word from the conversation, or alters the user's voice or
	// meaning.
	Grounded bool `yaml:"grounded" json:"grounded,omitempty"`
}

// DefaultRewriting is the paper's, but for a longer history and its penalties. A
// good rewrite consists almost wholly of words from its prompt, so repeating them
// is free. Ranked by their mean log-probability, beams that loop beat those that end.
func DefaultRewriting() Rewriting {
	return Rewriting{
		Prompt{Titles: true, History: -1, MaxTokens: 150},
		Decoding{Beams: 5, MinTokens: 3, MaxTokens: 50, RepetitionPenalty: 1, LengthPenalty: 0.5},
	}
}

// Sampling is how candidate rewrites are drawn.
type Sampling struct {
	// Candidates is how many rewrites of each question are sampled. Lowering it samples nothing again.
	Candidates int `yaml:"candidates,omitempty" json:"-" min:"1" max:"256"` // no part of a stage's key
	// TopK, TopP and Temperature say how the candidates are drawn.
	TopK        int     `yaml:"top_k,omitempty" json:"top_k" min:"1"`
	TopP        float64 `yaml:"top_p,omitempty" json:"top_p" above:"0" max:"1"`
	Temperature float64 `yaml:"temperature,omitempty" json:"temperature" above:"0"`
}

// DefaultSampling returns the paper's settings for sampling.
func DefaultSampling() Sampling {
	return Sampling{Candidates: 10, TopK: 10, TopP: 0.95, Temperature: 1}
}

// Training sets the optimiser and when it stops.
type Training struct {
	// Epochs and Steps bound the training. 0 steps is no limit.
	Epochs int `yaml:"epochs" json:"epochs" min:"1"`
	Steps  int `yaml:"steps" json:"steps" min:"0"`
	// Batch is the questions in a step.
	Batch int `yaml:"batch" json:"batch" min:"1"`
	// BatchTokens saves memory: a larger batch goes through in parts, half as large in fp32. By default a CPU takes
	// 2048, and a GPU what fits.
	BatchTokens int `yaml:"batch_tokens,omitempty" json:"batch_tokens" min:"1"`
	// LearningRate is the peak rate.
	LearningRate float64 `yaml:"learning_rate" json:"learning_rate" above:"0"`
	// Warmup is a number of steps, or below 1 their share.
	Warmup float64 `yaml:"warmup" json:"warmup" min:"0"`
	// Decay is `linear` or `none`.
	Decay string `yaml:"decay" json:"decay" oneof:"linear none"`
	// WeightDecay applies to matrices only.
	WeightDecay float64 `yaml:"weight_decay" json:"weight_decay" min:"0"`
	// Epsilon is Adam's epsilon.
	Epsilon float64 `yaml:"epsilon" json:"epsilon" above:"0"`
	// Clip is the largest norm of the gradient.
	Clip float64 `yaml:"clip" json:"clip" above:"0"`
	// Dropout is refused by `dpo`, `ppo`, `rloo` and `grpo`. A Llama has it only in its attention, and by default not
	// at all.
	Dropout float64 `yaml:"dropout" json:"dropout" min:"0" below:"1"`
	// ValidateEvery is the steps between validations. 0 is an epoch. The last step is always validated.
	ValidateEvery int `yaml:"validate_every" json:"validate_every" min:"0"`
	// Patience is how many validations without a new best end the training.
	Patience int `yaml:"patience" json:"patience" min:"1"`
	// LoRA trains an adapter, by default at five times the learning rate. `{}` takes the defaults.
	LoRA *LoRA `yaml:"lora,omitempty" json:"lora,omitempty"`
}

// LoRA shapes a new adapter. A model that has one trains that further.
type LoRA struct {
	// Rank and Alpha are the adapter's rank and scale. Its update is scaled by alpha / rank.
	Rank  int     `yaml:"rank" json:"rank" min:"1" max:"512"`
	Alpha float64 `yaml:"alpha" json:"alpha" above:"0"`
	// Targets names the layers to adapt, such as `q_proj`. By default they are all linear layers but the output.
	Targets []string `yaml:"targets,omitempty,flow" json:"targets,omitempty" single:"allowed"`
}

// LoRARateFactor is how many times the usual learning rate an adapter takes by default.
const LoRARateFactor = 5

// DefaultLoRA suits models of up to a few billion weights.
func DefaultLoRA() LoRA { return LoRA{Rank: 16, Alpha: 32} }

// CPUBatchTokens is what a CPU takes for BatchTokens where that is not set.
const CPUBatchTokens = 2048

// DefaultReaderTraining suits a few thousand questions or more.
func DefaultReaderTraining() Training {
	return Training{
		Epochs: 3, Batch: 16, LearningRate: 3e-5, Warmup: 0.06, Decay: "linear",
		WeightDecay: 0.01, Epsilon: 1e-8, Clip: 1, Dropout: 0.1, Patience: 3,
	}
}

// DefaultRewriterTraining is for a rewriter that is trained by this method.
func DefaultRewriterTraining(method string) Training {
	t := DefaultReaderTraining()
	t.WeightDecay = 0
	switch method {
	case MethodSupervised:
		t.LearningRate = 1e-4
	case MethodGuided:
		t.Epochs = 2
		t.LearningRate = 3e-4
		t.Dropout = 0
	case MethodPPO, MethodRLOO, MethodGRPO, MethodDPO:
		t.Epochs = 1
		t.LearningRate = 1e-5
		t.Warmup = 0
		t.Decay = "none"
		t.Dropout = 0
	}
	return t
}

// PPO sets proximal policy optimisation.
type PPO struct {
	// Updates is the optimiser's steps on each batch of rollouts.
	Updates int `yaml:"updates" json:"updates" min:"1"`
	// Temperature is the temperature of rollouts.
	Temperature float64 `yaml:"temperature" json:"temperature" above:"0"`
	// Miss replaces a score of zero, with `signal: score`. Scores are from 0 to 1.
	Miss float64 `yaml:"miss" json:"miss"`
	// Beta is the first weight of the KL penalty.
	Beta float64 `yaml:"beta" json:"beta" min:"0"`
	// TargetKL and Horizon move that weight towards so many nats a rewrite, over so many rollouts. A target of 0 fixes
	// it.
	TargetKL float64 `yaml:"target_kl" json:"target_kl" min:"0"`
	Horizon  int     `yaml:"horizon" json:"horizon" min:"1"`
	// Gamma and Lambda set generalised advantage estimation.
	Gamma  float64 `yaml:"gamma" json:"gamma" min:"0" max:"1"`
	Lambda float64 `yaml:"lambda" json:"lambda" min:"0" max:"1"`
	// ClipRatio, ClipValue and ValueWeight clip the policy's loss, and clip and weigh the value's loss.
	ClipRatio   float64 `yaml:"clip_ratio" json:"clip_ratio" above:"0"`
	ClipValue   float64 `yaml:"clip_value" json:"clip_value" above:"0"`
	ValueWeight float64 `yaml:"value_weight" json:"value_weight" min:"0"`
	// ShuffleRewards is a placebo that deals each batch's scores out at random.
	ShuffleRewards bool `yaml:"shuffle_rewards" json:"shuffle_rewards"`

	// BeamRollouts decodes rollouts, as the paper does. PPO's ratios and KL then describe a distribution that was not
	// sampled.
	BeamRollouts bool `yaml:"beam_rollouts,omitempty" json:"beam_rollouts,omitempty"`
	// Mixer switches on the paper's MIXER. `{}` takes the defaults.
	Mixer *Mixer `yaml:"mixer,omitempty" json:"mixer,omitempty"`
}

// Mixer trains the first tokens of every rewrite towards the original question,
// and leaves only the rest to the reward (Ranzato et al. 2016).
type Mixer struct {
	// Tokens is how many first tokens learn the original question, and not the reward. All but the last are forced in
	// rollouts.
	Tokens int `yaml:"tokens" json:"tokens" min:"1"`
	// Every is the steps after which that is one token fewer, down to one.
	Every int `yaml:"every" json:"every" min:"1"`
}

// DefaultMixer returns the paper's settings for MIXER.
func DefaultMixer() Mixer { return Mixer{Tokens: 3, Every: 12000} }

// DefaultPPO returns the paper's settings, but for a second update, without which clipping never acts.
func DefaultPPO() PPO {
	return PPO{
		Updates: 2, Temperature: 1, Miss: -0.1, Beta: 0.2, TargetKL: 6, Horizon: 10000,
		Gamma: 1, Lambda: 0.95, ClipRatio: 0.2, ClipValue: 0.2, ValueWeight: 0.5,
	}
}

// RLOO sets REINFORCE with a leave-one-out baseline.
type RLOO struct {
	// Samples is the rollouts of each question, which `batch_tokens` never divides.
	Samples int `yaml:"samples" json:"samples" min:"2" max:"32"`
	// Temperature is the temperature of rollouts.
	Temperature float64 `yaml:"temperature" json:"temperature" above:"0"`
	// Beta is the weight of the KL penalty.
	Beta float64 `yaml:"beta" json:"beta" min:"0"`
	// ShuffleRewards is a placebo, as for PPO.
	ShuffleRewards bool `yaml:"shuffle_rewards" json:"shuffle_rewards"`
}

// DefaultRLOO has a KL penalty that suits rewards from 0 to 1.
func DefaultRLOO() RLOO { return RLOO{Samples: 4, Temperature: 1, Beta: 0.05} }

// GRPO sets group relative policy optimisation, which has the settings of RLOO.
type GRPO RLOO

// DefaultGRPO has the KL penalty of the paper that introduced it.
func DefaultGRPO() GRPO { return GRPO{Samples: 8, Temperature: 1, Beta: 0.04} }

// DPO sets direct preference optimisation.
type DPO struct {
	// Beta holds the model near its start.
	Beta float64 `yaml:"beta" json:"beta" above:"0"`
	// ShuffleRewards is a placebo that shuffles the rewards of each turn's candidates.
	ShuffleRewards bool `yaml:"shuffle_rewards" json:"shuffle_rewards"`
	// SFTWeight weighs the chosen rewrite's cross-entropy. At 0, which is the original DPO, both rewrites can become
	// unlikely.
	SFTWeight float64 `yaml:"sft_weight" json:"sft_weight" min:"0"`
}

// DefaultDPO has the paper's beta, and the weight of Pang et al. 2024.
func DefaultDPO() DPO { return DPO{Beta: 0.1, SFTWeight: 1} }

// EXCORD sets a reader's consistency training.
type EXCORD struct {
	// RewriteWeight and ConsistencyWeight weigh the rewrite's loss and the consistency loss.
	RewriteWeight     float64 `yaml:"rewrite_weight" json:"rewrite_weight" min:"0"`
	ConsistencyWeight float64 `yaml:"consistency_weight" json:"consistency_weight" min:"0"`
	// Temperature divides the rewrite's span logits.
	Temperature float64 `yaml:"temperature" json:"temperature" above:"0"`
}

// DefaultEXCORD is the recipe that its authors released.
func DefaultEXCORD() EXCORD {
	return EXCORD{RewriteWeight: 0.5, ConsistencyWeight: 0.5, Temperature: 1}
}
