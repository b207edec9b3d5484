// Arithmetic on vectors. Whatever the type in memory, it is in fp32.
// A NaN always comes through, since that is how a diverged model is noticed:
// larger and smaller give their second argument if it is one.
#pragma once
#include <math.h>
#include <string.h>

INLINE int least(int64_t a, int64_t b) { return a < b ? a : b; }
INLINE int round_up(int n, int unit) { return (n + unit - 1) / unit * unit; }
INLINE Floats all(float x) { return x - (Floats){0}; }
INLINE Floats only(Ints where, Floats x) { return (Floats)(where & (Ints)x); }
INLINE Floats choose(Ints where, Floats yes, Floats no) { return (Floats)((where & (Ints)yes) | (~where & (Ints)no)); }

// from gives the rows that start at an element.
INLINE Rows from(Rows r, int64_t row, int column) {
	r.data = (char *)r.data + (row * r.stride + column) * (r.bf16 ? 2 : 4);
	return r;
}

// load reads from a column of the first row, which ends at end. Past that come zeros.
INLINE Floats load(Rows r, int column, int end) {
	const void *at = from(r, 0, column).data;
	Floats part;
	if (__builtin_expect(end - column < LANES, 0)) {
		part = all(0);
		at = end > column ? memcpy(&part, at, (end - column) * (r.bf16 ? 2 : 4)) : &part;
	}
	Floats x;
	Halves halves;
	if (!r.bf16) return memcpy(&x, at, sizeof x), x;
	memcpy(&halves, at, sizeof halves);
	return (Floats)(widen(halves) << 16);
}

// store undoes load. It rounds bf16 to the nearest, and ties to even.
INLINE void store(Rows r, int column, int end, Floats x) {
	void *at = from(r, 0, column).data;
	bool whole = __builtin_expect(end - column >= LANES, 1);
	if (r.bf16) {
		Halves halves = __builtin_convertvector(((Bits)x + 0x7fff + ((Bits)x >> 16 & 1)) >> 16, Halves);
		whole ? memcpy(at, &halves, sizeof halves) : memcpy(at, &(Halves[]){halves}, 2 * (end - column));
	} else {
		whole ? memcpy(at, &x, sizeof x) : memcpy(at, &(Floats[]){x}, 4 * (end - column));
	}
}

// totals gives the sum of each of LANES vectors, in a third of the operations that total would take. It overwrites them.
INLINE Floats totals(Floats *x) {
#pragma GCC unroll 4
	for (int count = LANES / 2; count > 0; count /= 2)
#pragma GCC unroll 8
		for (int i = 0; i < count; i++)
			x[i] = __builtin_shuffle(x[2 * i], x[2 * i + 1], 2 * lane) + __builtin_shuffle(x[2 * i], x[2 * i + 1], 2 * lane + 1);
	return x[0];
}

// exponential is eˣ to about 2e-7 of itself, up to x = 60. Below -60 it is exactly
// zero, which hides what is masked and keeps slow denormal numbers away.
INLINE Floats exponential(Floats x) {
	const float shift = 0x1.8p23f + 127; // adding it leaves an integer in the low bits, biased like an exponent
	Floats capped = smaller(all(60), x), shifted = capped * (float)M_LOG2E + shift;
	Floats r = capped - (shifted - shift) * (float)M_LN2; // eˣ = 2ⁿ·eʳ, and |r| ≤ ln 2 / 2
	Floats series = 1 + r * (1 + r * (1.f / 2 + r * (1.f / 6 + r * (1.f / 24 + r * (1.f / 120 + r * (1.f / 720))))));
	return only(~(x < -60), series * (Floats)((Bits)shifted << 23));
}

// exponentiate turns a row of scores into exp(scale·(score - highest)), and returns their sum.
INLINE float exponentiate(Floats *row, int vectors, float scale) {
	Floats highs = row[0], sum = all(0);
	for (int j = 1; j < vectors; j++) highs = larger(highs, row[j]);
	float highest = highs[0];
	for (int i = 1; i < LANES; i++) highest = highs[i] > highest ? highs[i] : highest;
	for (int j = 0; j < vectors; j++) sum += row[j] = exponential((row[j] - highest) * scale);
	return total(sum);
}

// row_seed is the output function of SplitMix64.
INLINE uint32_t row_seed(Dropout d, int64_t row) {
	uint64_t z = d.seed + row * 0x9e3779b97f4a7c15;
	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return z >> 32;
}

// survival is 0 where a row's elements from column on are dropped, and else 1/(1-p).
// It hashes their places with the last steps of MurmurHash3.
INLINE Floats survival(Dropout d, uint32_t seed, int column) {
	Bits h = (Bits)(lane + column) + seed;
	h = (h ^ h >> 16) * 0x85ebca6b;
	h = (h ^ h >> 13) * 0xc2b2ae35;
	return only((Ints)(h >> 8) >= (int32_t)(d.p * 0x1p24f), all(1 / (1 - d.p)));
}
