// All kernels, for the instruction set that includes this.
#pragma once
#include "attention.h"
#include "llama.h"
#include "narrow.h"
#include "rows.h"

const Kernels SET = {
	attention_scratch, attend, attend_backward, attend_cached_scratch, attend_cached,
	gelu, dropout, norm_of_sum, add, top,
	rms_norm, swiglu, rotate,
	LANES, pack_narrow, widen_narrow, quantise, narrow_product,
};
