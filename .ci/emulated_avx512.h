/* Included first, this makes the baseline module run the AVX-512 primitives through SIMDe. */
#define _GNU_SOURCE 1
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#define __AVX512VNNI__ 1

/* Debian 12's SIMDe lacks these. */
#define EACH_LANE(type, count, value) ({ type out_; for (int n_ = 0; n_ < count; n_++) out_[n_] = value; out_; })
#define _mm512_cvtps_pd(a) EACH_LANE(__m512d, 8, (a)[n_])
#define _mm512_maskz_loadu_pd(mask, p) EACH_LANE(__m512d, 8, (mask) >> n_ & 1 ? (p)[n_] : 0)
#define _mm512_cvtps_epi32(a) ((__m512i)EACH_LANE(vint, 16, _mm_cvtss_si32(_mm_set_ss((a)[n_]))))
#define _mm512_reduce_min_ps(a) ({ float out_ = (a)[0]; for (int n_ = 1; n_ < 16; n_++) out_ = out_ < (a)[n_] ? out_ : (a)[n_]; out_; })
