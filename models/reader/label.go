package reader

import (
	"reask/internal/metrics"
	"reask/internal/parallel"
	"reask/schemas"
)

// kind is what sort of answer a turn has.
type kind int

const (
	spanAnswer kind = iota
	yesAnswer
	noAnswer
	unknownAnswer
)

// text spells an answer that is not a span.
func (k kind) text(format schemas.Format) string {
	return map[kind]string{yesAnswer: "yes", noAnswer: "no", unknownAnswer: format.NoAnswer()}[k]
}

// coqaSpellings are the slips and phrases with which CoQA's answerers also said yes and no.
var coqaSpellings = map[string]kind{
	"yese": yesAnswer, "ye": yesAnswer, "es": yesAnswer,
	"not": noAnswer, "not at all": noAnswer, "no not at all": noAnswer, "not yet": noAnswer, "not really": noAnswer,
}

// kindOf goes by the whole answer: "Norway" is not a no, nor is "no one".
func kindOf(answer string, unanswered bool, format schemas.Format) kind {
	switch normal := metrics.Normalize(answer); {
	case unanswered:
		return unknownAnswer
	case format == schemas.QuAC: // its answers are all spans
		return spanAnswer
	case normal == "yes":
		return yesAnswer
	case normal == "no":
		return noAnswer
	case format == schemas.CoQA:
		return coqaSpellings[normal]
	default:
		return spanAnswer
	}
}

// label is what a reader is taught to say. Its stretches are bytes of the
// passage, and empty where there is none.
type label struct {
	kind            kind
	span, rationale stretch
}

// labelOf finds a turn's answer in its passage. A free-form answer becomes the
// span that comes closest to it.
func labelOf(turn schemas.Turn) label {
	l := label{kind: kindOf(turn.Answer, turn.Unanswered || turn.Bad, turn.Format)}
	passage := turn.Passage
	if l.kind == unknownAnswer {
		return l
	}
	if turn.Start >= 0 {
		l.rationale = wholeWords(passage, stretch{byteOffset(passage, turn.Start), byteOffset(passage, turn.End)})
	}
	if l.kind != spanAnswer {
		return l
	}

	l.span = l.rationale
	if turn.Format != schemas.QuAC || turn.Start < 0 {
		l.span = locate(passage, l.rationale, turn.Answer, turn.Format)
	}
	if l.span.len() == 0 {
		return label{kind: unknownAnswer}
	}
	if l.rationale.len() == 0 {
		l.rationale = l.span
	}
	return l
}

func labelsOf(questions []schemas.Question) []label {
	return parallel.Map(questions, func(q schemas.Question) label { return labelOf(q.Turn) })
}
