package pipelines

import (
	"fmt"

	"reask/internal/artifact"
	"reask/internal/report"
	"reask/internal/store"
	"reask/schemas"
)

// Inputs lists the files from outside that the experiment's stages read.
func (g *Graph) Inputs() (paths []string) {
	seen := map[string]bool{"": true}
	for _, stage := range g.Stages {
		for _, input := range stage.Inputs {
			if !seen[input.Path] {
				seen[input.Path] = true
				paths = append(paths, FilesOf(input.Path)...)
			}
		}
	}
	return paths
}

// FilesOf lists the files of a model's folder. Any other path stands for itself.
func FilesOf(path string) (paths []string) {
	names, err := store.ModelFiles(path)
	if err != nil || len(names) == 0 {
		return []string{path}
	}
	for _, name := range names {
		paths = append(paths, store.Join(path, name))
	}
	return paths
}

// StoredIn lists what reask keeps in an output folder, or in the one that holds the folder of a run.
func StoredIn(dir string) []string {
	if store.Exists(store.Join(dir, artifact.StagesFile)) {
		dir, _ = store.Abs(dir) // it has just been read
		dir = store.Dir(store.Dir(dir))
	}
	paths := artifact.Root(dir).Parts()
	for _, name := range report.Files {
		paths = append(paths, store.Join(dir, name))
	}
	return paths
}

// checkReplaced refuses to run a stage again whose folder holds one of the run's own inputs.
func checkReplaced(root artifact.Root, pending, all []schemas.Stage) error {
	read := artifact.StagesRead(all)
	for _, stage := range pending {
		if read[stage.Key] && store.Exists(root.Stage(stage.Key)) {
			return fmt.Errorf("%s has to run again, which would replace an input of this experiment: copy what you use out of %s, and name the copy",
				stage.Name, root.Stage(stage.Key))
		}
	}
	return nil
}
