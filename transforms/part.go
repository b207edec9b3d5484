package transforms

import (
	"cmp"
	"fmt"
	"strings"

	"reask/internal/spool"
	"reask/schemas"
	"reask/transforms/stage"
)

// Part is one part of a data set.
type Part struct {
	Data *Data
	Name string
}

// Test is the part on which verdicts are given.
func (d *Data) Test() Part { return Part{d, schemas.TestPart} }

// Train is the part that readers and supervised rewriters learn from.
func (d *Data) Train() Part { return Part{d, schemas.TrainPart} }

// Validation is the part that picks checkpoints, thresholds and the winners of sweeps.
func (d *Data) Validation() Part { return Part{d, schemas.ValidationPart} }

// Reward is the part on which rewriters earn rewards.
func (d *Data) Reward() Part {
	if d.settings.Reward > 0 {
		return Part{d, schemas.RewardPart}
	}
	return d.Train()
}

// OnlyTested is true of data that is just a test file.
func (d *Data) OnlyTested() bool { return d.training.files == nil }

func (p Part) division() *division {
	if p.Name == schemas.TestPart {
		return p.Data.test
	}
	return p.Data.training
}

// Dialogues returns the dialogues that the part's stage will hold, all in memory at once.
func (p Part) Dialogues() []schemas.Dialogue { return p.dialogues().Read() }

func (p Part) dialogues() spool.Dialogues {
	p.Data.Divide()
	return p.Data.parts[p.Name]
}

// Any reports whether some turn of the part passes the test.
func (p Part) Any(test func(schemas.Turn) bool) bool { return p.dialogues().Any(test) }

// Ref adds the stage that holds the part.
func (p Part) Ref() stage.Ref {
	p.Data.Divide()
	inputs := stage.Inputs{}
	for role, file := range p.division().files {
		inputs[role] = stage.Ref{Input: file.Input}
	}
	return p.scope().Add(p.division().task, inputs)
}

// scope returns the scope of the stages which the part shares with the others of its split.
func (p Part) scope() Scope {
	if p.Name == schemas.TestPart {
		return p.Data.scope.Named(p.Data.Name + "/test")
	}
	return p.Data.scope.Named(p.Data.Name + "/train")
}

// file is the pinned location of the file that the part comes from.
func (p Part) file() string {
	files := p.division().files
	if file, own := files[schemas.ValidationInput]; own && p.Name == schemas.ValidationPart {
		return file.Pinned
	}
	return files[schemas.DataInput].Pinned
}

// checkPresent refuses an empty part.
func (p Part) checkPresent() error {
	switch name := p.Data.Name; {
	case len(p.dialogues()) > 0:
		return nil
	case p.Name == schemas.TestPart || p.Name == schemas.TrainPart:
		return fmt.Errorf("%s has no %s file", name, p.Name)
	case p.Data.OnlyTested():
		return fmt.Errorf("%s has no %s dialogues: give it a train file", name, p.Name)
	default:
		return fmt.Errorf("%s has too few passages to hold any out for %s: add dialogues", name, p.Name)
	}
}

// CheckRewritten refuses parts without any rewrites.
func CheckRewritten(parts ...Part) error {
	for _, p := range parts {
		if !p.Any(func(turn schemas.Turn) bool { return strings.TrimSpace(turn.Rewrite) != "" }) {
			return cmp.Or(p.checkPresent(), fmt.Errorf("%s has no rewrites in its %s dialogues", p.Data.Name, p.Name))
		}
	}
	return nil
}

func (p Part) turns() int { return p.dialogues().Turns() }
