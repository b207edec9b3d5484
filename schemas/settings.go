package schemas

// Reading is how a reader is used. One that reask trained remembers it.
type Reading struct {
	History int `yaml:"history" json:"history" min:"0"` // earlier turns in the query
	// Heads is "span" for a span or no answer, as in SQuAD and QuAC, or "coqa",
	// which adds yes and no.
	Heads        string `yaml:"heads" json:"heads" oneof:"span coqa"`
	WindowTokens int    `yaml:"window_tokens" json:"window_tokens" min:"16"` // query and passage together
	QueryTokens  int    `yaml:"query_tokens" json:"query_tokens" min:"1"`
	Overlap      int    `yaml:"overlap" json:"overlap" min:"0"` // tokens that neighbouring windows share
	AnswerTokens int    `yaml:"answer_tokens" json:"answer_tokens" min:"1"`
	// Threshold is by how much "no answer" must outscore the best answer to be given.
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
	Titles    bool `yaml:"titles" json:"titles"`
	History   int  `yaml:"history" json:"history" min:"-1"` // earlier turns; -1 is as many as fit
	MaxTokens int  `yaml:"max_tokens" json:"max_tokens" min:"32"`
	// Utterances is the paper's limit: the question, each earlier question and
	// answer, and the title and the section all count. 0 is none.
	Utterances int `yaml:"utterances" json:"utterances,omitempty" min:"0"`
	// AnswerWords is how much of each earlier answer is shown. 0 is all of it.
	AnswerWords int `yaml:"answer_words" json:"answer_words,omitempty" min:"0"`
	// Append has the model write only words to put after the question, which so stays whole.
	Append bool `yaml:"append,omitempty" json:"append,omitempty"`

	// Template replaces reask's own layout. It has {question}, and may have {history}:
	// the titles, each laid out as Title, and then the earlier turns, each as Turn.
	Template string `yaml:"template,omitempty" json:"template,omitempty"`
	Title    string `yaml:"title,omitempty" json:"title,omitempty"`
	Turn     string `yaml:"turn,omitempty" json:"turn,omitempty"`

	// Chat makes the filled Template a user's message, which comes after System and the Examples.
	Chat     bool            `yaml:"chat" json:"chat,omitempty"`
	System   string          `yaml:"system" json:"system,omitempty" empty:"allowed"`
	Examples []PromptExample `yaml:"examples" json:"examples,omitempty" empty:"allowed"`

	// Messages sends an endpoint the earlier turns as messages of their own, before the filled Template.
	Messages bool `yaml:"messages,omitempty" json:"messages,omitempty"`
	// After is a last message of the user's, which an endpoint gets after the filled Template.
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
	Beams             int     `yaml:"beams" json:"beams" min:"1" max:"64"` // 1 is greedy
	MinTokens         int     `yaml:"min_tokens" json:"min_tokens" min:"0"`
	MaxTokens         int     `yaml:"max_tokens" json:"max_tokens" min:"2"`
	RepetitionPenalty float64 `yaml:"repetition_penalty" json:"repetition_penalty" above:"0"`
	// Beams rank by log-probability over length to the power of LengthPenalty.
	LengthPenalty float64 `yaml:"length_penalty" json:"length_penalty" min:"0" max:"2"`
	// Guesses has a rewriter that appends write so many, each as often as it is likely. 0 is only the best.
	Guesses int `yaml:"guesses,omitempty" json:"guesses,omitempty" min:"0" max:"16"`
	// Keep is the share of a question's words, but for pronouns and articles, that a rewrite must have to be used.
	Keep float64 `yaml:"keep" json:"keep,omitempty" min:"0" max:"1"`
	// Avoid lists words that it must not write, such as pronouns. A word of several tokens is not held to that.
	Avoid []string `yaml:"avoid,flow" json:"avoid,omitempty" empty:"allowed"`
	// Grounded uses a changed question only if it has gained a word from the conversation.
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
	Candidates  int     `yaml:"candidates,omitempty" json:"-" min:"1" max:"256"` // no part of a stage's key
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
	Epochs int `yaml:"epochs" json:"epochs" min:"1"`
	Steps  int `yaml:"steps" json:"steps" min:"0"` // stops sooner; 0 is no limit
	Batch  int `yaml:"batch" json:"batch" min:"1"` // questions a step
	// BatchTokens bounds memory. A batch with more tokens goes through the model
	// in parts, and their gradients are accumulated. 0 leaves it to the device.
	BatchTokens  int     `yaml:"batch_tokens,omitempty" json:"batch_tokens" min:"1"`
	LearningRate float64 `yaml:"learning_rate" json:"learning_rate" above:"0"`
	Warmup       float64 `yaml:"warmup" json:"warmup" min:"0"` // steps, or below 1 their share
	Decay        string  `yaml:"decay" json:"decay" oneof:"linear none"`
	WeightDecay  float64 `yaml:"weight_decay" json:"weight_decay" min:"0"`
	Epsilon      float64 `yaml:"epsilon" json:"epsilon" above:"0"` // Adam's
	Clip         float64 `yaml:"clip" json:"clip" above:"0"`       // largest gradient norm
	// Dropout does not apply to training on a reward, whose log-probabilities must be repeatable.
	Dropout       float64 `yaml:"dropout" json:"dropout" min:"0" below:"1"`
	ValidateEvery int     `yaml:"validate_every" json:"validate_every" min:"0"` // steps; 0 is once an epoch
	Patience      int     `yaml:"patience" json:"patience" min:"1"`             // validations without a new best
	// LoRA, if it is set, has a rewriter train an adapter and leave its own weights alone.
	LoRA *LoRA `yaml:"lora,omitempty" json:"lora,omitempty"`
}

