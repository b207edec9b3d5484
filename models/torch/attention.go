package torch

// #include "internal/fused/fused.h"
import "C"

// Attention is softmax(q·kᵀ/√d + mask)·v in libtorch's fused call, on [rows, heads, tokens, d].
// The mask may be nil. Without one, causal keeps each query from the keys after its own place.
func Attention(q, k, v, mask *Tensor, causal bool, dropout float64) *Tensor {
	return adopt(handle(C.reask_attention(raw(q), raw(k), raw(v), raw(mask), C.int(flag(causal)), C.double(dropout))))
}

// HasFlashAttention reports whether FlashAttention works on the backend, for heads of this width.
func (b Backend) HasFlashAttention(headWidth int) bool {
	if b.Device == CPU || b.Precision != BFloat16 {
		return false
	}
	gpus, _ := GPUs()
	return gpus[b.Device].BF16 && headWidth%8 == 0 && headWidth <= 128
}

// FlashAttention is Attention within sequences that follow each other without padding. q, k, v
// and the result are [tokens, width]. starts, in int32, has each sequence's first token, and then the count of all.
func FlashAttention(q, k, v *Tensor, heads int, starts *Tensor, longest int, causal bool, dropout float64) *Tensor {
	out := C.reask_flash_attention(raw(q), raw(k), raw(v), C.int(heads),
		raw(starts), C.int(longest), C.int(flag(causal)), C.double(dropout))
	return adopt(handle(out))
}

// Attend is our kernel for multi-head attention within groups of tokens. q, k, v and the result
// are [tokens, width]. starts has each group's first token, and then the count of all.
// Token j is seen by those from j to before ends[j], or if ends is nil by its whole group.
//
// Without a gradient, neighbouring heads may share narrower k and v, and
// q and the result may lack the first tokens if there is only one group.
func Attend(q, k, v *Tensor, heads int, starts, ends *Tensor, dropout float64) *Tensor {
	out := C.reask_attend(raw(q), raw(k), raw(v), C.int(heads), raw(starts), raw(ends), C.double(dropout))
	return adopt(handle(out))
}

// AttendBiased is Attend within whole groups, without a gradient. The bias, fp32 [heads, 2·reach + 1], is added to
// the scores by the key's place less the query's, from -reach.
func AttendBiased(q, k, v, starts, bias *Tensor) *Tensor {
	return adopt(handle(C.reask_attend_biased(raw(q), raw(k), raw(v), raw(starts), raw(bias))))
}

// AttendCached is our kernel for multi-head attention from q [queries, width] to the slots of a cache
// [slots, 2·width], keys before values. In a narrower cache, neighbouring heads share theirs. slots lists
// those of each query, padded on the left with repeats of the first.
// The bias, fp32 [queries, slots, heads] or nil, is added to the scores. It has no gradient.
func AttendCached(q, cache *Tensor, heads int, slots, bias *Tensor) *Tensor {
	return adopt(handle(C.reask_attend_cached(raw(q), raw(cache), C.int(heads), raw(slots), raw(bias))))
}
