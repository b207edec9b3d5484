package tokenizer

import (
	"encoding/json"
	"fmt"
	"slices"
)

// Layout is how a tokenizer makes one input of a text, or of two: its special tokens, and each token's segment.
type Layout []Part

// Part is the place of a text, or some special tokens.
type Part struct {
	IsText  bool
	IDs     []int // of the special tokens
	Segment int   // transformers' token type; 0 throughout if the tokenizer gives a model none
}

// Fill puts the texts in their places. It also gives the index at which the last one starts.
func (l Layout) Fill(texts ...[]int) (ids, segments []int, last int) {
	for _, part := range l {
		tokens := part.IDs
		if part.IsText {
			tokens, texts, last = texts[0], texts[1:], len(ids)
		}
		ids = append(ids, tokens...)
		segments = append(segments, slices.Repeat([]int{part.Segment}, len(tokens))...)
	}
	return ids, segments, last
}

// Around gives the special tokens before and after the text of a layout for one.
func (l Layout) Around() (before, after []int) {
	ids, _, start := l.Fill(nil)
	return ids[:start:start], ids[start:]
}

func place(segment int) Part { return Part{IsText: true, Segment: segment} }

func special(segment int, ids ...int) Part {
	return Part{IDs: slices.DeleteFunc(ids, func(id int) bool { return id == noToken }), Segment: segment}
}

func bertLayouts(cls, sep int) (single, pair Layout) {
	single = Layout{special(0, cls), place(0), special(0, sep)}
	return single, slices.Concat(single, Layout{place(1), special(1, sep)})
}

func robertaLayouts(cls, sep int) (single, pair Layout) {
	single = Layout{special(0, cls), place(0), special(0, sep)}
	return single, slices.Concat(single, Layout{special(0, sep), place(0), special(0, sep)})
}

// framedLayouts puts each text between two tokens, of which either may be noToken.
func framedLayouts(opening, closing, secondSegment int) (single, pair Layout) {
	frame := func(segment int) Layout {
		return Layout{special(segment, opening), place(segment), special(segment, closing)}
	}
	return frame(0), slices.Concat(frame(0), frame(secondSegment))
}

// layOut finds the layouts. The classes of the encoders and of T5 have their own, and
// the others follow the post-processor of tokenizer.json. bos is the id of the bos_token.
func (t *Tokenizer) layOut(s *settings, bos int) (err error) {
	switch post := s.post; {
	case s.class.algorithm == wordPieceAlgorithm, s.class.family == debertaFamily:
		t.Single, t.Pair = bertLayouts(t.CLS, t.SEP)
	case s.class.roberta:
		t.Single, t.Pair = robertaLayouts(t.CLS, t.SEP)
	case s.class.family == xlmrFamily:
		t.Single, t.Pair = robertaLayouts(bos, t.EOS)
	case s.class.family == t5Family:
		t.Single, t.Pair = framedLayouts(noToken, t.EOS, 0)
	case post == nil:
		t.Single, t.Pair = framedLayouts(idIf(s.AddBOS, bos), idIf(s.AddEOS, t.EOS), 1)
	case post.Type == "BertProcessing":
		t.Single, t.Pair = bertLayouts(int(post.CLS), int(post.SEP))
	case post.Type == "RobertaProcessing":
		t.Single, t.Pair = robertaLayouts(int(post.CLS), int(post.SEP))
	case post.Type == "TemplateProcessing":
		t.Single, err = post.layout(post.Single, "A")
		if err != nil {
			return err
		}
		t.Pair, err = post.layout(post.Pair, "AB")
		if err != nil {
			return err
		}
	default:
		t.Single, t.Pair = framedLayouts(noToken, noToken, 1)
	}

	segmented := s.class.segmented
	if s.Inputs != nil {
		segmented = slices.Contains(s.Inputs, "token_type_ids")
	}
	unknown := func(id int) bool { return id < 0 || id >= t.Size() }
	for _, layout := range []Layout{t.Single, t.Pair} {
		for i, part := range layout {
			if !segmented {
				layout[i].Segment = 0
			}
			if part.Segment < 0 || slices.ContainsFunc(part.IDs, unknown) {
				cause := fmt.Errorf("its post-processor adds the ids %v in segment %d", part.IDs, part.Segment)
				return damaged(pipelineFile, cause)
			}
		}
	}
	return nil
}

func idIf(wanted bool, id int) int {
	if wanted {
		return id
	}
	return noToken
}

// template is a layout as TemplateProcessing stores it. Each item has one of its two fields.
type template []struct{ Sequence, SpecialToken *templateItem }

type templateItem struct {
	Name    string `json:"id"`
	Segment int    `json:"type_id"`
}

// layout follows a template, whose texts must come in this order.
func (s *step) layout(items template, order string) (layout Layout, err error) {
	texts := ""
	for _, item := range items {
		if item.Sequence != nil {
			texts += item.Sequence.Name
			layout = append(layout, place(item.Sequence.Segment))
		} else if special := item.SpecialToken; special != nil {
			layout = append(layout, Part{IDs: s.Specials[special.Name].IDs, Segment: special.Segment})
		}
	}
	places := slices.DeleteFunc(slices.Clone(layout), func(part Part) bool { return !part.IsText })
	if texts != order || len(places) != len(order) {
		return nil, unsupported(fmt.Sprintf("%s: a post-processor with the texts in the order %q", pipelineFile, texts))
	}
	return layout, nil
}

// namedID is the id of a token that is stored as [text, id].
type namedID int

// UnmarshalJSON drops the text.
func (n *namedID) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &[2]any{new(string), (*int)(n)})
}
