/* Vector types and one-line primitives for each instruction set. No algorithm lives here. */
#ifndef KMEANS_CORE_SIMD_H
#define KMEANS_CORE_SIMD_H

#include <stdint.h>

#if defined(__AVX512VNNI__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

enum { LANES = VECTOR_BYTES / 4, DOUBLE_LANES = VECTOR_BYTES / 8 };

/* Aligned like one byte and free to alias, so that any address can be read as a vector. */
#define VECTOR __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias))
typedef float vfloat VECTOR;
typedef double vdouble VECTOR;
typedef int32_t vint VECTOR;
typedef int64_t vlong VECTOR;
typedef int16_t vshort VECTOR;
typedef uint16_t vushort VECTOR;

#define PRIMITIVE static inline __attribute__((always_inline))

PRIMITIVE vfloat splat(float x) { return x - (vfloat){0}; }
PRIMITIVE vdouble splat_d(double x) { return x - (vdouble){0}; }
PRIMITIVE vint splat_i(int32_t x) { return x - (vint){0}; }
PRIMITIVE vfloat load(const float *p) { return *(const vfloat *)p; }
PRIMITIVE vdouble load_d(const double *p) { return *(const vdouble *)p; }
PRIMITIVE vint load_i(const int32_t *p) { return *(const vint *)p; }
PRIMITIVE void store(float *p, vfloat a) { *(vfloat *)p = a; }
PRIMITIVE void store_d(double *p, vdouble a) { *(vdouble *)p = a; }
PRIMITIVE void store_i(int32_t *p, vint a) { *(vint *)p = a; }
PRIMITIVE float lane(vfloat a, int i) { return a[i]; }
PRIMITIVE double lane_d(vdouble a, int i) { return a[i]; }
PRIMITIVE int32_t lane_i(vint a, int i) { return a[i]; }
PRIMITIVE vint less(vfloat a, vfloat b) { return a < b; }
PRIMITIVE vint less_d(vdouble a, vdouble b) { return (vint)(a < b); }
PRIMITIVE vint equal_i(vint a, vint b) { return a == b; }
PRIMITIVE vint pick_i(vint mask, vint a, vint b) { return (mask & a) | (~mask & b); }
PRIMITIVE vfloat pick(vint mask, vfloat a, vfloat b) { return (vfloat)pick_i(mask, (vint)a, (vint)b); }
PRIMITIVE vdouble pick_d(vint mask, vdouble a, vdouble b) { return (vdouble)pick_i(mask, (vint)a, (vint)b); }
PRIMITIVE vfloat magnitude(vfloat a) { return (vfloat)((vint)a & INT32_MAX); }
PRIMITIVE vdouble magnitude_d(vdouble a) { return (vdouble)((vlong)a & INT64_MAX); }
PRIMITIVE vdouble clear_lowest_bit(vdouble a) { return (vdouble)((vlong)a & ((vlong)a - 1)); }
PRIMITIVE vfloat to_float(vint a) { return __builtin_convertvector(a, vfloat); }
PRIMITIVE int lowest_bit(uint64_t bits) { return __builtin_ctzll(bits); }
PRIMITIVE void prefetch(const void *p) { __builtin_prefetch(p); }
PRIMITIVE vint bits_of(vfloat a) { return (vint)a; }
PRIMITIVE vfloat from_bits(vint a) { return (vfloat)a; }
PRIMITIVE int bit_length(uint64_t x) { return 64 - __builtin_clzll(x | 1); }
PRIMITIVE int count_bits(uint64_t bits) { return __builtin_popcountll(bits); }

/* compress packs the lanes named by `bits` to the front; `orders` lists them for each mask.
 * look_up indexes eight floats by the low three bits. load_first_d takes fewer than all lanes. */
