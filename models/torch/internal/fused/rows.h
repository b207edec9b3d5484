// Kernels that go over each row of a matrix once.
#pragma once
#include "vector.h"

// GELU is x·Φ(x). These give Φ(x), and set slope to its derivative.

// The normal distribution function by Abramowitz and Stegun's formula 26.2.17, within 7.5e-8.
INLINE Floats normal_share(Floats x, Floats *slope) {
	Floats t = 1 / (1 + 0.2316419f * larger(-x, x));
	*slope = 0.3989422804f * exponential(-0.5f * x * x);
	Floats tail = *slope * t * (0.319381530f + t * (-0.356563782f + t * (1.781477937f + t * (-1.821255978f + t * 1.330274429f))));
	return choose(x < 0, tail, 1 - tail);
}

// GPT-2's (1 + tanh u)/2, which is the logistic function of 2u.
INLINE Floats tanh_share(Floats x, Floats *slope) {
	const float gain = 2 * 0.7978845608f, cubic = 0.044715f;
	Floats share = 1 / (1 + exponential(-gain * x * (1 + cubic * x * x)));
	*slope = share * (1 - share) * gain * (1 + 3 * cubic * x * x);
	return share;
}

KERNEL void gelu(const Map *map, int64_t begin, int64_t end) {
	const Map m = *map;
	for (int64_t i = begin; i < end; i++)
		for (int j = 0; j < m.columns; j += LANES) {
			Floats x = load(from(m.x, i, 0), j, m.columns), slope;
			Floats share = m.approximate ? tanh_share(x, &slope) : normal_share(x, &slope);
			store(from(m.out, i, 0), j, m.columns, m.grad.data ? load(from(m.grad, i, 0), j, m.columns) * (share + x * slope) : x * share);
		}
}

KERNEL void dropout(const Map *map, int64_t begin, int64_t end) {
	const Map m = *map;
	for (int64_t i = begin; i < end; i++) {
		uint32_t seed = row_seed(m.dropout, i);
		for (int j = 0; j < m.columns; j += LANES)
			store(from(m.out, i, 0), j, m.columns, load(from(m.x, i, 0), j, m.columns) * survival(m.dropout, seed, j));
	}
}

KERNEL void norm_of_sum(const Norm *norm, int64_t begin, int64_t end) {
	const Norm n = *norm;
	for (int64_t i = begin; i < end; i++) {
		Rows out = from(n.out, i, 0); // fp32, and holds the sum meanwhile
		Floats sum = all(0), squares = all(0);
		for (int j = 0; j < n.columns; j += LANES) {
			Floats both = load(from(n.x, i, 0), j, n.columns) + load(from(n.y, i, 0), j, n.columns);
			store(out, j, n.columns, both), sum += both;
		}
		float mean = total(sum) / n.columns;
		for (int j = 0; j < n.columns; j += LANES) {
			Floats deviation = only(lane + j < n.columns, load(out, j, n.columns) - mean);
			squares += deviation * deviation;
		}
		float scale = 1 / __builtin_sqrtf(total(squares) / n.columns + n.epsilon);
		for (int j = 0; j < n.columns; j += LANES)
			store(out, j, n.columns, (load(out, j, n.columns) - mean) * scale * load(n.weight, j, n.columns) + load(n.bias, j, n.columns));
	}
}

KERNEL void add(const Sum *sum, int64_t begin, int64_t end) {
	const Sum s = *sum;
	for (int64_t i = begin; i < end; i++)
		for (int j = 0; j < s.columns; j += LANES) {
			Floats x = s.one ? all(*(float *)from(s.x, i, 0).data) : load(from(s.x, i, 0), j, s.columns);
			store(from(s.out, i, 0), j, s.columns, x + load(from(s.y, i, 0), j, s.columns));
		}
}

// top lists the columns of the k largest values, largest first, and the earlier of two equal ones.
KERNEL void top(const Top *t, int64_t begin, int64_t end) {
	for (int64_t i = begin; i < end; i++) {
		float values[TOP_LIMIT + 1];
		int64_t indices[TOP_LIMIT + 1];
		int kept = 0;
		for (int j = 0; j < t->columns; j += LANES) {
			Floats x = load(from(t->x, i, 0), j, t->columns);
			if (kept == t->k && !any(~(x <= values[kept - 1]))) continue; // which is nearly always
			for (int l = 0; l < least(LANES, t->columns - j); l++) {
				int place = kept;
				for (; place > 0 && !(x[l] <= values[place - 1]); place--) values[place] = values[place - 1], indices[place] = indices[place - 1];
				values[place] = x[l], indices[place] = j + l;
				kept = least(kept + 1, t->k);
			}
		}
		memcpy(t->indices + i * t->k, indices, t->k * sizeof *indices);
	}
}
