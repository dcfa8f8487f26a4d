/* SSE2, the baseline of x86-64. simd.h says what each primitive does. */
#include <immintrin.h>

#include "four_lanes.h"

PRIMITIVE vfloat minimum(vfloat a, vfloat b) { return _mm_min_ps(a, b); }
PRIMITIVE vfloat maximum(vfloat a, vfloat b) { return _mm_max_ps(a, b); }
PRIMITIVE vdouble minimum_d(vdouble a, vdouble b) { return _mm_min_pd(a, b); }
PRIMITIVE vdouble maximum_d(vdouble a, vdouble b) { return _mm_max_pd(a, b); }
PRIMITIVE vfloat root(vfloat a) { return _mm_sqrt_ps(a); }
PRIMITIVE vdouble root_d(vdouble a) { return _mm_sqrt_pd(a); }
PRIMITIVE vint minimum_i(vint a, vint b) { return pick_i(a < b, a, b); }
PRIMITIVE vint maximum_i(vint a, vint b) { return pick_i(a > b, a, b); }
PRIMITIVE vfloat multiply_add(vfloat a, vfloat b, vfloat c) { return a * b + c; }
PRIMITIVE vdouble multiply_add_d(vdouble a, vdouble b, vdouble c) { return a * b + c; }
PRIMITIVE uint64_t mask_bits(vint mask) { return (unsigned)_mm_movemask_ps((vfloat)mask); }
PRIMITIVE vfloat least_two(vfloat a) { return minimum(a, _mm_movehl_ps(a, a)); }
PRIMITIVE float least_one(vfloat a) { return _mm_min_ss(a, _mm_shuffle_ps(a, a, 1))[0]; }
PRIMITIVE float least_lane(vfloat a) { return least_one(least_two(a)); }
PRIMITIVE vfloat pair_minima(vfloat a, vfloat b) {
    return minimum(_mm_shuffle_ps(a, b, 0x88), _mm_shuffle_ps(a, b, 0xdd));
}
PRIMITIVE vint round_to_shorts(vfloat a, vfloat b) {
    return (vint)_mm_packs_epi32(_mm_cvtps_epi32(a), _mm_cvtps_epi32(b));
}
PRIMITIVE vint add_pair_products(vint sum, vint a, vint b) {
    return sum + (vint)_mm_madd_epi16((__m128i)a, (__m128i)b);
}

#include "no_int8.h"
