// The kernels for AVX-512. Its bf16 instructions run only where Attention.pairs asks for them.
#include <immintrin.h>

#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx512bf16,fma")))
#define LANES 16
#define TILE_VECTORS 4
#include "types.h"

INLINE Floats larger(Floats a, Floats b) { return _mm512_max_ps(a, b); }
INLINE Floats smaller(Floats a, Floats b) { return _mm512_min_ps(a, b); }
INLINE bool any(Ints mask) { return _mm512_movepi32_mask((__m512i)mask); }
INLINE Bits widen(Halves x) { return (Bits)_mm512_cvtepu16_epi32((__m256i)x); }
INLINE float total(Floats x) { return _mm512_reduce_add_ps(x); }

// In these, the place of each float holds two bf16.
#define PAIRS
INLINE Floats add_pair_products(Floats sum, Floats a, Floats b) { return _mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b); }
INLINE Floats pair_along(Floats first, Floats second) { return (Floats)_mm512_cvtne2ps_pbh(second, first); }

INLINE Floats pair_across(Floats upper, Floats lower) {
	return (Floats)_mm512_permutexvar_epi16((__m512i)(lane | (lane + LANES) << 16), (__m512i)pair_along(upper, lower));
}

// In these, the place of each int holds two int16.
INLINE Ints widen_bytes(const int8_t *bytes) { return (Ints)_mm512_cvtepi8_epi16(_mm256_loadu_si256((const __m256i *)bytes)); }
INLINE Ints add_word_products(Ints sum, Ints a, Ints b) { return sum + (Ints)_mm512_madd_epi16((__m512i)a, (__m512i)b); }

#define SET reask_avx512
#include "set.h"

// Every CPU with the bf16 instructions has VNNI too. No other calls what follows.
#undef TARGET
#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx512bf16,avx512vnni,fma")))

// store_two is store for two vectors that follow each other.
INLINE void store_two(Rows r, int column, int end, Floats first, Floats second) {
	if (r.bf16 && end - column >= 2 * LANES) return _mm512_storeu_ps(from(r, 0, column).data, pair_along(first, second));
	store(r, column, end, first);
	if (column + LANES < end) store(r, column + LANES, end, second);
}

#include "quads.h"
