/* What the instruction sets of 64-bit Arm share. simd.h says what each primitive does. */
#include <arm_neon.h>

#include "four_lanes.h"

PRIMITIVE uint64_t mask_bits(vint mask) { return vaddvq_s32(mask & (vint){1, 2, 4, 8}); }
PRIMITIVE vfloat pair_minima(vfloat a, vfloat b) { return vpminq_f32(a, b); }
PRIMITIVE float least_lane(vfloat a) { return vminvq_f32(a); }
PRIMITIVE vfloat minimum(vfloat a, vfloat b) { return pick(a < b, a, b); }
PRIMITIVE vfloat maximum(vfloat a, vfloat b) { return pick(a > b, a, b); }
PRIMITIVE vdouble minimum_d(vdouble a, vdouble b) { return pick_d(less_d(a, b), a, b); }
PRIMITIVE vdouble maximum_d(vdouble a, vdouble b) { return pick_d(less_d(b, a), a, b); }
PRIMITIVE vint round_to_shorts(vfloat a, vfloat b) {
    return (vint)vcombine_s16(vmovn_s32(vcvtnq_s32_f32(a)), vmovn_s32(vcvtnq_s32_f32(b)));
}
PRIMITIVE vint minimum_i(vint a, vint b) { return vminq_s32(a, b); }
PRIMITIVE vint maximum_i(vint a, vint b) { return vmaxq_s32(a, b); }
PRIMITIVE vfloat root(vfloat a) { return vsqrtq_f32(a); }
PRIMITIVE vdouble root_d(vdouble a) { return vsqrtq_f64(a); }
PRIMITIVE vfloat multiply_add(vfloat a, vfloat b, vfloat c) { return vfmaq_f32(c, a, b); }
PRIMITIVE vdouble multiply_add_d(vdouble a, vdouble b, vdouble c) { return vfmaq_f64(c, a, b); }
PRIMITIVE vint add_pair_products(vint sum, vint a, vint b) {
    return sum + vpaddq_s32(vmull_s16(vget_low_s16((int16x8_t)a), vget_low_s16((int16x8_t)b)),
                            vmull_high_s16((int16x8_t)a, (int16x8_t)b));
}
