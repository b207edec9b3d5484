package torch

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/klauspost/cpuid/v2"
)

// Device is where a tensor lives: the CPU, or the GPU of that index.
type Device int32

// CPU is the host.
const CPU Device = -1

func (d Device) String() string {
	if d == CPU {
		return "cpu"
	}
	return fmt.Sprintf("cuda:%d", int32(d))
}

// imitated is the memory of the GPU that the CPU stands in for, if any.
var imitated atomic.Int64

// Memory is the bytes that a GPU has. It is 0 for the CPU. It is safe to call outside Do.
func (d Device) Memory() int {
	if d == CPU {
		return int(imitated.Load())
	}
	gpus, _ := GPUs() // NewBackend has found this one
	return gpus[d].Memory
}

// IsGPU is true of a device that works while the host goes on. Such a one wants large
// batches and few operations, and stands idle whenever the host waits for a result.
func (d Device) IsGPU() bool { return d.Memory() > 0 }

// ImitateGPU has the CPU take a GPU's way until restore is called: only libtorch's own
// operations, and the batch sizes of this much memory. It is how tests hold that way without a GPU.
func ImitateGPU(memory int) (restore func()) {
	set := func(memory int, k Kernels) {
		_ = Do(func() error { // whatever keeps this from running fails the next Do too
			imitated.Store(int64(memory))
			use(k)
			return nil
		})
	}
	set(memory, Plain)
	return func() { set(0, BestKernels()) }
}

// DType is an element type, numbered as libtorch numbers them.
type DType int32

// The element types that reask uses.
const (
	Int32    DType = 3
	Int64    DType = 4
	Float16  DType = 5
	Float32  DType = 6
	BFloat16 DType = 15

	sameType = -1 // for operations whose result type is optional
)

func (d DType) String() string {
	switch d {
	case Int32:
		return "int32"
	case Int64:
		return "int64"
	case Float16:
		return "fp16"
	case Float32:
		return "fp32"
	case BFloat16:
		return "bf16"
	}
	return ""
}

// Size is in bytes.
func (d DType) Size() int {
	switch d {
	case Int64:
		return 8
	case Float16, BFloat16:
		return 2
	default:
		return 4
	}
}

// Backend says where models run, and in which type they multiply matrices.
// Weights, normalisation and losses are fp32 whatever the precision.
type Backend struct {
	Device    Device
	Precision DType
	Int8      bool // frozen models round their matrices to that; only on a CPU
	// Freezes has a model pack each matrix as soon as it is loaded, so that the next one takes the same memory.
	// Fresh memory is most of the time of loading. Such a model can be neither trained nor saved.
	Freezes bool
}

// Freezing is the backend for a model that will only be run.
func (b Backend) Freezing() Backend {
	b.Freezes = true
	return b
}

// PrecisionName is as settings spell it.
func (b Backend) PrecisionName() string {
	if b.Int8 {
		return "int8"
	}
	return b.Precision.String()
}

// Unrounded is the backend for a model that is trained, or that one is held to.
func (b Backend) Unrounded() Backend {
	b.Int8 = false
	return b
}

// Reference is fp32 on the CPU, which every machine has.
var Reference = Backend{Device: CPU, Precision: Float32}

// ParseDevice reads auto, cpu or cuda:N. For auto it gives the first GPU.
func ParseDevice(name string) (Device, error) {
	if name == "cpu" {
		return CPU, nil
	}
	number, cuda := strings.CutPrefix(name, "cuda:")
	index, err := strconv.ParseUint(number, 10, 8)
	if name != "auto" && (!cuda || err != nil) {
		return CPU, fmt.Errorf("unknown device %q: use auto, cpu or cuda:N", name)
	}
	return Device(index), nil
}

// NewBackend resolves a device and a precision (auto, fp32, bf16 or int8) on this
// machine.
func NewBackend(device, precision string) (backend Backend, err error) {
	backend = Reference
	if err := Loaded().Check(); err != nil {
		return backend, err
	}
	backend.Device, err = ParseDevice(device)
	if err != nil {
		return backend, err
	}
	bf16 := cpuid.CPU.AnyOf(cpuid.AVX512BF16, cpuid.AMXBF16)
	if backend.Device != CPU {
		switch gpus, none := GPUs(); {
		case int(backend.Device) < len(gpus):
			bf16 = gpus[backend.Device].BF16
			if err := gpus[backend.Device].open(); err != nil {
				return backend, err
			}
		case device == "auto":
			backend.Device = CPU
		case none != nil:
			return backend, fmt.Errorf("there is no %s, as %w: see reask doctor, or use the device cpu", device, none)
		default:
			return backend, fmt.Errorf("there is no %s: the last GPU is cuda:%d; use that, or use the device cpu",
				device, len(gpus)-1)
		}
	}

	switch precision {
	case "fp32":
	case "bf16":
		backend.Precision = BFloat16
	case "int8":
		backend.Int8 = true
		if backend.Device != CPU || BestKernels() == Plain {
			return backend, errors.New("int8 is for a CPU with AVX2: use the device cpu, or another precision")
		}
		fallthrough // for all that is no product with a frozen matrix
	case "auto":
		// Without instructions for it, bf16 is several times slower than fp32.
		if bf16 {
			backend.Precision = BFloat16
		}
	default:
		return backend, fmt.Errorf("unknown precision %q: use auto, fp32, bf16 or int8", precision)
	}
	return backend, nil
}

func init() {
	// oneDNN compiles a kernel for each shape of bf16 product and by default keeps
	// a thousand. Our shapes change with every batch, so that is a slow leak.
	for _, name := range []string{"ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"} {
		if _, set := os.LookupEnv(name); !set {
			_ = os.Setenv(name, "64") // fails only for malformed names
		}
	}
}
