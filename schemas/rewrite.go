package schemas

import "cmp"

// Rewrite is what a rewriter made of a question.
type Rewrite struct {
	Text     string   // the question itself, if it fell back
	Fallback Fallback // why it did; empty if it did not
	Skipped  bool     // no model was asked
	Lacking  bool     // a file of rewrites has none for this turn

	Keywords *Keywords // nil unless the rewriter weighs words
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
	// FallbackUnscored is the cause for a candidate whose reader or judge gave no usable reply.
	FallbackUnscored Fallback = "unscored"
)

// FallbackCauses lists the causes that a rewriter can give.
var FallbackCauses = []Fallback{
	FallbackEmpty, FallbackUnfinished, FallbackTooLong, FallbackUnknown, FallbackStrayed, FallbackUngrounded,
	FallbackRefused, FallbackCutOff, FallbackContext, FallbackNoRewrite, FallbackAltered,
}

// IsFailure reports whether the rewriter did not work. The other causes are a guard's decision to leave
// a question alone, which is how a working rewriter treats a question that needs nothing.
func (f Fallback) IsFailure() bool { return f != "" && f != FallbackUngrounded && f != FallbackAltered }

var fallbackPhrases = map[Fallback]string{
	FallbackEmpty:      "came out empty",
	FallbackUnfinished: "did not finish within decoding.max_tokens",
	FallbackTooLong:    "were too long for prompt.max_tokens or decoding.max_tokens",
	FallbackUnknown:    "had a character that the vocabulary lacks",
	FallbackStrayed:    "lost more of the question's words than decoding.keep allows",
	FallbackUngrounded: "changed without gaining a word from the conversation",
	FallbackRefused:    "were refused",
	FallbackCutOff:     "were cut off at a limit on tokens",
	FallbackContext:    "were too long for the endpoint's context",
	FallbackNoRewrite:  "got an apology, a notice or another text in place of a rewrite",
	FallbackAltered:    "were answered, or lost the user's voice or meaning",
	FallbackUnscored:   "got no usable reply from the reader or the judge",
}

// Phrase follows a count of questions, as in "12 did not finish". A cause of a later release is its own phrase.
func (f Fallback) Phrase() string { return cmp.Or(fallbackPhrases[f], string(f)) }

// RewrittenBy is a turn's row once a model has been asked to rewrite it.
func (t Turn) RewrittenBy(model Rewrite) Prediction {
	row := t.Rewritten(model.Text)
	row.ByModel = !model.Skipped
	row.Fallback = model.Fallback
	row.Lacking = model.Lacking
	row.Keywords = model.Keywords
	return row
}

// AsRewrite is the inverse of RewrittenBy.
func (p Prediction) AsRewrite() Rewrite {
	return Rewrite{Text: p.Rewrite, Fallback: p.Fallback, Skipped: !p.ByModel, Lacking: p.Lacking, Keywords: p.Keywords}
}
