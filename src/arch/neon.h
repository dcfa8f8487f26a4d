/* NEON, the baseline of 64-bit Arm. */
#include "arm.h"
#include "no_int8.h"
