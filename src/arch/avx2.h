/* AVX2 with FMA. simd.h says what each primitive does. */
#include <immintrin.h>

#define INT(a) ((__m256i)(a))
/* Packing and shuffling take turns between their arguments in each 128 bits. This undoes that. */
#define UNPACKED_ORDER 0xd8

enum { FAST_INT8 = 1 };

PRIMITIVE vfloat minimum(vfloat a, vfloat b) { return _mm256_min_ps(a, b); }
PRIMITIVE vfloat maximum(vfloat a, vfloat b) { return _mm256_max_ps(a, b); }
PRIMITIVE vdouble minimum_d(vdouble a, vdouble b) { return _mm256_min_pd(a, b); }
PRIMITIVE vdouble maximum_d(vdouble a, vdouble b) { return _mm256_max_pd(a, b); }
PRIMITIVE vfloat root(vfloat a) { return _mm256_sqrt_ps(a); }
PRIMITIVE vdouble root_d(vdouble a) { return _mm256_sqrt_pd(a); }
PRIMITIVE vint minimum_i(vint a, vint b) { return (vint)_mm256_min_epi32(INT(a), INT(b)); }
PRIMITIVE vint maximum_i(vint a, vint b) { return (vint)_mm256_max_epi32(INT(a), INT(b)); }
PRIMITIVE vfloat multiply_add(vfloat a, vfloat b, vfloat c) { return _mm256_fmadd_ps(a, b, c); }
PRIMITIVE vdouble multiply_add_d(vdouble a, vdouble b, vdouble c) {
    return _mm256_fmadd_pd(a, b, c);
}
PRIMITIVE uint64_t mask_bits(vint mask) { return (unsigned)_mm256_movemask_ps((vfloat)mask); }
PRIMITIVE __m128 least_four(vfloat a) {
    return _mm_min_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1));
}
PRIMITIVE __m128 least_two(__m128 a) { return _mm_min_ps(a, _mm_movehl_ps(a, a)); }
PRIMITIVE float least_one(__m128 a) { return _mm_min_ss(a, _mm_shuffle_ps(a, a, 1))[0]; }
PRIMITIVE float least_lane(vfloat a) { return least_one(least_two(least_four(a))); }
PRIMITIVE vfloat pair_minima(vfloat a, vfloat b) {
    return (vfloat)_mm256_permute4x64_pd(
        (__m256d)minimum(_mm256_shuffle_ps(a, b, 0x88), _mm256_shuffle_ps(a, b, 0xdd)),
        UNPACKED_ORDER);
}
PRIMITIVE vint compress(vint a, uint64_t bits, const int32_t *orders) {
    return (vint)_mm256_permutevar8x32_epi32(INT(a), INT(load_i(orders + 8 * bits)));
}
PRIMITIVE vfloat look_up(const float *table, vint i) {
    return _mm256_permutevar8x32_ps(load(table), INT(i));
}
PRIMITIVE vdouble load_first_d(const double *p, int count) {
    return _mm256_maskload_pd(p, (__m256i)((vlong){0, 1, 2, 3} < count));
}
PRIMITIVE vdouble load_widened(const float *p) { return _mm256_cvtps_pd(_mm_loadu_ps(p)); }
PRIMITIVE vint round_to_shorts(vfloat a, vfloat b) {
    return (vint)_mm256_permute4x64_epi64(
        _mm256_packs_epi32(_mm256_cvtps_epi32(a), _mm256_cvtps_epi32(b)), UNPACKED_ORDER);
}

/* These add in assembly, because GCC otherwise regroups the sums and copies or spills them. */
PRIMITIVE vint add_pair_products(vint sum, vint a, vint b) {
    __asm__("vpaddd %1, %0, %0" : "+x"(sum) : "x"(_mm256_madd_epi16(INT(a), INT(b))));
    return sum;
}
/* A lane holds two wrapping 16-bit sums, of the first pair and of the second, until joined. */
PRIMITIVE vint add_quad_products(vint sum, vint a, vint b) {
    __asm__("vpaddw %1, %0, %0" : "+x"(sum) : "x"(_mm256_maddubs_epi16(INT(a), INT(b))));
    return sum;
}
PRIMITIVE vint negate_quad_sums(vint a) { return (vint)-(vushort)a; }
PRIMITIVE vint join_quad_sums(vint total, vint a) {
    return add_pair_products(total, a, splat_i(0x10001));
}
