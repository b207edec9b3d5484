// Products with a frozen weight that is held in bf16 or int8. libtorch has neither at speed on a
// CPU without instructions for them. A row's result does not depend on the other rows.
//
// The weight lies in panels of 2·LANES outputs. A panel has a vector for each step along the inputs:
//
//	bf16  one input. Lane l has output l in its low half, and output LANES + l in its high half.
//	int8  two inputs. Each output in turn has a byte for the first, and one for the second.
#pragma once
#include "vector.h"

enum { PANEL = 2 * LANES, PANEL_ROWS = 6 }; // 12 vectors of sums, and what feeds them, fit 16 registers

typedef int16_t Words __attribute__((vector_size(2 * LANES)));
typedef int8_t Bytes __attribute__((vector_size(LANES)));

// nearest rounds to integers. Adding the shift leaves them in the low bits.
INLINE Ints nearest(Floats x) { return (Ints)(x + 0x1.8p23f) - (Ints)all(0x1.8p23f); }

// measure gives the largest magnitude of a row, and sets sum to that of all, which is a NaN if any is.
INLINE float measure(Rows row, int columns, float *sum) {
	Floats highs = all(0), sums = all(0);
	for (int j = 0; j < columns; j += LANES) {
		Floats x = load(row, j, columns), size = larger(-x, x);
		highs = larger(highs, size), sums += size;
	}
	float highest = 0;
	for (int i = 0; i < LANES; i++) highest = highs[i] > highest ? highs[i] : highest;
	*sum = total(sums);
	return highest;
}

INLINE Bits *panel_of(const Narrow *w, int64_t panel) { return (Bits *)w->panels + panel * w->steps; }

// pack_int8 scales an output's weights so that the largest is 127.
INLINE void pack_int8(const Narrow *w, Rows row, int output) {
	float sum, scale = measure(row, w->in, &sum) / 127;
	w->scales[output] = sum < INFINITY ? scale : NAN;
	int8_t *pairs = (int8_t *)panel_of(w, output / PANEL) + 2 * (output % PANEL);
	for (int j = 0; j < w->in && scale > 0; j += LANES) {
		Bytes bytes = __builtin_convertvector(nearest(load(row, j, w->in) / scale), Bytes);
		for (int l = 0; l < least(LANES, w->in - j); l += 2) memcpy(pairs + (j + l) * PANEL, (int8_t *)&bytes + l, 2);
	}
}

INLINE void pack_bf16(const Narrow *w, Rows row, int output) {
	uint16_t *halves = (uint16_t *)panel_of(w, output / PANEL) + 2 * (output % LANES) + output % PANEL / LANES;
	for (int j = 0; j < w->in; j++) halves[j * PANEL] = ((const uint16_t *)row.data)[j];
}

KERNEL void pack_narrow(const NarrowCopy *c, int64_t begin, int64_t end) {
	const Narrow w = c->weight;
	for (int64_t panel = begin; panel < end; panel++) {
		memset(panel_of(&w, panel), 0, w.steps * sizeof(Bits));
		for (int output = panel * PANEL; output < least(w.out, (panel + 1) * PANEL); output++)
			w.scales ? pack_int8(&w, from(c->plain, output, 0), output) : pack_bf16(&w, from(c->plain, output, 0), output);
	}
}

// widen_narrow gives the transpose [in, out] of a bf16 weight, in fp32.
KERNEL void widen_narrow(const NarrowCopy *c, int64_t begin, int64_t end) {
	const Narrow w = c->weight;
	for (int first = 0; first < w.in; first += 16) // so many rows are written at once
		for (int64_t panel = begin; panel < end; panel++)
			for (int k = first; k < least(w.in, first + 16); k++) {
				Bits both = panel_of(&w, panel)[k];
				store(from(c->plain, k, 0), panel * PANEL, w.out, (Floats)(both << 16));
				if (panel * PANEL + LANES < w.out) store(from(c->plain, k, 0), panel * PANEL + LANES, w.out, (Floats)(both & 0xffff0000));
			}
}

