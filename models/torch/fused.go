package torch

// #include "internal/fused/fused.h"
import "C"

import (
	"unsafe"

	_ "reask/models/torch/internal/fused" // defines what the header declares
)

// Kernels is a set of our own CPU kernels. Each needs the instructions of the one before, and more.
type Kernels int

// Plain is no set at all: only libtorch's operations, as on a GPU.
const (
	Plain      Kernels = C.REASK_PLAIN
	AVX2       Kernels = C.REASK_AVX2
	AVX512     Kernels = C.REASK_AVX512
	AVX512BF16 Kernels = C.REASK_AVX512_BF16
)

func (k Kernels) String() string { return [...]string{"plain", "AVX2", "AVX-512", "AVX-512 bf16"}[k] }

// BestKernels is the set that this CPU uses. It is safe to call outside Do.
func BestKernels() Kernels { return Kernels(C.reask_best_kernels()) }

var kernels Kernels

func use(k Kernels) {
	kernels = k
	C.reask_use_kernels(C.int(k))
}

// Using runs f with these kernels, or else the best that the CPU has, to hold one
// set to another. A model must be used with the set that first used it.
func Using(k Kernels, f func()) {
	defer use(kernels)
	use(min(k, BestKernels()))
	f()
}

// HasKernels reports whether Attend and AttendCached work on the device.
func (d Device) HasKernels() bool { return d == CPU && kernels != Plain }

func openFused() {
	C.reask_open_arena()
	C.reask_avoid_cudnn()
	use(BestKernels())
}

// Trim hands freed native memory back to the system.
func Trim() {
	C.reask_trim_arena()
	TrimSmall()
}

// raw is a tensor that may be nil, for C.
func raw(t *Tensor) unsafe.Pointer {
	if t == nil {
		return nil
	}
	return unsafe.Pointer(t.handle())
}

// Packed lays a matrix [out, in] out for Linear. No other operation can read the result.
func (t *Tensor) Packed() *Tensor {
	Counted.Packed++
	return adopt(handle(C.reask_pack(raw(t))))
}

// Linear is t·weightᵀ + bias, for t [n, in] of the type that the weight was packed in.
// The bias has that type too, or is fp32 or nil. It records no gradient for either.
func (t *Tensor) Linear(packed, bias *Tensor) *Tensor {
	return adopt(handle(C.reask_linear(raw(t), raw(packed), raw(bias))))
}

// Trained is the fp32 parameters that a Linear's operands were made from.
type Trained struct {
	Weight, Bias *Tensor // Bias may be nil
	// Sum has the weight's gradient added straight to it. If it is nil, that takes the usual way.
	Sum *Tensor
	// Reuse has the backward pass multiply with the packed weight, and not cast Weight
	// again. It is only for a device without our kernels.
	Reuse bool
}

// TrainedLinear is Linear, to the last bit, with gradients for the parameters.
func (t *Tensor) TrainedLinear(packed, bias *Tensor, from Trained) *Tensor {
	reuse := C.int(flag(from.Reuse))
	out := C.reask_trained_linear(raw(t), raw(packed), raw(bias),
		raw(from.Weight), raw(from.Bias), raw(from.Sum), reuse)
	return adopt(handle(out))
}

// Clone is a contiguous copy.
func (t *Tensor) Clone() *Tensor { return adopt(handle(C.reask_clone(raw(t)))) }

// Split gives views of equal parts of the last dimension. Its gradient takes one
// operation, where that of Narrow takes three for each part.
func (t *Tensor) Split(count int) []*Tensor {
	handles := make([]unsafe.Pointer, count)
	C.reask_split(raw(t), C.int(count), &handles[0])
	parts := make([]*Tensor, count)
	for i, part := range handles {
		parts[i] = adopt(handle(part))
	}
	return parts
}

// AddLowered is fp32 t, [n, width] or [n, 1], plus u [n, width] of any precision. Add would first copy u to fp32.
func (t *Tensor) AddLowered(u *Tensor) *Tensor {
	return adopt(handle(C.reask_add_lowered(raw(t), raw(u))))
}

// RMSNorm scales the last dimension to a mean square of one, and then by the weight. The result has the given type.
func (t *Tensor) RMSNorm(weight *Tensor, epsilon float64, to DType) *Tensor {
	return adopt(handle(C.reask_rms_norm(raw(t), raw(weight), C.double(epsilon), C.int(to))))
}

// SwiGLU is gate·σ(gate)·up, element by element (Shazeer 2020, "GLU Variants Improve Transformer").
func SwiGLU(gate, up *Tensor) *Tensor { return adopt(handle(C.reask_swiglu(raw(gate), raw(up)))) }

// Rotate turns each head of t [n, heads·d] by the angles whose cosines and sines are fp32 [n, d/2].
// Element i of a head turns together with element i + d/2.
func (t *Tensor) Rotate(cos, sin *Tensor) *Tensor {
	return adopt(handle(C.reask_rotate(raw(t), raw(cos), raw(sin))))
}

// GELU is the Gaussian error linear unit, exact or with GPT-2's tanh approximation.
func (t *Tensor) GELU(approximate bool) *Tensor {
	return adopt(handle(C.reask_gelu(raw(t), C.int(flag(approximate)))))
}

// Dropout zeroes each element with probability p, and scales the rest up.
func (t *Tensor) Dropout(p float64) *Tensor {
	if p == 0 {
		return t
	}
	return adopt(handle(C.reask_dropout(raw(t), C.double(p))))
}

// NormOfSum is the LayerNorm of t + u, both [n, width], in fp32.
func (t *Tensor) NormOfSum(u, weight, bias *Tensor, epsilon float64) *Tensor {
	return adopt(handle(C.reask_norm_of_sum(raw(t), raw(u), raw(weight), raw(bias), C.double(epsilon))))
}

// TopK gives the k largest values along the last dimension, largest first, and their indices.
func (t *Tensor) TopK(k int) (values, indices *Tensor) {
	indices = adopt(handle(C.reask_top(raw(t), C.int(k))))
	return t.Gather(indices), indices
}

// Search gives, for each goal [rows, n], the first column of its row of t that reaches
// it, or else the last. The rows of t ascend.
func (t *Tensor) Search(goals *Tensor) *Tensor {
	return adopt(handle(C.reask_search(raw(t), raw(goals))))
}
