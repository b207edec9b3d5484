package schemas

// Rewrite is what a rewriter made of a question.
type Rewrite struct {
	Text     string   // the question itself, if it fell back
	Fallback Fallback // why it did; empty if it did not
	Skipped  bool     // no model was asked
	Lacking  bool     // a file of rewrites has none for this turn
}

// Fallback is why what a model wrote was not used. A copy that the model wrote is no fallback.
type Fallback string

// The causes of a fallback.
const (
	FallbackEmpty      Fallback = "empty"
	FallbackUnfinished Fallback = "unfinished"
	FallbackTooLong    Fallback = "too_long"
	FallbackUnknown    Fallback = "unknown_character"
	FallbackStrayed    Fallback = "strayed"
	FallbackUngrounded Fallback = "ungrounded"
	FallbackRefused    Fallback = "refused"
	FallbackCutOff     Fallback = "cut_off"
	FallbackContext    Fallback = "beyond_context"
	FallbackNoRewrite  Fallback = "no_rewrite"
	FallbackAltered    Fallback = "altered"
	// FallbackUnscored is that of a candidate whose reader or judge gave no usable reply.
	FallbackUnscored Fallback = "unscored"
)

// FallbackCauses lists them.
var FallbackCauses = []Fallback{
	FallbackEmpty, FallbackUnfinished, FallbackTooLong, FallbackUnknown, FallbackStrayed, FallbackUngrounded,
	FallbackRefused, FallbackCutOff, FallbackContext, FallbackNoRewrite, FallbackAltered,
}

// IsFailure reports whether the rewriter did not work. The other causes are a guard's decision to leave
// a question alone, which is how a working rewriter treats a question that needs nothing.
func (f Fallback) IsFailure() bool { return f != "" && f != FallbackUngrounded && f != FallbackAltered }

// Phrase follows a count of questions, as in "12 did not finish".
func (f Fallback) Phrase() string {
	switch f {
	case FallbackEmpty:
		return "came out empty"
	case FallbackUnfinished:
		return "did not finish within decoding.max_tokens"
	case FallbackTooLong:
		return "were too long for prompt.max_tokens or decoding.max_tokens"
	case FallbackUnknown:
		return "had a character that the vocabulary lacks"
	case FallbackStrayed:
		return "lost more of the question's words than decoding.keep allows"
	case FallbackUngrounded:
		return "changed without gaining a word from the conversation"
	case FallbackRefused:
		return "were refused"
	case FallbackCutOff:
		return "were cut off at a limit on tokens"
	case FallbackContext:
		return "were too long for the endpoint's context"
	case FallbackNoRewrite:
		return "got an apology, a notice or another text in place of a rewrite"
	case FallbackAltered:
		return "were answered, or lost the user's voice or meaning"
	case FallbackUnscored:
		return "got no usable reply from the reader or the judge"
	}
	return string(f) // a cause of a later release
}

// RewrittenBy is a turn's row once a model has been asked to rewrite it.
func (t Turn) RewrittenBy(model Rewrite) Prediction {
	row := t.Rewritten(model.Text)
	row.ByModel = !model.Skipped
	row.Fallback = model.Fallback
	row.Lacking = model.Lacking
	return row
}

// AsRewrite is the inverse of RewrittenBy.
func (p Prediction) AsRewrite() Rewrite {
	return Rewrite{Text: p.Rewrite, Fallback: p.Fallback, Skipped: !p.ByModel, Lacking: p.Lacking}
}
