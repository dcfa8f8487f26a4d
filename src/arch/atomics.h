/* The only values that threads share while a pass runs. Its end orders everything else. */
#ifndef KMEANS_CORE_ATOMICS_H
#define KMEANS_CORE_ATOMICS_H

#include <stdint.h>

typedef struct { int32_t value; } Flag;
typedef struct { int64_t value; } Counter;

static inline void raise_flag(Flag *flag) { __atomic_store_n(&flag->value, 1, __ATOMIC_RELAXED); }
static inline void lower_flag(Flag *flag) { __atomic_store_n(&flag->value, 0, __ATOMIC_RELAXED); }
static inline int is_raised(const Flag *flag) {
    return __atomic_load_n(&flag->value, __ATOMIC_RELAXED);
}

static inline int64_t count_of(const Counter *counter) {
    return __atomic_load_n(&counter->value, __ATOMIC_RELAXED);
}
static inline void set_count(Counter *counter, int64_t count) {
    __atomic_store_n(&counter->value, count, __ATOMIC_RELAXED);
}
/* Gives the count from before. */
static inline int64_t add_to(Counter *counter, int64_t step) {
    return __atomic_fetch_add(&counter->value, step, __ATOMIC_RELAXED);
}

#endif
