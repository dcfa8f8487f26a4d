# Picking out indices: by quickselect on keys that carry them, or from masks.

cdef inline uint64_t sort_key(float value, uint32_t index) noexcept nogil:
    """An integer that sorts by value, then by index. No two are equal."""
    cdef uint32_t bits
    memcpy(&bits, &value, 4)
    bits ^= <uint32_t>(<int32_t>bits >> 31) | 0x80000000U
    return <uint64_t>bits << 32 | index


cdef void move_smallest_first(uint64_t *keys, Index size, Index count) noexcept nogil:
    """Rearrange keys so that the `count` smallest come first."""
    cdef Index i, below
    cdef uint64_t a, b, c, pivot, key
    while 0 < count < size:
        a, b, c = keys[size // 4], keys[size // 2], keys[size - 1 - size // 4]
        # Never the least key, so that both sides of the split are smaller than the whole.
        pivot = max(a, b) if b == c else max(min(a, b), min(max(a, b), c))
        below = 0
        for i in range(size):
            key = keys[i]
            keys[i] = keys[below]
            keys[below] = key
            below += key < pivot
        if count <= below:
            size = below
        else:
            keys += below
            size -= below
            count -= below


cdef inline uint64_t first_bits(Index count) noexcept nogil:
    return ~<uint64_t>0 if count >= 64 else (<uint64_t>1 << max(count, 0)) - 1


cdef inline Index list_bits(uint64_t bits, int32_t first, int32_t *out) noexcept nogil:
    """Write first + the position of each set bit, and say how many there were."""
    cdef Index count = 0
    while bits:
        out[count] = first + lowest_bit(bits)
        count += 1
        bits &= bits - 1
    return count


cdef Index list_differences(const int32_t *a, const int32_t *b, Index size,
                            int32_t *out) noexcept nogil:
    cdef Index count = 0, start = 0, i
    cdef uint64_t same
    while start + BLOCK <= size:
        same = 0
        for i from 0 <= i < BLOCK by LANES:
            same |= mask_bits(equal_i(load_i(a + start + i), load_i(b + start + i))) << i
        count += list_bits(~same, start, out + count)
        start += BLOCK
    for i in range(start, size):
        if a[i] != b[i]:
            out[count] = i
            count += 1
    return count
