# The centres that a row's limit leaves open, for the deciding distance to choose among.


cdef bint are_crowded(Centers centers, QuantizedRows copy) noexcept:
    """Whether the int16 tile would confuse many centres, as in tight groups that lie far apart."""
    cdef Index k = centers.n_clusters, d = copy.rows.n_features, n_close = 0, probe, c
    cdef double error = CROWDED_ERRORS * copy.tolerance.per_norm, close
    cdef const double *center
    if k <= CROWD or copy.rows.n_samples < CROWDING_ROWS:
        return False
    for probe in range(CROWDING_PROBES):
        center = centers.center(probe * k // CROWDING_PROBES)
        close = error * error * squared_distance(center, copy.rescaling.origin, d)
        for c in range(k):
            # The first columns turn most centres away.
            n_close += squared_distance(center, centers.center(c), min(d, 8)) < close and (
                squared_distance(center, centers.center(c), d) < close)
    return n_close > CROWD * CROWDING_PROBES


cdef struct OpenGroups:
    # One row's bounds. Group g is open unless lower[g * stride] exceeds the limit.
    const float *lower
    Index stride
    float limit
    Index group_size
    Index n_clusters


cdef inline bint has_open_slot(const OpenGroups *groups, Index first, Index count) noexcept nogil:
    cdef Index last = min(first + count, groups.n_clusters) - 1, group
    for group in range(first // groups.group_size, last // groups.group_size + 1):
        if not groups.lower[group * groups.stride] * SHRINK > groups.limit:
            return True
    return False


cdef Index list_in_int16(const OpenGroups *groups, Int16Panels panels, const int16_t *integers,
                         Quantized stored, int32_t *out) noexcept nogil:
    """List the slots within the limit, and count them."""
    cdef vint[PANEL_VECTORS] dots
    cdef vfloat values, limit = splat(groups.limit * groups.limit)
    cdef Index count = 0, group = 0, first, start, slot
    for start from 0 <= start < groups.n_clusters by groups.group_size:
        group += 1
        if groups.lower[(group - 1) * groups.stride] * SHRINK > groups.limit:
            continue
        for first from start <= first < min(
                start + groups.group_size, groups.n_clusters) by panels.width:
            panels.multiply_one(<const int32_t *>integers, first, dots)
            for slot from first <= slot < first + panels.width by LANES:
                values = panels.partial_values(slot, dots[(slot - first) // LANES], stored.step)
                count += list_lanes(not_beyond(values + splat(base_value(stored)), limit)
                                    & first_bits(groups.n_clusters - slot), slot, out + count)
    return count


cdef Index list_by_differences(const OpenGroups *groups, CenterLeaves leaves, const double *x,
                               int32_t *out, int thread) noexcept nogil:
    """List the open slots that may hold the nearest centre to x, and count them."""
    cdef float norm = leaves.aim(x, thread), least = INFINITY, limit
    cdef Index count = 0, first, slot
    cdef const float *values = NULL
    for first from 0 <= first < groups.n_clusters by LEAF:
        if has_open_slot(groups, first, LEAF):
            values = leaves.measure(first, thread)
            least = min(least, least_value(values + first, LEAF))
    limit = lane(upper_bound_of(&leaves.tolerance, splat(least), splat(norm)), 0)
    for first from 0 <= first < groups.n_clusters by LEAF:
        if has_open_slot(groups, first, LEAF):
            for slot from first <= slot < first + LEAF by LANES:
                count += list_lanes(not_beyond(load(values + slot), splat(limit * limit))
                                    & first_bits(groups.n_clusters - slot), slot, out + count)
    return count
