package pretrained

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"reask/internal/modelfiles"
	"reask/internal/store"
)

// Update is what LoRA adds to a matrix that is stored as [out, in]: Scale · B·A
// (Hu et al. 2021, "LoRA: Low-Rank Adaptation of Large Language Models").
type Update struct {
	A, B  Tensor // [rank, in] and [out, rank]
	Scale float64
	// Transposed is true for an embedding, which is stored as [in, out].
	Transposed bool
}

func (u *Update) equal(v *Update) bool {
	if u == nil || v == nil {
		return u == v
	}
	return u.Scale == v.Scale && u.Transposed == v.Transposed && u.A.equal(v.A) && u.B.equal(v.B)
}

// adapter is what peft saved. All its maps go by the names of the model's parameters.
type adapter struct {
	replacements map[string]Tensor // modules that were trained whole, and biases
	updates      map[string]*Update
	unused       map[string]bool
}

// AdapterConfig is the part of adapter_config.json that reask follows.
type AdapterConfig struct {
	Type     string `json:"peft_type"`
	Task     string `json:"task_type"`
	Base     string `json:"base_model_name_or_path"`
	Revision string `json:"revision"` // of the base

	Alpha          float64            `json:"lora_alpha"`
	Alphas         map[string]float64 `json:"alpha_pattern"` // by a pattern for the end of a module's name
	RankStabilised bool               `json:"use_rslora"`
}

// followedOptions are carried out, show in the saved tensors, or matter only to training.
// Any other that is set may change what the adapter computes.
var followedOptions = []string{
	"peft_type", "peft_version", "task_type", "base_model_name_or_path", "revision", "auto_mapping", "inference_mode",
	"r", "rank_pattern", "lora_alpha", "alpha_pattern", "use_rslora", "lora_dropout", "fan_in_fan_out", "bias",
	"target_modules", "exclude_modules", "layers_to_transform", "layers_pattern", "modules_to_save",
	"eva_config", "megatron_core", "qalora_group_size", "runtime_config", "merge_weights",
}

// plainInitialisations leave the base's weights as they are. PiSSA's, for one, does not.
var plainInitialisations = []string{"true", "false", `"gaussian"`, `"eva"`, `"orthogonal"`}

// unsetValues are those of an option that is not in use.
var unsetValues = []string{"null", "false", "{}", "[]"}

func unsupportedAdapter(what string) error {
	return fmt.Errorf("%s is not supported: merge the adapter with peft's merge_and_unload, and save that model", what)
}

// HasAdapter reports whether a folder holds an adapter, with or without its base.
func HasAdapter(dir string) bool { return store.Exists(store.Join(dir, modelfiles.AdapterConfig)) }

// ReadAdapterConfig reads a folder's adapter_config.json, and refuses anything but plain LoRA.
func ReadAdapterConfig(dir string) (AdapterConfig, error) {
	path := store.Join(dir, modelfiles.AdapterConfig)
	config := AdapterConfig{Alpha: 8} // peft's default
	var options map[string]json.RawMessage
	for _, into := range []any{&config, &options} {
		if err := store.ReadJSON(path, into); err != nil {
			return config, err
		}
	}
	if config.Type != "LORA" {
		return config, unsupportedAdapter(fmt.Sprintf("%s: the peft_type %q", modelfiles.AdapterConfig, config.Type))
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		var value bytes.Buffer
		_ = json.Compact(&value, options[name]) // it has just been parsed
		harmless := unsetValues
		if name == "init_lora_weights" {
			harmless = plainInitialisations
		}
		if !slices.Contains(followedOptions, name) && !slices.Contains(harmless, value.String()) {
			option := fmt.Sprintf("%s: %s = %.40s", modelfiles.AdapterConfig, name, value.String())
			return config, unsupportedAdapter(option)
		}
	}
	return config, nil
}

// scale is that of one module's update.
func (c AdapterConfig) scale(module string, rank int) (float64, error) {
	var alphas []float64
	for pattern, alpha := range c.Alphas {
		matched, err := regexp.MatchString(`^(.*\.)?(`+pattern+`)$`, module)
		if err != nil {
			return 0, unsupportedAdapter(fmt.Sprintf("the alpha_pattern %q", pattern))
		}
		if matched && !slices.Contains(alphas, alpha) {
			alphas = append(alphas, alpha)
		}
	}
	if len(alphas) > 1 {
		return 0, unsupportedAdapter("an alpha_pattern with several values for " + module)
	}
	alpha := append(alphas, c.Alpha)[0]
	if c.RankStabilised {
		return alpha / math.Sqrt(float64(rank)), nil
	}
	return alpha / float64(rank), nil
}

var factorName = regexp.MustCompile(`^(.+)\.lora_(embedding_)?([AB])(?:\.weight)?$`)

func (f *Folder) readAdapter(dir string) error {
	config, err := ReadAdapterConfig(dir)
	if err != nil {
		return err
	}
	file := firstIn(dir, modelfiles.AdapterWeights)
	tensors := map[string]Tensor{}
	if err := f.read(dir, file, tensors); err != nil {
		return err
	}

	a := adapter{map[string]Tensor{}, map[string]*Update{}, map[string]bool{}}
	for key, tensor := range tensors {
		name := strings.Replace(strings.TrimPrefix(key, "base_model.model."), ".base_layer.", ".", 1)
		factor := factorName.FindStringSubmatch(name)
		if factor == nil {
			a.replacements[name] = tensor
			a.unused[name] = true
			continue
		}
		name = factor[1] + ".weight"
		if a.updates[name] == nil {
			a.updates[name] = &Update{Transposed: factor[2] != ""}
			a.unused[name] = true
		}
		if factor[3] == "A" {
			a.updates[name].A = tensor
		} else {
			a.updates[name].B = tensor
		}
	}
	for name, u := range a.updates {
		module := strings.TrimSuffix(name, ".weight")
		if len(u.A.Shape) != 2 || len(u.B.Shape) != 2 || u.A.Shape[0] != u.B.Shape[1] || u.A.Shape[0] == 0 {
			return fmt.Errorf("%s lacks a matching pair of factors for %s: save the adapter again", file, module)
		}
		u.Scale, err = config.scale(module, u.A.Shape[0])
		if err != nil {
			return err
		}
	}
	f.adapter = a
	return nil
}

// CheckAdapterUsed refuses an adapter with a part that Find was never asked for.
func (f *Folder) CheckAdapterUsed() error {
	unused := slices.Sorted(maps.Keys(f.adapter.unused))
	if len(unused) == 0 {
		return nil
	}
	return unsupportedAdapter(fmt.Sprintf("an adapter for %s, which this network does not have,", unused[0]))
}

// Replaced lists the parameters of which an adapter has whole copies.
func (f *Folder) Replaced() []string { return slices.Sorted(maps.Keys(f.adapter.replacements)) }
