// Small matrices in scratch memory, and their products.
#pragma once
#include "vector.h"

enum { TILE_ROWS = 4, UNIT = 2 * LANES }; // a matrix has a multiple of these rows and columns

typedef struct {
	float *at;
	int rows, columns, stride;
} Matrix;

INLINE Floats *row_of(Matrix m, int i) { return (Floats *)(m.at + (int64_t)i * m.stride); }

INLINE Matrix columns_of(Matrix m, int first, int count) { return (Matrix){m.at + first, m.rows, count, m.stride}; }
INLINE Matrix rows_from(Matrix m, int first) { return (Matrix){(float *)row_of(m, first), m.rows - first, m.columns, m.stride}; }

// take cuts a matrix off the scratch. Its rows have a vector to spare, or they would crowd into a few cache sets.
INLINE Matrix take(float **scratch, int rows, int columns) {
	Matrix m = {*scratch, rows, columns, columns + LANES};
	*scratch += (int64_t)rows * m.stride;
	return m;
}

// fill copies rows of a tensor into m, and zeros the rest of it.
KERNEL Matrix fill(Matrix m, Rows source, int rows, int columns) {
	for (int i = 0; i < m.rows; i++)
		for (int j = 0; j < m.columns; j += LANES) {
			if (i + 16 < rows) __builtin_prefetch(from(source, i + 16, j).data); // a head's rows lie too far apart for the CPU to guess
			row_of(m, i)[j / LANES] = i < rows ? load(from(source, i, 0), j, columns) : all(0);
		}
	return m;
}

// drain undoes fill.
KERNEL void drain(Matrix m, Rows target, int rows, int columns) {
	for (int i = 0; i < rows; i++)
		for (int j = 0; j < columns; j += LANES) store(from(target, i, 0), j, columns, row_of(m, i)[j / LANES]);
}

KERNEL Matrix transpose(Matrix to, Matrix m) {
	for (int first = 0; first < m.rows; first += LANES)
		for (int j = 0; j < m.columns; j++) {
			Floats column;
			for (int i = 0; i < LANES; i++) column[i] = m.at[(int64_t)(first + i) * m.stride + j];
			row_of(to, j)[first / LANES] = column;
		}
	return to;
}

// The bf16 instruction multiplies pairs that are neighbours along the dimension
// that is summed. left and right lay m out so, in to, which may be m itself.
// For a product in fp32 they return m.

KERNEL Matrix left(Matrix to, Matrix m, bool pairs) {
#ifdef PAIRS
	if (pairs) {
		for (int i = 0; i < m.rows; i++)
			for (int j = 0; j < m.columns / LANES; j += 2) row_of(to, i)[j / 2] = pair_along(row_of(m, i)[j], row_of(m, i)[j + 1]);
		return (Matrix){to.at, m.rows, m.columns / 2, to.stride};
	}
#endif
	return m;
}

KERNEL Matrix right(Matrix to, Matrix m, bool pairs) {
#ifdef PAIRS
	if (pairs) {
		for (int i = 0; i < m.rows; i += 2)
			for (int j = 0; j < m.columns / LANES; j++) row_of(to, i / 2)[j] = pair_across(row_of(m, i)[j], row_of(m, i + 1)[j]);
		return (Matrix){to.at, m.rows / 2, m.columns, to.stride};
	}
#endif
	return m;
}

// multiply_tile computes as much of c as registers hold, from row i and vector j on.
INLINE void multiply_tile(Matrix c, Matrix a, Matrix b, int i, int j, int rows, int vectors, bool add, bool pairs) {
#define EACH_SUM _Pragma("GCC unroll 8") for (int r = 0; r < rows; r++) _Pragma("GCC unroll 4") for (int v = 0; v < vectors; v++)
	Floats sums[2 * TILE_ROWS][TILE_VECTORS];
	EACH_SUM sums[r][v] = add ? row_of(c, i + r)[j + v] : all(0);
	for (int k = 0; k < a.columns; k++) EACH_SUM {
		Floats x = (Floats)(((const int32_t __attribute__((may_alias)) *)row_of(a, i + r))[k] + (Ints){0}), y = row_of(b, k)[j + v];
#ifdef PAIRS
		if (pairs) sums[r][v] = add_pair_products(sums[r][v], x, y);
#endif
		if (!pairs) sums[r][v] += x * y;
	}
	EACH_SUM row_of(c, i + r)[j + v] = sums[r][v];
}

// multiply_tiles takes any last two vectors in tiles of twice the rows.
INLINE void multiply_tiles(Matrix c, Matrix a, Matrix b, bool add, bool pairs) {
	int i = 0, j = 0;
	for (; j + TILE_VECTORS <= c.columns / LANES; j += TILE_VECTORS)
		for (int i = 0; i < c.rows; i += TILE_ROWS) multiply_tile(c, a, b, i, j, TILE_ROWS, TILE_VECTORS, add, pairs);
	if (TILE_VECTORS == 2 || j == c.columns / LANES) return;
	for (; i + 2 * TILE_ROWS <= c.rows; i += 2 * TILE_ROWS) multiply_tile(c, a, b, i, j, 2 * TILE_ROWS, 2, add, pairs);
	if (i < c.rows) multiply_tile(c, a, b, i, j, TILE_ROWS, 2, add, pairs);
}

// multiply sets c to a·b, or adds that to it. b may be larger than is needed.
KERNEL Matrix multiply(Matrix c, Matrix a, Matrix b, bool add, bool pairs) {
	pairs ? multiply_tiles(c, a, b, add, true) : multiply_tiles(c, a, b, add, false);
	return c;
}
