/* Seconds by the wall clock, and those for which the calling thread has had a CPU. */
#ifndef KMEANS_CORE_CLOCK_H
#define KMEANS_CORE_CLOCK_H

#include <time.h>

#ifdef _WIN32
/* A thread's CPU time moves in steps of 16 ms there, which is too coarse to be of use. */
#define READ_CLOCK(clock, time) timespec_get(time, TIME_UTC)
#else
#define READ_CLOCK(clock, time) clock_gettime(clock, time)
#endif
#define SECONDS(clock) ({ struct timespec t; READ_CLOCK(clock, &t); t.tv_sec + 1e-9 * t.tv_nsec; })

static inline double wall_seconds(void) { return SECONDS(CLOCK_MONOTONIC); }
static inline double thread_seconds(void) { return SECONDS(CLOCK_THREAD_CPUTIME_ID); }

#endif
