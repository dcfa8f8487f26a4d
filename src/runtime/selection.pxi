# Picking things out of arrays without branches: by mask, and by rank.
# Outputs may be written, and inputs read, up to a vector past their end.

# For each mask of up to eight lanes, the lanes that it names.
cdef int32_t[256 * LANES] LANE_ORDERS
cdef int32_t[LANES] LANE_NUMBERS


cdef void fill_lane_tables() noexcept:
    cdef Index bits, i
    for i in range(LANES):
        LANE_NUMBERS[i] = i
    for bits in range(min(256, ALL_LANES + 1)):
        list_bits(bits, 0, LANE_ORDERS + bits * LANES)


fill_lane_tables()


cdef inline uint64_t first_bits(Index count) noexcept nogil:
    return ~<uint64_t>0 if count >= 64 else (<uint64_t>1 << max(count, 0)) - 1


cdef inline Index listed_row(const int32_t *listed, Index r) noexcept nogil:
    """The r-th number of a list. NULL lists every number."""
    return r if listed == NULL else listed[r]


cdef inline Index list_bits(uint64_t bits, int32_t first, int32_t *out) noexcept nogil:
    """Write first + the position of each set bit, and say how many there were."""
    cdef Index count = 0
    while bits:
        out[count] = first + lowest_bit(bits)
        count += 1
        bits &= bits - 1
    return count


cdef inline Index keep_lanes(vint values, uint64_t bits, int32_t *out) noexcept nogil:
    store_i(out, compress(values, bits, LANE_ORDERS))
    return count_bits(bits)


cdef inline Index list_lanes(uint64_t bits, int32_t first, int32_t *out) noexcept nogil:
    """Like list_bits for one vector's mask, at a fixed cost."""
    return keep_lanes(splat_i(first) + load_i(LANE_NUMBERS), bits, out)


cdef Index list_differences(const int32_t *a, const int32_t *b, Index size,
                            int32_t *out) noexcept nogil:
    cdef Index count = 0, whole = size // LANES * LANES, i
    for i from 0 <= i < whole by LANES:
        count += list_lanes(
            mask_bits(equal_i(load_i(a + i), load_i(b + i))) ^ ALL_LANES, i, out + count)
    for i in range(whole, size):
        out[count] = i
        count += a[i] != b[i]
    return count


cdef void group_by(const int32_t *groups, const int32_t *listed, Index count, Index n_groups,
                   int32_t *members, int32_t *ends) noexcept nogil:
    """Counting sort of the listed items, or of 0 to count - 1. `ends` needs n_groups + 1 places."""
    cdef Index i, item
    memset(ends, 0, 4 * (n_groups + 1))
    for i in range(count):
        ends[groups[listed_row(listed, i)] + 1] += 1
    for i in range(n_groups):
        ends[i + 1] += ends[i]
    for i in range(count):
        item = listed_row(listed, i)
        members[ends[groups[item]]] = item
        ends[groups[item]] += 1


cdef struct Keyed:
    float *keys
    int32_t *items


cdef inline Keyed after(Keyed entries, Index count) noexcept nogil:
    return Keyed(entries.keys + count, entries.items + count)


cdef Keyed keyed_in(void *memory, Index size) noexcept nogil:
    """Lay a list over keyed_bytes(size) bytes."""
    return Keyed(<float *>memory, <int32_t *>memory + size + LANES)


cdef inline Index keyed_bytes(Index size) noexcept nogil:
    return 8 * (size + LANES)


cdef inline Index partition(Keyed entries, Index size, float pivot, bint inclusive,
                            Keyed spare) noexcept nogil:
    """Move the items below the pivot to the front, and count them."""
    cdef Index n_low = 0, n_high = 0, i
    cdef uint64_t low, present = ALL_LANES
    cdef vfloat keys
    cdef vint items
    # The last vector spills into what follows the list, which is put back afterwards.
    cdef vfloat following_keys = load(entries.keys + size)
    cdef vint following_items = load_i(entries.items + size)
    for i from 0 <= i < size by LANES:
        keys, items = load(entries.keys + i), load_i(entries.items + i)
        if i + LANES > size:
            present = first_bits(size - i)
        low = present & (
            not_beyond(keys, splat(pivot)) if inclusive else mask_bits(less(keys, splat(pivot))))
        keep_lanes(bits_of(keys), low, <int32_t *>entries.keys + n_low)
        n_low += keep_lanes(items, low, entries.items + n_low)
        keep_lanes(bits_of(keys), low ^ present, <int32_t *>spare.keys + n_high)
        n_high += keep_lanes(items, low ^ present, spare.items + n_high)
    for i from 0 <= i < n_high by LANES:
        store(entries.keys + n_low + i, load(spare.keys + i))
        store_i(entries.items + n_low + i, load_i(spare.items + i))
    store(entries.keys + size, following_keys)
    store_i(entries.items + size, following_items)
    return n_low


cdef void move_smallest_first(Keyed entries, Index size, Index count, Keyed spare) noexcept nogil:
    """Quickselect: rearrange a list so that the `count` items of least key come first."""
    cdef Index n_low
    cdef float a, b, pivot
    while 0 < count < size:
        a, b = entries.keys[size // 4], entries.keys[size // 2]
        pivot = max(min(a, b), min(max(a, b), entries.keys[size - 1 - size // 4]))
        n_low = partition(entries, size, pivot, inclusive=False, spare=spare)
        if n_low == 0:
            n_low = partition(entries, size, pivot, inclusive=True, spare=spare)
            if count <= n_low:
                return
        if count <= n_low:
            size = n_low
        else:
            entries, size, count = after(entries, n_low), size - n_low, count - n_low


def split_in_two(const cnp.npy_intp[::1] items, const int32_t[::1] sides, const double[::1] costs):
    """For sides 0 and 1: the items on that side, and the sum of their costs."""
    cdef Index size = sides.shape[0], n_right = 0, i
    cdef cnp.npy_intp[::1] left, right
    cdef double left_cost = 0, right_cost = 0
    for i in range(size):
        n_right += sides[i]
    left, right = np.empty(size - n_right + 1, np.intp), np.empty(n_right + 1, np.intp)
    n_right = 0
    with nogil:
        for i in range(size):
            left[i - n_right] = right[n_right] = items[i]
            left_cost += costs[i] * (1 - sides[i])
            right_cost += costs[i] * sides[i]
            n_right += sides[i]
    return (left.base[:size - n_right], left_cost), (right.base[:n_right], right_cost)
