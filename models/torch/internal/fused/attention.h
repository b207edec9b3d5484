// Scaled dot-product attention on packed tokens. Scores are made for a block of
// queries at a time, so they never leave the cache, and the backward pass makes
// them again, as in Dao et al. 2022, "FlashAttention".
#pragma once
#include "matrix.h"

enum { BLOCK = 32 };      // queries
enum { STRETCH = LANES }; // keys

// Head is one task.
typedef struct {
	const Attention *of;
	int index, column;
	int64_t start;
	int tokens;
	int keys, d; // rounded up to whole units
	float scale;
	Ints *ends; // counted from start
} Head;

KERNEL int64_t attention_scratch(int longest, int d) {
	int64_t keys = round_up(longest, UNIT) + LANES, width = round_up(d, UNIT) + 2 * BLOCK;
	return 7 * (keys + BLOCK) * width;
}

INLINE Head open_head(const Attention *a, int64_t task, float **scratch) {
	int index = task / a->groups, group = task % a->groups, tokens = a->starts[group + 1] - a->starts[group];
	Head h = {a, index, index * a->d, a->starts[group], tokens, round_up(tokens, UNIT), round_up(a->d, UNIT), 1 / __builtin_sqrtf(a->d)};
	h.ends = (Ints *)take(scratch, 1, h.keys).at;
	for (int j = 0; a->ends && j < h.keys; j++) h.ends[j / LANES][j % LANES] = j < tokens ? a->ends[h.start + j] - h.start : 0;
	return h;
}

// fetch fills m with this head's part of a tensor, from a token on.
INLINE Matrix fetch(Head h, Matrix m, Rows tensor, int first) {
	return fill(m, from(tensor, h.start + first, h.column), h.tokens - first, h.of->d);
}

// put undoes fetch.
INLINE void put(Head h, Matrix m, Rows tensor, int first) {
	drain(m, from(tensor, h.start + first, h.column), least(m.rows, h.tokens - first), h.of->d);
}

// reach is how many keys the block that starts at a query can see.
INLINE int reach(Head h, int first) { return h.of->ends ? least(h.keys, round_up(first + BLOCK, UNIT)) : h.keys; }

// weigh turns a query's scores into its softmax times a number, and returns the inverse of that.
// If the row leaves keys out, origins has the first key of each of its vectors.
INLINE float weigh(Head h, int query, Floats *row, int vectors, const int *origins) {
	if (h.of->bias) {
		const Rows bias = {(float *)h.of->bias + h.index * (2 * h.of->reach + 1) + h.of->reach - query};
		for (int j = 0; j < vectors; j++) row[j] += load(bias, origins ? origins[j] : j * LANES, h.tokens) * (1 / h.scale);
	}
	if (h.of->ends)
		for (int j = 0; j < vectors; j++) {
			int key = origins ? origins[j] : j * LANES;
			row[j] = choose((lane + key <= query) & (query < h.ends[key / LANES]), row[j], all(-INFINITY));
		}
	else
		for (int j = h.tokens / LANES; j < vectors; j++) row[j] = choose(lane + j * LANES < h.tokens, row[j], all(-INFINITY));
	return 1 / exponentiate(row, vectors, h.scale);
}

INLINE uint32_t query_seed(Head h, int query) { return row_seed(h.of->dropout, (h.start + query) * h.of->heads + h.index); }

// visible lists the first key of each vector, in the tiles that the block which starts at a query sees any of.
// In a large tree those are few. It returns how many keys that makes.
INLINE int visible(Head h, int first, int *origins) {
	int vectors = 0;
	for (int tile = 0; tile < reach(h, first); tile += UNIT) {
		bool seen = !h.of->ends;
		for (int j = 0; j < UNIT / LANES && !seen; j++) seen = any(h.ends[tile / LANES + j] > first);
		for (int j = 0; j < UNIT / LANES && seen; j++) origins[vectors++] = tile + j * LANES;
	}
	return vectors * LANES;
}

// run_length is how many of the listed keys follow each other without a gap, from the one at a column on.
INLINE int run_length(const int *origins, int column, int columns) {
	int length = LANES;
	while (column + length < columns && origins[(column + length) / LANES] == origins[column / LANES] + length) length += LANES;
	return length;
}

