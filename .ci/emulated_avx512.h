/* Included first, this makes the baseline module run the AVX-512 primitives through SIMDe. */
#define _GNU_SOURCE 1
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#define __AVX512VNNI__ 1
