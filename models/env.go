package models

import (
	"cmp"
	"fmt"

	"reask/internal/service"
	"reask/schemas"
)

// File is a field of a spec that names a file or a model's folder: the output of a stage, or an input from outside.
// The field's tag `role:"..."` names it among the inputs of a stage.
type File struct {
	ID     string `json:"file"`             // the stage's key, or the digest or commit of the content
	Within string `json:"within,omitempty"` // its path within that stage's folder

	Input schemas.Input `json:"-"` // known where the spec was made; a worker finds it by the ID
}

// FileOf names an input. within is the path of the file in its stage, if it is a stage's output.
func FileOf(input schemas.Input, within string) File {
	if input.Stage == "" {
		within = ""
	}
	return File{ID: IDOf(input), Within: within, Input: input}
}

// FileAt names a path on this machine, for a spec that is opened outside any stage.
func FileAt(path string) File { return File{Input: schemas.Input{Path: path}} }

// IDOf identifies an input by its content, wherever that is.
func IDOf(input schemas.Input) string { return cmp.Or(input.Stage, input.Digest, input.Commit) }

// Env is what a spec is opened with. A spec passes it on to its children. Opening happens for every block,
// so it must be quick.
type Env struct {
	// Path returns where a File of the spec can be read on this machine.
	Path func(File) (string, error)
	// Index returns the folder of an Index of the spec. Read it only at the first search.
	Index func(Index) string
	// Block is the name of the block of dialogues that the part is opened for.
	Block string
	// Count tells the user of what was skipped, cut or not found. The phrase follows the number.
	Count func(phrase string, count int)

	// A ServiceSpec needs these.
	Access map[string]schemas.Access // by the service's name
	Cache  string                    // the folder of stored replies
	Round  string                    // unless it is empty, only the replies of this round serve
	Spend  func(schemas.Usage)

	// Device is where networks run. Only package loaded looks into it, so that this one needs no libtorch.
	Device any
}

// Replies returns the stored replies that may serve a part.
func (e Env) Replies() service.Cache { return service.Cache{Dir: e.Cache, Round: e.Round} }

// AccessTo returns the access with which a service is opened, given the headers that its spec names.
// A spec loses its own access on its way to a worker, so the experiment's takes its place.
func (e Env) AccessTo(name string, own schemas.Access, headers schemas.RequestHeaders) (schemas.Access, error) {
	if access, inExperiment := e.Access[name]; inExperiment {
		return access, nil
	}
	if len(headers.SecretHeaders) > 0 {
		// The spec may come from a stranger's folder, which must not choose the variables that are sent.
		return own, fmt.Errorf("%s has secret_headers, which only an experiment may send: "+
			"give its key with key_env and key_header, and export it again", name)
	}
	return own, nil
}

// LocalEnv is the Env outside any stage. It counts nothing, and stores no replies.
func LocalEnv() Env {
	return Env{
		Path:  func(file File) (string, error) { return file.Input.Path, nil },
		Index: func(Index) string { return "" },
		Count: func(string, int) {},
		Spend: func(schemas.Usage) {},
	}
}