// out = dropout(softmax(q·kᵀ/√d + bias))·v
KERNEL void attend(const Attention *a, int64_t begin, int64_t end, float *scratch) {
	const bool pairs = a->pairs;
	const Dropout dropout = a->dropout;
	for (int64_t task = begin; task < end; task++) {
		float *spare = scratch;
		Head h = open_head(a, task, &spare);
		Matrix kt = take(&spare, h.d, h.keys), v = take(&spare, h.keys, h.d);
		Matrix block = take(&spare, BLOCK, h.d), p = take(&spare, BLOCK, h.keys);
		int *origins = (int *)take(&spare, 1, h.keys).at;
		Head shared = h;
		shared.column = h.index / a->sharing * a->d;
		kt = right(kt, transpose(kt, fetch(shared, v, a->k, 0)), pairs);
		v = right(v, fetch(shared, v, a->v, 0), pairs);
		const Rows asked = from(a->q, -a->unasked, 0), told = from(a->out, -a->unasked, 0);

		for (int first = a->unasked; first < h.tokens; first += BLOCK) {
			int queries = least(BLOCK, h.tokens - first);
			float shares[BLOCK];
			p.rows = block.rows = round_up(queries, TILE_ROWS), p.columns = visible(h, first, origins);
			Matrix q = left(block, fetch(h, block, asked, first), pairs);
			for (int j = 0, n; j < p.columns; j += n) {
				n = run_length(origins, j, p.columns);
				multiply(columns_of(p, j, n), q, columns_of(kt, origins[j / LANES], n), false, pairs);
			}
			for (int i = 0; i < queries; i++) {
				shares[i] = weigh(h, first + i, row_of(p, i), p.columns / LANES, origins);
				uint32_t seed = query_seed(h, first + i);
				for (int j = 0; dropout.p > 0 && j < p.columns / LANES; j++) row_of(p, i)[j] *= survival(dropout, seed, origins[j]);
			}
			Matrix weights = left(p, p, pairs);
			for (int j = 0, n, paired = pairs ? 2 : 1; j < p.columns; j += n) {
				n = run_length(origins, j, p.columns);
				multiply(block, columns_of(weights, j / paired, n / paired), rows_from(v, origins[j / LANES] / paired), j > 0, pairs);
			}
			for (int i = 0; i < queries; i++)
				for (int j = 0; j < h.d / LANES; j++) row_of(block, i)[j] *= shares[i];
			put(h, block, told, first);
		}
	}
}

// With p the softmax, m its dropout and g the gradient of out:
//
//	dp = m ∘ (g·vᵀ)    ds = p ∘ (dp - Σ p ∘ dp) / √d
//	dq = ds·k          dkᵀ = qᵀ·ds          dvᵀ = gᵀ·(m ∘ p)
KERNEL void attend_backward(const Attention *a, int64_t begin, int64_t end, float *scratch) {
	const bool pairs = a->pairs;
	const Dropout dropout = a->dropout;
	for (int64_t task = begin; task < end; task++) {
		float *spare = scratch;
		Head h = open_head(a, task, &spare);
		Matrix tall = take(&spare, h.keys, h.d), kt = take(&spare, h.d, h.keys), vt = take(&spare, h.d, h.keys);
		Matrix dkt = fill(take(&spare, h.d, h.keys), a->k, 0, 0), dvt = fill(take(&spare, h.d, h.keys), a->v, 0, 0);
		Matrix block = take(&spare, BLOCK, h.d), qt = take(&spare, h.d, BLOCK), gt = take(&spare, h.d, BLOCK);
		Matrix p = take(&spare, BLOCK, h.keys), ds = take(&spare, BLOCK, h.keys);
		Floats *m = row_of(take(&spare, 1, h.keys), 0);
		vt = right(vt, transpose(vt, fetch(h, tall, a->v, 0)), pairs);
		kt = right(kt, transpose(kt, fetch(h, tall, a->k, 0)), pairs);
		Matrix k = right(tall, tall, pairs);

		for (int first = 0; first < h.tokens; first += BLOCK) {
			p.columns = ds.columns = dkt.columns = dvt.columns = reach(h, first);
			transpose(qt, fetch(h, block, a->q, first));
			multiply(p, left(block, block, pairs), kt, false, pairs);
			transpose(gt, fetch(h, block, a->out, first));
			multiply(ds, left(block, block, pairs), vt, false, pairs);

			for (int i = 0; i < least(BLOCK, h.tokens - first); i++) { // the other rows are zeros
				Floats *pi = row_of(p, i), *dsi = row_of(ds, i), sum = all(0);
				float share = weigh(h, first + i, pi, p.columns / LANES, NULL);
				uint32_t seed = query_seed(h, first + i);
				for (int j = 0; j < p.columns / LANES; j++) {
					m[j] = dropout.p > 0 ? survival(dropout, seed, j * LANES) : all(1);
					pi[j] *= share, dsi[j] *= m[j], sum += pi[j] * dsi[j];
				}
				float mean = total(sum);
				for (int j = 0; j < p.columns / LANES; j++) dsi[j] = pi[j] * (dsi[j] - mean) * h.scale, pi[j] *= m[j];
			}

			multiply(dvt, left(gt, gt, pairs), right(p, p, pairs), true, pairs);
			multiply(dkt, left(qt, qt, pairs), right(p, ds, pairs), true, pairs);
			put(h, multiply(block, left(ds, ds, pairs), k, false, pairs), a->dq, first);
		}
		put(h, transpose(tall, dkt), a->dk, 0);
		put(h, transpose(tall, dvt), a->dv, 0);
	}
}

