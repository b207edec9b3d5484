package transforms

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"reask/internal/datasets"
	"reask/internal/records"
	"reask/internal/splits"
	"reask/internal/spool"
	"reask/schemas"
	"reask/transforms/stage"
)

// BlockDialogues is how many dialogues make a block. Models never batch across
// blocks, so how blocks are spread over workers cannot change a result.
const BlockDialogues = 16

// blockTexts is the same for labelled texts, each of which is a dialogue.
const blockTexts = 64

// SplitTask turns a data set's files into blocks of turns: either its test part, or
// its training, reward and validation parts.
type SplitTask struct {
	Test bool `json:"test,omitempty"`
	// Members names, by input, the file to read from an archive.
	Members map[string]string `json:"members,omitempty"`
	// Columns has users' own names for columns.
	Columns records.Columns `json:"columns,omitempty"`
	// IDPrefixes has, by input, what else the ids of a file depend on.
	IDPrefixes map[string]string `json:"id_prefixes,omitempty"`
	// Drop lists, by input, the dialogues that come from test data, or that copy validation data.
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

func init() { stage.Register(SplitTask{}) }

// Kind implements stage.Task.
func (SplitTask) Kind() (string, int) { return "split", 2 }

// Run implements stage.Task.
func (t SplitTask) Run(_ context.Context, w *stage.Work) error {
	inputs := map[string]spool.Dialogues{}
	for role, input := range w.Stage.Inputs {
		dialogues, _, err := datasets.Spool(t.File(role, input))
		if err != nil {
			return err
		}
		inputs[role], _ = datasets.Distinct(dialogues)
	}
	for part, dialogues := range t.narrow(t.draw(inputs)) {
		size := BlockDialogues
		if isLabelled(dialogues) {
			size = blockTexts
		}
		for i, block := range slices.Collect(slices.Chunk(dialogues, size)) {
			turns := slices.Concat(slices.Collect(t.relabel(block))...)
			if err := stage.Write(w, fmt.Sprintf("%s/%06d.parquet", part, i), turns); err != nil {
				return err
			}
		}
	}
	return nil
}

// File says how to read an input.
func (t SplitTask) File(role string, input schemas.Input) records.File {
	read := ReadAs{Member: t.Members[role], Split: records.Train, Columns: t.Columns, IDPrefix: t.IDPrefixes[role]}
	if t.Test && t.Held == 0 {
		read.Split = records.Test
	} else if role == schemas.ValidationInput {
		read.Split = records.Validation
	}
	return read.file(input)
}

// source gives the dialogues of an input that belong to this stage, and not to the other split of the same file.
func (t SplitTask) source(role string, dialogues spool.Dialogues) spool.Dialogues {
	if t.Held == 0 || role != schemas.DataInput {
		return dialogues
	}
	rest, held := splits.HoldOut(dialogues, t.Held, t.Seed)
	if t.Test {
		return held
	}
	return rest
}

// draw divides the dialogues of the inputs, which are keyed by role, into whole parts.
func (t SplitTask) draw(inputs map[string]spool.Dialogues) map[string]spool.Dialogues {
	kept := func(role string) spool.Dialogues {
		dialogues := slices.Clone(t.source(role, inputs[role]))
		return slices.DeleteFunc(dialogues, func(d spool.Dialogue) bool { return isListed(d, t.Drop[role]) })
	}
	if t.Test {
		return map[string]spool.Dialogues{schemas.TestPart: kept(schemas.DataInput)}
	}
	train := kept(schemas.DataInput)
	validation := kept(schemas.ValidationInput)
	var reward spool.Dialogues
	if t.Validation > 0 {
		train, validation = splits.HoldOut(train, t.Validation, t.Seed)
	}
	if t.Reward > 0 {
		train, reward = splits.HoldOut(train, t.Reward, t.Seed)
	}
	return map[string]spool.Dialogues{
		schemas.TrainPart:      train,
		schemas.RewardPart:     reward,
		schemas.ValidationPart: validation,
	}
}

// narrow applies Only and Sample to whole parts.
func (t SplitTask) narrow(parts map[string]spool.Dialogues) map[string]spool.Dialogues {
	for part, dialogues := range parts {
		if t.Only != nil {
			unlisted := func(d spool.Dialogue) bool { return !isListed(d, t.Only[part]) }
			dialogues = slices.DeleteFunc(dialogues, unlisted)
		}
		parts[part] = splits.Sample(dialogues, *t.size(part), t.Seed)
	}
	return parts
}

func isListed(dialogue spool.Dialogue, sortedIDs []string) bool {
	_, found := slices.BinarySearch(sortedIDs, dialogue.ID)
	return found
}

// size is the setting that limits a part to a sample.
func (t *SplitTask) size(part string) *int {
	switch part {
	case schemas.TrainPart:
		return &t.Sample.Train
	case schemas.RewardPart:
		return &t.Sample.Reward
	case schemas.ValidationPart:
		return &t.Sample.Validation
	}
	return &t.Sample.Test
}

// relabel gives labelled texts under their new labels, and other dialogues as they are.
func (t SplitTask) relabel(dialogues spool.Dialogues) iter.Seq[schemas.Dialogue] {
	return changed(dialogues, func(turn *schemas.Turn) {
		if turn.Format == schemas.Labelled {
			turn.Answer = cmp.Or(t.Labels[turn.Answer], turn.Answer)
			turn.References = []string{turn.Answer}
		}
	})
}

// changed reads the dialogues one at a time, and yields a copy of each whose turns have had the change.
func changed(dialogues spool.Dialogues, change func(*schemas.Turn)) iter.Seq[schemas.Dialogue] {
	return func(yield func(schemas.Dialogue) bool) {
		for dialogue := range dialogues.Each() {
			dialogue = slices.Clone(dialogue)
			for i := range dialogue {
				change(&dialogue[i])
			}
			if !yield(dialogue) {
				return
			}
		}
	}
}
