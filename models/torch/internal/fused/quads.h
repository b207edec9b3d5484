// Products in which both sides are 8-bit integers, which AVX-512's VNNI multiplies twice as fast as bf16.
//
// A row of the input has a scale for each block of its columns, so that one of a language model's few huge values
// coarsens only its own block. A row's result does not depend on the other rows.
//
// VNNI takes unsigned bytes on one side, so the input is stored with 128 added. The weight lies in panels of
// 2·LANES outputs. For each block, a panel has two vectors that take those 128 out of the sums again. Then
// it has two vectors for every four inputs, in which each lane has the four bytes of one output.
#pragma once
#include "narrow.h"

INLINE int blocks_of(const Narrow *w) { return w->steps / QUAD_VECTORS; }

INLINE Ints add_quad_products(Ints sum, Ints inputs, Bits weights) {
	return (Ints)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)inputs, (__m512i)weights);
}

// pack_output scales an output's weights so that the largest is 127.
INLINE void pack_output(const Narrow *w, Rows row, int output) {
	float sum, scale = measure(row, w->in, &sum) / 127;
	w->scales[output] = sum < INFINITY ? scale : NAN;
	int32_t *place = (int32_t *)panel_of(w, output / PANEL) + output % PANEL;
	for (int block = 0; block < blocks_of(w) && scale > 0; block++, place += QUAD_VECTORS * LANES) {
		Ints sums = {0};
		for (int j = 0; j < QUAD_BLOCK; j += LANES) {
			Ints rounded = nearest(load(row, block * QUAD_BLOCK + j, w->in) / scale);
			Bytes bytes = __builtin_convertvector(rounded, Bytes);
			for (int l = 0; l < LANES; l += 4) memcpy(place + (1 + (j + l) / 4) * PANEL, (int8_t *)&bytes + l, 4);
			sums += rounded;
		}
		*place = -128 * _mm512_reduce_add_epi32((__m512i)sums);
	}
}

TARGET void reask_pack_quads(const NarrowCopy *c, int64_t begin, int64_t end) {
	const Narrow w = c->weight;
	for (int64_t panel = begin; panel < end; panel++) {
		memset(panel_of(&w, panel), 0, w.steps * sizeof(Bits));
		for (int output = panel * PANEL; output < least(w.out, (panel + 1) * PANEL); output++)
			pack_output(&w, from(c->plain, output, 0), output);
	}
}

TARGET void reask_quantise_quads(const NarrowProduct *product, int64_t begin, int64_t end) {
	const NarrowProduct p = *product;
	const int blocks = blocks_of(&p.weight), vectors = QUAD_BLOCK / LANES;
	for (int64_t i = begin; i < end; i++)
		for (int block = 0; block < blocks; block++) {
			Floats x[vectors];
			__m512i sizes = {0}; // as integers, among which a NaN is the largest
			for (int v = 0; v < vectors; v++) {
				x[v] = load(from(p.x, i, 0), block * QUAD_BLOCK + v * LANES, p.weight.in);
				sizes = _mm512_max_epi32(sizes, (__m512i)((Ints)x[v] & 0x7fffffff));
			}
			Floats highest = (Floats)(_mm512_reduce_max_epi32(sizes) + (Ints){0});
			float scale = p.scales[i * blocks + block] = highest[0] * (1.f / 127), inverse = scale > 1e-30f ? 1 / scale : 0;
			Bytes *bytes = (Bytes *)(p.integers + i * p.stride) + block * vectors;
			for (int v = 0; v < vectors; v++) bytes[v] = (Bytes)_mm512_cvtepi32_epi8((__m512i)(nearest(x[v] * inverse) + 128));
		}
}

INLINE void quad_tile(const NarrowProduct *p, int row, int rows, int panel) {
	const Bits *w = panel_of(&p->weight, panel);
	const int64_t stride = p->stride, blocks = blocks_of(&p->weight);
	const int32_t *x = p->integers + row * stride;
	const float *scales = p->scales + row * blocks;
	Floats low[PANEL_ROWS], high[PANEL_ROWS];
	EACH_ROW low[r] = high[r] = all(0);
	for (int64_t block = 0; block < blocks; block++, w += QUAD_VECTORS, x += QUAD_BLOCK / 4) {
		Ints first[PANEL_ROWS], second[PANEL_ROWS];
		EACH_ROW first[r] = (Ints)w[0], second[r] = (Ints)w[1];
#pragma GCC unroll 32
		for (int k = 0; k < QUAD_BLOCK / 4; k++) EACH_ROW {
			Ints inputs = x[r * stride + k] + (Ints){0};
			first[r] = add_quad_products(first[r], inputs, w[2 + 2 * k]);
			second[r] = add_quad_products(second[r], inputs, w[3 + 2 * k]);
			__asm__ volatile("" : "+v"(first[r]), "+v"(second[r])); // or GCC reorders the block, and runs out of registers
		}
		EACH_ROW {
			low[r] += scales[r * blocks + block] * __builtin_convertvector(first[r], Floats);
			high[r] += scales[r * blocks + block] * __builtin_convertvector(second[r], Floats);
		}
	}

	const int output = panel * PANEL, out = p->weight.out;
	const Rows gains = {p->weight.scales}, bias = {p->bias}, target = p->out;
	const Floats low_gain = load(gains, output, out), low_bias = load(bias, output, p->bias ? out : 0);
	const Floats high_gain = load(gains, output + LANES, out), high_bias = load(bias, output + LANES, p->bias ? out : 0);
	EACH_ROW store_two(from(target, row + r, 0), output, out, low[r] * low_gain + low_bias, high[r] * high_gain + high_bias);
}

// quad_tiles is compiled for each number of rows, so that its sums stay in registers.
KERNEL __attribute__((noinline)) void quad_tiles(const NarrowProduct *p, int row, int rows, int panel) {
#define QUAD_TILE(n) case n: return quad_tile(p, row, n, panel)
	switch (rows) { QUAD_TILE(1); QUAD_TILE(2); QUAD_TILE(3); QUAD_TILE(4); QUAD_TILE(5); QUAD_TILE(6); }
}

TARGET void reask_quad_product(const NarrowProduct *p, int64_t begin, int64_t end) { each_tile(p, begin, end, quad_tiles); }
