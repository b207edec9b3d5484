// What package torch calls, and documents. Tensors are gotch's handles, and an
// error is left where gotch leaves its own.
#pragma once
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { REASK_PLAIN, REASK_AVX2, REASK_AVX512, REASK_AVX512_BF16 };

uint64_t reask_built_version(void);
int reask_best_kernels(void);
void reask_use_kernels(int level);

void reask_open_arena(void);
void reask_trim_arena(void);

void reask_avoid_cudnn(void);
void reask_open_gpu(int index);
void reask_trim_gpu(void);
void *reask_upload(void *data, int64_t *shape, int dimensions, int dtype, int device);
void reask_begin_capture(int index);
void reask_end_capture(void);
void reask_replay(void);

void *reask_pack(void *weight);
void *reask_linear(void *x, void *packed, void *bias);
void *reask_trained_linear(void *x, void *packed, void *packed_bias, void *weight, void *bias, void *sum, int reuse);
void *reask_pack_narrow(void *weight, void *scales);
void *reask_adapted_linear(void *x, void *packed, int in, int out, void *bias, void *down, void *up, double scale);
void *reask_frozen_linear(void *x, void *packed, void *scales, int in, int out, void *bias);
void *reask_clone(void *x);
void reask_split(void *x, int count, void **parts);
void *reask_add_lowered(void *x, void *y);
void *reask_rms_norm(void *x, void *weight, double epsilon, int dtype);
void *reask_swiglu(void *gate, void *up);
void *reask_rotate(void *x, void *cos, void *sin);
void *reask_gelu(void *x, int approximate);
void *reask_dropout(void *x, double p);
void *reask_norm_of_sum(void *x, void *y, void *weight, void *bias, double epsilon);
void *reask_attend(void *q, void *k, void *v, int heads, void *starts, void *ends, double dropout);
void *reask_attend_biased(void *q, void *k, void *v, void *starts, void *bias);
void *reask_attention(void *q, void *k, void *v, void *mask, int causal, double dropout);
void *reask_flash_attention(void *q, void *k, void *v, int heads, void *starts, int longest, int causal, double dropout);
void *reask_attend_cached(void *q, void *cache, int heads, void *slots, void *bias);
void *reask_top(void *x, int k);
void *reask_search(void *sorted, void *goals);
void *reask_sum_of_squares(void **tensors, int count);
void reask_zero(void **tensors, int count);
void reask_adamw(void **tensors, int count, int step, double rate, double beta1, double beta2, double decay, double epsilon, double clip);

#ifdef __cplusplus
}
#endif
