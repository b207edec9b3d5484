package schemas

// KeywordsRewriter is the name of the built-in rewriter that weighs the conversation's words.
const KeywordsRewriter = "keywords"

// Keywords is what such a rewriter made of a conversation.
type Keywords struct {
	// Weights has the heaviest word first. Words that weigh next to nothing are left out.
	Weights []Weight `parquet:"weights,list" json:"weights"`
	// Unfamiliar is true if the conversation has few of the words that were common in the rewriter's training,
	// as one in another language has.
	Unfamiliar bool `parquet:"unfamiliar" json:"unfamiliar,omitempty"`
}

// Weight says how much a word should count in a search.
type Weight struct {
	Word   string  `parquet:"word" json:"word"`     // as the conversation spells it
	Weight float64 `parquet:"weight" json:"weight"` // 1 for the heaviest word
}

// UnfamiliarPhrase follows a count of turns whose Keywords are Unfamiliar.
const UnfamiliarPhrase = "turns seem to be in a language that keywords was not trained on, so its weights may be " +
	"poor: train it on conversations in that language, with method: ranking"

// The forms in which weights are written as a text.
const (
	MixedForm    = "mixed"    // the question, and then the heavy words a few times
	RepeatedForm = "repeated" // each word as often as it weighs
	AppendedForm = "appended" // the question, and then a few words once
)

// Forms lists the forms. The first is the default, and wins ties.
var Forms = []string{MixedForm, RepeatedForm, AppendedForm}

// Encoding is how much of an encoder a keywords rewriter uses.
type Encoding struct {
	Layers int `yaml:"layers" json:"layers" min:"1"`  // its first so many, or all if it has fewer
	Tokens int `yaml:"tokens" json:"tokens" min:"16"` // of the conversation, newest first
}

// DefaultEncoding keeps a MiniLM under 10 ms a question on two cores.
func DefaultEncoding() Encoding { return Encoding{Layers: 6, Tokens: 128} }

// DefaultRankingTraining is for the method ranking, with or without an encoder.
func DefaultRankingTraining(encoder bool) Training {
	t := Training{
		Epochs: 4, Batch: 32, LearningRate: 2e-3, Warmup: 0.06, Decay: "linear",
		WeightDecay: 0.01, Epsilon: 1e-8, Clip: 1, Dropout: 0.1, Patience: 3,
	}
	if encoder {
		t.Epochs = 2
		t.LearningRate = 2e-4
		t.Dropout = 0
	}
	return t
}

// Names is one name or a list of them, at a key where other kinds of entry take only one.
type Names []string

// UnmarshalYAML takes either.
func (n *Names) UnmarshalYAML(decode func(any) error) error {
	var one string
	if decode(&one) != nil {
		return decode((*[]string)(n))
	}
	*n = Names{one}
	return nil
}
