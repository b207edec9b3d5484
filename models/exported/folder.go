package exported

import (
	"errors"
	"fmt"

	"reask/internal/store"
	"reask/models"
	_ "reask/models/endpoint" // a folder's rewriter may be of any of these kinds
	_ "reask/models/httpapi"
	"reask/models/rewriter"
	"reask/models/rewriter/keywords/weigher"
	"reask/models/rewriter/route"
	_ "reask/models/rewriter/rules" // or a rule
	"reask/schemas"
)

// The folder of an exported router has schemas.RouterFile, and one of these for its rewriter.
// The folder of a service or a rule has SpecFile alone.
const (
	ModelFolder = "rewriter"      // a network
	SpecFile    = "rewriter.json" // a service or a rule
)

// specFile is the content of SpecFile.
type specFile struct {
	Rewriter models.Stored[models.RewriterSpec] `json:"rewriter"`
	Access   *schemas.Access                    `json:"access,omitempty"` // names the variable of a key, and holds none
}

// remote is the spec of a rewriter that is a service, whose folder holds its access beside it.
type remote interface {
	models.ServiceSpec
	// WithAccess returns the spec with another access.
	WithAccess(access schemas.Access) models.RewriterSpec
	// HasSecretHeaders reports whether its requests carry any secret but a key.
	HasSecretHeaders() bool
}

// HasRouter reports whether a folder is that of an exported router.
func HasRouter(dir string) bool { return store.Exists(store.Join(dir, schemas.RouterFile)) }

// HasSpec reports whether a folder holds a service or a rule, with or without a router.
func HasSpec(dir string) bool { return store.Exists(store.Join(dir, SpecFile)) }

// NetworkOf returns the spec of a rewriter that is one network, which is exported as a Hugging Face folder.
func NetworkOf(spec models.RewriterSpec) (network rewriter.Spec, is bool) {
	network, is = spec.(rewriter.Spec)
	return network, is
}

// WriteRouter writes the folder of a router with the rewriter behind it. Only a service has an access.
// It reports whether that rewriter is a network.
func WriteRouter(dir string, spec models.RewriterSpec, access *schemas.Access, env models.Env) (bool, error) {
	routed, is := spec.(route.Spec)
	if !is {
		return false, fmt.Errorf("a %s is no router", spec.Kind().Name)
	}
	path, err := env.Path(routed.Router)
	if err != nil {
		return false, err
	}
	if err := store.Copy(path, store.Join(dir, schemas.RouterFile)); err != nil {
		return false, err
	}
	if weighing, is := weigher.KeywordsOf(routed.Rewriter.Spec); is {
		return true, weighing.Copy(env, store.Join(dir, ModelFolder))
	}
	network, is := NetworkOf(routed.Rewriter.Spec)
	if !is {
		return false, WriteSpec(dir, routed.Rewriter.Spec, access)
	}
	model, settings, err := network.Locate(env)
	if err != nil {
		return true, err
	}
	return true, rewriter.Copy(model, store.Join(dir, ModelFolder), settings)
}

// WriteSpec puts a rewriter that has no weights into such a folder. Only a service has an access.
func WriteSpec(dir string, spec models.RewriterSpec, access *schemas.Access) error {
	if err := CheckSpec(spec); err != nil {
		return err
	}
	return store.WriteJSON(store.Join(dir, SpecFile), specFile{models.Stored[models.RewriterSpec]{Spec: spec}, access})
}

// CheckSpec refuses a rewriter that a SpecFile cannot hold. The variables of secret headers would be the folder's
// choice, and not the user's.
func CheckSpec(spec models.RewriterSpec) error {
	if tree := models.TreeOf(spec); len(tree.Files) > 0 || tree.UsesTensors() {
		return fmt.Errorf("a %s has files of its own, which reask cannot export or serve: "+
			"name a model, an endpoint or a rule", spec.Kind().Name)
	}
	if service, is := spec.(remote); is && service.HasSecretHeaders() {
		return errors.New("an exported endpoint cannot have secret_headers, since a folder may not choose which " +
			"variables are sent: give its key with key_env and key_header, run again, and export that")
	}
	return nil
}

// NeedsKey reports whether an endpoint was asked with a secret.
func NeedsKey(access schemas.Access) bool { return access.KeyEnv != "" || access.KeySecret != "" }

// WithKey replaces the secrets that a folder names for its endpoint by those that the user names. Whoever
// wrote the folder chose its address, and so must not also choose what is sent there.
func WithKey(spec models.RewriterSpec, keyEnv, keySecret string) (models.RewriterSpec, error) {
	service, is := spec.(remote)
	if !is {
		return spec, nil
	}
	name, access := service.Reach()
	if keyEnv+keySecret == "" && NeedsKey(access) {
		return nil, fmt.Errorf("its endpoint %q wants a key, and a folder may not choose which: "+
			"if you trust that address, name the variable that holds its key", name)
	}
	access.KeyEnv, access.KeySecret = keyEnv, keySecret
	return service.WithAccess(access), nil
}

// ReadSpec gives the rewriter of such a folder, or nil if that is a network. It still names the folder's
// secrets, so it must go through WithKey before it is opened.
func ReadSpec(dir string) (models.RewriterSpec, error) {
	if !HasSpec(dir) {
		return nil, nil
	}
	path := store.Join(dir, SpecFile)
	var file specFile
	if err := store.ReadJSON(path, &file); err != nil {
		return nil, err
	}
	if file.Rewriter.Spec == nil {
		return nil, fmt.Errorf("%s names no endpoint or rule: export it again", path)
	}
	if err := CheckSpec(file.Rewriter.Spec); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if service, is := file.Rewriter.Spec.(remote); is && file.Access != nil {
		return service.WithAccess(*file.Access), nil
	}
	return file.Rewriter.Spec, nil
}