// LoRA shapes a new adapter. A model that has one trains that further.
type LoRA struct {
	Rank  int     `yaml:"rank" json:"rank" min:"1" max:"512"`
	Alpha float64 `yaml:"alpha" json:"alpha" above:"0"` // the update is scaled by Alpha / Rank
	// Targets names the layers to adapt, such as q_proj. Without any, it is every linear layer but the output.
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
	Updates     int     `yaml:"updates" json:"updates" min:"1"` // passes over each batch of rollouts
	Temperature float64 `yaml:"temperature" json:"temperature" above:"0"`
	Miss        float64 `yaml:"miss" json:"miss"`                       // the score that replaces zero
	Beta        float64 `yaml:"beta" json:"beta" min:"0"`               // first weight of the KL penalty
	TargetKL    float64 `yaml:"target_kl" json:"target_kl" min:"0"`     // nats a rewrite; 0 keeps Beta fixed
	Horizon     int     `yaml:"horizon" json:"horizon" min:"1"`         // rollouts over which Beta adapts
	Gamma       float64 `yaml:"gamma" json:"gamma" min:"0" max:"1"`     // discount
	Lambda      float64 `yaml:"lambda" json:"lambda" min:"0" max:"1"`   // of generalised advantage estimation
	ClipRatio   float64 `yaml:"clip_ratio" json:"clip_ratio" above:"0"` // of new to old probability, around 1
	ClipValue   float64 `yaml:"clip_value" json:"clip_value" above:"0"` // of a value, around its old one
	ValueWeight float64 `yaml:"value_weight" json:"value_weight" min:"0"`
	// ShuffleRewards deals each batch's scores out at random. It is a placebo:
	// whatever such a run gains did not come from the reward.
	ShuffleRewards bool `yaml:"shuffle_rewards" json:"shuffle_rewards"`

	// The choices of the paper's authors, to measure what they do.
	BeamRollouts bool   `yaml:"beam_rollouts,omitempty" json:"beam_rollouts,omitempty"` // decode, and do not sample
	Mixer        *Mixer `yaml:"mixer,omitempty" json:"mixer,omitempty"`
}

// Mixer trains the first tokens of every rewrite towards the original question,
// and leaves only the rest to the reward (Ranzato et al. 2016).
type Mixer struct {
	Tokens int `yaml:"tokens" json:"tokens" min:"1"`
	Every  int `yaml:"every" json:"every" min:"1"` // steps after which it is one token fewer, down to one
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
	Samples        int     `yaml:"samples" json:"samples" min:"2" max:"32"` // rollouts of each question
	Temperature    float64 `yaml:"temperature" json:"temperature" above:"0"`
	Beta           float64 `yaml:"beta" json:"beta" min:"0"`               // weight of the KL penalty
	ShuffleRewards bool    `yaml:"shuffle_rewards" json:"shuffle_rewards"` // a placebo, as in PPO
}

// DefaultRLOO has a KL penalty that suits rewards from 0 to 1.
func DefaultRLOO() RLOO { return RLOO{Samples: 4, Temperature: 1, Beta: 0.05} }

// GRPO sets group relative policy optimisation, which has the settings of RLOO.
type GRPO RLOO

// DefaultGRPO has the KL penalty of the paper that introduced it.
func DefaultGRPO() GRPO { return GRPO{Samples: 8, Temperature: 1, Beta: 0.04} }

// DPO sets direct preference optimisation.
type DPO struct {
	Beta           float64 `yaml:"beta" json:"beta" above:"0"`             // holds it near its start
	ShuffleRewards bool    `yaml:"shuffle_rewards" json:"shuffle_rewards"` // a placebo, as in PPO
	// SFTWeight is the weight of the chosen rewrite's cross-entropy, which is added to the loss.
	SFTWeight float64 `yaml:"sft_weight" json:"sft_weight" min:"0"`
}

// DefaultDPO has the paper's beta, and the weight of Pang et al. 2024.
func DefaultDPO() DPO { return DPO{Beta: 0.1, SFTWeight: 1} }

// EXCORD sets a reader's consistency training.
type EXCORD struct {
	RewriteWeight     float64 `yaml:"rewrite_weight" json:"rewrite_weight" min:"0"`
	ConsistencyWeight float64 `yaml:"consistency_weight" json:"consistency_weight" min:"0"`
	Temperature       float64 `yaml:"temperature" json:"temperature" above:"0"` // of the rewrite's span logits
}

// DefaultEXCORD is the recipe that its authors released.
func DefaultEXCORD() EXCORD {
	return EXCORD{RewriteWeight: 0.5, ConsistencyWeight: 0.5, Temperature: 1}
}