KERNEL int64_t attend_cached_scratch(const CachedAttention *r) {
	return 2 * r->heads * (round_up(r->d, LANES) + LANES) + r->heads * (round_up(r->keys, LANES) + LANES);
}

// attend_cached_query is attention for one query, which reads its keys where they lie in the cache.
INLINE void attend_cached_query(const CachedAttention *r, int64_t query, float *spare, int d, bool bf16) {
	const int heads = r->heads, vectors = round_up(d, LANES) / LANES;
	Rows cache = {r->cache.data, r->cache.stride, bf16}, asked = from(r->q, query, 0), told = from(r->out, query, 0);
	asked.stride = told.stride = d; // a row for each head
	const int64_t *slots = r->slots + query * r->keys;
	int keys = r->keys;
	while (keys > 1 && slots[0] == slots[1]) slots++, keys--;
	Matrix q = fill(take(&spare, heads, vectors * LANES), asked, heads, d), out = fill(take(&spare, heads, vectors * LANES), told, 0, 0);
	Matrix p = take(&spare, heads, round_up(keys, LANES));

	// Keys go in stretches that stay in the cache while each head takes its turn, with its own vectors in registers.
	for (int first = 0; first < keys; first += STRETCH)
		for (int h = 0; h < heads; h++) {
			const int column = h / r->sharing * d;
			Floats asking[vectors], sums[STRETCH];
			for (int c = 0; c < vectors; c++) asking[c] = row_of(q, h)[c];
#pragma GCC unroll 16
			for (int j = 0; j < STRETCH; j++) {
				const Rows key = from(cache, slots[least(first + j, keys - 1)], column);
				sums[j] = all(0);
				for (int c = 0; c < vectors; c++) sums[j] += asking[c] * load(key, c * LANES, d);
			}
			row_of(p, h)[first / LANES] = choose(lane + first < keys, totals(sums), all(-INFINITY));
		}
	for (int j = 0; r->bias && j < keys; j++)
		for (int h = 0; h < heads; h++) p.at[h * p.stride + j] += __builtin_sqrtf(d) * r->bias[(slots + j - r->slots) * heads + h];
	for (int h = 0; h < heads; h++) {
		float share = 1 / exponentiate(row_of(p, h), p.columns / LANES, 1 / __builtin_sqrtf(d));
		for (int j = 0; j < p.columns / LANES; j++) row_of(p, h)[j] *= share;
	}
	for (int first = 0; first < keys; first += STRETCH)
		for (int h = 0; h < heads; h++) {
			const int column = (heads + h) / r->sharing * d;
			Floats sums[vectors];
			for (int c = 0; c < vectors; c++) sums[c] = row_of(out, h)[c];
			for (int j = first; j < least(keys, first + STRETCH); j++)
				for (int c = 0; c < vectors; c++) sums[c] += p.at[h * p.stride + j] * load(from(cache, slots[j], column), c * LANES, d);
			for (int c = 0; c < vectors; c++) row_of(out, h)[c] = sums[c];
		}
	drain(out, told, heads, d);
}

KERNEL void attend_cached(const CachedAttention *r, int64_t begin, int64_t end, float *scratch) {
	for (int64_t query = begin; query < end; query++) {
		// The published models have heads of 64, and constants let the loops unroll.
		if (r->d != 64) attend_cached_query(r, query, scratch, r->d, r->cache.bf16);
		else if (r->cache.bf16) attend_cached_query(r, query, scratch, 64, true);
		else attend_cached_query(r, query, scratch, 64, false);
	}
}
