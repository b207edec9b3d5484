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

// HasKernels reports whether Attend and Recall work on the device.
func (d Device) HasKernels() bool { return d == CPU && kernels != Plain }

func openFused() {
	C.reask_open_arena()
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
func (t *Tensor) Packed() *Tensor { return adopt(handle(C.reask_pack(raw(t)))) }

// Linear is t·weightᵀ + bias, for t [n, in] of the type that the weight was packed in.
// The bias is fp32, or nil. The result is the same to the last bit whether or not
// gradients are recorded, and the fp32 weight is needed only if they are. Its gradient
// is added straight to sum, or if that is nil takes the usual way.
func (t *Tensor) Linear(packed, bias, weight, sum *Tensor) *Tensor {
	return adopt(handle(C.reask_linear(raw(t), raw(packed), raw(weight), raw(bias), raw(sum))))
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

// Attend is multi-head attention within groups of tokens. q, k, v and the result are
// [tokens, width]. starts has each group's first token, and then the count of all.
// Token j is seen by those from j to before ends[j], or if ends is nil by its whole group.
func Attend(q, k, v *Tensor, heads int, starts, ends *Tensor, dropout float64) *Tensor {
	return adopt(handle(C.reask_attend(raw(q), raw(k), raw(v), C.int(heads), raw(starts), raw(ends), C.double(dropout))))
}

// Recall is multi-head attention from q [queries, width] to rows of a cache [rows, 2·width],
// keys before values. slots lists each query's rows, padded on the left with repeats
// of the first. The bias, fp32 [queries, slots, heads] or nil, is added to the scores. It has no gradient.
func Recall(q, cache *Tensor, heads int, slots, bias *Tensor) *Tensor {
	return adopt(handle(C.reask_recall(raw(q), raw(cache), C.int(heads), raw(slots), raw(bias))))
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

// AdamW is the settings of one update, as in PyTorch.
type AdamW struct {
	Step                               int // from 1
	Rate, Beta1, Beta2, Decay, Epsilon float64
	Clip                               float64 // multiplies the gradients; at most 1
}

// Update goes over the parameters once. Each has its value, its gradient, and the moving
// averages of the gradient and of its square, all laid out alike.
func (a AdamW) Update(parameters [][4]*Tensor) {
	var handles []unsafe.Pointer
	for _, p := range parameters {
		handles = append(handles, raw(p[0]), raw(p[1]), raw(p[2]), raw(p[3]))
	}
	if len(handles) > 0 {
		C.reask_adamw(&handles[0], C.int(len(handles)), C.int(a.Step),
			C.double(a.Rate), C.double(a.Beta1), C.double(a.Beta2), C.double(a.Decay), C.double(a.Epsilon), C.double(a.Clip))
		check()
	}
}