#if VECTOR_BYTES == 16
PRIMITIVE vint compress(vint a, uint64_t bits, const int32_t *orders) { orders += 4 * bits; return (vint){a[orders[0]], a[orders[1]], a[orders[2]], a[orders[3]]}; }
PRIMITIVE vfloat look_up(const float *table, vint i) { i &= 7; return (vfloat){table[i[0]], table[i[1]], table[i[2]], table[i[3]]}; }
PRIMITIVE vdouble load_first_d(const double *p, int count) { return (vdouble){p[0], 0}; }
PRIMITIVE vdouble load_widened(const float *p) { return (vdouble){p[0], p[1]}; }
#endif

/* minimum and maximum give their second argument when either is NaN. */
#if defined(__x86_64__)
#include <immintrin.h>

#if VECTOR_BYTES == 64
#define X86(name) _mm512_##name
typedef __m512i native_int;
PRIMITIVE uint64_t mask_bits(vint mask) { return _mm512_movepi32_mask((__m512i)mask); }
PRIMITIVE vint add_pair_products(vint sum, vint a, vint b) { return (vint)_mm512_dpwssd_epi32((__m512i)sum, (__m512i)a, (__m512i)b); }
PRIMITIVE vint add_quad_products(vint sum, vint a, vint b) { return (vint)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)a, (__m512i)b); }
PRIMITIVE vint round_to_shorts(vfloat a, vfloat b) { return (vint)_mm512_permutexvar_epi64(((__m512i){0, 2, 4, 6, 1, 3, 5, 7}), _mm512_packs_epi32(_mm512_cvtps_epi32(a), _mm512_cvtps_epi32(b))); }
#define EVEN_LANES ((vint){0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30})
PRIMITIVE vfloat pair_minima(vfloat a, vfloat b) { return _mm512_min_ps(_mm512_permutex2var_ps(a, (__m512i)EVEN_LANES, b), _mm512_permutex2var_ps(a, (__m512i)(EVEN_LANES + 1), b)); }
PRIMITIVE float least_lane(vfloat a) { return _mm512_reduce_min_ps(a); }
PRIMITIVE vint compress(vint a, uint64_t bits, const int32_t *orders) { return (vint)_mm512_maskz_compress_epi32(bits, (__m512i)a); }
PRIMITIVE vfloat look_up(const float *table, vint i) { return _mm512_permutexvar_ps((__m512i)(i & 7), load(table)); }
PRIMITIVE vdouble load_first_d(const double *p, int count) { return _mm512_maskz_loadu_pd((1 << count) - 1, p); }
PRIMITIVE vdouble load_widened(const float *p) { return _mm512_cvtps_pd(_mm256_loadu_ps(p)); }
#else
PRIMITIVE __m128 fold_halves(__m128 a) { return _mm_min_ps(a, _mm_movehl_ps(a, a)); }
PRIMITIVE float fold_pair(__m128 a) { return _mm_min_ss(a, _mm_shuffle_ps(a, a, 1))[0]; }
#if VECTOR_BYTES == 32
#define X86(name) _mm256_##name
typedef __m256i native_int;
PRIMITIVE vint round_to_shorts(vfloat a, vfloat b) { return (vint)_mm256_permute4x64_epi64(_mm256_packs_epi32(_mm256_cvtps_epi32(a), _mm256_cvtps_epi32(b)), 0xd8); }
PRIMITIVE vfloat pair_minima(vfloat a, vfloat b) { return (vfloat)_mm256_permute4x64_pd((__m256d)_mm256_min_ps(_mm256_shuffle_ps(a, b, 0x88), _mm256_shuffle_ps(a, b, 0xdd)), 0xd8); }
PRIMITIVE float least_lane(vfloat a) { return fold_pair(fold_halves(_mm_min_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1)))); }
PRIMITIVE vint compress(vint a, uint64_t bits, const int32_t *orders) { return (vint)_mm256_permutevar8x32_epi32((__m256i)a, (__m256i)load_i(orders + 8 * bits)); }
PRIMITIVE vfloat look_up(const float *table, vint i) { return _mm256_permutevar8x32_ps(load(table), (__m256i)i); }
PRIMITIVE vdouble load_first_d(const double *p, int count) { return _mm256_maskload_pd(p, (__m256i)((vlong){0, 1, 2, 3} < count)); }
PRIMITIVE vdouble load_widened(const float *p) { return _mm256_cvtps_pd(_mm_loadu_ps(p)); }
/* As asm, because GCC otherwise regroups the sums and copies or spills them. */
PRIMITIVE vint add_pair_products(vint sum, vint a, vint b) { __asm__("vpaddd %1, %0, %0" : "+x"(sum) : "x"(_mm256_madd_epi16((__m256i)a, (__m256i)b))); return sum; }
PRIMITIVE vint add_quad_products(vint sum, vint a, vint b) { __asm__("vpaddw %1, %0, %0" : "+x"(sum) : "x"(_mm256_maddubs_epi16((__m256i)a, (__m256i)b))); return sum; }
#else
#define X86(name) _mm_##name
PRIMITIVE vint round_to_shorts(vfloat a, vfloat b) { return (vint)_mm_packs_epi32(_mm_cvtps_epi32(a), _mm_cvtps_epi32(b)); }
PRIMITIVE vfloat pair_minima(vfloat a, vfloat b) { return _mm_min_ps(_mm_shuffle_ps(a, b, 0x88), _mm_shuffle_ps(a, b, 0xdd)); }
PRIMITIVE float least_lane(vfloat a) { return fold_pair(fold_halves(a)); }
PRIMITIVE vint add_pair_products(vint sum, vint a, vint b) { return sum + (vint)_mm_madd_epi16((__m128i)a, (__m128i)b); }
#endif
PRIMITIVE uint64_t mask_bits(vint mask) { return (unsigned)X86(movemask_ps)((vfloat)mask); }
#endif

