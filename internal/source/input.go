package source

import (
	"fmt"

	"reask/internal/artifact"
	"reask/internal/store"
	"reask/models"
	"reask/schemas"
)

// InputOf finds the file that a spec names among the inputs of some stages.
func InputOf(file models.File, stages ...schemas.Stage) (schemas.Input, error) {
	for _, stage := range stages {
		for _, input := range stage.Inputs {
			if models.IDOf(input) == file.ID {
				return input, nil
			}
		}
	}
	return schemas.Input{}, fmt.Errorf("no stage has the input %q that a spec names: "+
		"keep each models.File in an exported field", file.ID)
}

// Of returns where the file that a spec names can be read. A model or a single file is brought to this machine.
// A whole stage stays where it is, since its reader wants one block of it.
func Of(root artifact.Root, file models.File, stages ...schemas.Stage) (string, error) {
	input, err := InputOf(file, stages...)
	switch {
	case err != nil:
		return "", err
	case input.Stage == "":
		return Local(input.Path)
	case file.Within == "":
		return root.Stage(input.Stage), nil
	}
	return Local(store.Join(root.Stage(input.Stage), file.Within))
}
