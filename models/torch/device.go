package torch

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/klauspost/cpuid/v2"
	"github.com/sugarme/gotch/libtch"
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

// DType is an element type, numbered as libtorch numbers them.
type DType int32

// The element types that reask uses.
const (
	Int64    DType = 4
	Float16  DType = 5
	Float32  DType = 6
	BFloat16 DType = 15

	sameType = -1 // for operations whose result type is optional
)

func (d DType) String() string {
	return map[DType]string{Int64: "int64", Float16: "fp16", Float32: "fp32", BFloat16: "bf16"}[d]
}

func (d DType) size() int { return map[DType]int{Int64: 8, Float16: 2, Float32: 4, BFloat16: 2}[d] }

// Backend says where models run, and in which type they multiply matrices.
// Weights, normalisation and losses are fp32 whatever the precision.
type Backend struct {
	Device    Device
	Precision DType
}

// Reference is fp32 on the CPU, which every machine has.
var Reference = Backend{CPU, Float32}

// NewBackend resolves a device (auto, cpu or cuda:N) and a precision (auto, fp32
// or bf16) on this machine. It is safe to call outside Do.
func NewBackend(device, precision string) (Backend, error) {
	backend := Reference
	gpus := int(libtch.AtcCudaDeviceCount())
	index, err := strconv.ParseUint(strings.TrimPrefix(device, "cuda:"), 10, 8)
	switch {
	case device == "cpu", device == "auto" && gpus == 0:
	case device == "auto":
		backend.Device = 0
	case err != nil || !strings.HasPrefix(device, "cuda:"):
		return backend, fmt.Errorf("unknown device %q: use auto, cpu or cuda:N", device)
	case int(index) >= gpus:
		return backend, fmt.Errorf("there is no %s, as libtorch sees %d GPUs: use the device cpu", device, gpus)
	default:
		backend.Device = Device(index)
	}

	switch precision {
	case "fp32":
	case "bf16":
		backend.Precision = BFloat16
	case "auto":
		// Without instructions for it, bf16 is several times slower than fp32.
		if backend.Device != CPU || cpuid.CPU.AnyOf(cpuid.AVX512BF16, cpuid.AMXBF16) {
			backend.Precision = BFloat16
		}
	default:
		return backend, fmt.Errorf("unknown precision %q: use auto, fp32 or bf16", precision)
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
