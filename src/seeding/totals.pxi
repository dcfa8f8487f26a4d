# Weighted totals of the rows' distances in a fixed order, and weighted draws from them.

cdef struct Totals:
    double *of_blocks
    double *of_stretches  # of TASK_ROWS rows each


cdef Totals new_totals(Arena arena, Index n_blocks, Index n_stretches) except *:
    return Totals(<double *>arena.take(sizeof(double) * n_blocks),
                  <double *>arena.take(sizeof(double) * n_stretches))


cdef void total_stretches(Totals totals, Index first_block, Index stop_block) noexcept nogil:
    """`first_block` begins a stretch."""
    cdef Index first, b
    cdef double total
    for first from first_block <= first < stop_block by BLOCKS_PER_TASK:
        total = 0
        for b in range(first, min(first + BLOCKS_PER_TASK, stop_block)):
            total += totals.of_blocks[b]
        totals.of_stretches[first // BLOCKS_PER_TASK] = total


cdef Index first_reaching(const double *terms, Index count, double *target) noexcept nogil:
    """The first positive term whose running sum reaches the target, or else the last one.

    What remains of the target on arriving there is left in `target`.
    """
    cdef Index found = 0, i
    cdef double running = 0, before = 0
    for i in range(count):
        if terms[i] > 0:
            found, before = i, running
            running += terms[i]
            if running >= target[0]:
                break
    target[0] -= before
    return found


cdef Index list_flagged(const uint8_t *is_flagged, Index n_blocks, int32_t *out) noexcept nogil:
    """List the blocks whose byte is 1, and count them. After many seeds they are few."""
    cdef Index whole = n_blocks // 8 * 8, count = 0, b
    cdef uint64_t eight
    for b in range(0, whole, 8):
        memcpy(&eight, is_flagged + b, 8)
        while eight:
            out[count], count, eight = b + lowest_bit(eight) // 8, count + 1, eight & (eight - 1)
    for b in range(whole, n_blocks):
        out[count] = b
        count += is_flagged[b]
    return count


cdef inline uint64_t mark_rows(uint64_t places, Index block, const uint16_t *order,
                               uint64_t *rows) noexcept nogil:
    """Set the bits of the rows at some places of a block, and give those of their stretches."""
    cdef uint64_t stretches = 0
    cdef size_t row
    if order == NULL:
        rows[block] = places
        return <uint64_t>(places != 0) << block // BLOCKS_PER_TASK
    while places:
        row = order[block * BLOCK + lowest_bit(places)]
        rows[row // BLOCK] |= <uint64_t>1 << row % BLOCK
        stretches |= <uint64_t>1 << row // TASK_ROWS
        places &= places - 1
    return stretches
