# The rows of one task as QuantizedScreen works on them, and the form of their bounds.
#
# A bound is a rescaled distance. A lower bound's three lowest bits hold its epoch.


cdef float INACTIVE = -1

cdef struct TaskState:
    Index start
    Index size
    const int16_t *integers
    Quantized *stored
    uint8_t *int8_rows
    float *upper_bounds  # [row]: a centre beyond it cannot beat the row's own
    uint8_t *upper_epoch
    float *lower_bounds  # [group, row]
    int32_t epoch
    # Per row, for this pass. The first three are squared screen distances.
    float[QUANTIZED_TASK_ROWS] best
    float[QUANTIZED_TASK_ROWS] runner_up  # the second best in the group of the best
    float[QUANTIZED_TASK_ROWS] best_other  # the best in any other group that was measured
    float[QUANTIZED_TASK_ROWS] norm  # INACTIVE if its label cannot change
    float[QUANTIZED_TASK_ROWS] limit  # the upper bound as of this pass
    float[QUANTIZED_TASK_ROWS] least_lower  # of its lower bounds, after the drift
    int32_t[QUANTIZED_TASK_ROWS] slot  # of the best centre in the panels
    int32_t[QUANTIZED_TASK_ROWS] own_group  # of its last label, or a guess in the first pass
    int32_t[QUANTIZED_TASK_ROWS + LANES] active  # the rows whose label may change
    int32_t[QUANTIZED_TASK_ROWS + LANES] listed
    Int8Row[QUANTIZED_TASK_ROWS] scales


cdef inline float bound_of(float value) noexcept nogil:
    """The distance for a screen value, kept finite and normal so that it can carry an epoch."""
    value = value if value > TINY_BOUND_SQUARE else TINY_BOUND_SQUARE
    return sqrtf(value if value < NO_CENTER else NO_CENTER)


cdef inline float with_epoch(float bound, int32_t epoch) noexcept nogil:
    cdef int32_t bits
    memcpy(&bits, &bound, 4)
    bits = bits & -N_EPOCHS | epoch
    memcpy(&bound, &bits, 4)
    return bound


cdef inline vint with_epochs(vfloat bounds, int32_t epoch) noexcept nogil:
    return bits_of(bounds) & splat_i(-N_EPOCHS) | splat_i(epoch)


cdef inline vfloat after_drift(vfloat bounds, const float *drifts) noexcept nogil:
    return bounds * splat(SHRINK) - look_up(drifts, bits_of(bounds))


cdef inline void begin_row(TaskState *state, Index r) noexcept nogil:
    state.best[r] = state.runner_up[r] = state.best_other[r] = INFINITY
    state.norm[r], state.slot[r] = norm_of(state.stored[r]), 0


cdef Index activate_all(TaskState *state) noexcept nogil:
    cdef Index r
    for r in range(state.size):
        state.active[r] = r
    for r in range(state.size, round_up(state.size, LANES)):
        state.norm[r] = INACTIVE
    return state.size


cdef Index keep_within_limit(TaskState *state, const float *lower, Index count) noexcept nogil:
    """Shorten the list to the rows that their fresh bounds do not turn away."""
    cdef Index n_kept = 0, i, r
    for i in range(count):
        r = state.listed[i]
        state.listed[n_kept] = r
        n_kept += not lower[r] * SHRINK > state.limit[r]
    return n_kept


cdef inline void record_group(TaskState *state, Index r, float *lower, vfloat best, vfloat second,
                              vint winner) noexcept nogil:
    """Fold one group's two best values per lane into what is known of row r."""
    cdef float base = base_value(state.stored[r]), least = least_lane(best), value = least + base
    cdef uint64_t leaders
    cdef int leader
    lower[r] = with_epoch(bound_of(value), state.epoch)
    state.best_other[r] = min(state.best_other[r], max(value, state.best[r]))
    if value < state.best[r]:
        leaders = not_beyond(best, splat(least))
        leader = lowest_bit(leaders)
        state.best[r], state.slot[r] = value, lane_i(winner, leader) + leader
        state.runner_up[r] = value if leaders & (leaders - 1) else base + least_lane(
            pick(less(splat(least), best), best, second))
