/* What the CPU that runs this code can do, and whether the build has OpenMP. */
#ifndef KMEANS_CORE_CPU_H
#define KMEANS_CORE_CPU_H

#ifdef __x86_64__
#define X86_HAS(feature) __builtin_cpu_supports(feature)
#else
#define X86_HAS(feature) 0
#endif

/* Each lists every feature that meson.build compiles its module with. */
static inline int cpu_has_avx2(void) {
    return X86_HAS("avx2") && X86_HAS("fma") && X86_HAS("bmi") && X86_HAS("bmi2") &&
           X86_HAS("popcnt");
}
static inline int cpu_has_avx512(void) {
    return cpu_has_avx2() && X86_HAS("avx512f") && X86_HAS("avx512bw") && X86_HAS("avx512dq") &&
           X86_HAS("avx512vl") && X86_HAS("avx512vnni");
}

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
static inline int cpu_has_dotprod(void) { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; }
#else
static inline int cpu_has_dotprod(void) { return 0; } /* Apple's baseline has it already */
#endif

#ifdef _OPENMP
#include <omp.h>
enum { HAS_OPENMP = 1 };
#else
enum { HAS_OPENMP = 0 };
static inline int omp_get_max_threads(void) { return 1; }
static inline int omp_get_num_procs(void) { return 1; }
static inline int omp_get_proc_bind(void) { return 0; }
#endif

#endif
