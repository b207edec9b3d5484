package transforms

import (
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

// Split turns a data set's files into blocks of turns: either its test part, or
// its training, reward and validation parts. Apart, a new test file need not
// repeat any training.
type Split struct {
	Test bool `json:"test,omitempty"`
	// Members names, by input, the file to read from an archive.
	Members map[string]string `json:"members,omitempty"`
	// Drop lists, by input, the dialogues that come from test data.
	Drop       map[string][]string `json:"drop,omitempty"`
	Validation float64             `json:"validation,omitempty"` // the share held out, where no file has it
	Reward     float64             `json:"reward,omitempty"`
	Sample     schemas.Sample      `json:"sample"`
	Seed       uint64              `json:"seed"`
}

func init() { register(Split{}) }

// Kind implements Task.
func (Split) Kind() (string, int) { return "split", 1 }

// Parts divides the dialogues of the inputs, which are keyed by role.
func (s Split) Parts(inputs map[string][]schemas.Dialogue) map[string][]schemas.Dialogue {
	kept := func(role string) []schemas.Dialogue {
		return slices.DeleteFunc(slices.Clone(inputs[role]), func(d schemas.Dialogue) bool {
			_, dropped := slices.BinarySearch(s.Drop[role], d[0].DialogueID)
			return dropped
		})
	}
	if s.Test {
		return map[string][]schemas.Dialogue{TestPart: datasets.Sample(kept(DataInput), s.Sample.Test, s.Seed)}
	}
	train, validation := kept(DataInput), kept(ValidationInput)
	var reward []schemas.Dialogue
	if s.Validation > 0 {
		train, validation = datasets.HoldOut(train, s.Validation, s.Seed)
	}
	if s.Reward > 0 {
		train, reward = datasets.HoldOut(train, s.Reward, s.Seed)
	}
	return map[string][]schemas.Dialogue{
		TrainPart:      datasets.Sample(train, s.Sample.Train, s.Seed),
		RewardPart:     datasets.Sample(reward, s.Sample.Reward, s.Seed),
		ValidationPart: datasets.Sample(validation, s.Sample.Validation, s.Seed),
	}
}

func (s Split) run(_ context.Context, w *work) (err error) {
	inputs := map[string][]schemas.Dialogue{}
	for role, input := range w.Stage.Inputs {
		path, split := input.Path, datasets.Train
		if member := s.Members[role]; member != "" {
			path += "#" + member
		}
		if s.Test {
			split = datasets.Test
		} else if role == ValidationInput {
			split = datasets.Validation
		}
		if inputs[role], err = datasets.Read(path, split); err != nil {
			return err
		}
	}
	for part, dialogues := range s.Parts(inputs) {
		for i, block := range slices.Collect(slices.Chunk(dialogues, BlockDialogues)) {
			if err := store.WriteTable(w.out(fmt.Sprintf("%s/%06d.parquet", part, i)), slices.Concat(block...)); err != nil {
				return err
			}
		}
	}
	return nil
}
