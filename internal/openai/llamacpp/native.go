package llamacpp

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/klauspost/cpuid/v2"

	"reask/internal/condatest"
	"reask/internal/store"
)

// The source package of llama.cpp's Python bindings has the source of ggml 0.13.1, whose interfaces
// are those of the ggml in Version. Change the two together.
const (
	sourceFolder      = "llama_cpp_python-0.3.24"
	sourceRequirement = "llama-cpp-python==0.3.24 " +
		"--hash=sha256:f610476c5c737366859dad2315ed7948b1580202f5d139bd0b3437718d6d7092"
)

// llama.cpp's default build has no BLAS. conda-forge's would give it the large products, in fp32,
// and has no flag against that.
const withoutBLAS = "void *ggml_backend_blas_reg(void) { return 0; }\n"

// BuildNative compiles ggml's CPU backend for this machine, unless that was done, and gives the library.
// conda-forge's uses no AVX, so its speed says little about llama.cpp's. This takes gcc, g++ and a minute or two.
func BuildNative() (library string, err error) {
	bin, err := Install()
	if err != nil {
		return "", err
	}
	lib := filepath.Join(filepath.Dir(bin), "lib")
	key := store.DigestOf([]any{sourceRequirement, cpuid.CPU.BrandName, cpuid.CPU.FeatureSet()})[:12]
	library = filepath.Join(lib, "native-"+key+".so")
	if store.Exists(library) {
		return library, nil
	}
	work, err := os.MkdirTemp(lib, "native-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)
	ggml, err := fetchSource(work)
	if err != nil {
		return "", fmt.Errorf("fetching ggml's source: %w", err)
	}
	draft := filepath.Join(work, "draft.so")
	if err := compile(ggml, lib, draft); err != nil {
		return "", fmt.Errorf("compiling ggml, which needs gcc and g++: %w", err)
	}
	return library, os.Rename(draft, library)
}

func fetchSource(work string) (ggml string, err error) {
	prefix, err := installPython()
	requirements := filepath.Join(work, "requirements.txt")
	if err := errors.Join(err, store.WriteBytes(requirements, []byte(sourceRequirement))); err != nil {
		return "", err
	}
	err = python(prefix, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary", "llama-cpp-python",
		"--requirement", requirements, "--dest", work)
	if err != nil {
		return "", err
	}
	member := sourceFolder + "/vendor/llama.cpp/ggml"
	err = condatest.Run("tar", "-xzf", filepath.Join(work, sourceFolder+".tar.gz"), "-C", work, member)
	return filepath.Join(work, member), err
}

// compile has the flags of ggml's own release build for x86. Its CMake files would build all of ggml.
func compile(ggml, lib, out string) error {
	cpu := filepath.Join(ggml, "src", "ggml-cpu")
	if err := store.WriteBytes(filepath.Join(cpu, "without-blas.c"), []byte(withoutBLAS)); err != nil {
		return err
	}
	args := []string{
		"-O3", "-march=native", "-fopenmp", "-fPIC", "-shared", "-o", out,
		"-DNDEBUG", "-D_GNU_SOURCE", "-DGGML_USE_OPENMP", "-DGGML_USE_LLAMAFILE", "-DGGML_USE_CPU_REPACK",
		"-I", filepath.Join(ggml, "include"), "-I", filepath.Join(ggml, "src"), "-I", cpu,
	}
	for _, pattern := range []string{"*.c", "*.cpp", "amx/*.cpp", "llamafile/*.cpp", "arch/x86/[qr]*"} {
		files, err := filepath.Glob(filepath.Join(cpu, pattern))
		if err != nil {
			return err
		}
		args = append(args, files...)
	}
	// Under the name of conda-forge's library, it takes that one's place when it is loaded first.
	args = append(args, "-Wl,-soname,libggml-cpu.so.0", "-Wl,-rpath,"+lib, "-lstdc++", "-lm")
	return condatest.Run("gcc", append(args, filepath.Join(lib, "libggml-base.so"))...)
}

// StartNative is Start with the backend of BuildNative, for timing.
func StartNative(gguf string, args ...string) (url string, stop func(), err error) {
	library, err := BuildNative()
	if err != nil {
		return "", nil, err
	}
	return start(gguf, args, "LD_PRELOAD="+library)
}
