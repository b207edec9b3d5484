// The kernels' arguments. Each kernel does the tasks from begin to end, so that
// threads can share them out.
#pragma once
#include <stdbool.h>
#include <stdint.h>

// Rows is a matrix of fp32 or bf16 whose rows are contiguous.
typedef struct {
	void *data;
	int64_t stride; // in elements
	bool bf16;
} Rows;

// Dropout decides from the seed and an element's place alone, so that a backward
// pass need not be told what was dropped.
typedef struct {
	float p;
	uint64_t seed;
} Dropout;

// A task is one head of one group of tokens.
typedef struct {
	Rows q, k, v;    // [tokens, heads·d]
	Rows out;        // in a backward pass, its gradient
	Rows dq, dk, dv; // only in a backward pass
	int heads, d, groups;
	int sharing; // how many neighbouring heads have the same keys and values; 1 in a backward pass
	int unasked; // the first tokens of the only group, which have no rows in q and out; 0 in a backward pass
	const int64_t *starts; // of each group, and the end of the last
	const int64_t *ends;   // token j is seen by the tokens from j to ends[j]; if NULL, by its whole group
	const float *bias;     // [heads, 2·reach + 1], by the key's place less the query's, from -reach; or NULL
	int reach;
	Dropout dropout;
	bool pairs; // multiply in bf16
} Attention;

// A task is one query.
typedef struct {
	Rows q, out; // [queries, heads·d]
	Rows cache;  // [slots, 2·heads/sharing·d], keys before values
	int heads, d, keys;
	int sharing;          // how many neighbouring heads have the same keys and values
	const int64_t *slots; // [queries, keys], padded on the left with repeats of the first
	const float *bias;    // [queries, keys, heads], or null
} CachedAttention;

// A task is one row.
typedef struct {
	Rows x, out;
	Rows grad; // if it has data, out is grad times the derivative at x
	int columns;
	bool approximate; // GELU's
	Dropout dropout;
} Map;

// A task is one row.
typedef struct {
	Rows x;
	int columns, k;
	int64_t *indices; // [rows, k]
} Top;

// A task is one row.
typedef struct {
	Rows x, y, weight, bias, out;
	int columns;
	float epsilon;
} Norm;

// A task is one row.
typedef struct {
	Rows x, y, out;
	int columns;
	bool one; // x has one number for the whole row, in fp32
} Sum;

// A task is one row.
typedef struct {
	Rows gate, up;
	Rows out;        // in a backward pass, its gradient
	Rows dgate, dup; // only in a backward pass
	int columns;
} Gated;

// A task is one row.
typedef struct {
	Rows x, out;
	Rows cos, sin; // [rows, half]
	int columns, half;
	float sign; // -1 turns back
} Rotation;

// Narrow is a weight [out, in] as narrow.h or quads.h lays it out.
typedef struct {
	void *panels;
	float *scales; // of each output's int8; null for bf16
	int in, out, steps;
} Narrow;

// A task is one panel.
typedef struct {
	Narrow weight;
	Rows plain;
} NarrowCopy;

// A task is one panel for one block of rows, or to quantise one row.
typedef struct {
	Narrow weight;
	Rows x, out; // fp32, or for int8 either type
	float *bias; // or null
	int rows, block;

	// For int8: x as pairs of int16, with room for whole vectors, and each row's scale.
	// For quads.h: x as bytes, and the scale of each block of each row.
	int32_t *integers;
	int64_t stride;
	float *scales;
} NarrowProduct;

enum { TOP_LIMIT = 128 };

// Scratch is aligned to 64 bytes, and has as many floats as its function says.
typedef struct {
	int64_t (*attention_scratch)(int longest, int d);
	void (*attend)(const Attention *, int64_t begin, int64_t end, float *scratch);
	void (*attend_backward)(const Attention *, int64_t begin, int64_t end, float *scratch);
	int64_t (*attend_cached_scratch)(const CachedAttention *);
	void (*attend_cached)(const CachedAttention *, int64_t begin, int64_t end, float *scratch);
	void (*gelu)(const Map *, int64_t begin, int64_t end);
	void (*dropout)(const Map *, int64_t begin, int64_t end);
	void (*norm_of_sum)(const Norm *, int64_t begin, int64_t end);
	void (*add)(const Sum *, int64_t begin, int64_t end);
	void (*top)(const Top *, int64_t begin, int64_t end);
	void (*rms_norm)(const Norm *, int64_t begin, int64_t end);
	void (*swiglu)(const Gated *, int64_t begin, int64_t end);
	void (*rotate)(const Rotation *, int64_t begin, int64_t end);
	int lanes;
	void (*pack_narrow)(const NarrowCopy *, int64_t begin, int64_t end);
	void (*widen_narrow)(const NarrowCopy *, int64_t begin, int64_t end);
	void (*quantise)(const NarrowProduct *, int64_t begin, int64_t end);
	void (*narrow_product)(const NarrowProduct *, int64_t begin, int64_t end);
} Kernels;

extern const Kernels reask_avx2, reask_avx512;

// The kernels of quads.h, which take the place of the last three for int8 where a CPU has VNNI.
enum { QUAD_BLOCK = 64, QUAD_VECTORS = 2 + QUAD_BLOCK / 2 }; // a block's inputs, and its vectors in a panel
void reask_pack_quads(const NarrowCopy *, int64_t begin, int64_t end);
void reask_quantise_quads(const NarrowProduct *, int64_t begin, int64_t end);
void reask_quad_product(const NarrowProduct *, int64_t begin, int64_t end);
