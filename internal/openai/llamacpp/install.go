// Package llamacpp installs and runs llama.cpp's server, for acceptance tests and benchmarks.
package llamacpp

import (
	_ "embed" // for the converter
	"path/filepath"

	"reask/internal/condatest"
)

// Version is the build of llama.cpp that Install gives.
const Version = "9222"

const ggufVersion = "0.19.0"

// conda-forge's llama.cpp lacks the project's own converter.
//
//go:embed convert.py
var converter string

// Install gives the folder of llama.cpp's programs, built for the CPU, in the user's cache. They take 950 MB.
func Install() (binDir string, err error) {
	prefix, err := condatest.Install("llama.cpp-"+Version, []string{"llama.cpp=" + Version + "=cpu*"}, nil)
	if err != nil {
		return "", err
	}
	return filepath.Join(prefix, "bin"), nil
}

// Convert writes a GGUF file of a Hugging Face Llama with SmolLM2's or GPT-2's kind of tokenizer, and refuses
// other models. The kind is f32, bf16, f16 or q8_0. It installs Python and the gguf package if need be.
func Convert(modelDir, outFile, kind string) error {
	prefix, err := installPython()
	if err != nil {
		return err
	}
	return python(prefix, "-c", converter, modelDir, outFile, kind)
}

func installPython() (prefix string, err error) {
	return condatest.Install("gguf-"+ggufVersion, []string{"python=3.12", "pip"}, func(prefix string) error {
		return python(prefix, "-m", "pip", "install", "--quiet", "gguf=="+ggufVersion)
	})
}

// python ignores the user's own packages.
func python(prefix string, args ...string) error {
	return condatest.Run(filepath.Join(prefix, "bin", "python"), append([]string{"-I"}, args...)...)
}