PRIMITIVE vfloat minimum(vfloat a, vfloat b) { return X86(min_ps)(a, b); }
PRIMITIVE vfloat maximum(vfloat a, vfloat b) { return X86(max_ps)(a, b); }
PRIMITIVE vdouble minimum_d(vdouble a, vdouble b) { return X86(min_pd)(a, b); }
PRIMITIVE vdouble maximum_d(vdouble a, vdouble b) { return X86(max_pd)(a, b); }
#if VECTOR_BYTES > 16
PRIMITIVE vint minimum_i(vint a, vint b) { return (vint)X86(min_epi32)((native_int)a, (native_int)b); }
PRIMITIVE vint maximum_i(vint a, vint b) { return (vint)X86(max_epi32)((native_int)a, (native_int)b); }
#else
PRIMITIVE vint minimum_i(vint a, vint b) { return pick_i(a < b, a, b); }
PRIMITIVE vint maximum_i(vint a, vint b) { return pick_i(a > b, a, b); }
#endif
PRIMITIVE vfloat root(vfloat a) { return X86(sqrt_ps)(a); }
PRIMITIVE vdouble root_d(vdouble a) { return X86(sqrt_pd)(a); }
#if VECTOR_BYTES > 16
PRIMITIVE vfloat multiply_add(vfloat a, vfloat b, vfloat c) { return X86(fmadd_ps)(a, b, c); }
PRIMITIVE vdouble multiply_add_d(vdouble a, vdouble b, vdouble c) { return X86(fmadd_pd)(a, b, c); }
#else
PRIMITIVE vfloat multiply_add(vfloat a, vfloat b, vfloat c) { return a * b + c; }
PRIMITIVE vdouble multiply_add_d(vdouble a, vdouble b, vdouble c) { return a * b + c; }
#endif

#define CPU_HAS(feature) __builtin_cpu_supports(feature)
PRIMITIVE int cpu_has_avx2(void) { return CPU_HAS("avx2") && CPU_HAS("fma") && CPU_HAS("bmi2"); }
PRIMITIVE int cpu_has_avx512(void) { return CPU_HAS("avx512bw") && CPU_HAS("avx512dq") && CPU_HAS("avx512vl") && CPU_HAS("avx512vnni"); }
PRIMITIVE int cpu_has_dotprod(void) { return 0; }

#elif defined(__aarch64__)
#include <arm_neon.h>

