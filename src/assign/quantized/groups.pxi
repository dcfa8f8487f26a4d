# Groups of nearby centres. A row is far from most groups, so one bound per group goes far.


cdef void split_into_groups(const float *points, Index d, Keyed members, Index count,
                            Index group_size, float *scratch, Keyed spare) noexcept nogil:
    """Order point numbers by halving along the principal axis, again and again.

    `d` is a multiple of LANES, and `scratch` holds 3 d floats.
    """
    cdef Index half = ceil_div(count, group_size) // 2 * group_size, i, j, _
    cdef float *mean = scratch
    cdef float *axis = scratch + d
    cdef float *following = scratch + 2 * d
    cdef const float *point
    cdef vfloat total
    cdef float position, largest
    if count <= group_size:
        return
    memset(mean, 0, 4 * d)
    for i in range(count):
        point = points + members.items[i] * d
        for j in range(d):
            mean[j] += point[j]
    for j in range(d):
        mean[j] /= count
        axis[j] = points[members.items[0] * d + j] - mean[j]
    for _ in range(POWER_ITERATIONS + 1):
        memset(following, 0, 4 * d)
        for i in range(count):
            point = points + members.items[i] * d
            total = splat(0)
            for j from 0 <= j < d by LANES:
                total = multiply_add(load(point + j) - load(mean + j), load(axis + j), total)
            position = lane_sum(total)
            members.keys[i] = position
            for j in range(d):
                following[j] += position * (point[j] - mean[j])
        largest = SMALLEST_NORM
        for j in range(d):
            largest = max(largest, <float>fabs(following[j]))
        for j in range(d):
            axis[j] = following[j] / largest
    move_smallest_first(members, count, half, spare)
    split_into_groups(points, d, members, half, group_size, scratch, spare)
    split_into_groups(points, d, after(members, half), count - half, group_size, scratch, spare)


cdef int order_centers(Centers centers, Rescaling rescaling, Index group_size,
                       int32_t *order) except -1:
    """Write an order of the centres in which each run of `group_size` lies close together."""
    cdef Index k = centers.n_clusters, width = round_up(rescaling.n_features, LANES), c
    cdef Arena arena = Arena()
    cdef float *points = <float *>arena.take_zeros(4 * (k + 3) * width)
    cdef Keyed members = keyed_in(arena.take(keyed_bytes(k)), k)
    cdef Keyed spare = keyed_in(arena.take(keyed_bytes(k)), k)
    with nogil:
        for c in range(k):
            rescaling.place(centers.center(c), points + c * width)
            members.items[c] = c
        split_into_groups(points, width, members, k, group_size, points + k * width, spare)
    memcpy(order, members.items, 4 * k)
    return 0
