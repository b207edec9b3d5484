package pretrained

import (
	"fmt"
	"path/filepath"

	"reask/internal/modelfiles"
	"reask/internal/store"
)

// ReadConfig decodes a folder's config.json into config, and refuses what no network here carries out.
func ReadConfig(dir string, config any) error {
	path := filepath.Join(dir, modelfiles.Config)
	var keys map[string]any
	if err := store.ReadJSON(path, &keys); err != nil {
		return err
	}
	for _, key := range []string{"quantization_config", "transformers_weights"} {
		if keys[key] != nil {
			return fmt.Errorf("%s sets %s, which is not supported: "+
				"save the model in plain floating point with save_pretrained", modelfiles.Config, key)
		}
	}
	return store.ReadJSON(path, config)
}