PRIMITIVE uint64_t mask_bits(vint mask) { return vaddvq_s32(mask & (vint){1, 2, 4, 8}); }
PRIMITIVE vint add_pair_products(vint sum, vint a, vint b) { return sum + vpaddq_s32(vmull_s16(vget_low_s16((int16x8_t)a), vget_low_s16((int16x8_t)b)), vmull_high_s16((int16x8_t)a, (int16x8_t)b)); }
PRIMITIVE vfloat pair_minima(vfloat a, vfloat b) { return vpminq_f32(a, b); }
PRIMITIVE float least_lane(vfloat a) { return vminvq_f32(a); }
PRIMITIVE vfloat minimum(vfloat a, vfloat b) { return pick(a < b, a, b); }
PRIMITIVE vfloat maximum(vfloat a, vfloat b) { return pick(a > b, a, b); }
PRIMITIVE vdouble minimum_d(vdouble a, vdouble b) { return pick_d(less_d(a, b), a, b); }
PRIMITIVE vdouble maximum_d(vdouble a, vdouble b) { return pick_d(less_d(b, a), a, b); }
PRIMITIVE vint round_to_shorts(vfloat a, vfloat b) { return (vint)vcombine_s16(vmovn_s32(vcvtnq_s32_f32(a)), vmovn_s32(vcvtnq_s32_f32(b))); }
PRIMITIVE vint minimum_i(vint a, vint b) { return vminq_s32(a, b); }
PRIMITIVE vint maximum_i(vint a, vint b) { return vmaxq_s32(a, b); }
PRIMITIVE vfloat root(vfloat a) { return vsqrtq_f32(a); }
PRIMITIVE vdouble root_d(vdouble a) { return vsqrtq_f64(a); }
PRIMITIVE vfloat multiply_add(vfloat a, vfloat b, vfloat c) { return vfmaq_f32(c, a, b); }
PRIMITIVE vdouble multiply_add_d(vdouble a, vdouble b, vdouble c) { return vfmaq_f64(c, a, b); }
PRIMITIVE int cpu_has_avx2(void) { return 0; }
PRIMITIVE int cpu_has_avx512(void) { return 0; }
#ifdef __linux__
#include <sys/auxv.h>
PRIMITIVE int cpu_has_dotprod(void) { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; }
#else
PRIMITIVE int cpu_has_dotprod(void) { return 0; } /* Apple's baseline has it already */
#endif

#else
#error "kmeans_core has vector primitives for x86-64 and AArch64 only"
#endif

/* add_quad_products adds four products of unsigned and signed bytes to each lane. AVX2 keeps
 * them as two wrapping 16-bit sums, of the first pair and of the second, until they are joined.
 * Arm takes 128 from the unsigned bytes first, which callers would otherwise cancel themselves. */
#ifdef __ARM_FEATURE_DOTPROD
enum { FAST_INT8 = 1 };
PRIMITIVE vint add_quad_products(vint sum, vint a, vint b) { return vdotq_s32(sum, (int8x16_t)a ^ (int8_t)-128, (int8x16_t)b); }
#elif VECTOR_BYTES == 16
enum { FAST_INT8 = 0 };
PRIMITIVE vint add_quad_products(vint sum, vint a, vint b) { return add_pair_products(add_pair_products(sum, a & 0xff00ff, (vint)((vshort)((vushort)b << 8) >> 8)), (vint)((vushort)a >> 8), (vint)((vshort)b >> 8)); }
#else
enum { FAST_INT8 = 1 };
#endif
#if VECTOR_BYTES == 32
PRIMITIVE vint negate_quad_sums(vint a) { return (vint)-(vushort)a; }
PRIMITIVE vint join_quad_sums(vint total, vint a) { return add_pair_products(total, a, splat_i(0x10001)); }
#else
PRIMITIVE vint negate_quad_sums(vint a) { return -a; }
PRIMITIVE vint join_quad_sums(vint total, vint a) { return total + a; }
#endif

#ifdef _OPENMP
#include <omp.h>
enum { HAS_OPENMP = 1 };
#else
enum { HAS_OPENMP = 0 };
PRIMITIVE int omp_get_max_threads(void) { return 1; }
#endif

#endif
