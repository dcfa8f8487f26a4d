# A chunk of rows as PanelScreen works on it, and the form of its bounds.

cdef enum:
    N_EPOCHS = 8  # a bound's three lowest bits say which pass set it

# These cover the rounding of a loosened bound, and the bits that its epoch takes.
cdef float SHRINK = 1 - 2.0 ** -19
cdef float GROW = 1 + 2.0 ** -22
cdef float TINY_BOUND_SQUARE = 2.0 ** -120

cdef struct Chunk:
    Index start
    Index size
    const int16_t *integers
    Quantized *stored
    uint8_t *bytes
    float *reach
    uint8_t *reach_epoch
    float *lower  # [group, row]
    int32_t epoch
    # Per row, for this pass. Values are squared screen distances.
    float[MAX_CHUNK] best
    float[MAX_CHUNK] runner_up  # the second best in the group of the best
    float[MAX_CHUNK] rival  # the best in any other group that was visited
    float[MAX_CHUNK] norm  # negative if the row is not active
    float[MAX_CHUNK] limit  # the reach as of this pass
    int32_t[MAX_CHUNK] slot
    int32_t[MAX_CHUNK] home  # the group of the previous label
    int32_t[MAX_CHUNK + LANES] active
    int32_t[MAX_CHUNK + LANES] listed
    ByteRow[MAX_CHUNK] scales


cdef inline float bound_of(float value) noexcept nogil:
    """The distance for a screen value, kept finite and normal so that it can carry an epoch."""
    value = value if value > TINY_BOUND_SQUARE else TINY_BOUND_SQUARE
    return sqrtf(value if value < NO_CENTER else NO_CENTER)


cdef inline float dated(float bound, int32_t epoch) noexcept nogil:
    cdef int32_t bits
    memcpy(&bits, &bound, 4)
    bits = bits & -N_EPOCHS | epoch
    memcpy(&bound, &bits, 4)
    return bound


cdef inline vint dated_bounds(vfloat bounds, int32_t epoch) noexcept nogil:
    return bits_of(bounds) & splat_i(-N_EPOCHS) | splat_i(epoch)


cdef inline vfloat loosened(vfloat bounds, const float *drifts) noexcept nogil:
    return bounds * splat(SHRINK) - look_up(drifts, bits_of(bounds))


cdef inline void begin_row(Chunk *chunk, Index r) noexcept nogil:
    chunk.best[r] = chunk.runner_up[r] = chunk.rival[r] = INFINITY
    chunk.norm[r], chunk.slot[r] = norm_of(chunk.stored[r]), 0


cdef Index activate_all(Chunk *chunk) noexcept nogil:
    cdef Index r
    for r in range(chunk.size):
        chunk.active[r] = r
    for r in range(chunk.size, round_up(chunk.size, LANES)):
        chunk.norm[r] = -1
    return chunk.size


cdef Index keep_within_reach(Chunk *chunk, const float *lower, Index count) noexcept nogil:
    """Shorten the list to the rows that their fresh bounds do not turn away."""
    cdef Index n_kept = 0, i, r
    for i in range(count):
        r = chunk.listed[i]
        chunk.listed[n_kept] = r
        n_kept += not lower[r] * SHRINK > chunk.limit[r]
    return n_kept


cdef inline void record_group(Chunk *chunk, Index r, float *lower, vfloat best, vfloat second,
                              vint winner) noexcept nogil:
    """Fold one group's two best values per lane into what is known of row r."""
    cdef float base = base_value(chunk.stored[r]), least = least_lane(best), value = least + base
    cdef uint64_t leaders
    cdef int leader
    lower[r] = dated(bound_of(value), chunk.epoch)
    chunk.rival[r] = min(chunk.rival[r], max(value, chunk.best[r]))
    if value < chunk.best[r]:
        leaders = not_beyond(best, splat(least))
        leader = lowest_bit(leaders)
        chunk.best[r], chunk.slot[r] = value, lane_i(winner, leader) + leader
        chunk.runner_up[r] = value if leaders & (leaders - 1) else base + least_lane(
            pick(less(splat(least), best), best, second))
