/* NEON with dot products of int8. */
#include "arm.h"

enum { FAST_INT8 = 1 };

/* Both factors must be signed, so this takes 128 from the unsigned ones. */
PRIMITIVE vint add_quad_products(vint sum, vint a, vint b) {
    return vdotq_s32(sum, (int8x16_t)a ^ (int8_t)-128, (int8x16_t)b);
}
