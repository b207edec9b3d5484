package transforms

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"reask/internal/datasets"
	"reask/internal/store"
	"reask/schemas"
)

// BlockDialogues is how many dialogues make a block. Models never batch across
// blocks, so how blocks are spread over workers cannot change a result.
const BlockDialogues = 16

// blockTexts is the same for labelled texts, each of which is a dialogue.
const blockTexts = 64

// Split turns a data set's files into blocks of turns: either its test part, or
// its training, reward and validation parts. Apart, a new test file need not
// repeat any training.
type Split struct {
	Test bool `json:"test,omitempty"`
	// Members names, by input, the file to read from an archive.
	Members map[string]string `json:"members,omitempty"`
	// Columns has users' own names for columns, and Revision the highest of the files' datasets.Findings.
	Columns  datasets.Columns `json:"columns,omitempty"`
	Revision int              `json:"revision,omitempty"`
	// Drop lists, by input, the dialogues that come from test data.
	Drop map[string][]string `json:"drop,omitempty"`
	// Held is the share of the training file that is set aside for the test.
	Held       float64 `json:"held,omitempty"`
	Validation float64 `json:"validation,omitempty"` // the share held out, where no file has it
	Reward     float64 `json:"reward,omitempty"`
	// Only lists, by part, the dialogues to keep. It acts after the parts are
	// drawn, so that they are subsets of those that are drawn without it.
	Only   map[string][]string `json:"only,omitempty"`
	Labels map[string]string   `json:"labels,omitempty"` // new names, in lower case
	Sample schemas.Sample      `json:"sample"`
	Seed   uint64              `json:"seed"`
}

func init() { register(Split{}) }

// Kind implements Task.
func (Split) Kind() (string, int) { return "split", 1 }

// Source gives the dialogues of an input that belong to this stage, and not to the other split of the same file.
func (s Split) Source(role string, dialogues []schemas.Dialogue) []schemas.Dialogue {
	if s.Held == 0 || role != DataInput {
		return dialogues
	}
	rest, held := datasets.HoldOut(dialogues, s.Held, s.Seed)
	if s.Test {
		return held
	}
	return rest
}

// Parts divides the dialogues of the inputs, which are keyed by role.
func (s Split) Parts(inputs map[string][]schemas.Dialogue) map[string][]schemas.Dialogue {
	listed := func(ids []string, d schemas.Dialogue) bool {
		_, found := slices.BinarySearch(ids, d[0].DialogueID)
		return found
	}
	kept := func(role string) []schemas.Dialogue {
		return slices.DeleteFunc(slices.Clone(s.Source(role, inputs[role])), func(d schemas.Dialogue) bool { return listed(s.Drop[role], d) })
	}

	parts := map[string][]schemas.Dialogue{TestPart: kept(DataInput)}
	if !s.Test {
		train, validation := parts[TestPart], kept(ValidationInput)
		var reward []schemas.Dialogue
		if s.Validation > 0 {
			train, validation = datasets.HoldOut(train, s.Validation, s.Seed)
		}
		if s.Reward > 0 {
			train, reward = datasets.HoldOut(train, s.Reward, s.Seed)
		}
		parts = map[string][]schemas.Dialogue{TrainPart: train, RewardPart: reward, ValidationPart: validation}
	}
	for part, dialogues := range parts {
		if s.Only != nil {
			dialogues = slices.DeleteFunc(dialogues, func(d schemas.Dialogue) bool { return !listed(s.Only[part], d) })
		}
		parts[part] = datasets.Sample(dialogues, *s.Size(part), s.Seed)
	}
	return parts
}

// Relabelled is a label's name in this stage's output.
func (s Split) Relabelled(label string) string { return cmp.Or(s.Labels[label], label) }

// Size is the setting that limits a part to a sample.
func (s *Split) Size(part string) *int {
	return map[string]*int{
		TrainPart: &s.Sample.Train, RewardPart: &s.Sample.Reward, ValidationPart: &s.Sample.Validation, TestPart: &s.Sample.Test,
	}[part]
}

// File says how to read an input.
func (s Split) File(role string, input schemas.Input, split datasets.Split) datasets.File {
	return datasets.File{Path: datasets.JoinMember(input.Path, s.Members[role]), Split: split, Columns: s.Columns}
}

func (s Split) run(_ context.Context, w *work) (err error) {
	inputs := map[string][]schemas.Dialogue{}
	for role, input := range w.Stage.Inputs {
		split := datasets.Train
		if s.Test && s.Held == 0 {
			split = datasets.Test
		} else if role == ValidationInput {
			split = datasets.Validation
		}
		inputs[role], _, err = s.File(role, input, split).Dialogues()
		if err != nil {
			return err
		}
	}
	for part, dialogues := range s.Parts(inputs) {
		size := BlockDialogues
		for _, dialogue := range dialogues {
			if turn := &dialogue[0]; turn.Format == schemas.Labelled {
				turn.Answer, size = s.Relabelled(turn.Answer), blockTexts
				turn.References = []string{turn.Answer}
			}
		}
		for i, block := range slices.Collect(slices.Chunk(dialogues, size)) {
			if err := store.WriteTable(w.out(fmt.Sprintf("%s/%06d.parquet", part, i)), slices.Concat(block...)); err != nil {
				return err
			}
		}
	}
	return nil
}
