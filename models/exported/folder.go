package exported

import (
	"errors"
	"fmt"

	"reask/internal/store"
	"reask/models"
	"reask/models/endpoint"
	_ "reask/models/rewriter/rules" // a router's rewriter may be one
	"reask/schemas"
)

// The folder of an exported router has schemas.RouterFile, and one of these for its rewriter.
const (
	ModelFolder = "rewriter"      // a network
	SpecFile    = "rewriter.json" // an endpoint or a rule
)

// specFile is the content of SpecFile.
type specFile struct {
	Rewriter models.Stored[models.RewriterSpec] `json:"rewriter"`
	Access   *schemas.Access                    `json:"access,omitempty"` // names the variable of a key, and holds none
}

// HasRouter reports whether a folder is that of an exported router.
func HasRouter(dir string) bool { return store.Exists(store.Join(dir, schemas.RouterFile)) }

// WriteSpec puts a rewriter that has no weights into such a folder. Only an endpoint has an access.
func WriteSpec(dir string, spec models.RewriterSpec, access *schemas.Access) error {
	return store.WriteJSON(store.Join(dir, SpecFile), specFile{models.Stored[models.RewriterSpec]{Spec: spec}, access})
}

// CheckSpec refuses an endpoint with secret headers. Their variables would be the folder's choice, and not the user's.
func CheckSpec(spec models.RewriterSpec) error {
	if remote, is := spec.(endpoint.Rewriter); is && len(remote.Endpoint.SecretHeaders) > 0 {
		return errors.New("an exported endpoint cannot have secret_headers, since a folder may not choose which " +
			"variables are sent: give its key with key_env and key_header, run again, and export that")
	}
	return nil
}

// NeedsKey reports whether an endpoint was asked with a secret.
func NeedsKey(access schemas.Access) bool { return access.KeyEnv != "" || access.KeySecret != "" }

// WithKey replaces the secrets that a folder names for its endpoint by the variable that the user names. Whoever
// wrote the folder chose its address, and so must not also choose what is sent there.
func WithKey(spec models.RewriterSpec, keyEnv string) (models.RewriterSpec, error) {
	remote, is := spec.(endpoint.Rewriter)
	if !is {
		return spec, nil
	}
	stored := remote.Endpoint.Access
	if keyEnv == "" && NeedsKey(stored) {
		return nil, fmt.Errorf("its endpoint %q wants a key, and a folder may not choose which: "+
			"if you trust that address, name the variable that holds its key", remote.Endpoint.URL)
	}
	remote.Endpoint.Access = schemas.Access{KeyEnv: keyEnv, Requests: stored.Requests, Price: stored.Price}
	return remote, nil
}

// ReadSpec gives the rewriter of such a folder, or nil if that is a network. It still names the folder's
// secrets, so it must go through WithKey before it is opened.
func ReadSpec(dir string) (models.RewriterSpec, error) {
	path := store.Join(dir, SpecFile)
	if !store.Exists(path) {
		return nil, nil
	}
	var file specFile
	if err := store.ReadJSON(path, &file); err != nil {
		return nil, err
	}
	if _, network := file.Rewriter.Spec.(models.NetworkSpec); network || file.Rewriter.Spec == nil {
		return nil, fmt.Errorf("%s names no endpoint or rule: export it again", path)
	}
	if err := CheckSpec(file.Rewriter.Spec); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if remote, is := file.Rewriter.Spec.(endpoint.Rewriter); is && file.Access != nil {
		remote.Endpoint.Access = *file.Access
		return remote, nil
	}
	return file.Rewriter.Spec, nil
}