// quantise makes int16 of an input, which multiplies as fast as int8 would, and keeps the small values beside
// a language model's few huge ones. Its scale also keeps any sum of products with int8 within 31 bits.
KERNEL void quantise(const NarrowProduct *p, int64_t begin, int64_t end) {
	const int in = p->weight.in;
	for (int64_t i = begin; i < end; i++) {
		Rows row = from(p->x, i, 0);
		float sum, by_highest = measure(row, in, &sum) / 32700, by_sum = sum / 16e6f;
		float scale = p->scales[i] = by_highest > by_sum ? by_highest : by_sum, inverse = scale > 1e-30f ? 1 / scale : 0;
		for (int j = 0; j < in; j += LANES) {
			Words words = __builtin_convertvector(nearest(load(row, j, in) * inverse), Words);
			memcpy(p->integers + i * p->stride + j / 2, &words, sizeof words);
		}
	}
}

#define EACH_ROW _Pragma("GCC unroll 6") for (int r = 0; r < rows; r++)

// finish stores one vector of a row's outputs.
INLINE void finish(const NarrowProduct *p, int row, int output, Floats sums) {
	const int out = p->weight.out;
	if (output >= out) return;
	if (p->weight.scales) sums *= p->scales[row] * load((Rows){p->weight.scales}, output, out);
	if (p->bias) sums += load((Rows){p->bias}, output, out);
	store(from(p->out, row, 0), output, out, sums);
}

INLINE void bf16_tile(const NarrowProduct *p, int row, int rows, int panel) {
	const Bits *w = panel_of(&p->weight, panel);
	const float *x = from(p->x, row, 0).data;
	const int64_t stride = p->x.stride, steps = p->weight.steps;
	Floats low[PANEL_ROWS], high[PANEL_ROWS];
	EACH_ROW low[r] = high[r] = all(0);
	for (int64_t k = 0; k < steps; k++) {
		__builtin_prefetch(w + k + 64);
		Floats first = (Floats)(w[k] << 16), second = (Floats)(w[k] & 0xffff0000);
		EACH_ROW {
			Floats input = all(x[r * stride + k]);
			low[r] += input * first, high[r] += input * second;
		}
	}
	EACH_ROW finish(p, row + r, panel * PANEL, low[r]), finish(p, row + r, panel * PANEL + LANES, high[r]);
}

INLINE void int8_tile(const NarrowProduct *p, int row, int rows, int panel) {
	const Bits *w = panel_of(&p->weight, panel);
	const int64_t stride = p->stride, steps = p->weight.steps;
	const int32_t *x = p->integers + row * stride;
	Ints low[PANEL_ROWS], high[PANEL_ROWS];
	EACH_ROW low[r] = high[r] = (Ints){0};
	for (int64_t k = 0; k < steps; k++) {
		__builtin_prefetch(w + k + 64);
		Ints first = widen_bytes((const int8_t *)(w + k)), second = widen_bytes((const int8_t *)(w + k) + PANEL);
		EACH_ROW {
			Ints inputs = x[r * stride + k] + (Ints){0};
			low[r] = add_word_products(low[r], inputs, first), high[r] = add_word_products(high[r], inputs, second);
		}
	}
	EACH_ROW {
		finish(p, row + r, panel * PANEL, __builtin_convertvector(low[r], Floats));
		finish(p, row + r, panel * PANEL + LANES, __builtin_convertvector(high[r], Floats));
	}
}

// narrow_tile is compiled for each number of rows, so that its sums stay in registers.
KERNEL __attribute__((noinline)) void narrow_tile(const NarrowProduct *p, int row, int rows, int panel) {
#define TILE(n) case n: return p->weight.scales ? int8_tile(p, row, n, panel) : bf16_tile(p, row, n, panel)
	switch (rows) { TILE(1); TILE(2); TILE(3); TILE(4); TILE(5); TILE(6); }
}

// each_tile does the tasks of a product.
INLINE void each_tile(const NarrowProduct *p, int64_t begin, int64_t end, void (*tile)(const NarrowProduct *, int, int, int)) {
	const int panels = round_up(p->weight.out, PANEL) / PANEL;
	for (int64_t task = begin; task < end; task++) {
		int first = task / panels * p->block, last = least(p->rows, first + p->block);
		for (int row = first; row < last; row += PANEL_ROWS) tile(p, row, least(PANEL_ROWS, last - row), task % panels);
	}
}

KERNEL void narrow_product(const NarrowProduct *p, int64_t begin, int64_t end) { each_tile(p, begin, end, narrow_tile); }
