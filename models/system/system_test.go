package system_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"reask/models/modeltest/tiny"
	"reask/models/reader"
	"reask/models/rewriter"
	"reask/models/system"
	"reask/models/torch"
	"reask/schemas"
)

var words = strings.Fields("who what where red green blue cat dog owl ran sat slept")

func dialogues() (all []schemas.Dialogue) {
	for d, length := range []int{4, 1, 6, 3} {
		var dialogue schemas.Dialogue
		for i := range length {
			dialogue = append(dialogue, schemas.Turn{
				ID: fmt.Sprint(d, "#", i+1), DialogueID: fmt.Sprint(d), Number: i + 1, Format: schemas.QuAC,
				Passage: strings.Join(words[d:], " "), Question: words[(d+i)%3], Answer: words[3+i],
			})
		}
		all = append(all, dialogue)
	}
	return all
}

// withSystem lends use random networks that both see the history.
func withSystem(t *testing.T, use func(system.System) error) {
	readerDir := tiny.Folder(t, tiny.Spec{Type: "roberta", Words: words, Gain: 10, SpanHead: true})
	rewriterDir := tiny.Folder(t, tiny.Spec{Type: "gpt2", Words: words, Seed: 1, Gain: 10, Noise: 0.3, Stop: 1.2})
	reading, rewriting := schemas.DefaultReading(), schemas.DefaultRewriting()
	reading.History, reading.Threshold, rewriting.Decoding.Beams, rewriting.Decoding.MinTokens = 2, 1e6, 2, 1
	tiny.DoClean(t, func() error {
		r, err := reader.Load(readerDir, reading, torch.Reference)
		if err != nil {
			return err
		}
		defer r.Free()
		w, err := rewriter.Load(rewriterDir, rewriting, torch.Reference)
		if err != nil {
			return err
		}
		defer w.Free()
		return use(system.System{Consumer: r, Rewriter: w})
	})
}

func quiet(int, int) {}

func TestConverseFeedsBackItsOwnAnswersAndNeverSeesGoldOnes(t *testing.T) {
	withSystem(t, func(s system.System) error {
		own, err := s.Converse(t.Context(), dialogues(), quiet)
		if err != nil {
			return err
		}
		if gold, _ := s.Predict(t.Context(), schemas.Questions(dialogues()...), quiet); reflect.DeepEqual(own, gold) {
			t.Error("these networks ignore their history, and so show nothing")
		}
		// If its answers had been the gold ones, the two ways would agree.
		turns := slices.Concat(dialogues()...)
		for i, p := range own {
			turns[i].Answer = p.Prediction
		}
		again, err := s.Predict(t.Context(), schemas.Questions(schemas.Group(turns)...), quiet)
		if !reflect.DeepEqual(own, again) {
			t.Errorf("got  %v\nwant %v", own, again)
		}
		return err
	})
}
