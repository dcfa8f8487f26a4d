/* AVX-512 with VNNI. simd.h says what each primitive does. */
#include <immintrin.h>

#define INT(a) ((__m512i)(a))
#define EVEN_LANES ((vint){0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30})
/* Packing takes turns between its arguments in each 128 bits. This undoes that. */
#define UNPACKED_ORDER ((__m512i){0, 2, 4, 6, 1, 3, 5, 7})

enum { FAST_INT8 = 1 };

PRIMITIVE vfloat minimum(vfloat a, vfloat b) { return _mm512_min_ps(a, b); }
PRIMITIVE vfloat maximum(vfloat a, vfloat b) { return _mm512_max_ps(a, b); }
PRIMITIVE vdouble minimum_d(vdouble a, vdouble b) { return _mm512_min_pd(a, b); }
PRIMITIVE vdouble maximum_d(vdouble a, vdouble b) { return _mm512_max_pd(a, b); }
PRIMITIVE vfloat root(vfloat a) { return _mm512_sqrt_ps(a); }
PRIMITIVE vdouble root_d(vdouble a) { return _mm512_sqrt_pd(a); }
PRIMITIVE vint minimum_i(vint a, vint b) { return (vint)_mm512_min_epi32(INT(a), INT(b)); }
PRIMITIVE vint maximum_i(vint a, vint b) { return (vint)_mm512_max_epi32(INT(a), INT(b)); }
PRIMITIVE vfloat multiply_add(vfloat a, vfloat b, vfloat c) { return _mm512_fmadd_ps(a, b, c); }
PRIMITIVE vdouble multiply_add_d(vdouble a, vdouble b, vdouble c) {
    return _mm512_fmadd_pd(a, b, c);
}
PRIMITIVE uint64_t mask_bits(vint mask) { return _mm512_movepi32_mask(INT(mask)); }
PRIMITIVE float least_lane(vfloat a) { return _mm512_reduce_min_ps(a); }
PRIMITIVE vfloat pair_minima(vfloat a, vfloat b) {
    return minimum(_mm512_permutex2var_ps(a, INT(EVEN_LANES), b),
                   _mm512_permutex2var_ps(a, INT(EVEN_LANES + 1), b));
}
PRIMITIVE vint compress(vint a, uint64_t bits, const int32_t *orders) {
    return (vint)_mm512_maskz_compress_epi32(bits, INT(a));
}
PRIMITIVE vfloat look_up(const float *table, vint i) {
    return _mm512_permutexvar_ps(INT(i & 7), load(table));
}
PRIMITIVE vdouble load_first_d(const double *p, int count) {
    return _mm512_maskz_loadu_pd((1 << count) - 1, p);
}
PRIMITIVE vdouble load_widened(const float *p) { return _mm512_cvtps_pd(_mm256_loadu_ps(p)); }
PRIMITIVE vint round_to_shorts(vfloat a, vfloat b) {
    return (vint)_mm512_permutexvar_epi64(
        UNPACKED_ORDER, _mm512_packs_epi32(_mm512_cvtps_epi32(a), _mm512_cvtps_epi32(b)));
}
PRIMITIVE vint add_pair_products(vint sum, vint a, vint b) {
    return (vint)_mm512_dpwssd_epi32(INT(sum), INT(a), INT(b));
}
PRIMITIVE vint add_quad_products(vint sum, vint a, vint b) {
    return (vint)_mm512_dpbusd_epi32(INT(sum), INT(a), INT(b));
}
PRIMITIVE vint negate_quad_sums(vint a) { return -a; }
PRIMITIVE vint join_quad_sums(vint total, vint a) { return total + a; }
