/* The vector types, the primitives that need no intrinsics, and the contract for the others.
 * No algorithm lives in C.
 *
 * The header of an instruction set defines these. base/vectors.pxi has their signatures.
 *
 *   minimum, maximum (also _d, _i)  lane by lane; floats give the second argument beside a NaN
 *   root, root_d                    correctly rounded square roots
 *   multiply_add (also _d)          a * b + c, fused or not
 *   mask_bits                       a bit for each 32-bit lane of a comparison's result
 *   least_lane                      the least of a vector's lanes
 *   pair_minima                     the minima of neighbouring lanes: those of a, then those of b
 *   compress                        the lanes that `bits` names, packed to the front; `orders`
 *                                   lists them for each mask of up to eight lanes
 *   look_up                         eight floats, indexed by the low three bits of each lane
 *   load_first_d                    fewer doubles than a vector has, and zeros
 *   load_widened                    as many floats as a vector has doubles, as doubles
 *   round_to_shorts                 two vectors of floats as one of int16, to nearest, in order
 *   add_pair_products               adds to each lane the two products of its int16 pairs
 *   add_quad_products               adds to each lane the four products of its uint8 and int8.
 *                                   The sum may have any form, and may leave out 128 times the
 *                                   int8, since callers cancel that part
 *   negate_quad_sums                minus such a sum, in the same form
 *   join_quad_sums                  adds such a sum to plain int32
 *   FAST_INT8                       whether the last three beat add_pair_products
 */
#ifndef KMEANS_CORE_SIMD_H
#define KMEANS_CORE_SIMD_H

#include <stdint.h>

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
    (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "kmeans_core needs IEEE arithmetic for exact sums and to see NaN. Build without -ffast-math."
#endif

#if defined(__AVX512VNNI__)
#define VECTOR_BYTES 64
#define INSTRUCTION_SET_HEADER "avx512.h"
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define INSTRUCTION_SET_HEADER "avx2.h"
#elif defined(__x86_64__)
#define VECTOR_BYTES 16
#define INSTRUCTION_SET_HEADER "sse2.h"
#elif defined(__aarch64__) && defined(__ARM_FEATURE_DOTPROD)
#define VECTOR_BYTES 16
#define INSTRUCTION_SET_HEADER "dotprod.h"
#elif defined(__aarch64__)
#define VECTOR_BYTES 16
#define INSTRUCTION_SET_HEADER "neon.h"
#else
#error "kmeans_core has vector primitives for x86-64 and AArch64 only"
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
typedef union {
    vdouble halves[2];
    double whole __attribute__((vector_size(2 * VECTOR_BYTES)));
} pair_of_vdoubles;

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
PRIMITIVE vfloat where_observed(vfloat x, vfloat a) { return (vfloat)((x == x) & (vint)a); }
PRIMITIVE vint equal_d(vdouble a, vdouble b) { return (vint)(a == b); }
PRIMITIVE vint equal_i(vint a, vint b) { return a == b; }
PRIMITIVE vint pick_i(vint mask, vint a, vint b) { return (mask & a) | (~mask & b); }
PRIMITIVE vfloat pick(vint mask, vfloat a, vfloat b) {
    return (vfloat)pick_i(mask, (vint)a, (vint)b);
}
PRIMITIVE vdouble pick_d(vint mask, vdouble a, vdouble b) {
    return (vdouble)pick_i(mask, (vint)a, (vint)b);
}
PRIMITIVE vfloat magnitude(vfloat a) { return (vfloat)((vint)a & INT32_MAX); }
PRIMITIVE vdouble magnitude_d(vdouble a) { return (vdouble)((vlong)a & INT64_MAX); }
PRIMITIVE vdouble clear_lowest_bit(vdouble a) { return (vdouble)((vlong)a & ((vlong)a - 1)); }
PRIMITIVE vfloat to_float(vint a) { return __builtin_convertvector(a, vfloat); }
PRIMITIVE vfloat to_floats(vdouble a, vdouble b) {
    return __builtin_convertvector(((pair_of_vdoubles){.halves = {a, b}}).whole, vfloat);
}
PRIMITIVE int lowest_bit(uint64_t bits) { return __builtin_ctzll(bits); }
PRIMITIVE void prefetch(const void *p) { __builtin_prefetch(p); }
PRIMITIVE vint bits_of(vfloat a) { return (vint)a; }
PRIMITIVE vfloat from_bits(vint a) { return (vfloat)a; }
PRIMITIVE int bit_length(uint64_t x) { return 64 - __builtin_clzll(x | 1); }
PRIMITIVE int count_bits(uint64_t bits) { return __builtin_popcountll(bits); }

#include INSTRUCTION_SET_HEADER

#endif
